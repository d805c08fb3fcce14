//go:build full

package helm_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
	"github.com/backflow-dev/backflow/internal/source/helm/render"
	"github.com/backflow-dev/backflow/internal/source/helm/solve"
	"github.com/backflow-dev/backflow/internal/yamlfile"
	"github.com/backflow-dev/backflow/test/bed"
)

func TestPublicChartsRenderAndSolveAsHelmSays(t *testing.T) {
	for _, c := range []struct {
		module, dir string
		// edited is the object in whose JSON old is replaced by new.
		edited, old, new string
		values           object.Map
	}{
		{
			"github.com/cilium/cilium", "install/kubernetes/cilium", "Deployment net/cilium-operator", `"replicas":2`, `"replicas":3`,
			object.Map{"operator": object.Map{"replicas": int64(3)}},
		},
		{
			"github.com/cilium/cilium", "install/kubernetes/cilium", "ConfigMap net/cilium-config", `"debug":"false"`, `"debug":"true"`,
			object.Map{"debug": object.Map{"enabled": true}},
		},
		{
			"go.universe.tf/metallb", "charts/metallb", "Deployment net/app-metallb-controller", "--log-level=info", "--log-level=debug",
			object.Map{"controller": object.Map{"logLevel": "debug"}},
		},
	} {
		t.Run(c.edited, func(t *testing.T) {
			module, err := bed.ModuleDir(c.module)
			require.NoError(t, err)
			files, err := chart.Offline().Load(t.Context(), chart.Dir(module), c.dir)
			require.NoError(t, err)
			renderer, err := render.Start(t.Context(), files, render.Options{})
			require.NoError(t, err)
			defer renderer.Close()
			request := render.Request{Name: "app", Namespace: "net", Capabilities: render.Capabilities{KubeVersion: "v1.34.0"}, CRDs: true}
			base, err := renderer.Render(t.Context(), request)
			require.NoError(t, err)
			volatile, err := renderer.Volatile(t.Context(), request, base)
			require.NoError(t, err)

			want := map[object.Key]object.Map{}
			edits := map[object.Key]object.Content{}
			for _, o := range base.Objects {
				want[o.Key] = object.Mask(o.Content.Object(), volatile[o.Key])
				if o.Key.String() == c.edited {
					require.Contains(t, o.Content, c.old)
					edits[o.Key] = object.Content(strings.Replace(string(o.Content), c.old, c.new, 1))
				}
			}
			require.Len(t, edits, 1)
			dir := filepath.Join(module, c.dir)
			require.Equal(t, want, templated(t, dir, object.Map{}, volatile))

			solution, err := solve.Solve(t.Context(), solve.Problem{Chart: renderer, Request: request, Base: base, Volatile: volatile, Edits: edits})
			require.NoError(t, err)
			assert.Equal(t, c.values, solution.Values)
			assert.Empty(t, solution.Effects)
			for key, content := range edits {
				want[key] = content.Object()
			}
			assert.Equal(t, want, templated(t, dir, solution.Values, volatile))
		})
	}
}

// templated returns what helm template renders, without the given fields.
func templated(t *testing.T, dir string, values object.Map, masked map[object.Key][]object.Path) map[object.Key]object.Map {
	file := filepath.Join(t.TempDir(), "values.json")
	require.NoError(t, os.WriteFile(file, []byte(object.Pack(values)), 0o600))
	parsed := yamlfile.Parse([]byte(must(t, "helm", "template", "app", dir, "--namespace=net", "--kube-version=v1.34.0", "--include-crds", "--values", file)))
	require.Empty(t, parsed.Faults)
	objects := map[object.Key]object.Map{}
	for _, document := range parsed.Documents {
		key := object.KeyOf(document.Object)
		objects[key] = object.Mask(document.Object, masked[key])
	}
	return objects
}
