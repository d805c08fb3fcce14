//go:build full

package release

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/api/v1alpha1"
)

const helmRelease = `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: web, namespace: NS}
spec:
  chart:
    spec:
      chart: charts/shop
      sourceRef: {kind: GitRepository, name: own}
  valuesFrom:
    - {kind: Secret, name: private}
  values:
    replicaCount: 2 # for now
`

const gitRepository = `apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: own, namespace: NS}
spec: {url: %q, ref: {branch: main}}
`

// Helm stands in for Flux's controller here, which test/long runs.
func TestAnEditGoesIntoAHelmRelease(t *testing.T) {
	const token = "open-sesame-0815"
	for name, c := range map[string]struct {
		files data
		// edited is the file that takes the edit, and want a part of it afterwards.
		edited, want string
	}{
		"plain": {data{"live/web.yaml": helmRelease}, "live/web.yaml", "replicaCount: 3 # for now"},
		"kustomized": {data{
			"base/web.yaml": helmRelease, "base/kustomization.yaml": "resources: [web.yaml]\n",
			"live/kustomization.yaml": "resources: [../base, source.yaml]\npatches: [{path: patch.yaml}]\n",
			"live/patch.yaml":         helmRelease[:strings.Index(helmRelease, "  chart:")] + "  values:\n    replicaCount: 2 # here\n",
		}, "live/patch.yaml", "replicaCount: 3 # here"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newPipeline(t, "replicaCount: 2\n")
			private := filepath.Join(t.TempDir(), "values.yaml")
			require.NoError(t, os.WriteFile(private, []byte("token: "+token), 0o600))
			w.Kubectl("create", "secret", "generic", "private", "--from-file", private)
			w.upgrade("-f", private)
			c.files["live/source.yaml"] = fmt.Sprintf(gitRepository, w.Repo.HTTPURL())
			w.Commit(c.files, valuesFile)
			w.Target.Spec.Direction, w.Target.Spec.Helm = v1alpha1.ClusterToGit, &v1alpha1.Helm{}
			w.Start()

			w.Kubectl(scale("3")...)
			w.File(c.edited, c.want)
			assert.Len(t, w.LastChange(), 2)

			commits := w.Commits()
			w.Pipe(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 2}}`,
				"apply", "--server-side", "--force-conflicts", "--field-manager=helm-controller", "-f", "-")
			w.Kubectl("set", "env", "deploy/web", "UPSTREAM=other")
			assert.Contains(t, w.Reason(w.Target, "NotWritable"), "env[name=UPSTREAM]")
			assert.Equal(t, commits, w.Commits(), "a revert by drift detection is no one's edit")
			assert.NotContains(t, w.Said(), token)
		})
	}
}
