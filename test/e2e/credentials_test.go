package e2e

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/test/gitserver"
)

type secretData = map[string][]byte

// useCredential points the provider at a URL, with a new Secret.
func (w *world) useCredential(url string, content secretData) *corev1.Secret {
	w.Helper()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.provider.Namespace, Name: w.ns}, Data: content}
	w.create(secret)
	w.provider.Spec.URL, w.provider.Spec.SecretRef = url, &v1alpha1.LocalReference{Name: secret.Name}
	return secret
}

func (w *world) rotateSecret(secret *corev1.Secret, content secretData) {
	w.Helper()
	secret.Data = content
	require.NoError(w, stack.Client.Update(w.Context(), secret))
}

// assertUnspoken checks the log, and the Git kinds and Events of the daemon's namespace.
func (w *world) assertUnspoken(secrets ...secretData) {
	w.Helper()
	said, err := stack.Kubectl("", "-n", w.provider.Namespace, "get", "gitproviders,gitbranches,gittargets,events", "-o", "json")
	require.NoError(w, err)
	require.Contains(w, said, w.provider.Spec.URL)
	said += stack.Daemon.Log()
	for _, secret := range secrets {
		for _, key := range []string{"password", "bearerToken", "identity", "sshPrivateKey", "tls.key"} {
			for part := range strings.FieldsSeq(string(secret[key])) {
				basic := base64.StdEncoding.EncodeToString([]byte("tester:" + part))
				assert.False(w, len(part) > 16 && (strings.Contains(said, part) || strings.Contains(said, basic)), "%s was shown", key)
			}
		}
	}
}

func TestRotationNeedsNoRestartAndLosesNoEdit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		url    func(*gitserver.Repo) string
		secret func(*gitserver.Repo, gitserver.Access) secretData
	}{
		"ssh":         {(*gitserver.Repo).SSHURL, (*gitserver.Repo).SSHSecret},
		"password":    {(*gitserver.Repo).HTTPSURL, (*gitserver.Repo).BasicSecret},
		"bearer":      {(*gitserver.Repo).HTTPSURL, (*gitserver.Repo).BearerSecret},
		"certificate": {(*gitserver.Repo).HTTPSURL, (*gitserver.Repo).ClientCertSecret},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, v1alpha1.ClusterToGit)
			reader, writer := c.secret(w.repo, gitserver.ReadOnly), c.secret(w.repo, gitserver.ReadWrite)
			secret := w.useCredential(c.url(w.repo), reader)
			w.set("app", "a", "one")
			w.create(w.provider, w.branch, w.target)
			w.reason(w.branch, "PushSessionFailed")
			assert.False(t, w.branch.Status.Holder, "no claim without a proof")
			w.rotateSecret(secret, writer)
			w.mirrored("app", "a", "one")
			w.reason(w.branch, "Succeeded")
			w.reason(w.target, "Succeeded")

			w.rotateSecret(secret, reader)
			w.reason(w.branch, "PushSessionFailed")
			assert.True(t, w.branch.Status.Holder)
			w.set("app", "a", "two")
			w.awaitPending(1)
			assert.Equal(t, 1, w.commits(), "the old credential is no longer used")
			w.assertUnspoken(reader, writer)
			w.rotateSecret(secret, writer)
			w.mirrored("app", "a", "two")
		})
	}
}

func TestCredentialRevokedAtTheHostAndRestoredLosesNoEdit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit)
	secret := w.useCredential(w.repo.HTTPSURL(), w.repo.BasicSecret(gitserver.ReadWrite))
	w.start().repo.Revoke()
	w.set("app", "a", "kept")
	w.reason(w.branch, "PushSessionFailed")
	assert.True(t, w.branch.Status.Holder)
	w.repo.Restore()
	w.mirrored("app", "a", "kept")
	w.reason(w.target, "Succeeded")
	w.assertUnspoken(secret.Data)
}

func TestHundredPushesCostNoExtraProof(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.branch.Spec.Interval.Duration = time.Hour
	w.useCredential(w.repo.HTTPSURL(), w.repo.BasicSecret(gitserver.ReadWrite))
	w.start()
	w.patch(w.provider, `{"spec":{"commit":{"subjectPrefix":"sync: "}}}`)
	for i := 1; i <= 100; i++ {
		w.set("app", "a", fmt.Sprint("v", i))
		w.eventually(func(c *assert.CollectT) { assert.Equal(c, i, w.repo.Counts().Pushes) })
	}
	w.mirrored("app", "a", "v100")
	assert.Equal(t, 1, w.repo.Counts().PushAdvertisements)
	assert.Regexp(t, "^sync: ", w.git("log", "-1", "--format=%s", "main"))
}

func TestProviderSaysWhatIsWrongWithItsSecret(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit)
	good := w.repo.SSHSecret(gitserver.ReadWrite)
	w.provider.Spec.URL, w.provider.Spec.SecretRef = w.repo.SSHURL(), &v1alpha1.LocalReference{Name: w.ns}
	w.create(w.provider, w.branch)
	w.reason(w.provider, "SecretNotFound")
	assert.Contains(t, w.reason(w.branch, "GitProviderNotReady"), "SecretNotFound")

	secret := w.useCredential(w.repo.SSHURL(), secretData{"identity": good["identity"]})
	assert.Contains(t, w.reason(w.provider, "CredentialInvalid"), "known_hosts")
	assert.Zero(t, w.repo.Counts().All)

	key, err := ssh.ParseRawPrivateKey(good["identity"])
	require.NoError(t, err)
	stranger, err := ssh.NewSignerFromKey(key)
	require.NoError(t, err)
	host, _, _ := strings.Cut(string(good["known_hosts"]), " ")
	w.rotateSecret(secret, secretData{"identity": good["identity"], "known_hosts": append([]byte(host+" "), ssh.MarshalAuthorizedKey(stranger.PublicKey())...)})
	assert.Contains(t, w.reason(w.branch, "PushSessionFailed"), "known_hosts")
	assert.Zero(t, w.repo.Counts().All)

	passphrase := []byte("a-passphrase-of-some-length")
	locked, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", passphrase)
	require.NoError(t, err)
	argo := secretData{"sshPrivateKey": pem.EncodeToMemory(locked), "password": passphrase, "known_hosts": good["known_hosts"]}
	w.rotateSecret(secret, argo)
	w.reason(w.branch, "Succeeded")
	w.assertUnspoken(good, argo)

	w.remove(secret)
	w.reason(w.branch, "GitProviderNotReady")
	assert.True(t, w.branch.Status.Holder)
}

func TestFileURLNeedsItsFlag(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.provider.Spec.URL = "file://" + w.repo.Dir
	w.create(w.provider, w.branch)
	assert.Contains(t, w.reason(w.provider, "InsecureTransport"), "--allow-file-urls")
	w.reason(w.branch, "GitProviderNotReady")
}

func TestCommitsCarryTheProvidersCommitterAndSignature(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit)
	key := &corev1.Secret{ObjectMeta: w.provider.ObjectMeta, Data: secretData{"identity": []byte("not a key")}}
	w.provider.Spec.Commit = &v1alpha1.CommitOptions{
		Committer: &v1alpha1.Committer{Name: "Platform", Email: "platform@example.com"},
		Signing:   &v1alpha1.Signing{SecretRef: v1alpha1.LocalReference{Name: key.Name}},
	}
	w.set("app", "a", "one")
	w.create(key, w.provider, w.branch, w.target)
	assert.Contains(t, w.reason(w.provider, "CredentialInvalid"), "signing Secret")
	w.reason(w.target, "GitBranchNotReady")

	w.rotateSecret(key, w.repo.SSHSecret(gitserver.ReadOnly))
	w.mirrored("app", "a", "one")
	assert.Equal(t, 1, w.commits(), "nothing went out unsigned")
	commit := w.git("cat-file", "commit", "main")
	assert.Contains(t, commit, "\ncommitter Platform <platform@example.com>")
	assert.Contains(t, commit, "\ngpgsig -----BEGIN SSH SIGNATURE-----")
}

func TestPlainHTTPNeedsItsFlag(t *testing.T) {
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.stopDaemon()
	strict, err := stack.StartDaemon(stack.Binary)
	require.NoError(t, err)
	defer strict.Kill()
	w.useCredential(w.repo.HTTPURL(), w.repo.BasicSecret(gitserver.ReadWrite))
	w.create(w.provider, w.branch)
	assert.Contains(t, w.reason(w.provider, "InsecureTransport"), "--allow-insecure-http")
	w.reason(w.branch, "GitProviderNotReady")
	assert.Zero(t, w.repo.Counts().All)
}
