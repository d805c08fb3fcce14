package e2e

import (
	"encoding/json"
	"fmt"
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
	w.status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) { assert.Len(c, s.Conflicts, 3) })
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
	w.status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) {
		assert.Empty(c, w.target.Annotations)
		assert.Equal(c, `"newer"`, s.Conflicts[0].Fields[0].Cluster)
	})
	w.holds("one", data{"k": "newer", "c": "cluster"})

	_, err = stack.Backflow("resolve", w.target.Name, "-n", w.target.Namespace, "deploy/one", "--take", "git")
	require.ErrorContains(t, err, "lists no conflict in deploy/one")
	w.backflow("resolve", "cm/one", "--take", "git")
	w.holds("one", data{"k": "git", "g": "git", "c": "cluster"})
	w.backflow("resolve", "--all", "--take", "cluster")
	w.holds("two", data{"k": "cluster", "g": "git", "c": "cluster"})
	w.file("live/three.yaml", "k: cluster", "g: git", "c: cluster")
	w.reason(w.target, "Succeeded")
}

func TestTheShellCompletesTargetsAndSides(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both).asTenant()
	w.create(w.target)
	for want, words := range map[string][]string{w.target.Name: {"diff", "-n", w.ns}, "git\ncluster": {"resolve", "--take"}} {
		out, err := stack.Backflow(append(append([]string{"__complete"}, words...), "")...)
		require.NoError(t, err)
		assert.Equal(t, want+"\n:4\n", out, "4 means no file names")
	}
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
