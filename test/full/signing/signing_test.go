//go:build full

// Package signing_test has git, which needs ssh-keygen for it, verify the daemon's commits.
package signing_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/test/bed"
)

const manifests = `
apiVersion: backflow.dev/v1alpha1
kind: GitProvider
metadata: {name: origin}
spec:
  url: %s
  commit:
    committer: {name: Cluster One, email: one@example.com}
    subjectPrefix: "[prod] "
    signing: {secretRef: {name: signing}}
---
apiVersion: backflow.dev/v1alpha1
kind: GitBranch
metadata: {name: main}
spec: {gitProviderRef: {name: origin}, branch: main, commitWindow: 0s}
---
apiVersion: backflow.dev/v1alpha1
kind: GitTarget
metadata: {name: live}
spec: {gitBranchRef: {name: main}, path: live, namespaces: [default], resources: [{resources: [configmaps]}]}
`

// newKey returns the paths of a private key, and of an allowed signers file that trusts only it.
func newKey(t *testing.T) (private, allowed string) {
	private = filepath.Join(t.TempDir(), "key")
	out, err := exec.CommandContext(t.Context(), "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", private).CombinedOutput()
	require.NoError(t, err, "%s", out)
	public, err := os.ReadFile(private + ".pub")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(private+".allowed", append([]byte("one@example.com "), public...), 0o600))
	return private, private + ".allowed"
}

func TestGitVerifiesTheDaemonsCommits(t *testing.T) {
	stack, err := bed.StartStack()
	require.NoError(t, err)
	defer func() { _ = stack.Stop() }()
	require.NoError(t, stack.Run())
	repo, err := stack.Git.NewRepo("signed")
	require.NoError(t, err)
	kubectl := func(stdin string, args ...string) {
		_, err := stack.Kubectl(stdin, args...)
		require.NoError(t, err)
	}
	useKey := func(path string) {
		secret, err := stack.Kubectl("", "create", "secret", "generic", "signing", "--from-file=identity="+path, "--dry-run=client", "-o", "yaml")
		require.NoError(t, err)
		kubectl(secret, "-n", bed.DaemonNamespace, "apply", "-f", "-")
	}
	verify := func(allowed string) error {
		_, err := repo.Git("-c", "gpg.ssh.allowedSignersFile="+allowed, "verify-commit", "main")
		return err
	}
	first, trustFirst := newKey(t)
	second, trustSecond := newKey(t)

	useKey(first)
	kubectl(fmt.Sprintf(manifests, repo.HTTPURL()), "-n", bed.DaemonNamespace, "apply", "-f", "-")
	kubectl("", "-n", "default", "create", "configmap", "web")
	require.Eventually(t, func() bool { return repo.Tip("main") != "" }, 90*time.Second, 50*time.Millisecond)
	assert.NoError(t, verify(trustFirst))
	assert.Error(t, verify(trustSecond))
	log, err := repo.Git("log", "--format=%cn <%ce> %s", "main")
	require.NoError(t, err)
	assert.Equal(t, "Cluster One <one@example.com> [prod] Create ConfigMap default/web", log)

	useKey(second)
	require.Eventually(t, func() bool {
		_, _ = stack.Kubectl("", "-n", "default", "label", "--overwrite", "configmap", "web", fmt.Sprint("at=", time.Now().UnixNano()))
		return verify(trustSecond) == nil
	}, 90*time.Second, 100*time.Millisecond, "a new key needs no restart")
	// fsck takes the objects of a push that lands meanwhile for missing.
	require.NoError(t, stack.Daemon.Stop())
	_, err = repo.Git("fsck", "--strict")
	assert.NoError(t, err)
}
