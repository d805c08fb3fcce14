package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/status"
)

func TestACRDReplacedWhileTheDaemonIsDeadDeletesNoFile(t *testing.T) {
	w := newWorld(t, v1alpha1.Both, "widgets")
	crd, definition := "widgets."+w.ns+".example.com", strings.ReplaceAll(widgetCRD, "NS", w.ns)
	widget := func(name, size string) string {
		return "{apiVersion: NS.example.com/v1, kind: Widget, metadata: {name: " + name + ", namespace: NS}, spec: {size: " + size + "}}\n"
	}
	sizes := func(want string) {
		w.eventually(func(c *assert.CollectT) {
			got, _ := stack.Kubectl("", "-n", w.ns, "get", crd, "-o", "jsonpath={.items[*].spec.size}")
			assert.Equal(c, want, got)
		})
	}
	w.apply(definition)
	w.commit(data{"live/changed.yaml": widget("changed", "1"), "live/same.yaml": widget("same", "2")})
	w.start()
	sizes("1 2")
	w.settle()

	restart := w.stopDaemon()
	w.kubectl("delete", "crd", crd)
	w.apply(definition)
	w.commit(data{"live/changed.yaml": widget("changed", "3")})
	restart()
	sizes("3 2")
	w.reason(w.target, status.ReasonSucceeded)
	w.settle()
	assert.Len(t, w.files(), 2)

	// Under the new CRD, a deletion is one again.
	w.kubectl("delete", crd, "same")
	w.noFile("live/same.yaml")
}
