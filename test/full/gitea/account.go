package gitea

import (
	"errors"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// account is who Gitea runs as.
type account struct {
	name       string
	credential *syscall.Credential // nil for the current user
}

// unprivileged returns the current user or, as Gitea is not to be run as root, "nobody".
func unprivileged() (account, error) {
	if os.Geteuid() != 0 {
		current, err := user.Current()
		if err != nil {
			return account{}, err
		}
		return account{name: current.Username}, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return account{}, err
	}
	uid, uidErr := strconv.ParseUint(nobody.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(nobody.Gid, 10, 32)
	return account{nobody.Username, &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, errors.Join(uidErr, gidErr)
}

func (a account) own(path string) error {
	if a.credential == nil {
		return nil
	}
	return os.Chown(path, int(a.credential.Uid), int(a.credential.Gid))
}

// attributes gives the process a group of its own, so that killGroup reaches its children and no one else.
func (a account) attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Credential: a.credential, Setpgid: true}
}

func killGroup(cmd *exec.Cmd) { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
