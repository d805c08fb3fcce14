package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/test/bed"
	"github.com/backflow-dev/backflow/test/world"
)

// BenchmarkHelm times an edit of an installed release until it is pushed, beside 6 runs of helm template and one git push.
func BenchmarkHelm(b *testing.B) {
	b.Run("small", func(b *testing.B) {
		files := fstest.MapFS{}
		for name, text := range world.Chart("") {
			files[name] = &fstest.MapFile{Data: []byte(text)}
		}
		chart := b.TempDir()
		require.NoError(b, os.CopyFS(chart, files))
		benchmarkRelease(b, chart, "web")
	})
	b.Run("cilium", func(b *testing.B) {
		module, err := bed.ModuleDir("github.com/cilium/cilium")
		require.NoError(b, err)
		benchmarkRelease(b, filepath.Join(module, "install", "kubernetes", "cilium"), "cilium-operator")
	})
}

func benchmarkRelease(b *testing.B, chart, deployment string) {
	const samples, templates = 5, 6
	s, clone := newSyncBench(b, 1, 1), b.TempDir()
	values := filepath.Join(clone, "live", "values.yaml")
	require.NoError(b, os.CopyFS(filepath.Join(clone, "chart"), os.DirFS(chart)))
	require.NoError(b, os.CopyFS(filepath.Dir(values), fstest.MapFS{"values.yaml": {Data: []byte("unused: true\n")}}))
	s.git(clone, "init", "-b", "main")
	s.git(clone, "add", ".")
	s.git(clone, "commit", "-qm", "Add the chart")
	floor := s.newRepo("floor")
	s.git(clone, "push", "-q", s.repo.HTTPURL(), "main")
	s.git(clone, "push", "-q", floor.HTTPURL(), "main")
	helm := func(command string) {
		_, err := s.Helm(command, "web", chart, "-f", values, "--namespace", "n0")
		require.NoError(b, err)
	}
	helm("install")

	c := world.NewConnection("bench", s.repo.HTTPURL(), v1alpha1.Both)
	c.Target.Spec.Namespaces, c.Target.Spec.Resources = []v1alpha1.NamespaceName{"n0"}, nil
	c.Target.Spec.Helm = &v1alpha1.Helm{Releases: []v1alpha1.HelmRelease{{
		Name: "web", Namespace: "n0", Chart: &v1alpha1.HelmChart{Path: "chart"}, ValuesFiles: []string{"values.yaml"},
	}}}
	s.system.Create(c.Objects()...)
	require.NoError(b, s.Stack.Run())
	synced := func() {
		s.system.Field("gittarget/bench", ".status.syncedCommit", s.repo.Tip("main"))
		s.untilReady()
	}
	synced()

	var edits, floors []time.Duration
	for i := range samples {
		edits = append(edits, s.untilPushed(s.repo, func() {
			s.system.Patch(&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "n0", Name: deployment}}, `{"spec":{"replicas":%d}}`, i+3)
		}))
		synced()
		s.git(clone, "commit", "--allow-empty", "-qm", strconv.Itoa(i))
		floors = append(floors, s.untilPushed(floor, func() {
			for range templates {
				helm("template")
			}
			s.git(clone, "push", "-q", floor.HTTPURL(), "main")
		}))
	}
	s.report("edit", percentile(edits, 50))
	s.report("edit-floor", percentile(floors, 50))

	// Every render is a child process, whose page faults are added to the daemon's count when it ends.
	childFaults := func() float64 { return s.procField("stat", func(fields []string) string { return fields[10] }) }
	before := childFaults()
	require.Positive(b, before)
	for i := range samples {
		_, err := s.repo.Commit("main", "Change another object", map[string]string{
			"live/other.yaml": fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: other}, data: {value: v%d}}", i),
		})
		require.NoError(b, err)
		synced()
	}
	assert.Equal(b, before, childFaults(), "an idle release was rendered")
	b.ReportMetric(s.peakMiB(), "peak-MiB")
	b.ReportMetric(0, "ns/op")
}
