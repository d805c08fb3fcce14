package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/test/gitserver"
)

func TestCreateEditAndDeleteReachGit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit, "*").start()
	path := w.path("deployments.apps", "web")

	w.kubectl("create", "deployment", "web", "--image=nginx:1.27", "--replicas=2")
	assert.Less(t, len(w.file(path, "image: nginx:1.27")), 400, "as short as a person's")
	assert.Equal(t, "Create Deployment "+w.ns+"/web", w.git("log", "--format=%s", "main"), "the first commit is a root")

	w.kubectl("scale", "deployment", "web", "--replicas=5")
	w.file(path, "replicas: 5")
	assert.Equal(t, "Update Deployment "+w.ns+"/web: replicas 2 -> 5", w.git("log", "-1", "--format=%s", "main"))
	assert.Equal(t, "1\t1\t"+path, w.git("diff", "--numstat", "main~", "main"))

	w.kubectl("patch", "deployment", "web", "--subresource=status", "--type=merge", "-p", `{"status":{"replicas":5}}`)
	w.kubectl("annotate", "deployment", "web", "control-plane.alpha.kubernetes.io/leader=a")
	w.kubectl("create", "secret", "generic", "password", "--from-literal=a=b")
	w.settle()
	assert.Equal(t, 2, w.commits(), "status, leader annotations and Secrets make no commit")
	assert.Contains(t, w.reason(w.target, "Succeeded"), "Secrets are skipped")

	w.kubectl("delete", "deployment", "web")
	w.noFile(path)
	w.git("fsck", "--strict")
}

func TestTheWindowGathersEditsIntoOneCommit(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.branch.Spec.CommitWindow.Duration = patience
	w.start()
	w.set("a", "k", "one")
	w.set("a", "k", "two")
	w.set("b", "k", "one")
	w.awaitPending(2)
	assert.Empty(t, w.files())

	w.patch(w.branch, `{"spec":{"commitWindow":"1s"}}`)
	w.mirrored("a", "k", "two")
	assert.Equal(t, "Create 2 objects in "+w.ns, w.git("log", "--format=%s", "main"))
}

func TestChangesWhileTheRemoteFailsArriveAfterwards(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]gitserver.Fault{"down": gitserver.FaultDown, "reset": gitserver.FaultResetMidPack} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, v1alpha1.ClusterToGit)
			w.set("edited", "k", "old")
			w.set("deleted", "k", "old")
			w.start().repo.SetFault(fault)
			w.set("edited", "k", "new")
			w.remove(w.configMap("deleted"))
			w.reason(w.target, "GitBranchNotReady")
			w.awaitPending(2)

			w.repo.SetFault(gitserver.FaultNone)
			w.mirrored("edited", "k", "new")
			w.noFile(w.path("configmaps", "deleted"))
			w.reason(w.target, "Succeeded")
		})
	}
}

func TestARefusedPushStaysPending(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit).start()
	require.NoError(t, w.repo.SetPreReceiveHook("echo 'main is frozen until Monday'; exit 1"))
	w.set("app", "k", "v")
	assert.Contains(t, w.reason(w.target, "PushRejected"), "main is frozen until Monday")

	require.NoError(t, w.repo.SetPreReceiveHook(""))
	w.mirrored("app", "k", "v")
	w.reason(w.target, "Succeeded")
}

func TestAPersonPushingAtTheSameTimeLosesNothing(t *testing.T) {
	t.Parallel()
	const rounds = 12
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.branch.Spec.Interval.Duration = patience
	w.start()
	theirs := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < rounds && err == nil; i++ {
			_, err = w.repo.Commit("main", "Theirs", data{fmt.Sprintf("docs/%d.md", i): "text"})
		}
		theirs <- err
	}()
	for i := range rounds {
		w.set(fmt.Sprint("c", i), "k", "v")
		w.mirrored(fmt.Sprint("c", i), "k", "v")
	}
	require.NoError(t, <-theirs)
	assert.Len(t, w.files(), 2*rounds)
	assert.Equal(t, 2*rounds, w.commits())
}

func TestAPersonsCommitIsLeftAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.set("app", "a", "one")
	w.set("app", "b", "one")
	path := w.start().path("configmaps", "app")

	w.commit(data{path: document("app", "a", "two", "b", "one")})
	w.settle()
	assert.EqualValues(t, 1, w.target.Status.DriftCount)
	w.set("app", "b", "hotfix")
	w.file(path, "a: two\n", "b: hotfix\n")
	w.holds("app", data{"a": "one", "b": "hotfix"})

	// Flux is one commit behind.
	w.commit(data{path: document("app", "a", "three", "b", "hotfix")})
	w.settle()
	commits := w.commits()
	w.set("app", "a", "two")
	w.settle()
	w.set("app", "a", "three")
	w.settle()
	assert.Equal(t, commits, w.commits())
	w.status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) { assert.Zero(c, s.DriftCount) })
}

func TestAbsenceIsNotDeletion(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.target.Spec.Resources[0].LabelSelector = &metav1.LabelSelector{MatchLabels: data{"sync": "yes"}}
	w.target.Spec.Exclude = []v1alpha1.ResourceRule{{Kinds: v1alpha1.Kinds{Resources: []string{"*"}}, Names: []string{"excluded"}}}
	lone := strings.Replace(document("lone", "k", "v"), "metadata:\n", "metadata:\n  labels: {sync: 'yes'}\n", 1)
	w.commit(data{"live/lone.yaml": lone})
	for _, name := range []string{"leaves", "excluded", "unselected"} {
		w.set(name, "k", "v")
	}
	w.kubectl("label", "configmap", "leaves", "excluded", "sync=yes")
	files := []string{"live/lone.yaml", w.path("configmaps", "leaves")}
	assert.Equal(t, files, w.start().files(), "a new target deletes no file")

	w.kubectl("label", "configmap", "leaves", "sync-")
	w.settle()
	w.remove(w.configMap("leaves"))
	w.settle()
	assert.Equal(t, files, w.files(), "an object that left the selector keeps its file")
}

func TestNamespacesComeAndGoByLabel(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.target.Spec.Namespaces, w.target.Spec.NamespaceSelector = nil, &metav1.LabelSelector{MatchLabels: data{"team": w.ns}}
	w.set("app", "k", "v")
	assert.Empty(t, w.start().files())

	w.kubectl("label", "namespace", w.ns, "team="+w.ns)
	w.mirrored("app", "k", "v")
	// With this many, one watch covers them all.
	for i := range 6 {
		w.namespace(fmt.Sprint(w.ns, "-", i), data{"team": w.ns})
	}
	w.kubectl("-n", w.ns+"-5", "create", "configmap", "far")
	w.file("live/" + w.ns + "-5/configmaps/far.yaml")
	w.awaitObjects(2)

	w.kubectl("label", "namespace", w.ns, "team-")
	w.awaitObjects(1)
	w.remove(w.configMap("app"))
	w.settle()
	assert.Len(t, w.files(), 2)
}

const widgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.NS.example.com}
spec:
  group: NS.example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer}
              colour: {type: string, default: grey}
              parts:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [id]
                items: {type: object, required: [id], properties: {id: {type: string}, count: {type: integer}}}
`

func TestACRDThatComesAndGoes(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit, "*").start()
	crd := "widgets." + w.ns + ".example.com"
	w.apply(strings.ReplaceAll(widgetCRD, "NS", w.ns))
	w.eventually(func(c *assert.CollectT) {
		_, err := stack.Kubectl("---\n{apiVersion: "+w.ns+".example.com/v1, kind: Widget, metadata: {name: big}, spec: {size: 9007199254740993}}", "-n", w.ns, "create", "-f", "-")
		assert.NoError(c, err)
	})
	assert.NotContains(t, w.file(w.path(crd, "big"), "size: 9007199254740993\n"), "grey")

	w.kubectl("delete", "crd", crd)
	w.status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) {
		assert.Contains(c, fmt.Sprint(s.Skipped), "serves no Widget")
	})
	w.settle()
	assert.Len(t, w.files(), 1)
}

func TestIgnoredFieldsStayOutOfGitAndAreNeverReverted(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both)
	w.target.Spec.IgnoreFields = []v1alpha1.IgnoreRule{{Kinds: v1alpha1.Kinds{Resources: []string{"configmaps"}}, Paths: []string{"data.noisy"}}}
	w.set("app", "k", "v")
	w.set("app", "noisy", "one")
	path := w.start().path("configmaps", "app")
	assert.NotContains(t, w.file(path), "noisy")

	w.set("app", "noisy", "two")
	w.commit(data{path: document("app", "k", "git", "noisy", "spelt")})
	w.holds("app", data{"k": "git", "noisy": "two"})
	w.set("app", "k", "cluster")
	w.file(path, "k: cluster\n", "noisy: spelt\n")
	assert.Equal(t, 3, w.commits())
}
