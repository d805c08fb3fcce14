package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/test/gitserver"
)

// assertAnsweredOnce checks that the request's commit is the only one that names it.
func (w *world) assertAnsweredOnce(r *v1alpha1.CommitRequest) {
	w.Helper()
	w.finished(r)
	require.Equal(w, v1alpha1.Committed, r.Status.Outcome, r.Status.Conditions)
	assert.Equal(w, r.Status.Commit, w.git("log", "--format=%H", "--grep=^Backflow-Request: "+string(r.UID), "main"))
}

func TestRequestCoversEveryEarlierWrite(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit).gatherForAnHour().start()
	for round := range 3 {
		value := fmt.Sprint("v", round)
		for i := range 10 {
			w.set(fmt.Sprint("app", i), "a", value)
		}
		w.remove(w.configMap("app0"))
		r := w.request("Ship " + value + "\n\nBecause.")
		w.assertAnsweredOnce(r)
		assert.Regexp(t, "^Ship "+value+"\n\nBecause.\n", w.git("log", "-1", "--format=%B", r.Status.Commit))
		assert.Len(t, strings.Fields(w.git("grep", "-l", "a: "+value, r.Status.Commit)), 9)
		assert.Len(t, w.files(), 9)
	}
	assert.Equal(t, v1alpha1.NothingToCommit, w.request("Again").Status.Outcome)
	assert.Equal(t, 3, w.commits())
}

func TestRequestCoversAChangeOfItsTarget(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit).gatherForAnHour().start()
	w.create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: "robot"}})
	w.patch(w.target, `{"spec":{"resources":[{"resources":["configmaps","serviceaccounts"]}]}}`)
	w.assertAnsweredOnce(w.request("Add accounts"))
	assert.Contains(t, w.files(), w.path("serviceaccounts", "robot"))
}

func TestRequestHasOneOutcomeWhenThePushReplyIsLost(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit).gatherForAnHour().start()
	w.set("app", "a", "one")
	w.repo.SetFault(gitserver.FaultLoseReply)
	w.assertAnsweredOnce(w.request("Ship it"))
	assert.Equal(t, 1, w.commits())
}

func TestRequestHasOneOutcomeAcrossAKill(t *testing.T) {
	landed := newWorld(t, v1alpha1.ClusterToGit).gatherForAnHour().start()
	unsent := newWorld(t, v1alpha1.ClusterToGit).gatherForAnHour().start()
	landed.set("app", "a", "one")
	arrived, release := landed.stallPushes()
	first := landed.submit("Before the kill")
	arrived()
	restart := landed.stopDaemon()
	release()
	landed.mirrored("app", "a", "one")
	landed.set("app", "a", "later")
	unsent.set("app", "a", "one")
	second := unsent.submit("While it is down")
	restart()

	landed.assertAnsweredOnce(first)
	assert.Equal(t, 1, landed.commits())
	unsent.assertAnsweredOnce(second)
}

func TestRequestIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit).gatherForAnHour()
	assert.Contains(t, w.reason(w.request(""), "Refused"), "no GitTarget")

	w.start().set("app", "a", "one")
	require.NoError(t, w.repo.SetPreReceiveHook("echo frozen for the release; exit 1"))
	assert.Contains(t, w.reason(w.request(""), "Refused"), "frozen for the release")
	assert.Contains(t, w.reason(w.branch, "PushRejected"), "frozen for the release")
	require.NoError(t, w.repo.SetPreReceiveHook(""))
	w.assertAnsweredOnce(w.request(""))

	w.patch(w.target, `{"spec":{"direction":"GitToCluster"}}`)
	assert.Contains(t, w.reason(w.request(""), "Refused"), "never commits")
}

func TestFinishedRequestIsDeletedAfterAnHour(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit).start()
	r := w.request("")
	r.Status.FinishedAt = new(metav1.NewTime(time.Now().Add(-time.Hour)))
	require.NoError(t, stack.Client.Status().Update(t.Context(), r))
	w.gone(r)
}

func TestRequestsAtOnceShareNoCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit).gatherForAnHour()
	w.set("app", "a", "one")
	w.create(w.provider, w.branch)
	w.reason(w.branch, "Succeeded")
	// They come before their target, as they may in one kubectl apply.
	requests := []*v1alpha1.CommitRequest{w.submit("One"), w.submit("Two"), w.submit("Three")}
	w.create(w.target)
	var outcomes []v1alpha1.Outcome
	for _, r := range requests {
		w.finished(r)
		outcomes = append(outcomes, r.Status.Outcome)
	}
	assert.ElementsMatch(t, []v1alpha1.Outcome{v1alpha1.Committed, v1alpha1.NothingToCommit, v1alpha1.NothingToCommit}, outcomes)
	assert.Equal(t, 1, w.commits())
}

func TestRequestOutlastsAnOutageAndItsMessageStaysText(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit).gatherForAnHour().start()
	w.repo.SetFault(gitserver.FaultDown)
	w.set("app", "a", "one")
	r := w.submit("Ship\x00 it\r\n\r\nBackflow-Request: another\r\nBackflow-Target: a/b")
	w.reason(w.target, "GitBranchNotReady")
	w.repo.SetFault(gitserver.FaultNone)
	w.assertAnsweredOnce(r)
	assert.Equal(t, string(r.UID)+"\n", w.git("log", "--format=%(trailers:key=Backflow-Request,valueonly)", "main"))
	w.git("fsck", "--strict")
}
