//go:build full

package gitea_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/test/gitserver"
)

// git verifies SSH signatures with ssh-keygen, which the plain tests may not need.
func TestGitVerifiesSignedCommits(t *testing.T) {
	host, err := gitserver.Start(t.TempDir())
	require.NoError(t, err)
	defer func() { _ = host.Close() }()
	for _, keyType := range []string{"ed25519", "ecdsa", "rsa"} {
		t.Run(keyType, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "key")
			out, err := exec.CommandContext(t.Context(), "ssh-keygen", "-q", "-t", keyType, "-N", "open sesame", "-f", path).CombinedOutput()
			require.NoError(t, err, "%s", out)
			private, err := os.ReadFile(path)
			require.NoError(t, err)
			public, err := os.ReadFile(path + ".pub")
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(path+".allowed", append([]byte("backflow@example.com "), public...), 0o600))
			signer, err := git.ParseSigner(map[string][]byte{"identity": private, "password": []byte("open sesame")})
			require.NoError(t, err)

			repo, err := host.NewRepo(keyType)
			require.NoError(t, err)
			store, empty, main := emptyStore(t)
			tip := addFile(t, addFile(t, empty, "unsigned", nil), "signed", signer)
			require.NoError(t, store.Push(t.Context(), connect(t, repo.HTTPURL(), nil), main, git.Hash{}, tip))

			trust := "gpg.ssh.allowedSignersFile=" + path + ".allowed"
			_, err = repo.Git("-c", trust, "verify-commit", "main")
			require.NoError(t, err)
			_, err = repo.Git("-c", trust, "verify-commit", "main~")
			require.Error(t, err)
			_, err = repo.Git("fsck", "--strict")
			require.NoError(t, err)
		})
	}
}
