package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/status"
	"github.com/backflow-dev/backflow/test/bed"
	"github.com/backflow-dev/backflow/test/gitserver"
)

func TestKustomizeOverlay(t *testing.T) {
	const top = "overlays/prod/kustomization.yaml"
	w := newWorld(t, v1alpha1.Both, "configmaps", "deployments")
	w.target.Spec.Path, w.target.Spec.Resources[0].APIGroups = "overlays/prod", []string{"", "apps"}
	shop := map[string]string{}
	for _, name := range []string{top, "overlays/staging/kustomization.yaml", "components/metrics/kustomization.yaml", "base/kustomization.yaml", "base/web.yaml"} {
		data, err := os.ReadFile(filepath.Join(bed.Root(), "internal", "overlay", "testdata", "shop", name))
		require.NoError(t, err)
		shop[name] = strings.Replace(string(data), "namespace: prod", "namespace: NS", 1)
	}
	first := w.commit(shop)
	w.start()

	w.kubectl("patch", "deployment", "prod-web", "-p", `{"spec":{"replicas":5,"template":{"spec":{"containers":[{"name":"web",
		"image":"example.com/web:1.1","env":[{"name":"MODE","value":"fancy"}],"resources":{"limits":{"memory":"1Gi"}}}]}}}}`)
	w.file(top, `newTag: "1.1"`, "count: 5")
	w.file("overlays/prod/patches/deployment-web.yaml", "fancy", "1Gi")
	assert.NotContains(t, w.git("diff", "--name-only", first, "main"), "base/")
	assert.NotContains(t, w.git("diff", "--name-only", first, "main"), "staging/")

	reference := func() string {
		return w.kubectl("get", "deployment", "prod-web", "-o", "jsonpath={..configMapRef.name}")
	}
	old := reference()
	w.kubectl("patch", "configmap", old, "-p", `{"data":{"COLOR":"red"}}`)
	edited := strings.Replace(w.file(top, "COLOR=red"), "namespace: "+w.ns, "namespace: NS", 1)
	w.eventually(func(c *assert.CollectT) {
		assert.NotEqual(c, old, reference())
		assert.NotContains(c, w.kubectl("get", "configmaps"), old)
	})
	w.settle()
	assert.Equal(t, 3, w.commits(), "there is no echo")

	// A broken render stops everything, and the bases outlast it and a restart.
	w.commit(map[string]string{top: edited + "crds: [absent.yaml]\n"})
	assert.Contains(t, w.reason(w.target, "RenderFailed"), "absent.yaml does not exist")
	restart := w.stopDaemon()
	w.kubectl("scale", "deployment", "prod-web", "--replicas=7")
	restart()
	w.commit(map[string]string{top: edited, "base/web.yaml": strings.Replace(shop["base/web.yaml"], "replicas: 2", "minReadySeconds: 9", 1)})
	w.file(top, "count: 7")
	w.eventually(func(c *assert.CollectT) {
		assert.Equal(c, "9", w.kubectl("get", "deployment", "prod-web", "-o", "jsonpath={.spec.minReadySeconds}"))
	})
	w.reason(w.target, status.ReasonSucceeded)
}

const overlayOfBase = "namespace: NS\nresources: [../base]\nlabels: [{pairs: {team: a}}]\n"

// withBase commits an overlay in live of a base with the ConfigMap app.
func (w *world) withBase() *world {
	w.commit(data{"base/kustomization.yaml": "resources: [app.yaml]\n", "base/app.yaml": document("app", "k", "base"), "live/kustomization.yaml": overlayOfBase})
	return w
}

func TestKustomizeConflictIsHeldAndResolvedIntoTheOverlay(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both).withBase().start()
	w.suspended(func() {
		w.commit(data{"base/app.yaml": document("app", "k", "git", "g", "git")})
		w.set("app", "k", "cluster")
	})
	w.reason(w.target, "Conflict")
	w.backflow("resolve", "--all", "--take", "cluster")
	w.holds("app", data{"k": "cluster", "g": "git"})
	w.file("live/patches/configmap-app.yaml", "k: cluster")
	w.file("base/app.yaml", "k: git")
	w.reason(w.target, status.ReasonSucceeded)
}

func TestKustomizeGitWinsAConflictThatTheOverlayCannotHold(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both).withBase().start()
	w.suspended(func() {
		w.commit(data{"live/kustomization.yaml": strings.Replace(overlayOfBase, "team: a", "team: git", 1)})
		w.kubectl("label", "configmap", "app", "team=cluster", "--overwrite")
	})
	w.reason(w.target, "Conflict")
	w.backflow("resolve", "--all", "--take", "git")
	w.field("configmap/app", ".metadata.labels.team", "git")
	assert.Contains(t, w.event(w.target, "Reverted"), "cluster")
	w.reason(w.target, status.ReasonSucceeded)
}

func TestKustomizeKeepsAGeneratedConfigMapWhileItIsUsed(t *testing.T) {
	t.Parallel()
	const top = "namespace: NS\nresources: [pod.yaml]\nconfigMapGenerator: [{name: settings, literals: [k=one]}]\n"
	w := newWorld(t, v1alpha1.GitToCluster, "configmaps", "podtemplates")
	w.commit(data{"live/kustomization.yaml": top, "live/pod.yaml": `{apiVersion: v1, kind: PodTemplate, metadata: {name: web},
  template: {spec: {containers: [{name: web, image: web, envFrom: [{configMapRef: {name: settings}}]}]}}}`})
	old := w.start().kubectl("get", "podtemplate", "web", "-o", "jsonpath={..configMapRef.name}")
	w.kubectl("annotate", "podtemplate", "web", "backflow.dev/hold-until=2999-01-01T00:00:00Z")
	w.commit(data{"live/kustomization.yaml": strings.Replace(top, "k=one", "k=two", 1)})
	w.settle()
	w.holds(old, data{"k": "one"})

	w.kubectl("annotate", "podtemplate", "web", "backflow.dev/hold-until-")
	w.gone(w.configMap(old))
}

func TestKustomizeTakesAnEditOfItsBaseFromTheSamePush(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both).withBase()
	base := w.sibling("base")
	base.ns = w.ns + "-base"
	base.target.Spec.Namespaces = []v1alpha1.NamespaceName{v1alpha1.NamespaceName(base.ns)}
	w.namespace(base.ns, nil)
	base.commit(data{"base/app.yaml": document("app", "k", "base")})
	w.start().create(base.target)
	base.holds("app", data{"k": "base"})

	w.repo.SetFault(gitserver.FaultDown)
	w.set("app", "own", "overlay")
	base.set("app", "k", "changed")
	w.awaitPending(1)
	base.awaitPending(1)
	w.repo.SetFault(gitserver.FaultNone)
	w.holds("app", data{"k": "changed", "own": "overlay"})
}

func TestKustomizeWriteBackOnly(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit).withBase()
	w.set("app", "k", "base")
	w.kubectl("label", "configmap", "app", "team=a")
	w.start().commit(data{"base/app.yaml": document("app", "k", "base", "g", "git")})
	w.set("app", "k", "hotfix")
	assert.NotContains(t, w.file("live/patches/configmap-app.yaml", "k: hotfix"), "g:", "a commit that is yet to be applied is not undone")
	w.settle()
	w.holds("app", data{"k": "hotfix"})

	before := w.commits()
	w.kubectl("label", "configmap", "app", "team=b", "--overwrite")
	assert.Contains(t, w.reason(w.target, "NotWritable"), "team")
	assert.Equal(t, before, w.commits())
}

func TestKustomizeReadsOnlyGrantedFolders(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both).asTenant().withBase()
	w.allowConfigMaps(w.ns, "*")
	w.branch.Spec.AllowedGitTargets[0].Paths = []v1alpha1.Folder{"live"}
	w.create(w.provider, w.branch, w.target)
	assert.Contains(t, w.reason(w.target, "RenderFailed"), "base")
	w.gone(w.configMap("app"))

	w.patch(w.branch, `{"spec":{"allowedGitTargets":[{"namespaces":[%q],"paths":["live","base"]}]}}`, w.ns)
	w.holds("app", data{"k": "base"})
}

func TestKustomizeAndChartsBelowAPlainPath(t *testing.T) {
	const document = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: one, namespace: NS}\ndata: {a: b}\n"
	w := newWorld(t, v1alpha1.Both)
	w.commit(map[string]string{"live/app/one.yaml": document})
	w.start()

	w.commit(map[string]string{"live/app/kustomization.yaml": "resources: []\n"}, "live/app/one.yaml")
	w.reason(w.target, "NestedKustomization")
	w.commit(map[string]string{"live/Chart.yaml": "name: c\n"}, "live/app/kustomization.yaml")
	w.reason(w.target, "HelmChart")
	w.commit(map[string]string{"live/app/Chart.yaml": "name: c\n", "live/app/one.yaml": "{{ template }}"}, "live/Chart.yaml")
	w.reason(w.target, "DocumentUnclear")
	assert.Contains(t, w.kubectl("get", "configmaps"), "one", "nothing is pruned")

	w.commit(map[string]string{
		"live/kustomization.yaml": "resources: [app/one.yaml]\n", "live/app/one.yaml": strings.Replace(document, "a: b", "a: c", 1),
	}, "live/app/Chart.yaml")
	w.eventually(func(c *assert.CollectT) {
		assert.Equal(c, "c", w.kubectl("get", "configmap", "one", "-o", "jsonpath={.data.a}"), "the base was kept, so there is no conflict")
	})
}
