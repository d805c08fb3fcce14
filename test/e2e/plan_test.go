package e2e

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/test/world"
)

func TestPlanHasNoCapAndLeavesNoTrace(t *testing.T) {
	t.Parallel()
	w, long := newWorld(t, v1alpha1.Both), strings.Repeat("long", 100)
	wide := func(value string) (pairs []string) {
		for i := range 30 {
			pairs = append(pairs, fmt.Sprint("k", i), value)
		}
		return pairs
	}
	w.Commit(data{"live/wide.yaml": world.Document("wide", wide("old")...), "live/gone.yaml": world.Document("gone", "k", "v"), ".gitignore": "ignored.yaml\n"})
	w.start().Settle()
	tree := w.workTree()
	tree.says(0, "No differences.", "Base: the daemon's")

	w.suspend()
	w.Pipe(strings.ReplaceAll(world.Document("wide", wide("hotfix")...), "NS", w.NS), "replace", "-f", "-")
	tree.write(data{"live/many.yaml": manyDocuments(146), "live/gone.yaml": "", "live/ignored.yaml": world.Document("ignored", "k", "v")})
	tree.says(1, "Plan: 146 to create, 1 to delete, 1 to commit.")

	tree.write(data{"live/wide.yaml": world.Document("wide", wide(long)...)})
	traces := func() (all []string) {
		require.NoError(t, filepath.WalkDir(tree.dir, func(path string, entry fs.DirEntry, err error) error {
			info, _ := entry.Info()
			all = append(all, fmt.Sprint(path, info.Size()))
			return err
		}))
		return append(all, w.Kubectl("get", "configmaps", "-o", "yaml"), w.Repo.Tip("main"))
	}
	before := traces()
	out := tree.says(3, "1 in conflict", "- delete ConfigMap NS/gone (live/gone.yaml)")
	assert.Equal(t, 30, strings.Count(out, `git:     "`+long+`"`))
	assert.Equal(t, before, traces())

	tree.saysWith([]string{"--target", "none"}, 2, `no GitTarget "none"`)
	tree.saysWith([]string{"-o", "html"}, 2, "use markdown, json or yaml")
}

func TestPlanOfABranchThatIsBehindIsThatOfItsMerge(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both)
	w.Commit(data{"live/a.yaml": world.Document("a", "k", "old"), "live/b.yaml": world.Document("b", "k", "old")})
	w.start().Settle()
	tree := w.workTree()
	tree.write(data{"live/a.yaml": world.Document("a", "k", "mine")})
	w.Set("b", "k", "hotfix")
	w.Set("c", "k", "new")
	w.Settle()
	tree.says(2, "which this checkout lacks; run git fetch")

	tree.git("fetch")
	tree.says(1, "the merge of the two", "Plan: 1 to update.", "-     data.k: \"old\"\n+     data.k: \"mine\"\n")
	tree.write(data{"live/b.yaml": world.Document("b", "k", "mine")})
	tree.says(2, "conflicts with it in live/b.yaml")
}

func TestPlanIsRefusedWhatTheTargetIs(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both).asTenant()
	w.allowConfigMaps(w.NS, "get", "list", "watch", "patch")
	w.Set("old", "k", "v")
	w.start().Settle()
	tree := w.workTree()
	tree.write(data{"live/new.yaml": world.Document("new", "k", "v"), w.Path("configmaps", "old"): ""})
	// The only target of the namespace needs no name.
	tree.saysWith([]string{"live", "-n", w.NS}, 3, "Checked as system:serviceaccount:NS:tenant.", "cannot create resource", "cannot delete resource", "Plan: 2 refused.")

	w.Kubectl("create", "role", "reader", "--verb=list,watch", "--resource=configmaps,gittargets")
	w.Kubectl("create", "rolebinding", "reader", "--role=reader", "--user=reader")
	tree.by("reader").says(1, "your own rights", "Base: inferred", "not checked: you lack the right", "Plan: 1 to create, 1 to delete, 2 not checked by the server.")
}

func TestAnInferredBaseKnowsWhatAWebhookAddsAndWhatStatusSays(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both)
	w.admitConfigMaps(admissionv1.AdmissionResponse{
		Allowed: true, PatchType: new(admissionv1.PatchTypeJSONPatch), Patch: []byte(`[{"op":"add","path":"/data/injected","value":"yes"}]`),
	})
	w.Commit(data{"live/a.yaml": world.Document("a", "k", "old"), "live/b.yaml": world.Document("b", "k", "old")})
	w.start().Settle()
	w.Commit(data{"live/b.yaml": world.Document("b", "..k", "v"), "live/c.yaml": world.Document("c", "..k", "v")})
	w.Status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) { assert.EqualValues(c, 2, s.FailureCount) })
	tree := w.workTree()
	tree.write(data{"live/b.yaml": world.Document("b", "k", "mended"), "live/c.yaml": world.Document("c", "k", "mended")})
	tree.says(1, "Plan: 1 to create, 1 to update.", `+     data.injected: "yes"`)
	stored, inferred := tree.plan(), tree.plan(withoutStoredBase...)
	assert.NotEqual(t, stored.StoredBase, inferred.StoredBase)
	assert.ElementsMatch(t, printed(t, stored), printed(t, inferred))
}

func TestPlanKnowsADocumentThatMovesToAnotherTarget(t *testing.T) {
	t.Parallel()
	w := folderWorld(t, v1alpha1.GitToCluster)
	w.Commit(data{"live/a.yaml": world.Document("a", "k", "v"), "live/b.yaml": world.Document("b", "k", "v"), "other/c.yaml": world.Document("c", "k", "v")})
	other := w.sibling("other")
	w.start().Create(other.Target)
	other.Reason(other.Target, "Succeeded")
	tree := w.workTree()
	tree.write(data{"live/a.yaml": "", "live/b.yaml": "", "other/a.yaml": world.Document("a", "k", "v")})
	tree.says(1, "delete ConfigMap NS/b", "Plan: 1 to delete.")
}

func TestPlanShowsNoSecret(t *testing.T) {
	t.Parallel()
	key, w := newAgeKey(t), newWorld(t, v1alpha1.Both, "secrets", "configmaps")
	w.Target.Spec.CredentialGuard = true
	w.Target.Spec.Encryption = &v1alpha1.Encryption{SecretRef: &v1alpha1.LocalReference{Name: w.NS}}
	w.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.Target.Namespace, Name: w.NS}, StringData: data{"a.agekey": key.identity.String()}})
	secret := func(name, field, suffix string) string {
		return w.encrypt(key, name, map[string]any{field: secretValue + suffix})
	}
	w.Commit(data{"live/held.yaml": world.Document("held", "url", "none"), "live/contested.yaml": world.Document("contested", "url", "none")})
	tree := w.workTree()
	tree.write(data{"live/changed.yaml": secret("changed", "k", "1"), "live/both.yaml": secret("both", "k", "2"), "live/edited.yaml": secret("edited", "k", "3")})
	tree.push()
	w.start().Settle()
	w.suspend()
	for _, name := range []string{"both", "edited", "live"} {
		w.setSecret(name, "4")
	}
	address := "postgres://app:" + secretValue + "Zq81x@db/app"
	w.Set("held", "url", address)
	w.Set("contested", "url", address)
	tree.write(data{
		"live/changed.yaml": secret("changed", "k", "5"), "live/both.yaml": secret("both", "k", "6"), "live/new.yaml": secret("new", "k", "7"),
		"live/bad.yaml": secret("bad", "..k", "8"), "live/contested.yaml": world.Document("contested", "url", "other"),
	})
	out := tree.says(3, "+     data.k: (redacted)", "CredentialHeld", "Plan: 1 to create, 1 to update, 2 to commit, 1 held, 2 in conflict, 1 refused.")
	for _, format := range []string{"json", "markdown"} {
		out += tree.saysWith([]string{"--target", w.Target.Name, "-o", format}, 3)
	}
	for _, namespace := range []string{w.NS, w.Target.Namespace} {
		w.Kubectl("-n", namespace, "create", "role", w.NS, "--verb=list,watch", "--resource=configmaps,gittargets")
		w.Kubectl("-n", namespace, "create", "rolebinding", w.NS, "--role="+w.NS, "--user="+w.NS)
	}
	out += tree.by(w.NS).says(3, "you may not read the key", "Plan: 1 held, 1 in conflict.")
	assert.NotContains(t, out, secretValue)
	assert.NotContains(t, out, encoded(""))
}

func TestPlanOfAChart(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both).applyShop("replicaCount: 2\nmotd: hello\n").start()
	w.Settle()
	password, tree := w.shopPassword(), w.workTree()
	for _, args := range [][]string{nil, withoutStoredBase} {
		assert.Empty(t, printed(t, tree.plan(args...)), args)
	}
	w.suspend()
	w.Kubectl("scale", "deploy/web", "--replicas=3")
	tree.write(data{shopValues: "replicaCount: 2\ncolour: green\nimage: {repository: example.com/other}\n"})
	out := tree.says(1, "delete ConfigMap NS/web-motd", `+     data.colour: "green"`, "+     data.repository: (redacted)", "+     spec.replicas: 3", "Plan: 3 to update, 1 to delete, 1 to commit.")
	assert.NotContains(t, out, password)
	assert.NotContains(t, out, "data.password")
	assert.ElementsMatch(t, printed(t, tree.plan()), printed(t, tree.plan(withoutStoredBase...)))
}

func TestPlanOfAnOverlayPrunesTheOldGeneratedName(t *testing.T) {
	t.Parallel()
	w := folderWorld(t, v1alpha1.Both)
	overlay := "resources: [../base]\nconfigMapGenerator:\n  - name: settings\n    literals: [colour=%s]\n"
	w.Commit(data{
		"live/kustomization.yaml": fmt.Sprintf(overlay, "red"), "base/kustomization.yaml": "resources: [d.yaml]\n",
		"base/d.yaml": manifestOf("d", data{replicasField: "2", imageField: "app"}) + "          envFrom: [{configMapRef: {name: settings}}]\n",
	})
	w.start().Settle()
	tree := w.workTree()
	tree.write(data{"live/kustomization.yaml": fmt.Sprintf(overlay, "green")})
	tree.says(1, "Plan: 1 to create, 1 to update, 1 to delete.")
}

// It is not parallel, because discovery fails for a moment when the API comes and goes.
func TestPlanSendsAnAggregatedAPINoDryRun(t *testing.T) {
	w := folderWorld(t, v1alpha1.Both)
	api := w.ServeAggregatedAPI()
	app := func(name string, size int) string {
		return fmt.Sprintf("apiVersion: NS.example.com/v1\nkind: App\nmetadata: {name: %s}\nspec: {size: %d}\n", name, size)
	}
	w.Commit(data{"live/a.yaml": app("a", 1), "live/b.yaml": app("b", 1)})
	w.Create(w.Objects()...)
	w.Field(api.Resource+"/b", ".spec.size", "1")
	w.AwaitObjects(2)
	w.Settle()
	require.NotEmpty(t, api.Writes())
	tree := w.workTree()
	tree.write(data{"live/a.yaml": app("a", 2), "live/b.yaml": "", "live/c.yaml": app("c", 1)})
	tree.says(1, "+     spec.size: 2", "aggregated API", "Plan: 1 to create, 1 to update, 1 to delete, 3 not checked by the server.")
	assert.Empty(t, api.Writes())
}

func TestPlanBeforeAnythingIsInstalled(t *testing.T) {
	t.Parallel()
	bare := world.StartCluster(t)
	site := world.NewSite(t, bare, "default")
	site.Set("there", "k", "live")
	site.Set("unlisted", "k", "v")
	tree := workTree{&fixture{world.World{Site: *site}}, t.TempDir(), bare.Kubeconfig}
	tree.write(data{"live/all.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: there}, data: {k: git}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: fresh, labels: {team: a}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: inside, namespace: fresh}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}
---
{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {priorityClassName: high, containers: [{name: c, image: i}]}}
---
{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1}
---
{apiVersion: example.com/v1, kind: Cactus, metadata: {name: c}, spec: {size: 1}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: cacti.example.com}
spec:
  group: example.com
  names: {kind: Cactus, plural: cacti}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
`})
	tree.saysWith(nil, 1, "No GitTarget", "create Cactus default/c", "it needs the Namespace fresh", "it needs the PriorityClass high",
		"Plan: 7 to create, 1 to update, 3 not checked by the server.")

	tree.write(data{"live/wrong.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: lost, namespace: nowhere}}\n---\n{apiVersion: example.com/v2, kind: Cactus, metadata: {name: d}}\n"})
	tree.saysWith(nil, 3, `refused: namespaces "nowhere" not found`, "KindNotServed", "1 refused, 1 failing")

	withTarget := func(spec string, status int, texts ...string) {
		t.Helper()
		tree.write(data{"target.yaml": "{apiVersion: backflow.dev/v1alpha1, kind: GitTarget, metadata: {name: web}, spec: {gitBranchRef: {name: main}, path: live, " + spec + "}}\n"})
		tree.saysWith([]string{"-f", "target.yaml"}, status, texts...)
	}
	withTarget("direction: both", 2, "spec.direction")
	withTarget("direction: Both, resources: [{resources: [configmaps]}]", 3, "GitTarget default/web", "! ConfigMap default/there", "+ create ConfigMap default/unlisted (live/unlisted-configmap.yaml)")
	withTarget("direction: GitToCluster, namespaces: [nowhere], createNamespaces: true, resources: [{resources: [configmaps], names: [lost]}], ignoreFiles: [all.yaml], exclude: [{apiGroups: [example.com], resources: ['*']}]",
		1, "+ create Namespace nowhere", "+ create ConfigMap nowhere/lost")
	tree.write(data{"live/wrong.yaml": ""})
	withTarget("direction: GitToCluster, namespaceSelector: {matchLabels: {team: a}}, resources: [{resources: [configmaps, namespaces], names: [fresh, inside]}]", 3, "+ create ConfigMap fresh/inside")
	assert.NotContains(t, site.Kubectl("get", "namespaces,crds"), "nowhere")
}

func TestAFieldOrAVersionThatTheSameChangeDefinesIsNoRefusal(t *testing.T) {
	t.Parallel()
	w := folderWorld(t, v1alpha1.GitToCluster)
	crd := func(fields string, versions ...string) string {
		for i, name := range versions {
			versions[i] = fmt.Sprintf("{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}", name, i == 0, fields)
		}
		return fmt.Sprintf(gadgetCRD, "gadgets."+w.NS+".example.com", w.NS, noConversion, strings.Join(versions, ", "))
	}
	w.Commit(data{"live/crd.yaml": crd("size: {type: integer}", "v1"), "live/a.yaml": gadget("v1", "a", "size: 1"), "live/b.yaml": gadget("v1", "b", "size: 1")})
	w.start().Settle()
	tree := w.workTree()
	tree.write(data{"live/a.yaml": gadget("v1", "a", "size: 1, colour: red")})
	tree.says(3, "Plan: 1 refused.")
	tree.write(data{"live/crd.yaml": crd("size: {type: integer}, colour: {type: string}", "v1", "v2"), "live/b.yaml": gadget("v2", "b", "size: 1"), "live/c.yaml": gadget("v2", "c", "size: 1")})
	tree.says(1, `+     spec.colour: "red"`, "Plan: 1 to create, 3 to update, 3 not checked by the server.")
}

func TestPlanShowsAConflictWithAHotfixThatAwaitsReview(t *testing.T) {
	t.Parallel()
	w := newProposed(t, v1alpha1.Both, "GitHub")
	tree := w.workTree()
	tree.write(data{w.web(): world.Document("web", "a", "one", "b", "mine")})
	tree.says(1, "go through a pull request", "Plan: 1 to update, 1 to commit.")
	tree.write(data{w.web(): world.Document("web", "a", "mine", "b", "one")})
	tree.says(3, `cluster: "two"`, "Plan: 1 in conflict.")
}
