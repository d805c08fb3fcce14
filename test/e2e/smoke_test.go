package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backflow-dev/backflow/api/v1alpha1"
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
