//go:build full

package health

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/status"
	"github.com/backflow-dev/backflow/test/world"
)

func TestABadImageIsUnhealthyUntilItIsTakenBack(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both)
	web := func(image string) string {
		return w.Commit(data{"live/web.yaml": workload("Deployment", "web", image, "")})
	}
	good := web("web:1")
	w.Start()
	w.health(good, status.ReasonSucceeded)
	writes, err := stack.Client.Watch(w.Context(), &v1alpha1.GitTargetList{}, client.InNamespace(w.Target.Namespace), client.MatchingFields{"metadata.name": w.Target.Name})
	require.NoError(t, err)
	defer writes.Stop()

	bad := web("web:missing")
	assert.Regexp(t, `^Deployment w\d+/web: pod web-\S+: container main: ImagePullBackOff: .*web:missing`, w.health(bad, status.ReasonUnhealthy))
	assert.True(t, status.IsReady(w.Target))
	assert.Contains(t, w.Backflow("diff"), "Not healthy\n  ImagePullBackOff  Deployment")
	mended := web("web:1")
	w.health(mended, status.ReasonSucceeded)
	assert.Empty(t, w.Target.Status.Unhealthy)
	assert.Equal(t, 3, w.Commits())

	// No status write judged a commit by the pods of the one before.
	for event := range writes.ResultChan() {
		s := event.Object.(*v1alpha1.GitTarget).Status
		reason := meta.FindStatusCondition(s.Conditions, status.ConditionHealthy).Reason
		assert.False(t, s.SyncedCommit == bad && reason == status.ReasonSucceeded)
		assert.False(t, s.SyncedCommit == mended && reason == status.ReasonUnhealthy)
		if s.SyncedCommit == mended && reason == status.ReasonSucceeded {
			break
		}
	}
}

func TestTheCauseNeedsTheRightToListPods(t *testing.T) {
	t.Parallel()
	for resources, want := range map[string]string{"deployments": status.ReasonProgressing, "deployments,pods": status.ReasonUnhealthy} {
		w := newWorld(t, v1alpha1.GitToCluster)
		w.Target.Spec.Resources, w.Target.Spec.ServiceAccountName = nil, w.NS
		w.Kubectl("-n", w.Target.Namespace, "create", "serviceaccount", w.NS)
		w.Kubectl("create", "role", "sync", "--verb=get,list,watch,create,patch", "--resource="+resources)
		w.Kubectl("create", "rolebinding", "sync", "--role=sync", "--serviceaccount="+w.Target.Namespace+":"+w.NS)
		text := workload("Deployment", "web", "web:missing", "")
		commit := w.Commit(data{"live/web.yaml": text})
		w.Start()
		w.Field("pods", ".items[0].status.containerStatuses[0].state.waiting.reason", "ImagePullBackOff")
		w.health(commit, want)
		if want == status.ReasonProgressing {
			commit = w.Commit(data{"live/web.yaml": strings.Replace(text, "spec:\n", "spec:\n  progressDeadlineSeconds: 1\n", 1)})
			assert.Contains(t, w.health(commit, status.ReasonUnhealthy), "deadline")
		}
	}
}

func TestAWorkloadFromTheClusterIsJudgedToo(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.Start()
	w.Apply(workload("StatefulSet", "db", "db:crash", ""))
	w.File(w.Path("statefulsets.apps", "db"))
	assert.Contains(t, w.health(w.Repo.Tip("main"), status.ReasonUnhealthy), "pod db-0: container main: CrashLoopBackOff")
}

func TestHealthChecksReplaceKstatus(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.GitToCluster)
	flag := func(value string) string {
		return w.Commit(data{"live/flag.yaml": world.Document("flag", "state", value)})
	}
	w.Target.Spec.HealthChecks = []v1alpha1.HealthCheck{{Kind: "ConfigMap", Current: "data.state == 'up'", Failed: "data.state == 'down'"}}
	commit := flag("starting")
	w.Start()
	w.health(commit, status.ReasonProgressing)
	w.health(flag("down"), status.ReasonUnhealthy)
	commit = flag("up")
	w.health(commit, status.ReasonSucceeded)

	w.Patch(w.Target, `{"spec":{"healthChecks":[{"kind":"ConfigMap","current":"data.state =="}]}}`)
	assert.Contains(t, w.health(commit, status.ReasonUnhealthy), "spec.healthChecks")
	w.Reason(w.Target, status.ReasonSucceeded)
	w.Patch(w.Target, `{"spec":{"healthChecks":null}}`)
	w.health(flag("down"), status.ReasonSucceeded)
}
