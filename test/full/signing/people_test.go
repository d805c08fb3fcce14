//go:build full

package signing_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/test/gitserver"
)

// person has a clone, and a home of their own for git and gpg.
type person struct {
	*testing.T
	home, clone string
	// public is their key, if they sign.
	public string
}

func newPerson(t *testing.T, repo *gitserver.Repo) *person {
	// The path of gpg-agent's socket must be short.
	home, err := os.MkdirTemp("", "person")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	p := &person{T: t, home: home, clone: filepath.Join(home, "clone")}
	require.NoError(t, os.Mkdir(p.clone, 0o700))
	p.git("init", "--initial-branch=main")
	p.git("remote", "add", "origin", repo.Dir)
	p.git("config", "user.name", "Ann")
	p.git("config", "user.email", "ann@example.com")
	return p
}

func (p *person) run(program string, args ...string) string {
	p.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = p.clone, &stderr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.home, "GNUPGHOME=" + p.home, "GIT_CONFIG_NOSYSTEM=1"}
	out, err := cmd.Output()
	require.NoError(p, err, "%s %v: %s", program, args, &stderr)
	return strings.TrimSpace(string(out))
}

func (p *person) git(args ...string) string { return p.run("git", args...) }

func (p *person) gpg(args ...string) string {
	return p.run("gpg", append([]string{"--batch", "--pinentry-mode=loopback", "--passphrase="}, args...)...)
}

func (p *person) write(path, content string) {
	require.NoError(p, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(p, os.WriteFile(path, []byte(content), 0o700))
}

func (p *person) withSSH(keyType string) *person {
	key := filepath.Join(p.home, "key")
	p.run("ssh-keygen", "-q", "-t", keyType, "-N", "", "-f", key)
	p.public = p.run("ssh-keygen", "-y", "-f", key)
	p.git("config", "gpg.format", "ssh")
	p.git("config", "user.signingKey", key)
	p.git("config", "commit.gpgSign", "true")
	return p
}

// withPGP makes a key that lasts a year. Its settings go into gpg.conf.
func (p *person) withPGP(algorithm, usage string, settings ...string) *person {
	p.Cleanup(func() { p.run("gpgconf", "--kill", "gpg-agent") })
	p.gpg("--quick-generate-key", "Ann <ann@example.com>", algorithm, usage, "1y")
	if usage == "cert" {
		p.gpg("--quick-add-key", p.fingerprint(), algorithm, "sign", "1y")
	}
	p.write(filepath.Join(p.home, "gpg.conf"), strings.Join(settings, "\n")+"\n")
	p.public = p.gpg("--armor", "--export")
	p.git("config", "commit.gpgSign", "true")
	return p
}

func (p *person) fingerprint() string {
	_, rest, _ := strings.Cut(p.gpg("--with-colons", "--list-keys"), "\nfpr:::::::::")
	return rest[:40]
}

func (p *person) commit(path, content string) string {
	p.write(filepath.Join(p.clone, path), content)
	p.git("add", ".")
	p.git("commit", "--allow-empty", "-m", "Change "+path+"\n\nWith a body, and ünïcode.")
	return p.git("rev-parse", "HEAD")
}

// push commits one file on top of a remote branch, which need not exist.
func (p *person) push(branch, path, content string) string {
	if p.git("ls-remote", "origin", "refs/heads/"+branch) != "" {
		p.git("fetch", "origin", branch)
		p.git("reset", "--hard", "FETCH_HEAD")
	}
	commit := p.commit(path, content)
	p.git("push", "origin", "HEAD:refs/heads/"+branch)
	return commit
}
