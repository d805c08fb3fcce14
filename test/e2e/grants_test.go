package e2e

import (
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/backflow-dev/backflow/api/v1alpha1"
)

func (w *world) labelNamespace(value string) {
	w.Helper()
	w.patch(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.ns}}, `{"metadata":{"labels":{"team":%q}}}`, value)
}

func teamGrantees(team string) v1alpha1.Grantees {
	return v1alpha1.Grantees{NamespaceSelector: &metav1.LabelSelector{MatchLabels: data{"team": team}}}
}

func TestBranchWithoutAGrantNeverReachesTheRemote(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.branch.Namespace, w.branch.Spec.GitProviderRef.Namespace = w.ns, w.provider.Namespace
	w.create(w.provider, w.branch)
	w.reason(w.provider, "Succeeded")
	w.reason(w.branch, "NamespaceNotAuthorized")

	w.patch(w.provider, `{"spec":{"allowedGitBranches":[{"namespaces":[%q],"branches":["team/*"]}]}}`, w.ns)
	assert.Contains(t, w.reason(w.branch, "BranchNotAllowed"), "not main")

	w.patch(w.branch, `{"spec":{"parentBranch":"release"}}`)
	w.reason(w.branch, "BranchNotAllowed")
	w.patch(w.provider, `{"spec":{"allowedGitBranches":[{"namespaces":[%q],"branches":["main"]}]}}`, w.ns)
	w.branchSays(w.branch, "not release")
	assert.Zero(t, w.repo.Counts().All)
	assert.Empty(t, w.branch.Finalizers)

	w.patch(w.branch, `{"spec":{"parentBranch":null}}`)
	w.reason(w.branch, "Succeeded")
}

func TestHolderThatLosesItsGrantRefusesItsWritesAndLosesNone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit).gatherForAnHour()
	w.provider.Spec.AllowedGitBranches = []v1alpha1.BranchGrant{{Grantees: teamGrantees(w.ns)}}
	w.branch.Namespace, w.branch.Spec.GitProviderRef.Namespace = w.ns, w.provider.Namespace
	w.branch.Spec.AllowedGitTargets = []v1alpha1.TargetGrant{{Grantees: v1alpha1.Grantees{NamespaceSelector: &metav1.LabelSelector{}}}}
	w.target.Spec.GitBranchRef.Namespace = w.ns
	w.labelNamespace(w.ns)
	w.start().set("app", "a", "kept")
	w.awaitPending(1)
	rival := w.rivalBranch("rival", w.repo.HTTPURL())
	w.reason(rival, "BranchConflict")

	w.labelNamespace("other")
	w.reason(w.branch, "NamespaceNotAuthorized")
	assert.Contains(t, w.event(w.branch, "WritesRefused"), "1 pending change")
	w.reason(rival, "Succeeded")
	assert.Equal(t, v1alpha1.Refused, w.request("").Status.Outcome)
	assert.Zero(t, w.repo.Counts().Pushes)

	w.labelNamespace(w.ns)
	w.reason(w.branch, "BranchConflict")
	w.remove(rival)
	w.reason(w.branch, "Succeeded")
	assert.Equal(t, v1alpha1.Committed, w.request("").Status.Outcome)
	w.mirrored("app", "a", "kept")
}

func TestTargetGrantsFollowLabelsAndPaths(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit).asTenant()
	w.allowConfigMaps(w.ns, "list", "watch")
	w.branch.Spec.AllowedGitTargets = []v1alpha1.TargetGrant{{Grantees: teamGrantees(w.ns), Paths: []v1alpha1.Folder{"live/below"}}}
	w.set("app", "a", "one")
	w.create(w.provider, w.branch, w.target)
	w.reason(w.target, "NamespaceNotAuthorized")
	w.labelNamespace(w.ns)
	w.reason(w.target, "PathNotAllowed")
	assert.Empty(t, w.files())

	w.patch(w.branch, `{"spec":{"allowedGitTargets":[{"namespaceSelector":{"matchLabels":{"team":%q}},"paths":["live"]}]}}`, w.ns)
	w.mirrored("app", "a", "one")

	w.labelNamespace("other")
	w.reason(w.target, "NamespaceNotAuthorized")
	w.set("app", "a", "two")
	assert.Equal(t, v1alpha1.Refused, w.request("").Status.Outcome)
	assert.Equal(t, 1, w.commits())
	w.labelNamespace(w.ns)
	w.mirrored("app", "a", "two")
}

func TestGrantLostDuringAFetchStopsThePushAfterIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit)
	var slow sync.RWMutex
	var held atomic.Bool
	w.provider.Spec.URL = w.frontRepo(func(*http.Request) {
		if !slow.TryRLock() {
			held.Store(true)
			slow.RLock()
		}
		slow.RUnlock()
	})
	w.start()
	slow.Lock()
	release := sync.OnceFunc(slow.Unlock)
	defer release()
	w.eventually(func(c *assert.CollectT) { assert.True(c, held.Load()) })

	w.patch(w.branch, `{"spec":{"allowedGitTargets":[]}}`)
	w.reason(w.target, "NamespaceNotAuthorized")
	w.set("app", "a", "after the grant")
	w.reason(w.branch, "Succeeded")
	before := w.repo.Counts().All
	release()
	w.eventually(func(c *assert.CollectT) { assert.Greater(c, w.repo.Counts().All, before+4, "later polls") })
	assert.Empty(t, w.files())
}

func TestOverlappingPathsGoToTheOlderTarget(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit).start()
	another := func(name string, path v1alpha1.Folder) *v1alpha1.GitTarget {
		target := &v1alpha1.GitTarget{ObjectMeta: metav1.ObjectMeta{Namespace: w.target.Namespace, Name: w.ns + name}, Spec: *w.target.Spec.DeepCopy()}
		target.Spec.Path = path
		w.create(target)
		return target
	}
	below, beside := another("-below", "./live/below/"), another("-beside", "lively")
	assert.Contains(t, w.reason(below, "PathConflict"), w.target.Name)
	w.reason(beside, "Succeeded")
	w.reason(another("-root", "."), "PathConflict")
	w.reason(another("-dotgit", "GIT~1"), "InvalidSpec")
	w.set("app", "a", "one")
	w.mirrored("app", "a", "one")
	assert.NotContains(t, strings.Join(w.files(), " "), "below")

	w.remove(w.target)
	w.file("live/below/" + w.ns + "/configmaps/app.yaml")
	w.eventually(func(c *assert.CollectT) {
		require.NoError(c, stack.Client.Get(t.Context(), client.ObjectKeyFromObject(w.branch), w.branch))
		assert.EqualValues(c, 4, w.branch.Status.GitTargetCount)
	})
}

func TestSymlinksAndSubmodulesAreNeverFollowedOrReplaced(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both, "configmaps", "serviceaccounts", "podtemplates")
	tip := w.commit(data{"other/outside.yaml": document("outside", "a", "one"), "file-link": "../other/outside.yaml", "folder-link": "../other"})
	fileLink, folderLink := w.git("rev-parse", "main:file-link"), w.git("rev-parse", "main:folder-link")
	w.git("read-tree", "main")
	for _, entry := range []string{
		"120000," + fileLink + ",live/link.yaml", "120000," + folderLink + ",live/folder", "160000," + tip + ",live/module.yaml",
		"120000," + fileLink + "," + w.path("configmaps", "linked"),
		"120000," + folderLink + ",live/" + w.ns + "/podtemplates", "160000," + tip + ",live/" + w.ns + "/serviceaccounts",
	} {
		w.git("update-index", "--add", "--cacheinfo", entry)
	}
	before := w.git("commit-tree", "-p", tip, "-m", "Add links", w.git("write-tree"))
	w.git("update-ref", "refs/heads/main", before)
	w.start()

	w.set("linked", "a", "one")
	w.create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: "robot"}}, &corev1.PodTemplate{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: "web"},
		Template:   corev1.PodTemplateSpec{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web"}}}},
	})
	w.set("plain", "a", "one")
	w.mirrored("plain", "a", "one")
	w.status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) {
		reasons := data{}
		for _, failure := range s.Failures {
			reasons[failure.Name] = failure.Reason
		}
		assert.Subset(c, reasons, data{"robot": "NotWritable", "web": "NotWritable"})
	})
	assert.Empty(t, w.git("diff", "--name-status", "--diff-filter=a", before, "main"), "files are only added")
	w.gone(w.configMap("outside"))
	w.holds("linked", data{"a": "one"})
}
