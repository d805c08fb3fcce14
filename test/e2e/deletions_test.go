package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/test/gitserver"
)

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

func TestHeldDeletionsOutlastTheWaitForOtherTargets(t *testing.T) {
	w, slow := newWorld(t, v1alpha1.GitToCluster), newWorld(t, v1alpha1.GitToCluster).start()
	w.target.Spec.MaxDeletions = new(int32(1))
	w.commit(data{"live/a.yaml": document("a", "k", "v"), "live/b.yaml": document("b", "k", "v")})
	w.start().commit(nil, "live/a.yaml")
	w.gone(w.configMap("a"))
	w.commit(nil, "live/b.yaml")
	w.reason(w.target, "DeletionsHeld")

	restart := w.stopDaemon()
	slow.repo.SetFault(gitserver.FaultDown)
	w.commit(data{"README": "one"})
	restart()
	w.settle()
	assert.EqualValues(t, 1, w.target.Status.HeldDeletionCount)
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

func TestWithoutPruneNeitherSideLosesAnything(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both)
	w.target.Spec.Prune = new(false)
	w.set("unlisted", "k", "v")
	w.set("deleted", "k", "v")
	w.start().commit(nil, w.path("configmaps", "unlisted"))
	w.remove(w.configMap("deleted"))
	w.settle()
	w.holds("unlisted", data{"k": "v"})
	w.mirrored("deleted", "k", "v")
}

func TestDeletingAVolumeClaimIsAlwaysHeld(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.GitToCluster, "persistentvolumeclaims")
	w.commit(data{"live/data.yaml": `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, namespace: NS},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`})
	w.start().commit(nil, "live/data.yaml")
	assert.Contains(t, w.reason(w.target, "DeletionsHeld"), "always needs approval")
	assert.Empty(t, w.kubectl("get", "pvc", "data", "-o", "jsonpath={.metadata.deletionTimestamp}"))
}

func TestANamespaceCreatedAgainKeepsItsFiles(t *testing.T) {
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.set("app", "k", "v")
	w.start().settle()
	restart := w.stopDaemon()
	w.kubectl("delete", "namespace", w.ns, "--wait=false")
	// This is what the namespace controller does next.
	w.remove(w.configMap("app"))
	_, err := stack.Kubectl(`{"metadata":{"name":"`+w.ns+`"}}`, "replace", "--raw", "/api/v1/namespaces/"+w.ns+"/finalize", "-f", "-")
	require.NoError(t, err)
	w.namespace(w.ns, nil)
	w.set("new", "k", "v")
	restart()
	w.mirrored("new", "k", "v")
	w.reason(w.target, "DeletionsHeld")
	w.stopDaemon()()
	w.settle()
	w.mirrored("app", "k", "v")

	w.backflow("resolve", "--deletions")
	w.noFile(w.path("configmaps", "app"))
	w.remove(w.configMap("new"))
	w.noFile(w.path("configmaps", "new"))
}

func TestAFolderThatBecomesASymlinkPrunesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.GitToCluster)
	tip := w.commit(data{"live/app/one.yaml": document("one", "k", "v"), "link": "../shared"})
	w.start().git("read-tree", "main")
	w.git("update-index", "--add", "--replace", "--cacheinfo", "120000,"+w.git("rev-parse", "main:link")+",live/app")
	w.git("update-ref", "refs/heads/main", w.git("commit-tree", "-p", tip, "-m", "Link the folder", w.git("write-tree")))
	w.reason(w.target, "DocumentUnclear")
	w.holds("one", data{"k": "v"})
}
