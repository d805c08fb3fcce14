package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/api/v1alpha1"
)

func TestEditsOnBothSidesMerge(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both)
	w.commit(data{"live/any.yml": "# Ours.\n" + document("app", "a", "one # why", "b", "one")})
	w.start().holds("app", data{"a": "one", "b": "one"})

	w.patch(w.target, `{"spec":{"suspend":true}}`)
	w.reason(w.target, "Suspended")
	w.set("app", "a", "cluster")
	w.commit(data{"live/any.yml": "# Ours.\n" + document("app", "a", "one # why", "b", "git")})
	w.patch(w.target, `{"spec":{"suspend":false}}`)

	w.holds("app", data{"a": "cluster", "b": "git"})
	w.file("live/any.yml", "# Ours.\n", "  a: cluster # why\n  b: git\n")
	w.settle()
	assert.Equal(t, 3, w.commits())

	w.commit(nil, "live/any.yml")
	w.gone(w.configMap("app"))
}

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
    name: web
spec:
    replicas: 1   # spelt, though the default
    selector:
        matchLabels: {app: web}
    template:
        metadata:
            labels: {app: web}
        spec:
            containers:
                - name: web
                  image: nginx:1.27
                  resources:
                      requests: {cpu: 0.5}
`

func (w *world) field(object, path, want string) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		got, err := stack.Kubectl("", "-n", w.ns, "get", object, "-o", "jsonpath={"+path+"}")
		require.NoError(c, err)
		assert.Equal(c, want, got)
	})
}

func TestADeploymentFileInAPersonsStyle(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both, "deployments")
	w.commit(data{"live/web.yaml": deployment})
	w.start().settle()
	assert.Equal(t, 1, w.commits(), "a respelt quantity and spelt defaults cause no echo")

	w.kubectl("scale", "deployment", "web", "--replicas=3")
	assert.Equal(t, strings.Replace(deployment, "replicas: 1", "replicas: 3", 1), w.file("live/web.yaml", "replicas: 3"))
	w.kubectl("scale", "deployment", "web", "--replicas=1")
	assert.Equal(t, deployment, w.file("live/web.yaml", "replicas: 1"))

	upgraded := strings.Replace(deployment, "1.27", "1.28", 1)
	w.commit(data{"live/web.yaml": upgraded})
	w.field("deployment/web", "..image", "nginx:1.28")
	assert.Contains(t, w.kubectl("get", "deployment", "web", "-o", `jsonpath={.metadata.managedFields[?(@.manager=="backflow")].operation}`), "Apply")

	w.commit(data{"live/web.yaml": upgraded + "    strategy: {type: Recreate}\n"})
	w.field("deployment/web", ".spec.strategy", `{"type":"Recreate"}`)

	w.kubectl("set", "env", "deployment/web", "DEBUG=1")
	w.file("live/web.yaml", "name: DEBUG")
	w.commit(data{"live/web.yaml": upgraded})
	w.field("deployment/web", "..env", "")
	w.field("deployment/web", ".spec.strategy.type", "RollingUpdate")
	w.settle()
	assert.Equal(t, upgraded, w.file("live/web.yaml"))
}

func TestAnAutoscalerCausesNoEcho(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both, "deployments")
	w.commit(data{"live/web.yaml": deployment})
	w.start()
	w.kubectl("patch", "deployment", "web", "--subresource=scale", "--field-manager=kube-controller-manager", "--type=merge", "-p", `{"spec":{"replicas":7}}`)
	w.commit(data{"live/web.yaml": strings.Replace(deployment, "1.27", "1.28", 1)})
	w.field("deployment/web", "..image", "nginx:1.28")
	w.settle()
	w.field("deployment/web", ".spec.replicas", "7")
	assert.Equal(t, 2, w.commits())
}

const service = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\nspec:\n  type: LoadBalancer\n  loadBalancerClass: example.com/a\n  ports: [{port: 80}]\n"

func TestOneBadFileBlocksNothingElse(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both, "services", "configmaps")
	w.commit(data{"live/web.yaml": service})
	uid := w.start().kubectl("get", "service", "web", "-o", "jsonpath={.metadata.uid}")

	for i, bad := range []struct{ file, reason, message string }{
		{service + "  : [", "InvalidFile", "live/web.yaml:"},
		{strings.Replace(service, "com/a", "com/b", 1), "ApplyFailed", "live/web.yaml:1: Service " + w.ns + "/web: "},
		{strings.Replace(service, "v1", "v2", 1), "KindNotServed", "serves no Service in v2"},
		{service + "  prots: []\n", "ApplyFailed", "prots"},
		{strings.Replace(service, "Service", "Servise", 1), "KindNotServed", "serves no Servise"},
		{service + "---\n" + service, "DuplicateDocument", "live/web.yaml:9"},
		{"just words\n", "DocumentUnclear", "live/web.yaml"},
	} {
		w.commit(data{"live/web.yaml": bad.file, "live/good.yaml": document("good", "round", fmt.Sprint("r", i))})
		w.holds("good", data{"round": fmt.Sprint("r", i)})
		w.settle()
		assert.Contains(t, w.reason(w.target, bad.reason), bad.message)
		assert.Equal(t, bad.file, w.file("live/web.yaml"))
		w.field("service/web", ".metadata.uid", uid)
	}
	w.commit(data{"live/web.yaml": service})
	w.reason(w.target, "Succeeded")
	assert.Len(t, w.files(), 2)
}

func TestGitToClusterReverts(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.GitToCluster)
	w.set("lone", "k", "v")
	w.commit(data{"live/app.yaml": document("app", "k", "git"), "live/web.yaml": service})
	w.start()
	assert.Contains(t, fmt.Sprint(w.target.Status.Skipped), "Service "+w.ns+"/web")

	w.patch(w.configMap("app"), `{"data":{"k":"hand","extra":"hand"}}`)
	w.holds("app", data{"k": "git"})
	assert.Contains(t, w.event(w.target, "Reverted"), "data.extra, data.k")
	w.remove(w.configMap("app"))
	w.holds("app", data{"k": "git"})

	until := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	w.patch(w.configMap("app"), `{"metadata":{"annotations":{"backflow.dev/hold-until":%q}},"data":{"k":"hotfix"}}`, until)
	w.status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) { assert.Contains(c, fmt.Sprint(s.Skipped), until) })
	w.holds("app", data{"k": "hotfix"})
	w.patch(w.configMap("app"), `{"metadata":{"annotations":{"backflow.dev/hold-until":%q}}}`, time.Now().Add(2*time.Second).UTC().Format(time.RFC3339))
	w.holds("app", data{"k": "git"})

	w.remove(w.target)
	w.eventually(func(c *assert.CollectT) {
		assert.NotContains(c, w.kubectl("-n", w.target.Namespace, "get", "secrets", "-o", "name"), string(w.target.UID))
	})
	w.holds("lone", data{"k": "v"})
	w.holds("app", data{"k": "git"})
	assert.Equal(t, 1, w.commits())
}

func TestAnEmptyClusterIsRebuiltWithNoCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both, "*")
	fresh := w.ns + "-fresh"
	w.target.Spec.Namespaces = []v1alpha1.NamespaceName{v1alpha1.NamespaceName(fresh)}
	w.target.Spec.Resources = append(w.target.Spec.Resources, v1alpha1.ResourceRule{
		Kinds: v1alpha1.Kinds{Resources: []string{"namespaces", "customresourcedefinitions"}}, Names: []string{fresh, "widgets." + w.ns + ".example.com"},
	})
	const widget = "apiVersion: NS.example.com/v1\nkind: Widget\nmetadata: {name: w}\nspec:\n  parts:\n  - {id: a, count: 1}\n  - {id: b, count: 1}\n"
	w.commit(data{
		"live/a.yaml": widget, "live/b.yaml": deployment, "live/y.yaml": widgetCRD,
		"live/z.json": `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "NS-fresh"}}`,
	})
	w.start().settle()
	assert.EqualValues(t, 4, w.target.Status.ObjectCount)
	assert.Equal(t, 1, w.commits())

	// A custom resource's lists merge by their schema's keys.
	w.suspended(func() {
		w.kubectl("-n", fresh, "patch", "widgets."+w.ns+".example.com", "w", "--type=json", "-p", `[{"op":"replace","path":"/spec/parts/1/count","value":2}]`)
		w.commit(data{"live/a.yaml": strings.Replace(widget, "a, count: 1", "a, count: 3", 1)})
	})
	w.file("live/a.yaml", "{id: a, count: 3}", "{id: b, count: 2}")

	w.commit(nil, "live/z.json", "live/y.yaml")
	assert.Contains(t, w.reason(w.target, "DeletionsHeld"), "always needs approval")
	assert.EqualValues(t, 2, w.target.Status.HeldDeletionCount)
}

// suspended makes changes on both sides that the target then sees together.
func (w *world) suspended(changes func()) {
	w.Helper()
	w.patch(w.target, `{"spec":{"suspend":true}}`)
	w.reason(w.target, "Suspended")
	changes()
	w.status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) {
		assert.Equal(c, w.repo.Tip("main"), s.SyncedCommit)
	})
	w.patch(w.target, `{"spec":{"suspend":false}}`)
}

func TestDryRunAndSuspendUntil(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both)
	w.target.Spec.DryRun = true
	w.set("mine", "k", "v")
	w.commit(data{"live/theirs.yaml": document("theirs", "k", "v")})
	w.start()
	require.Len(t, w.target.Status.Plan, 2)
	assert.Equal(t, []string{"Commit", "Apply"}, []string{w.target.Status.Plan[0].Reason, w.target.Status.Plan[1].Reason})
	assert.Equal(t, 1, w.commits())
	w.gone(w.configMap("theirs"))

	until := time.Now().Add(3 * time.Second).Truncate(time.Second)
	w.patch(w.target, `{"spec":{"dryRun":false,"suspendUntil":%q}}`, until.UTC().Format(time.RFC3339))
	w.holds("theirs", data{"k": "v"})
	assert.False(t, time.Now().Before(until))
	w.mirrored("mine", "k", "v")
}

func TestARewrittenBranchDeletesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both)
	old := w.commit(data{"live/old.yaml": document("old", "k", "v")})
	w.start().set("new", "k", "v")
	w.mirrored("new", "k", "v")
	w.settle()

	w.git("update-ref", "refs/heads/main", old)
	w.event(w.target, "BaseLost")
	w.mirrored("new", "k", "v")
	w.holds("new", data{"k": "v"})
	w.holds("old", data{"k": "v"})
}
