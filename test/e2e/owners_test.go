package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/status"
	"github.com/backflow-dev/backflow/test/gitserver"
)

// sibling returns a world with another target on the same branch.
func (w *world) sibling(name string) *world {
	other := *w
	other.target = w.target.DeepCopy()
	other.target.Name, other.target.Spec.Path = w.target.Name+"-"+name, v1alpha1.Folder(name)
	return &other
}

func TestOnlyTheOlderTargetAppliesAnObject(t *testing.T) {
	t.Parallel()
	older := newWorld(t, v1alpha1.GitToCluster)
	older.commit(data{"live/app.yaml": document("app", "k", "older")})
	older.start()

	w := newWorld(t, v1alpha1.GitToCluster)
	w.target.Spec.Namespaces = older.target.Spec.Namespaces
	w.commit(data{"live/app.yaml": strings.ReplaceAll(document("app", "k", "younger"), "NS", older.ns)})
	w.create(w.provider, w.branch, w.target)
	assert.Contains(t, w.reason(w.target, "ObjectConflict"), older.target.Name)
	older.holds("app", data{"k": "older"})

	// Moving a document to another target does not delete its object.
	uid := older.kubectl("get", "configmap", "app", "-o", "jsonpath={.metadata.uid}")
	older.commit(nil, "live/app.yaml")
	older.holds("app", data{"k": "younger"})
	older.field("configmap/app", ".metadata.uid", uid)
}

func TestOtherToolsObjects(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both)
	w.set("flux", "k", "v")
	w.kubectl("label", "configmap", "flux", "kustomize.toolkit.fluxcd.io/name=apps", "kustomize.toolkit.fluxcd.io/namespace=flux-system")
	path := w.start().path("configmaps", "flux")
	assert.NotContains(t, w.file(path), "fluxcd")
	assert.EqualValues(t, 1, w.target.Status.MirrorOnlyCount)

	w.commit(nil, path)
	w.settle()
	w.holds("flux", data{"k": "v"})
	assert.Empty(t, w.files(), "pruning is left to Flux, and the commit is not undone")
}

func TestADocumentMovedInOneCommitKeepsItsObject(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.GitToCluster)
	other := w.sibling("other")
	w.commit(data{"live/app.yaml": document("app", "k", "v")})
	w.start().create(other.target)
	other.settle()
	uid := w.kubectl("get", "configmap", "app", "-o", "jsonpath={.metadata.uid}")
	for from, to, i := "live", "other", 0; i < 6; from, to, i = to, from, i+1 {
		w.commit(data{to + "/app.yaml": document("app", "k", fmt.Sprint("v", i))}, from+"/app.yaml")
		w.holds("app", data{"k": fmt.Sprint("v", i)})
		w.field("configmap/app", ".metadata.uid", uid)
	}

	// The former owner has no base by which to delete it once the new one is gone.
	w.remove(w.target)
	other.suspended(func() {})
	other.reason(other.target, status.ReasonSucceeded)
	w.field("configmap/app", ".metadata.uid", uid)
}

func TestADocumentMovedWhileTheDaemonIsDeadKeepsItsObject(t *testing.T) {
	from, to := newWorld(t, v1alpha1.GitToCluster), newWorld(t, v1alpha1.GitToCluster)
	to.target.Spec.Namespaces = from.target.Spec.Namespaces
	from.commit(data{"live/app.yaml": document("app", "k", "v")})
	from.start()
	to.start()
	uid := from.kubectl("get", "configmap", "app", "-o", "jsonpath={.metadata.uid}")

	restart := from.stopDaemon()
	to.commit(data{"live/app.yaml": strings.ReplaceAll(document("app", "k", "moved"), "NS", from.ns)})
	from.commit(nil, "live/app.yaml")
	to.repo.SetFault(gitserver.FaultDown)
	restart()
	from.settle()
	to.repo.SetFault(gitserver.FaultNone)
	from.holds("app", data{"k": "moved"})
	from.field("configmap/app", ".metadata.uid", uid)
}

func TestTheRightToReadAnObjectGivesNoClaimOnIt(t *testing.T) {
	t.Parallel()
	owner, reader := newWorld(t, v1alpha1.GitToCluster), newWorld(t, v1alpha1.GitToCluster).asTenant()
	reader.allowConfigMaps(owner.ns, "list", "watch")
	reader.target.Spec.Namespaces = owner.target.Spec.Namespaces
	owner.set("app", "k", "v")
	reader.commit(data{"live/app.yaml": strings.ReplaceAll(document("app", "k", "v"), "NS", owner.ns)})
	reader.start()

	owner.commit(data{"live/app.yaml": document("app", "k", "owned")})
	owner.start().holds("app", data{"k": "owned"})
	owner.commit(nil, "live/app.yaml")
	owner.gone(owner.configMap("app"))
}

func TestValuesThatFluxSubstitutesStayOutOfGit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.set("app", "password", secretValue)
	w.set("app", "k", "v")
	w.kubectl("label", "configmap", "app", "kustomize.toolkit.fluxcd.io/name=apps")
	w.commit(data{"live/app.yaml": document("app", "k", "v", "password", "${PASSWORD}")})
	w.start().set("app", "k", "hotfix")
	w.file("live/app.yaml", "k: hotfix", "${PASSWORD}")

	// Flux has yet to apply the commit that drops the placeholder.
	w.commit(data{"live/app.yaml": document("app", "k", "hotfix", "password", "none")})
	w.settle()
	w.set("app", "k", "again")
	w.file("live/app.yaml", "k: again", "password: none")
	w.reason(w.target, status.ReasonSucceeded)
	w.leaksNothing()
}
