package e2e

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/test/gitserver"
)

// sendNotice signs a push notice as GitHub does, and returns the answer's status and text.
func (w *world) sendNotice(provider, token string) string {
	w.Helper()
	const body = `{"ref":"refs/heads/main"}`
	mac := hmac.New(sha256.New, []byte(token))
	_, _ = io.WriteString(mac, body)
	request, err := http.NewRequestWithContext(w.Context(), http.MethodPost, stack.Daemon.ReceiverURL+"/hooks/"+w.provider.Namespace+"/"+provider, strings.NewReader(body))
	require.NoError(w, err)
	request.Header.Set("X-GitHub-Event", "push")
	request.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	response, err := http.DefaultClient.Do(request)
	require.NoError(w, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	require.NoError(w, err)
	return response.Status + ": " + string(text)
}

func noticeWorld(t *testing.T) (*world, *corev1.Secret) {
	t.Helper()
	w := newWorld(t, v1alpha1.GitToCluster)
	secret := &corev1.Secret{ObjectMeta: w.provider.ObjectMeta, Data: secretData{"token": []byte("first\n")}}
	w.create(secret)
	w.provider.Spec.PushNotices = &v1alpha1.PushNotices{SecretRef: v1alpha1.LocalReference{Name: secret.Name}}
	w.branch.Spec.Interval.Duration = time.Hour
	w.commit(data{"README": "one"})
	return w.start(), secret
}

func TestOnlyAnAuthenticNoticeCausesAFetch(t *testing.T) {
	t.Parallel()
	w, secret := noticeWorld(t)
	tip, before := w.commit(data{"live/app.yaml": document("app", "a", "one")}), w.repo.Counts()
	refusal := w.sendNotice(w.provider.Name, "wrong")
	assert.Contains(t, refusal, "401")
	assert.Equal(t, refusal, w.sendNotice("unknown", "first"))
	assert.Equal(t, before, w.repo.Counts())

	assert.Contains(t, w.sendNotice(w.provider.Name, "first"), "200")
	w.holds("app", data{"a": "one"})
	w.eventually(func(c *assert.CollectT) {
		require.NoError(c, stack.Client.Get(t.Context(), client.ObjectKeyFromObject(w.branch), w.branch))
		assert.NotNil(c, w.branch.Status.LastPushNoticeAt)
		require.NotNil(c, w.branch.Status.Remote)
		assert.Equal(c, tip, w.branch.Status.Remote.Commit)
	})

	w.rotateSecret(secret, secretData{"token": []byte("second")})
	w.eventually(func(c *assert.CollectT) { assert.Equal(c, refusal, w.sendNotice(w.provider.Name, "first")) })
	assert.Contains(t, w.sendNotice(w.provider.Name, "second"), "200")
	assert.Equal(t, before.PushAdvertisements, w.repo.Counts().PushAdvertisements, "a new token needs no new proof")
}

func TestAStartCostsOneProofAndOneFetch(t *testing.T) {
	t.Parallel()
	w, _ := noticeWorld(t)
	w.reason(w.branch, "Succeeded")
	w.patch(w.branch, `{"spec":{"parentBranch":"unused"}}`)
	w.reason(w.branch, "Succeeded")
	// The worker takes up the branch's change no later than this one.
	w.patch(w.target, `{"spec":{"prune":false}}`)
	w.reason(w.target, "Succeeded")
	assert.Equal(t, gitserver.Counts{All: 3, PushAdvertisements: 1, Fetches: 1}, w.repo.Counts())
}

func TestBurstOfNoticesIsCoalescedAndItsLastOneCounts(t *testing.T) {
	t.Parallel()
	w, _ := noticeWorld(t)
	before, began := w.repo.Counts().All, time.Now()
	for range 200 {
		require.Contains(t, w.sendNotice(w.provider.Name, "first"), "200")
	}
	w.commit(data{"live/app.yaml": document("app", "a", "one")})
	w.sendNotice(w.provider.Name, "first")
	w.holds("app", data{"a": "one"})
	requests := w.repo.Counts().All - before
	assert.LessOrEqual(t, requests, int(time.Since(began)/(250*time.Millisecond))+3, "one listing per gap, and one transfer")
}
