package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/api/v1alpha1"
)

// backflow runs a command on the world's target.
func (w *world) backflow(command string, args ...string) string {
	w.Helper()
	out, err := stack.Backflow(append([]string{command, w.target.Name, "-n", w.target.Namespace}, args...)...)
	require.NoError(w, err)
	return out
}

// conflicted starts a world in which both sides changed the key k of each ConfigMap, and another key each.
func conflicted(t *testing.T, policy v1alpha1.ConflictPolicy, names ...string) *world {
	w := newWorld(t, v1alpha1.Both)
	w.target.Spec.OnConflict = policy
	before, after := data{}, data{}
	for _, name := range names {
		before["live/"+name+".yaml"], after["live/"+name+".yaml"] = document(name, "k", "base"), document(name, "k", "git", "g", "git")
	}
	w.commit(before)
	w.start().suspended(func() {
		w.commit(after)
		for _, name := range names {
			w.patch(w.configMap(name), `{"data":{"k":"cluster","c":"cluster"}}`)
		}
	})
	return w
}

func TestAConflictIsHeldUntilSomeonePicks(t *testing.T) {
	t.Parallel()
	w := conflicted(t, v1alpha1.Hold, "one", "two", "three")
	w.reason(w.target, "Conflict")
	w.holds("one", data{"k": "cluster", "c": "cluster"})
	assert.Equal(t, 2, w.commits())
	assert.Contains(t, w.backflow("diff"), "  data.k\n    base:    \"base\"\n    git:     \"git\"\n    cluster: \"cluster\"\n")
	var listed v1alpha1.SyncStatus
	require.NoError(t, json.Unmarshal([]byte(w.backflow("diff", "-o", "json")), &listed))
	require.Len(t, listed.Conflicts, 3)
	tree, err := stack.Backflow("status", "-A")
	require.NoError(t, err)
	assert.Contains(t, tree, fmt.Sprintf("   └─ GitTarget backflow-system/%s  Both live  Conflict\n        objects: 3, pending: 0, conflicts: 3\n", w.ns))

	// A choice does not cover a version that its maker never saw.
	w.set("one", "k", "newer")
	w.patch(w.target, `{"metadata":{"annotations":{"backflow.dev/resolve":%q}}}`, `{"take":{"`+listed.Conflicts[0].ID+`":"git"}}`)
	w.status(func(c *assert.CollectT, _ v1alpha1.GitTargetStatus) { assert.Empty(c, w.target.Annotations) })
	w.holds("one", data{"k": "newer", "c": "cluster"})

	w.backflow("resolve", "configmap/one", "--take", "git")
	w.holds("one", data{"k": "git", "g": "git", "c": "cluster"})
	w.backflow("resolve", "--all", "--take", "cluster")
	w.holds("two", data{"k": "cluster", "g": "git", "c": "cluster"})
	w.file("live/three.yaml", "k: cluster", "g: git", "c: cluster")
	w.reason(w.target, "Succeeded")
}

func TestPreferGitCommitsTheClustersVersionFirst(t *testing.T) {
	t.Parallel()
	w := conflicted(t, v1alpha1.PreferGit, "app")
	w.holds("app", data{"k": "git", "g": "git", "c": "cluster"})
	w.settle()
	assert.Contains(t, w.git("show", "main~:live/app.yaml"), "k: cluster")
	w.file("live/app.yaml", "k: git", "c: cluster")
	assert.Equal(t, 4, w.commits())
}

func TestFirstContactAndDeletingAgainstAChange(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both)
	w.set("same", "k", "v")
	w.set("differs", "k", "cluster")
	w.commit(data{"live/same.yaml": document("same", "k", "v"), "live/differs.yaml": document("differs", "k", "git")})
	w.create(w.provider, w.branch, w.target)
	assert.Contains(t, w.reason(w.target, "Conflict"), "/differs;")
	w.set("differs", "k", "git")
	w.reason(w.target, "Succeeded")

	w.suspended(func() {
		w.commit(nil, "live/same.yaml")
		w.set("same", "k", "changed")
	})
	assert.Contains(t, w.reason(w.target, "Conflict"), "/same;")
	w.backflow("resolve", "--all", "--take", "git")
	w.gone(w.configMap("same"))
	assert.Contains(t, w.git("log", "-p", "main"), "+  k: changed", "history has what was lost")
}

func TestManyDeletionsAreHeldAcrossARestart(t *testing.T) {
	w := newWorld(t, v1alpha1.Both)
	w.target.Spec.MaxDeletions = new(int32(2))
	for _, name := range []string{"a", "b", "c", "d", "protected"} {
		w.set(name, "k", "v")
	}
	w.kubectl("annotate", "configmap", "protected", "backflow.dev/prune=disabled")
	w.start().commit(nil, w.path("configmaps", "a"), w.path("configmaps", "b"), w.path("configmaps", "c"), w.path("configmaps", "protected"))
	w.reason(w.target, "DeletionsHeld")
	w.settle()

	restart := w.stopDaemon()
	w.commit(data{w.path("configmaps", "b"): document("b", "k", "v"), w.path("configmaps", "c"): document("c", "k", "v")})
	w.remove(w.configMap("d"))
	restart()
	w.settle()
	assert.EqualValues(t, 2, w.target.Status.HeldDeletionCount, "within the limit now, and still held")
	w.holds("a", data{"k": "v"})

	assert.Equal(t, "Deletions approved: 2\n", w.backflow("resolve", "--deletions"))
	w.gone(w.configMap("a"))
	w.noFile(w.path("configmaps", "d"))
	w.holds("protected", data{"k": "v"})
	w.reason(w.target, "Succeeded")
}

func TestHeldDeletionsCanBeRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both)
	w.target.Spec.MaxDeletions = new(int32(0))
	w.set("app", "k", "v")
	w.start().remove(w.configMap("app"))
	w.reason(w.target, "DeletionsHeld")
	assert.True(t, strings.HasSuffix(w.backflow("resolve", "--deletions", "--keep"), "refused: 1\n"))
	w.holds("app", data{"k": "v"})
	assert.Equal(t, 1, w.commits())
}

func TestADeletedNamespaceKeepsItsFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.set("app", "k", "v")
	w.start().kubectl("delete", "namespace", w.ns, "--wait=false")
	// This is what the namespace controller does next.
	w.remove(w.configMap("app"))
	assert.Contains(t, w.reason(w.target, "DeletionsHeld"), "its namespace was deleted")
	assert.Len(t, w.files(), 1)
}
