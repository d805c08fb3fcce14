//go:build full

package release

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/test/bed"
)

// fromModule installs the chart in a folder of a Go module, which it first commits.
func fromModule(t *testing.T, module, folder, values string) *pipeline {
	t.Helper()
	dir, err := bed.ModuleDir(module)
	require.NoError(t, err)
	w := newPipeline(t, values)
	w.commitFolder(filepath.Join(dir, folder), "charts/real")
	w.chart, w.Target.Spec.Helm.Releases[0].Chart.Path = []string{filepath.Join(dir, folder)}, "charts/real"
	w.upgrade()
	w.Start()
	return w
}

func TestCiliumsChart(t *testing.T) {
	t.Parallel()
	w := fromModule(t, "github.com/cilium/cilium", "install/kubernetes/cilium", "operator:\n  replicas: 2\n")
	w.stands("deploy/cilium-operator", []string{"scale", "deploy/cilium-operator", "--replicas=3"}, "-  replicas: 2", "+  replicas: 3")
}

func TestMetalLBsChart(t *testing.T) {
	t.Parallel()
	w := fromModule(t, "go.universe.tf/metallb", "charts/metallb", "controller:\n  logLevel: info\n")
	w.stands("deploy/web-metallb-controller", []string{"set", "resources", "deploy/web-metallb-controller", "--limits=memory=200Mi"},
		"+  resources:", "+    limits:", "+      memory: 200Mi")
}
