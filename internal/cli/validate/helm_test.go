package validate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func checkFiles(t *testing.T, files map[string]string, path string) []string {
	root := t.TempDir()
	tree := fstest.MapFS{".git/HEAD": {}}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	require.NoError(t, os.CopyFS(root, tree))
	report, err := Run(t.Context(), []string{filepath.Join(root, path)}, Options{})
	require.NoError(t, err)
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(report.Text(), root+"/", "")), "\n")
}

func chartNamed(name string) string { return "{apiVersion: v2, version: 1.0.0, name: " + name + "}" }

const settings = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n  colour: {{ required \"set colour\" .Values.colour }}\n"

func TestAChartIsRenderedWithItsDefaults(t *testing.T) {
	assert.Equal(t, []string{
		`charts/broken/templates/a.yaml:2: function "nothing" not defined`,
		"charts/wrong/templates/a.yaml:1: ConfigMap release-name: data[colour]: must be a string: put it in quotes",
		"charts/ignored: skipped: it is ignored",
		"charts/demanding: skipped: the chart needs values, and no release here gives it any: demanding/templates/a.yaml:6: set colour",
		"charts/library: skipped: a library chart is checked with the charts that use it",
		`charts/remote/Chart.yaml: skipped: chart charts/remote: dependency "db": chart db in https://example.com: it would have to be downloaded; pass --download`,
		"2 objects in 4 files: 2 faults; 4 paths skipped",
	}, checkFiles(t, map[string]string{
		"charts/good/Chart.yaml": chartNamed("good"), "charts/good/templates/a.yaml": settings, "charts/good/values.yaml": "colour: red",
		"charts/wrong/Chart.yaml": chartNamed("wrong"), "charts/wrong/templates/a.yaml": settings, "charts/wrong/values.yaml": "colour: 5",
		"charts/broken/Chart.yaml": chartNamed("broken"), "charts/broken/templates/a.yaml": "\n{{ nothing }}",
		"charts/demanding/Chart.yaml": chartNamed("demanding"), "charts/demanding/templates/a.yaml": settings,
		"charts/library/Chart.yaml": chartNamed("library, type: library"),
		"charts/remote/Chart.yaml":  chartNamed("remote, dependencies: [{name: db, repository: 'https://example.com'}]"),
		"charts/ignored/Chart.yaml": "[", "charts/.sourceignore": "ignored/",
	}, "charts"))
}

func TestAReleaseIsRenderedWithItsValues(t *testing.T) {
	flux := func(name, rest string) string {
		return fixture("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, "spec:\n  chart: {spec: {chart: live/chart, sourceRef: {kind: GitRepository, name: config}}}\n  "+rest+"\n")
	}
	const quotes = " from web/templates/a.yaml: data[colour]: must be a string: put it in quotes"
	assert.Equal(t, []string{
		"live/flux.yaml:1: release empty: web/templates/a.yaml:6: set colour",
		"live/argo.yaml:1: release default/argo: ConfigMap argo" + quotes,
		"live/target.yaml:1: release missing: live/absent.yaml: file does not exist",
		"live/target.yaml:1: release piped: ConfigMap piped" + quotes,
		"live/overlay/kustomization.yaml:1: release patched: ConfigMap patched" + quotes,
		"live/flux.yaml: skipped: release private: it needs values that are not in Git: web/templates/a.yaml:6: set colour",
		"live/target.yaml: skipped: release installed: it is not installed, and helm.releases names no chart for it",
		"10 objects in 6 files: 5 faults; only metadata checked in 5 objects; 1 other document ignored; 2 paths skipped",
	}, checkFiles(t, map[string]string{
		"live/chart/Chart.yaml": chartNamed("web"), "live/chart/templates/a.yaml": settings, "live/values.yaml": "colour: 5",
		"live/flux.yaml": flux("empty", "") + "---\n" + flux("private", "valuesFrom: [{kind: Secret, name: colour}]"),
		"live/argo.yaml": fixture("argoproj.io/v1alpha1", "Application", "argo",
			"spec: {destination: {name: in-cluster}, source: {path: live/chart, helm: {valueFiles: [../values.yaml]}}}\n"),
		"live/target.yaml": fixture("backflow.dev/v1alpha1", "GitTarget", "a", "spec:\n  gitBranchRef: {name: main}\n  path: live\n  helm:\n    releases:\n"+
			"    - {name: piped, chart: {path: live/chart}, valuesFiles: [values.yaml]}\n    - {name: installed}\n    - {name: missing, valuesFiles: [absent.yaml]}\n"),
		"live/base/kustomization.yaml": "resources: [web.yaml]", "live/base/web.yaml": flux("patched", "values: {colour: red}"),
		"live/overlay/kustomization.yaml": "resources: [../base]\npatches: [{target: {name: patched}, patch: '- {op: add, path: /spec/values/colour, value: 5}'}]",
	}, "live"))
}
