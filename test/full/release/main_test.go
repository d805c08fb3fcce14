//go:build full

// Package release tests the releases that the real Helm installs.
package release

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/test/bed"
	"github.com/backflow-dev/backflow/test/world"
)

var stack *bed.Stack

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4")
	world.Main(m, func(s *bed.Stack) error {
		stack = s
		return s.Run()
	})
}

type data = map[string]string

const valuesFile = "live/values.yaml"

// pipeline is a world in which helm upgrade installs the release web from the branch.
type pipeline struct {
	*world.World
	// chart is Helm's arguments for it. Without any, it is the branch's charts/shop.
	chart []string
}

// newPipeline commits world.Chart and the values, and lets the folder decide. It installs and starts nothing.
func newPipeline(t *testing.T, values string) *pipeline {
	t.Helper()
	w := &pipeline{World: world.New(t, stack, v1alpha1.Both)}
	files := world.Chart("charts/shop")
	files[valuesFile] = values
	w.Commit(files)
	w.Target.Spec.Resources = nil
	w.Target.Spec.Helm = &v1alpha1.Helm{Releases: []v1alpha1.HelmRelease{{
		Name: "web", Namespace: v1alpha1.NamespaceName(w.NS), Chart: &v1alpha1.HelmChart{Path: "charts/shop"}, ValuesFiles: []string{"values.yaml"},
	}}}
	return w
}

func (w *pipeline) helm(args ...string) string {
	w.Helper()
	out, err := stack.Helm(append(args, "--namespace", w.NS)...)
	require.NoError(w, err)
	return out
}

// upgrade installs the branch as it is now.
func (w *pipeline) upgrade(args ...string) {
	w.Helper()
	w.upgradeFrom(w.Checkout(), args...)
}

func (w *pipeline) upgradeFrom(dir string, args ...string) {
	w.Helper()
	chart := w.chart
	if chart == nil {
		chart = []string{filepath.Join(dir, "charts", "shop")}
	}
	w.helm(append(append([]string{"upgrade", "--install", "web", "-f", filepath.Join(dir, valuesFile)}, chart...), args...)...)
}

// commitFolder puts a folder's files on the branch as they are.
func (w *pipeline) commitFolder(from, to string) {
	w.Helper()
	files := data{}
	require.NoError(w, filepath.WalkDir(from, func(name string, entry os.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		text, err := os.ReadFile(name)
		files[to+filepath.ToSlash(name[len(from):])] = string(text)
		return err
	}))
	_, err := w.Repo.Commit("main", "Add a chart", files)
	require.NoError(w, err)
}

// says waits until a command prints the text.
func (w *pipeline) says(command, text string) (out string) {
	w.Helper()
	w.Eventually(func(c *assert.CollectT) {
		args := []string{command, "-n", w.Target.Namespace}
		if command == "diff" {
			args = append(args, w.Target.Name)
		}
		var err error
		out, err = stack.Backflow(args...)
		require.NoError(c, err)
		assert.Contains(c, out, text)
	})
	return out
}

// drifts waits until so many objects wait for an upgrade, and nothing else is amiss.
func (w *pipeline) drifts(n int32) {
	w.Helper()
	w.Status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) {
		assert.Equal(c, w.Repo.Tip("main"), s.SyncedCommit)
		assert.Equal(c, n, s.DriftCount, "%v", s.Drift)
		assert.Empty(c, s.Failures)
		assert.Empty(c, s.Conflicts)
		assert.Zero(c, s.PendingCount)
		for _, note := range s.Skipped {
			assert.NotEqual(c, "ReleaseNotInstalled", note.Reason)
		}
	})
}

// stands makes an edit, and shows that it is committed as these lines, and that an upgrade from Git then changes nothing else.
func (w *pipeline) stands(workload string, edit []string, lines ...string) {
	w.Helper()
	commits := w.Commits()
	w.Kubectl(edit...)
	edited := w.Kubectl("get", workload, "-o", "jsonpath={.spec}")
	w.File(valuesFile, lines[len(lines)-1][1:])
	assert.Equal(w, lines, w.LastChange())
	w.drifts(1)

	w.upgrade()
	w.drifts(0)
	w.Settle()
	assert.JSONEq(w, edited, w.Kubectl("get", workload, "-o", "jsonpath={.spec}"))
	assert.Equal(w, commits+1, w.Commits())
}
