// Package limits takes the built daemon past each stated limit, under a cap on its memory and on time.
package limits

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/test/bed"
	"github.com/backflow-dev/backflow/test/gitserver"
)

const (
	// The kernel refuses the daemon any more writable memory than this, which ends it.
	memoryCapKiB = 512 << 10
	// With cgo, each thread's whole stack counts as such memory: 8 MiB by default, and more cores mean more threads.
	threadStackKiB = 512
	timeCap        = time.Minute
)

var stack *bed.Stack

func TestMain(m *testing.M) {
	var err error
	if stack, err = bed.StartStack(); err == nil {
		defer func() { _ = stack.Stop() }()
		err = runCapped()
	}
	if err != nil {
		panic(err)
	}
	if m.Run() != 0 {
		fmt.Fprintln(os.Stderr, stack.Daemon.Log())
	}
}

func runCapped() error {
	script := fmt.Sprintf("#!/bin/sh\nulimit -d %d && ulimit -s %d && exec \"$(dirname \"$0\")/%s\" \"$@\"\n", memoryCapKiB, threadStackKiB, filepath.Base(stack.Binary))
	stack.Binary += "-capped"
	if err := os.WriteFile(stack.Binary, []byte(script), 0o700); err != nil { //nolint:gosec // A script is a program.
		return err
	}
	return stack.Run("--controllers=git")
}

const connection = `
apiVersion: backflow.dev/v1alpha1
kind: GitProvider
metadata: {name: %[1]s}
spec: {url: %[2]q}
---
apiVersion: backflow.dev/v1alpha1
kind: GitBranch
metadata: {name: %[1]s}
spec: {gitProviderRef: {name: %[1]s}, branch: main}
---
apiVersion: backflow.dev/v1alpha1
kind: GitTarget
metadata: {name: %[1]s}
spec:
  gitBranchRef: {name: %[1]s}
  path: live
  direction: GitToCluster
  namespaces: [default]
  resources: [{resources: [configmaps]}]
`

// connect has the daemon apply the repository's folder live, until the test ends.
func connect(t *testing.T, name string, repo *gitserver.Repo) {
	t.Helper()
	manifests := fmt.Sprintf(connection, name, repo.HTTPURL())
	_, err := stack.Kubectl(manifests, "apply", "-n", bed.DaemonNamespace, "-f", "-")
	require.NoError(t, err)
	t.Cleanup(func() {
		_, err := stack.Kubectl(manifests, "delete", "--wait=false", "-n", bed.DaemonNamespace, "-f", "-")
		assert.NoError(t, err)
		assert.False(t, stack.Daemon.Exited(), "the daemon must outlive bad input")
	})
}

// shows waits until what kubectl get prints matches every pattern.
func shows(t *testing.T, patterns []string, args ...string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		out, err := stack.Kubectl("", append([]string{"get"}, args...)...)
		require.NoError(c, err)
		for _, pattern := range patterns {
			assert.Regexp(c, pattern, out)
		}
	}, timeCap, 500*time.Millisecond)
}
