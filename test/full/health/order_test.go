//go:build full

package health

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/status"
	"github.com/backflow-dev/backflow/test/world"
)

func job(identity, image, annotations string) string {
	return fmt.Sprintf("apiVersion: batch/v1\nkind: Job\nmetadata:\n  %s\n  annotations: {%s}\nspec:\n  backoffLimit: 0\n"+
		"  template:\n    spec:\n      restartPolicy: Never\n      containers: [{name: main, image: %q}]\n", identity, annotations, image)
}

func inWave(document string, wave int) string {
	return strings.Replace(document, "metadata:\n", fmt.Sprintf("metadata:\n  annotations: {backflow.dev/wave: \"%d\"}\n", wave), 1)
}

// waits returns once the target is not Ready at the commit, with this reason and a message that has the text.
func (w fixture) waits(commit, reason, text string) {
	w.Helper()
	w.Status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) {
		require.Equal(c, commit, s.SyncedCommit)
		assert.Contains(c, fmt.Sprint(s.Conditions), reason)
		assert.Contains(c, fmt.Sprint(s.Conditions), text)
	})
	assert.Contains(w, w.Reason(w.Target, reason), text)
	assert.False(w, status.IsStalled(w.Target))
	rollout, _ := status.RolloutOf(w.Target)
	assert.NotEqual(w, status.RolloutHealthy, rollout)
}

// launches returns a function that lists the Jobs created since, by name up to the first dash.
func (w fixture) launches() func() []string {
	events, err := stack.Client.Watch(w.Context(), &batchv1.JobList{}, client.InNamespace(w.NS))
	require.NoError(w, err)
	w.Cleanup(events.Stop)
	var names []string
	return func() []string {
		w.Helper()
		// The watch has delivered all before this one.
		w.Pipe(job("generateName: marker-", "a", "helm.sh/hook: test"), "create", "-f", "-")
		for event := range events.ResultChan() {
			if name, _, _ := strings.Cut(event.Object.(*batchv1.Job).Name, "-"); event.Type == watch.Added && name == "marker" {
				break
			} else if event.Type == watch.Added {
				names = append(names, name)
			}
		}
		return names
	}
}

func TestAWaveWaitsForTheOneBefore(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both)
	w.Target.Spec.Ordering = v1alpha1.OrderByWaves
	db := func(image string) string {
		return workload("Deployment", "db", image, `argocd.argoproj.io/sync-wave: "-1"`)
	}
	w.Commit(data{"live/db.yaml": db("db:1"), "live/app.yaml": world.Document("app", "version", "one"), "live/last.yaml": inWave(world.Document("last", "k", "v"), 1)})
	w.Start()

	commit := w.Commit(data{"live/db.yaml": db("db:missing"), "live/app.yaml": world.Document("app", "version", "two")})
	w.health(commit, status.ReasonUnhealthy)
	w.waits(commit, "WaitingForWave", "db (wave -1) to recover")
	// The object that waits still has its edits committed.
	for _, value := range []string{"first", "second", "third"} {
		w.Set("app", "hotfix", value)
		w.File("live/app.yaml", "hotfix: "+value, "version: two")
	}
	w.HasData("app", data{"version": "one", "hotfix": "third"})
	commit = w.Commit(data{"live/db.yaml": db("db:2")})
	w.health(commit, status.ReasonSucceeded)
	w.HasData("app", data{"version": "two", "hotfix": "third"})

	w.Patch(w.ConfigMap("last"), `{"metadata":{"finalizers":["example.com/slow"]}}`)
	w.waits(w.Commit(nil, "live/app.yaml", "live/last.yaml"), "WaitingForWave", "last (wave 1) to be deleted")
	w.HasData("app", data{"version": "two", "hotfix": "third"})
	w.Patch(w.ConfigMap("last"), `{"metadata":{"finalizers":null}}`)
	w.Gone(w.ConfigMap("app"))
	w.Reason(w.Target, status.ReasonSucceeded)
}

func TestHooksRunOnceForEachChange(t *testing.T) {
	w := newWorld(t, v1alpha1.Both)
	w.Target.Spec.Ordering = v1alpha1.OrderByWaves
	launches := w.launches()
	migrate := func(image string) string { return job("name: migrate", image, "argocd.argoproj.io/hook: PreSync") }
	app := func(version string) string { return world.Document("app", "version", version) }
	commit := w.Commit(data{
		"live/app.yaml": app("one"), "live/migrate.yaml": migrate("migrate:1"),
		"live/smoke.yaml": job("name: smoke", "smoke:1", "argocd.argoproj.io/hook: PostSync, argocd.argoproj.io/hook-delete-policy: HookSucceeded"),
		"live/page.yaml":  job("name: page", "page:1", "argocd.argoproj.io/hook: SyncFail"),
	})
	w.Start()
	w.health(commit, status.ReasonSucceeded)
	w.Field("jobs", ".items[*].metadata.name", "migrate")

	// An edit in the cluster, a commit that changes no object, and a crash are no changes.
	w.Set("other", "k", "v")
	w.Settle()
	w.Commit(data{"live/app.yaml": "# A comment.\n" + app("one")})
	w.StopDaemon()()
	w.Settle()
	assert.Equal(t, []string{"migrate", "smoke"}, launches())

	commit = w.Commit(data{"live/app.yaml": app("two"), "live/migrate.yaml": migrate("migrate:crash")})
	w.waits(commit, "HookFailed", "migrate (PreSync)")
	w.health(commit, status.ReasonUnhealthy)
	w.Field("job/page", ".status.succeeded", "1")
	w.HasData("app", data{"version": "one"})
	failed := w.Kubectl("get", "job/migrate", "-o", "jsonpath={.metadata.uid}")
	w.Kubectl("delete", "job/migrate")
	w.Field("job/migrate", ".status.failed", "1")
	assert.NotEqual(t, failed, w.Kubectl("get", "job/migrate", "-o", "jsonpath={.metadata.uid}"))
	assert.Equal(t, []string{"migrate", "smoke", "migrate", "page", "migrate"}, launches())

	// The hook ends while no daemon runs.
	commit = w.Commit(data{"live/migrate.yaml": migrate("migrate:slow")})
	w.waits(commit, "WaitingForWave", "the hook Job")
	w.Field("job/migrate", ".status.active", "1")
	restart := w.StopDaemon()
	pod := w.Kubectl("get", "pods", "-l", "job-name=migrate", "--field-selector=status.phase!=Failed", "-o", "name")
	w.Field(strings.TrimSpace(pod), ".status.phase", "Running")
	w.Kubectl("patch", strings.TrimSpace(pod), "--subresource=status", "--type=merge", "-p", `{"status":{"phase":"Succeeded"}}`)
	restart()
	w.health(commit, status.ReasonSucceeded)
	w.HasData("app", data{"version": "two"})
	assert.Equal(t, []string{"migrate", "smoke"}, launches()[5:])
	assert.Len(t, w.Files(), 5)
}

func TestADependentWaitsForTheSameCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both)
	infra := w.Target.DeepCopy()
	infra.Name, infra.Spec.Path, infra.Spec.Resources[0].Resources = w.NS+"-infra", "infra", []string{"deployments"}
	w.Target.Spec.Resources[0].Resources, w.Target.Spec.DependsOn = []string{"configmaps"}, []v1alpha1.Reference{{Name: infra.Name}}
	release := func(image, version string) string {
		return w.Commit(data{"infra/db.yaml": workload("Deployment", "db", image, ""), "live/app.yaml": world.Document("app", "version", version)})
	}
	commit := release("db:1", "one")
	w.Create(w.Objects()...)
	w.waits(commit, "DependencyNotFound", infra.Name)
	w.Create(infra)
	w.health(commit, status.ReasonSucceeded)

	w.waits(release("db:missing", "two"), "WaitingForDependency", infra.Name+" to recover")
	w.Set("app", "hotfix", "kept")
	w.File("live/app.yaml", "hotfix: kept", "version: two")
	w.HasData("app", data{"version": "one", "hotfix": "kept"})
	w.health(w.Commit(data{"infra/db.yaml": workload("Deployment", "db", "db:2", "")}), status.ReasonSucceeded)
	w.HasData("app", data{"version": "two", "hotfix": "kept"})

	w.Patch(infra, `{"spec":{"dependsOn":[{"name":%q}]}}`, w.Target.Name)
	assert.Contains(t, w.Reason(w.Target, "DependencyCycle"), infra.Name+" -> ")
	w.Reason(infra, "DependencyCycle")
	assert.True(t, status.IsStalled(infra))
	w.Patch(infra, `{"spec":{"dependsOn":null}}`)
	w.Reason(w.Target, status.ReasonSucceeded)
}

func TestAnotherNamespaceNeedsAGrant(t *testing.T) {
	t.Parallel()
	platform, w := newWorld(t, v1alpha1.GitToCluster), newWorld(t, v1alpha1.GitToCluster)
	platform.Commit(data{"live/a.yaml": world.Document("a", "k", "v")})
	platform.Start()
	w.Provider.Namespace, w.Branch.Namespace, w.Target.Namespace = w.NS, w.NS, w.NS
	w.Target.Spec.Resources, w.Target.Spec.ServiceAccountName = nil, "sync"
	w.Target.Spec.DependsOn = []v1alpha1.Reference{{Name: platform.Target.Name, Namespace: platform.Target.Namespace}}
	w.Kubectl("create", "serviceaccount", "sync")
	w.Kubectl("create", "rolebinding", "sync", "--clusterrole=cluster-admin", "--serviceaccount="+w.NS+":sync")
	w.Commit(data{"live/app.yaml": world.Document("app", "k", "v")})
	w.Create(w.Objects()...)
	w.Reason(w.Target, "DependencyNotAllowed")
	w.AwaitPending(1)
	assert.Empty(t, w.Kubectl("get", "configmaps", "-o", "name"))
	w.Patch(platform.Branch, `{"spec":{"allowedGitTargets":[{"namespaces":[%q,%q]}]}}`, platform.Target.Namespace, w.NS)
	w.HasData("app", data{"k": "v"})
}

func TestRecreate(t *testing.T) {
	w := newWorld(t, v1alpha1.Both)
	w.Target.Spec.OnConflict = v1alpha1.PreferCluster
	const recreate = "backflow.dev/recreate: enabled"
	push := func(document string) string { return w.Commit(data{"live/seed.yaml": document}) }
	uid := func() string { return w.Kubectl("get", "job/seed", "-o", "jsonpath={.metadata.uid}") }
	const image = ".spec.template.spec.containers[0].image"
	push(job("name: seed", "seed:1", ""))
	w.Start()
	first := uid()

	push(job("name: seed", "seed:2", ""))
	assert.Contains(t, w.Reason(w.Target, "ApplyFailed"), "immutable")
	w.waits(push(job("name: seed", "", recreate)), "ApplyFailed", "would refuse the new one")
	assert.Equal(t, first, uid())

	w.health(push(job("name: seed", "seed:2", recreate)), status.ReasonSucceeded)
	w.Field("job/seed", image, "seed:2")
	w.Event(w.Target, "Recreated")

	// The object goes while no daemon runs.
	w.Kubectl("patch", "job/seed", "--type=merge", "-p", `{"metadata":{"finalizers":["kubernetes.io/slow"]}}`)
	commit := push(job("name: seed", "seed:3", recreate))
	w.Field("job/seed", ".metadata.deletionGracePeriodSeconds", "0")
	restart := w.StopDaemon()
	w.Kubectl("patch", "job/seed", "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
	restart()
	w.health(commit, status.ReasonSucceeded)
	w.Field("job/seed", image, "seed:3")
	assert.Equal(t, 5, w.Commits())
}
