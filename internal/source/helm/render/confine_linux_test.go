//go:build amd64 || arm64

package render

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheKernelConfinesTheChild(t *testing.T) {
	t.Setenv("PARENTS_SECRET", "x")
	r := start(t, evaluator, Options{})
	_, err := evaluate(t, r, Request{}, "")
	require.NoError(t, err)
	proc := fmt.Sprintf("/proc/%d/", r.child.command.Process.Pid)

	environment, err := os.ReadFile(proc + "environ")
	require.NoError(t, err)
	assert.Empty(t, environment)
	threads, err := filepath.Glob(proc + "task/*/status")
	require.NoError(t, err)
	require.NotEmpty(t, threads)
	for _, thread := range threads {
		status, err := os.ReadFile(thread)
		require.NoError(t, err)
		assert.Contains(t, string(status), "NoNewPrivs:\t1\nSeccomp:\t2\n")
	}
}

// No template function opens anything, so this test runs itself again and tries in its place.
func TestAConfinedProcessReachesNothing(t *testing.T) {
	if address := os.Getenv("CONFINED_ADDRESS"); address != "" {
		require.NoError(t, confine(DefaultLimits.Memory))
		_, read := os.ReadFile(os.Getenv("CONFINED_FILE"))
		_, dial := net.Dial("tcp", address)
		_, run := syscall.ForkExec(os.Args[0], []string{os.Args[0], "-test.list=^$"}, nil)
		for _, err := range []error{read, dial, run, os.Remove(os.Getenv("CONFINED_FILE")), syscall.Tgkill(os.Getppid(), os.Getppid(), 0)} {
			require.ErrorIs(t, err, syscall.ENOSYS)
		}
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = listener.Close() }()
	file := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(file, nil, 0o600))

	command := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	command.Env = []string{"CONFINED_ADDRESS=" + listener.Addr().String(), "CONFINED_FILE=" + file}
	out, err := command.CombinedOutput()
	require.NoError(t, err, "%s", out)
	assert.Contains(t, string(out), "--- PASS")
	assert.FileExists(t, file)
}
