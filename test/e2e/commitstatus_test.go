package e2e

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/controller"
	"github.com/backflow-dev/backflow/internal/status"
	"github.com/backflow-dev/backflow/test/forgeserver"
	"github.com/backflow-dev/backflow/test/world"
)

// reporting is a world with a read-only branch that posts statuses to GitLab.
type reporting struct {
	*fixture
	host  *forgeserver.Server
	token *corev1.Secret
}

func newReporting(t *testing.T) reporting {
	w := reporting{fixture: newWorld(t, v1alpha1.GitToCluster)}
	w.host = forgeserver.GitLab(w.NS)
	t.Cleanup(w.host.Close)
	w.token = &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.Branch.Namespace, Name: w.NS + "-api"}, StringData: data{"token": w.host.Token}}
	w.Create(w.token)
	w.Branch.Spec.ReadOnly = true
	w.Branch.Spec.CommitStatus = &v1alpha1.CommitStatus{Host: "GitLab", APIURL: w.host.APIURL, SecretRef: &v1alpha1.LocalReference{Name: w.token.Name}}
	return w
}

func (w reporting) paint(colour string) string {
	return w.Commit(data{"live/web.yaml": world.Document("web", "colour", colour)})
}

func (w reporting) shows(commit, state string) (last forgeserver.Status) {
	w.Helper()
	w.Eventually(func(c *assert.CollectT) {
		for _, s := range w.host.Statuses() {
			if s.Commit == commit && s.Name == "backflow/"+w.Target.Namespace+"/"+w.Target.Name {
				last = s
			}
		}
		assert.Equal(c, state, last.State)
	})
	return last
}

func (w reporting) branchHas(path, want string) {
	w.Helper()
	world.NewSite(w.TB, w.Cluster, w.Branch.Namespace).Field("gitbranch/"+w.Branch.Name, path, want)
}

func TestCommitStatusesOutliveARestart(t *testing.T) {
	w := newReporting(t)
	first := w.paint("red")
	// A suspended target's commits stay pending.
	w.Target.Spec.Suspend = true
	w.Create(w.Objects()...)
	w.shows(first, "pending")
	w.branchHas(".status.pendingStatuses[*].commit", first)

	restart := w.StopDaemon()
	second := w.paint("green")
	restart()
	assert.Contains(t, w.shows(first, "canceled").Description, second[:12])
	w.shows(second, "pending")

	broken := w.Commit(data{"live/bad.yaml": world.Document("Not_A_Name", "a", "b")})
	w.shows(broken, "pending")
	w.Patch(w.Target, `{"spec":{"suspend":false}}`)
	assert.Contains(t, w.shows(broken, "failed").Description, "Not_A_Name")
	w.branchHas(".status.pendingStatuses", "")
	assert.Len(t, w.host.Statuses(), 6, "nothing is posted twice")
}

func TestAHostThatRefusesStatusesStopsNoSync(t *testing.T) {
	t.Parallel()
	w := newReporting(t)
	w.Patch(w.token, `{"stringData":{"token":"expired-token"}}`)
	w.paint("red")
	w.Start()
	condition := `.status.conditions[?(@.type=="` + controller.ConditionStatusesPosted + `")].reason`
	w.branchHas(condition, controller.ReasonCommitStatusFailed)
	note := w.Event(w.Branch, controller.ReasonCommitStatusFailed)
	assert.Contains(t, note, "401")
	assert.NotContains(t, note, "expired-token")
	w.Reason(w.Branch, status.ReasonSucceeded)

	w.Patch(w.Target, `{"spec":{"suspend":true}}`)
	w.Reason(w.Target, controller.ReasonSuspended)
	commit := w.paint("green")
	w.Patch(w.token, `{"stringData":{"token":%q}}`, w.host.Token)
	w.shows(commit, "pending")
	w.branchHas(condition, status.ReasonSucceeded)

	w.Patch(w.Branch, `{"spec":{"commitStatus":null}}`)
	w.shows(commit, "canceled")
	w.branchHas(condition, "")
}

func TestASlowHostDelaysNoOtherStatus(t *testing.T) {
	t.Parallel()
	asked, released := make(chan *http.Request, 100), make(chan struct{})
	hung := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		asked <- r
		<-released
	}))
	defer hung.Close()
	defer close(released)
	slow, quick := newReporting(t), newReporting(t)
	slow.Branch.Spec.CommitStatus.APIURL = hung.URL + "/api/v4"
	quick.Target.Spec.Suspend = true
	quick.paint("red")
	quick.Create(quick.Objects()...)
	slow.paint("red")
	slow.Start()
	slow.Eventually(func(c *assert.CollectT) { assert.NotEmpty(c, asked) })

	slow.paint("green")
	slow.HasData("web", data{"colour": "green"})
	quick.shows(quick.paint("green"), "pending")
	require.NoError(t, (<-asked).Context().Err(), "all this took as long as the slow host's first call")
}
