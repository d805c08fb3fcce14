//go:build long

package flux_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/status"
	"github.com/backflow-dev/backflow/test/world"
)

const helmRelease = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: web
spec:
  interval: 1h
  chart:
    spec:
      chart: charts/web
      reconcileStrategy: STRATEGY
      sourceRef: {kind: GitRepository, name: repo}
  install: {disableWait: true}
  upgrade: {disableWait: true}
  driftDetection: {mode: enabled}
  postRenderers:
    - kustomize:
        images: [{name: web, newName: mirror/web}]
  valuesFrom:
    - {kind: Secret, name: token, valuesKey: token, targetPath: auth.token}
  values:
    replicaCount: 2 # enough for a weekday
`

// webChart needs a library, so Helm's record of the release does not have all of it.
var webChart = map[string]string{
	"charts/lib/Chart.yaml":          "{apiVersion: v2, name: lib, type: library, version: 1.0.0}",
	"charts/lib/templates/_name.tpl": `{{ define "lib.name" }}{{ .Release.Name }}{{ end }}`,
	"charts/web/Chart.yaml":          "{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: lib, version: 1.x, repository: 'file://../lib'}]}",
	"charts/web/values.yaml":         "replicaCount: 1\ntag: v1\nauth: {token: ''}\n",
	"charts/web/templates/web.yaml": `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "lib.name" . }}
  labels:
    helm.sh/chart: web-{{ .Chart.Version | replace "+" "_" }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: web:{{ .Values.tag }}
          env:
            - {name: TOKEN, value: {{ quote .Values.auth.token }}}
`,
}

func TestBesideFluxsHelmController(t *testing.T) {
	stack := startFlux(t)
	// With Revision, each commit gives the chart a new version.
	for _, strategy := range []string{"ChartVersion", "Revision"} {
		t.Run(strategy, func(t *testing.T) { helmHotfix(t, world.New(t, stack, v1alpha1.ClusterToGit, "deployments"), strategy) })
	}
}

// helmHotfix has Flux install a chart, and follows an edit through a commit and an upgrade.
func helmHotfix(t *testing.T, w *world.World, strategy string) {
	const image = ".spec.template.spec.containers[0].image"
	described := strings.Replace(helmRelease, "STRATEGY", strategy, 1)
	w.Target.Spec.Resources[0].APIGroups = []string{"apps"}
	w.Target.Spec.Helm = &v1alpha1.Helm{}
	w.Kubectl("create", "secret", "generic", "token", "--from-literal=token=hunter22")
	w.Commit(webChart)
	w.Commit(map[string]string{path: described})
	d := deliver(w, "  targetNamespace: NS\n")
	d.Field("helmrelease/web", ".status.history[0].status", "deployed")
	w.Start()
	w.AwaitObjects(1)
	d.hasFile(described)

	d.Kubectl("scale", "deployment/web", "--replicas=5")
	d.Kubectl("set", "image", "deployment/web", "web=mirror/web:v2")
	fixed := strings.Replace(described, "replicaCount: 2", "replicaCount: 5", 1) + "    tag: v2\n"
	d.Eventually(func(c *assert.CollectT) {
		file, _ := d.Repo.File("main", path)
		assert.Equal(c, fixed, file)
	})
	commits := d.Commits()

	// Flux has yet to fetch that commit, so its drift detection takes the edit back.
	d.reconcile("helmrelease/web")
	d.Field("deployment/web", ".spec.replicas", "2")
	d.hasFile(fixed)

	d.sync()
	d.Field("deployment/web", ".spec.replicas", "5")
	d.Field("deployment/web", image, "mirror/web:v2")
	d.reconcile("helmrelease/web")
	d.hasFile(fixed)
	assert.Equal(t, commits, d.Commits())
	d.Reason(d.Target, status.ReasonSucceeded)

	// The upgraded release takes the next edit too.
	d.Kubectl("scale", "deployment/web", "--replicas=6")
	d.Eventually(func(c *assert.CollectT) {
		file, _ := d.Repo.File("main", path)
		assert.Equal(c, strings.Replace(fixed, "replicaCount: 5", "replicaCount: 6", 1), file)
	})
	history, err := d.Repo.Git("log", "--patch", "main")
	require.NoError(t, err)
	assert.NotContains(t, history, "hunter22")
}
