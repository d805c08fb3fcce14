package e2e

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/test/world"
)

const shopValues = "live/values.yaml"

// applyShop has the target apply world.Chart as the release web, and lets the folder decide.
func (w *fixture) applyShop(values string) *fixture {
	w.Helper()
	files := world.Chart("charts/shop")
	files[shopValues] = values
	w.Commit(files)
	w.Target.Spec.Resources = nil
	w.Target.Spec.Helm = &v1alpha1.Helm{Releases: []v1alpha1.HelmRelease{{
		Name: "web", Namespace: v1alpha1.NamespaceName(w.NS), Chart: &v1alpha1.HelmChart{Path: "charts/shop"}, ValuesFiles: []string{"values.yaml"}, Apply: true,
	}}}
	return w
}

func (w *fixture) shopPassword() string {
	w.Helper()
	password, err := base64.StdEncoding.DecodeString(w.Kubectl("get", "secret/web", "-o", "jsonpath={.data.password}"))
	require.NoError(w, err)
	require.Len(w, password, 24)
	return string(password)
}

func TestAnAppliedChartSyncsBothWaysAndKeepsItsPassword(t *testing.T) {
	w := newWorld(t, v1alpha1.Both).applyShop("# Two are enough.\nreplicaCount: 2 # for now\nmotd: hello\n").start()
	w.Field("deploy/web", ".spec.replicas", "2")
	password := w.shopPassword()

	w.Kubectl("scale", "deploy/web", "--replicas=3")
	w.File(shopValues, "replicaCount: 3")
	assert.Equal(t, []string{"-replicaCount: 2 # for now", "+replicaCount: 3 # for now"}, w.LastChange())

	checksum := w.Kubectl("get", "deploy/web", "-o", "jsonpath={.spec.template.metadata.annotations}")
	w.Set("web", "colour", "green")
	w.File(shopValues, "colour: green")
	w.Settle()
	assert.NotEqual(t, checksum, w.Kubectl("get", "deploy/web", "-o", "jsonpath={.spec.template.metadata.annotations}"), "the pods follow their ConfigMap")

	restart := w.StopDaemon()
	w.Kubectl("set", "image", "deploy/web", "shop=example.com/shop:v2")
	w.Commit(data{shopValues: "replicaCount: 4\ncolour: green\n"})
	restart()
	w.File(shopValues, "replicaCount: 4", "tag: v2")
	w.Field("deploy/web", ".spec.replicas", "4")
	w.Gone(w.ConfigMap("web-motd"))

	w.Commit(data{shopValues: "replicaCount: 4\ncolour: green\nimage: {tag: v2, repository: example.com/other}\n"})
	w.Field("secret/web", ".data.repository", base64.StdEncoding.EncodeToString([]byte("example.com/other")))
	assert.Equal(t, password, w.shopPassword())

	restart = w.StopDaemon()
	w.Kubectl("scale", "deploy/web", "--replicas=5")
	w.Commit(data{shopValues: "replicaCount: 6\ncolour: green\nimage: {tag: v2, repository: example.com/other}\n"})
	restart()
	w.Reason(w.Target, "Conflict")
	w.Backflow("resolve", "--all", "--take", "git")
	w.Field("deploy/web", ".spec.replicas", "6")
	assert.NotContains(t, w.Said(), password)
}

func TestPodsFollowAnAppliedSecretAndTheSpecsValuesFiles(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both).applyShop("restartWithSecret: true\n")
	w.Commit(data{"live/more.yaml": "replicaCount: 2\n", "charts/shop/templates/secret.yaml": world.Chart("")["templates/secret.yaml"] + "  count: {{ .Values.replicaCount | toString | b64enc }}\n"})
	w.start().Settle()
	checksum := func() string {
		return w.Kubectl("get", "deploy/web", "-o", "jsonpath={.spec.template.metadata.annotations.checksum/secret}")
	}
	password, before, commits := w.shopPassword(), checksum(), w.Commits()

	w.Pipe("", "-n", w.Target.Namespace, "patch", "gittarget", w.Target.Name, "--type=json", "-p", `[{"op":"add","path":"/spec/helm/releases/0/valuesFiles/-","value":"more.yaml"}]`)
	w.Field("deploy/web", ".spec.replicas", "2")
	w.Settle()
	assert.NotEqual(t, before, checksum())
	assert.Equal(t, password, w.shopPassword())
	assert.Equal(t, commits, w.Commits())
}

func TestAPasswordThatTheChartLooksUpMayBeRotated(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both).applyShop("")
	w.Commit(data{"charts/shop/templates/secret.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: web}, data: {password:
  {{ dig "data" "password" (randAlphaNum 24 | b64enc) (lookup "v1" "Secret" .Release.Namespace "web") }} }}`})
	w.start()
	password := w.shopPassword()
	w.Commit(data{shopValues: "colour: blue\n"})
	w.HasData("web", data{"colour": "blue"})
	assert.Equal(t, password, w.shopPassword())

	password = strings.Repeat("rotate", 4)
	w.Patch(&corev1.Secret{ObjectMeta: w.ConfigMap("web").ObjectMeta}, `{"stringData":{"password":%q}}`, password)
	w.Settle()
	w.Status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) { assert.Empty(c, s.Failures) })
	assert.Equal(t, password, w.shopPassword())
	assert.NotContains(t, w.Said(), password)
}

func TestAnEditThatNoValueExpressesIsNotWritable(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both).applyShop("replicaCount: 2\n").start()
	web, commits := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: w.NS, Name: "web"}}, w.Commits()
	undo := func(o *appsv1.Deployment, patch string) {
		w.Patch(o, "%s", patch)
		w.Reason(w.Target, "Succeeded")
	}

	w.Patch(web, `{"spec":{"minReadySeconds":9}}`)
	assert.Contains(t, w.Reason(w.Target, "NotWritable"), "templates/deployment.yaml:8")
	undo(web, `{"spec":{"minReadySeconds":5}}`)

	w.Patch(web, `{"spec":{"replicas":10}}`)
	assert.Contains(t, w.Reason(w.Target, "NotWritable"), "PodDisruptionBudget")
	undo(web, `{"spec":{"replicas":2}}`)

	password := w.shopPassword()
	w.Set("web", "colour", "is "+password)
	assert.Contains(t, w.Reason(w.Target, "NotWritable"), "data.colour")
	w.Set("web", "colour", "red")
	w.Reason(w.Target, "Succeeded")

	w.Patch(&corev1.Secret{ObjectMeta: web.ObjectMeta}, `{"stringData":{"repository":"example.com/hidden"}}`)
	assert.Contains(t, w.Reason(w.Target, "NotWritable"), "never reaches Git")
	assert.Equal(t, commits, w.Commits())
	assert.NotContains(t, w.Said(), password)
	assert.NotContains(t, w.Said(), "example.com/hidden")
}

func TestADeletionThatNoValueGivesIsHeldAndTakenBack(t *testing.T) {
	w := newWorld(t, v1alpha1.Both).applyShop("replicaCount: 2\n").start()
	password, commits := w.shopPassword(), w.Commits()
	held := func(c *assert.CollectT, s v1alpha1.GitTargetStatus) {
		require.Len(c, s.Conflicts, 2)
		for _, conflict := range s.Conflicts {
			assert.Contains(c, conflict.Message, "--take git creates it again")
		}
	}
	// A new daemon draws other random numbers.
	w.StopDaemon()()
	w.Settle()
	w.Kubectl("delete", "secret/web", "deploy/web")
	w.Status(held)
	w.Backflow("resolve", "--all", "--take", "git")
	w.Field("deploy/web", ".spec.replicas", "2")
	w.Reason(w.Target, "Succeeded")
	assert.Equal(t, password, w.shopPassword())
	assert.Equal(t, commits, w.Commits())
	assert.NotContains(t, w.Said(), password)
}

func TestGitToClusterSaysThatItLeavesAPipelinesReleaseAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.GitToCluster).applyShop("")
	w.Target.Spec.Helm.Releases[0].Apply = false
	w.start()
	assert.Contains(t, w.Backflow("diff"), "only a release with apply: true is applied")
}

func TestABrokenChartPrunesNothingAndBlocksNothing(t *testing.T) {
	w := newWorld(t, v1alpha1.Both).applyShop("motd: hello\n").start()
	w.Commit(data{"charts/shop/templates/broken.yaml": "a: b\n{{ fail \"no\" }}\n", shopValues: "colour: blue\n"})
	assert.Contains(t, w.Reason(w.Target, "RenderFailed"), "templates/broken.yaml:2")
	w.StopDaemon()()
	w.Commit(data{"live/plain.yaml": world.Document("plain", "a", "one")})
	w.HasData("plain", data{"a": "one"})
	w.Settle()
	w.HasData("web-motd", data{"motd": "hello"})

	w.Commit(nil, "charts/shop/templates/broken.yaml")
	w.HasData("web", data{"colour": "blue"})
	w.Gone(w.ConfigMap("web-motd"))

	w.Patch(w.Target, `{"spec":{"helm":null}}`)
	w.Reason(w.Target, "Succeeded")
	w.Settle()
	w.HasData("web", data{"colour": "blue"})
}

func TestAChartIsNotAppliedOverHelmsRelease(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both).applyShop("")
	record := &corev1.Secret{Type: "helm.sh/release.v1", ObjectMeta: metav1.ObjectMeta{
		Namespace: w.NS, Name: "sh.helm.release.v1.web.v1", Labels: data{"owner": "helm", "name": "web", "status": "deployed", "version": "1"},
	}}
	w.Create(record)
	w.Create(w.Objects()...)
	w.Reason(w.Target, "ReleaseConflict")
	assert.Empty(t, w.Kubectl("get", "deployments", "-o", "name"))
	w.Remove(record)
	w.Field("deploy/web", ".spec.replicas", "1")
}

func TestLookupHasTheTargetsRights(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both).asTenant().applyShop("")
	w.Kubectl("create", "rolebinding", "tenant", "--clusterrole=cluster-admin", "--serviceaccount="+w.NS+":tenant")
	other := newWorld(t, v1alpha1.Both)
	other.Set("private", "word", "sesame")
	w.Commit(data{"charts/shop/templates/copy.yaml": fmt.Sprintf(
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: copy}\ndata: {{ (lookup \"v1\" \"ConfigMap\" %q \"private\").data | toJson }}\n", other.NS)})
	w.Create(w.Objects()...)
	w.Status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) {
		require.Len(c, s.Failures, 1)
		assert.Contains(c, s.Failures[0].Message, `cannot get resource "configmaps"`)
	})
	w.allowConfigMaps(other.NS, "get")
	w.HasData("copy", data{"word": "sesame"})
}

func TestADryRunPlansAChartAndItsEdits(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both).applyShop("replicaCount: 2\n").start()
	w.Patch(w.Target, `{"spec":{"dryRun":true}}`)
	w.Reason(w.Target, "Succeeded")
	w.Commit(data{shopValues: "replicaCount: 2\nmotd: hello\n"})
	commits := w.Commits()
	w.Kubectl("scale", "deploy/web", "--replicas=3")
	w.Status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) {
		require.Len(c, s.Plan, 2)
		assert.Equal(c, "Apply Commit", s.Plan[0].Reason+" "+s.Plan[1].Reason)
	})
	w.Kubectl("scale", "deploy/web", "--replicas=10")
	w.Reason(w.Target, "NotWritable")
	assert.Equal(t, commits, w.Commits())
	assert.NotContains(t, w.Kubectl("get", "configmaps", "-o", "name"), "web-motd")
}

func TestAPullRequestNamesAValuesOtherEffects(t *testing.T) {
	t.Parallel()
	w := newReviewed(t, v1alpha1.Both, "GitHub")
	w.Commit(nil, w.web())
	w.Remove(w.ConfigMap("web"))
	w.applyShop("replicaCount: 2\n").start()
	w.Kubectl("scale", "deploy/web", "--replicas=10")
	w.proposed(1, "PodDisruptionBudget")
	proposed, _ := w.Repo.File(proposalBranch, shopValues)
	assert.Equal(t, "replicaCount: 10\n", proposed)
	w.Git("update-ref", "refs/heads/main", proposalBranch)
	w.Field("poddisruptionbudget/web", ".spec.maxUnavailable", "1")
}

const application = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: web, namespace: NS}
spec:
  destination: {server: "https://kubernetes.default.svc", namespace: NS}
  source:
    repoURL: %s
    path: charts/shop
    helm:
      valuesObject:
        colour: green # the brand's
`

// argoSyncs applies the chart's ConfigMap as Argo CD does.
func (w *fixture) argoSyncs(version, colour string) {
	w.Helper()
	w.Pipe(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, data: {colour: %s}, metadata: {name: web,
  annotations: {argocd.argoproj.io/tracking-id: "web:/ConfigMap:web"}, labels: {helm.sh/chart: shop-%s, app.kubernetes.io/managed-by: Helm}}}`, colour, version),
		"apply", "--server-side", "--force-conflicts", "--field-manager=argocd-controller", "-f", "-")
}

func TestAnApplicationAtHEADReadsOnlyTheDefaultBranch(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both)
	files := world.Chart("charts/shop")
	files["live/web.yaml"] = fmt.Sprintf(application, w.Repo.HTTPURL())
	w.Commit(files)
	w.Git("branch", "production", "main")
	w.Git("symbolic-ref", "HEAD", "refs/heads/production")
	w.Target.Spec.Helm = &v1alpha1.Helm{}
	w.Target.Spec.Exclude = []v1alpha1.ResourceRule{{Kinds: v1alpha1.Kinds{Resources: []string{"applications"}}}}
	w.Create(w.Objects()...)
	assert.Contains(t, w.Reason(w.Target, "RenderFailed"), "in another Git repository or revision")
}

func TestAnEditGoesIntoAnApplicationsValues(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both)
	files := world.Chart("charts/shop")
	files["live/web.yaml"] = fmt.Sprintf(application, w.Repo.HTTPURL())
	w.Commit(files)
	w.argoSyncs("1.0.0", "green")
	w.Target.Spec.Helm = &v1alpha1.Helm{}
	w.Target.Spec.Exclude = []v1alpha1.ResourceRule{{Kinds: v1alpha1.Kinds{Resources: []string{"applications"}}}}
	w.start()

	w.Set("web", "colour", "blue")
	w.File("live/web.yaml", "colour: blue # the brand's")
	w.argoSyncs("1.0.0", "green")
	w.Settle()
	w.File("live/web.yaml", "colour: blue")
	w.HasData("web", data{"colour": "green"})

	w.argoSyncs("2.0.0", "blue")
	w.Settle()
	commits := w.Commits()
	w.Set("web", "colour", "pink")
	assert.Contains(t, w.Reason(w.Target, "ReleaseMismatch"), "helm.sh/chart")
	assert.Equal(t, commits, w.Commits())

	w.Commit(data{"charts/shop/Chart.yaml": strings.Replace(files["charts/shop/Chart.yaml"], "1.0.0", "2.0.0", 1)})
	w.File("live/web.yaml", "colour: pink")
	assert.Equal(t, []string{"live/web.yaml"}, slices.DeleteFunc(w.Files(), func(name string) bool { return strings.HasPrefix(name, "charts/") }))
}
