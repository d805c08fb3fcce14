package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/backflow-dev/backflow/internal/cli/preview"
)

// workTree is a person's folder, in which they run backflow plan.
type workTree struct {
	*fixture
	dir, kubeconfig string
}

// emptyFolder returns one that is in no repository.
func (w *fixture) emptyFolder() workTree { return workTree{w, w.TempDir(), stack.Kubeconfig} }

func (w *fixture) workTree() workTree {
	c := w.emptyFolder()
	c.git("clone", "--quiet", "--branch=main", w.Repo.Dir, ".")
	return c
}

// by returns the folder as another user has it.
func (c workTree) by(user string) workTree {
	config, err := clientcmd.LoadFromFile(c.kubeconfig)
	require.NoError(c, err)
	for _, auth := range config.AuthInfos {
		auth.Impersonate = user
	}
	c.kubeconfig = filepath.Join(c.TempDir(), "kubeconfig")
	require.NoError(c, clientcmd.WriteToFile(*config, c.kubeconfig))
	return c
}

func (c workTree) git(args ...string) string {
	c.Helper()
	cmd := exec.Command("git", append([]string{"-c", "user.name=A", "-c", "user.email=a@example.com"}, args...)...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), "GIT_CONFIG_GLOBAL="+os.DevNull)
	out, err := cmd.CombinedOutput()
	require.NoError(c, err, string(out))
	return string(out)
}

// write leaves the files uncommitted. An empty one is removed, and a word that starts with NS has the world's namespace there.
func (c workTree) write(files data) {
	c.Helper()
	for name, content := range files {
		if name = filepath.Join(c.dir, name); content == "" {
			require.NoError(c, os.RemoveAll(name))
			continue
		}
		require.NoError(c, os.MkdirAll(filepath.Dir(name), 0o750))
		require.NoError(c, os.WriteFile(name, []byte(strings.ReplaceAll(content, " NS", " "+c.NS)), 0o600))
	}
}

func (c workTree) push() {
	c.Helper()
	c.git("add", "--all")
	c.git("commit", "--quiet", "--allow-empty", "--message=A person's change")
	c.git("push", "--quiet")
}

// run returns all that plan printed, and its exit status.
func (c workTree) run(args ...string) (string, int) {
	c.Helper()
	cmd := exec.Command(stack.Binary, append([]string{"plan"}, args...)...)
	cmd.Dir, cmd.Env = c.dir, append(os.Environ(), "KUBECONFIG="+c.kubeconfig)
	out, err := cmd.CombinedOutput()
	require.NotNil(c, cmd.ProcessState, err)
	return string(out), cmd.ProcessState.ExitCode()
}

// says checks the exit status and parts of the text of the plan for the world's target.
func (c workTree) says(status int, texts ...string) string {
	c.Helper()
	return c.saysWith([]string{"--target", c.Target.Name, "-n", c.Target.Namespace}, status, texts...)
}

func (c workTree) saysWith(args []string, status int, texts ...string) string {
	c.Helper()
	out, got := c.run(args...)
	require.Equal(c, status, got, out)
	for _, text := range texts {
		require.True(c, strings.Contains(out, strings.ReplaceAll(text, "NS", c.NS)), "no %q in:\n%s", text, out)
	}
	return out
}

func (c workTree) plan(args ...string) (report preview.Report) {
	c.Helper()
	out, _ := c.run(append(args, "--target", c.Target.Name, "-n", c.Target.Namespace, "-o", "json")...)
	require.NoError(c, json.Unmarshal([]byte(out), &report), out)
	return report
}

// withoutStoredBase are the arguments with which plan finds none.
var withoutStoredBase = []string{"--daemon-namespace", "default"}

// suspend keeps the daemon from committing the hotfixes that follow.
func (w *fixture) suspend() {
	w.Helper()
	w.Patch(w.Target, `{"spec":{"suspend":true}}`)
	w.Reason(w.Target, "Suspended")
}
