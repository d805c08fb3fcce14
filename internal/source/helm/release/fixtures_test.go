package release

import (
	"context"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
	"github.com/backflow-dev/backflow/internal/yamlfile"
)

type files = map[string]string

const ownURL = "https://example.com/config"

// site is a repository whose target has the path "live", and the objects of a cluster.
type site struct {
	files files
	live  []string
	specs []v1alpha1.HelmRelease
}

func (s site) env(t *testing.T) Env {
	root, documents, live := t.TempDir(), source.Index{}, map[object.Key]object.Map{}
	for name, data := range s.files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(data), 0o600))
		for _, d := range yamlfile.Parse([]byte(data)).Documents {
			key := object.KeyOf(d.Object)
			documents[key] = append(documents[key], object.Document{Path: name, Line: d.Line, Content: object.Pack(d.Object)})
		}
	}
	for _, text := range s.live {
		o := parse(t, text)
		live[object.KeyOf(o)] = o
	}
	return Env{
		Tree: chart.Dir(root), Dir: "live", Namespace: "shop", Documents: documents, Charts: chart.Patient(git.Policy{AllowInsecureHTTP: true}),
		Get:   func(_ context.Context, key object.Key) (object.Map, error) { return live[key], nil },
		IsOwn: func(url, revision string) bool { return url == ownURL && (revision == "" || revision == "main") },
	}
}

// first returns the first release, which must be usable.
func (s site) first(t *testing.T) *Release {
	releases := Describe(t.Context(), s.env(t), s.specs)
	require.NotEmpty(t, releases)
	require.NoError(t, releases[0].Err)
	return releases[0]
}

// after returns the files that edits change, with documents edited in place as a plain folder does.
func (s site) after(t *testing.T, edits Edits) files {
	changed := files{}
	for name, data := range edits.Files {
		changed[name] = string(data)
	}
	for name, text := range s.files {
		data := []byte(text)
		for _, d := range yamlfile.Parse(data).Documents {
			if want, edited := edits.Documents[object.KeyOf(d.Object)]; edited {
				var err error
				data, err = yamlfile.Edit(data, d.Index, want.Object())
				require.NoError(t, err)
				changed[name] = string(data)
			}
		}
	}
	return changed
}

func parse(t *testing.T, text string) object.Map {
	c, err := parseText([]byte(text))
	require.NoError(t, err)
	return valuesOf(c)
}

func indent(text string) string {
	return "  " + strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n  ") + "\n"
}

func helmRelease(name, spec string) string {
	return "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: " + name + ", namespace: shop}\nspec:\n" + indent(spec)
}

// flux is the HelmRelease "web" with further lines in its spec.
func flux(spec string) string {
	return helmRelease("web", "chart: {spec: {chart: web, sourceRef: {name: charts}}}\n"+spec)
}

func argoApplication(name, spec string) string {
	return "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: " + name + ", namespace: argocd}\nspec:\n" +
		indent("destination: {name: in-cluster, namespace: shop}\n"+spec)
}

// argo is the Application "web" with these lines under helm.
func argo(helm string) string {
	return argoApplication("web", "source:\n  repoURL: "+ownURL+"\n  path: live/chart\n  helm:\n"+indent(indent(helm)))
}

func configMap(values string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: values, namespace: shop}\ndata:\n  values.yaml: |\n" + indent(indent(values))
}

// tagAt is an entry of valuesFrom that puts the key "tag" of that ConfigMap at a path.
func tagAt(path string) string {
	return "{kind: ConfigMap, name: values, valuesKey: tag, targetPath: '" + path + "'}"
}

func secret(key, value string) string {
	return "{apiVersion: v1, kind: Secret, metadata: {name: private, namespace: shop}, data: {" + key + ": '" + base64.StdEncoding.EncodeToString([]byte(value)) + "'}}"
}

func pipeline(valuesFiles ...string) []v1alpha1.HelmRelease {
	return []v1alpha1.HelmRelease{{Name: "web", ValuesFiles: valuesFiles}}
}
