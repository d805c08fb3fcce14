package release

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
)

func isApplication(key object.Key) bool {
	return key.Group == "argoproj.io" && key.Kind == "Application"
}

type applicationSpec struct {
	Source      *applicationSource  `json:"source"`
	Sources     []applicationSource `json:"sources"`
	Destination struct {
		Server    string `json:"server"`
		Name      string `json:"name"`
		Namespace string `json:"namespace"`
	} `json:"destination"`
	SyncPolicy struct {
		Automated struct {
			Enabled  *bool `json:"enabled"`
			SelfHeal bool  `json:"selfHeal"`
		} `json:"automated"`
	} `json:"syncPolicy"`
}

type applicationSource struct {
	RepoURL        string           `json:"repoURL"`
	TargetRevision string           `json:"targetRevision"`
	Path           string           `json:"path"`
	Chart          string           `json:"chart"`
	Ref            string           `json:"ref"`
	Helm           *applicationHelm `json:"helm"`
	Kustomize      object.Map       `json:"kustomize"`
	Directory      object.Map       `json:"directory"`
	Plugin         object.Map       `json:"plugin"`
}

type applicationHelm struct {
	ReleaseName             string     `json:"releaseName"`
	Namespace               string     `json:"namespace"`
	ValueFiles              []string   `json:"valueFiles"`
	IgnoreMissingValueFiles bool       `json:"ignoreMissingValueFiles"`
	Values                  string     `json:"values"`
	ValuesObject            object.Map `json:"valuesObject"`
	Parameters              []struct {
		Name        string `json:"name"`
		Value       string `json:"value"`
		ForceString bool   `json:"forceString"`
	} `json:"parameters"`
	FileParameters []struct {
		Name string `json:"name"`
		Path string `json:"path"`
	} `json:"fileParameters"`
	PassCredentials      bool `json:"passCredentials"`
	SkipCRDs             bool `json:"skipCrds"`
	SkipSchemaValidation bool `json:"skipSchemaValidation"`
}

// application reads the releases of one Application.
type application struct {
	env      Env
	key      object.Key
	document object.Document
	spec     applicationSpec
}

func fromApplication(env Env, key object.Key, document object.Document) (releases []*Release) {
	spec, err := decodeSpec[applicationSpec](document.Content.Object())
	a := application{env, key, document, spec}
	add := func(s applicationSource, field Field) {
		if a.isChart(s) {
			r := a.release(s, field.then("helm"))
			r.Err = cmp.Or(err, r.Err)
			releases = append(releases, r)
		}
	}
	for i, s := range spec.Sources {
		add(s, Field{"spec", "sources", i})
	}
	if len(spec.Sources) == 0 && spec.Source != nil {
		add(*spec.Source, Field{"spec", "source"})
	}
	return releases
}

func (a application) isChart(s applicationSource) bool {
	switch {
	case s.Plugin != nil || s.Kustomize != nil || s.Directory != nil:
		return false
	case s.Chart != "" || s.Helm != nil:
		return true
	case s.Path == "" || !a.env.isOwn(s.RepoURL, s.TargetRevision):
		return false
	}
	file, err := chart.Resolve(path.Clean(s.Path), source.ChartFile)
	if err != nil {
		return false
	}
	kind, _ := a.env.Tree.Stat(file) // A folder that may not be read is not known to be a chart.
	return kind == source.File
}

func (a application) release(s applicationSource, field Field) *Release {
	helm, destination, automated := cmp.Or(s.Helm, &applicationHelm{}), a.spec.Destination, a.spec.SyncPolicy.Automated
	r := &Release{
		Name: cmp.Or(helm.ReleaseName, a.key.Name), Namespace: cmp.Or(helm.Namespace, destination.Namespace, "default"),
		Delivery: ArgoCD, Owner: a.key, Path: a.document.Path, Line: a.document.Line,
		SkipCRDs: helm.SkipCRDs, SkipSchema: helm.SkipSchemaValidation,
		DriftDetection: automated.SelfHeal && (automated.Enabled == nil || *automated.Enabled),
		origin:         a.origin(s),
		elsewhere:      strings.TrimSuffix(destination.Server, "/") != "https://kubernetes.default.svc" && destination.Name != "in-cluster",
	}
	r.origin.PassCredentials, r.origin.IgnoreMissing = helm.PassCredentials, helm.IgnoreMissingValueFiles
	for _, name := range helm.ValueFiles {
		a.addFile(r, s, name)
	}
	a.addInline(r, helm, field)
	a.addParameters(r, helm, field)
	for _, p := range helm.FileParameters {
		var data []byte
		file, err := a.resolve(r, s, p.Path)
		if err == nil {
			data, err = a.env.Tree.Read(file)
		}
		r.fail(err)
		r.addSetting(Layer{Name: file, ReadOnly: "it is a file parameter"}, setting{key: p.Name, value: string(data), syntax: literal})
	}
	return r
}

func (a application) origin(s applicationSource) origin {
	switch {
	case s.Chart != "" && !strings.Contains(s.RepoURL, "://"):
		return origin{Repository: "oci://" + s.RepoURL, Name: s.Chart, Version: s.TargetRevision}
	case s.Chart != "" && !strings.HasPrefix(s.RepoURL, "oci://"):
		return origin{Repository: s.RepoURL, Name: s.Chart, Version: s.TargetRevision}
	case strings.HasPrefix(s.RepoURL, "oci://"):
		repository, name := splitRegistryURL(s.RepoURL)
		return origin{Repository: repository, Name: name, Version: s.TargetRevision}
	case a.env.isOwn(s.RepoURL, s.TargetRevision):
		return origin{Path: path.Clean(s.Path)}
	}
	return origin{Foreign: true}
}

// variables are those of Argo CD's build environment that an Application alone decides.
func (a application) variables() map[string]string {
	return map[string]string{"$": "$", "ARGOCD_APP_NAME": a.key.Name, "ARGOCD_APP_NAMESPACE": a.spec.Destination.Namespace}
}

var errInChart = errors.New("it is a file of a chart that is not in the target's branch")

// resolve returns the path in the repository of a file that a source names.
func (a application) resolve(r *Release, s applicationSource, name string) (string, error) {
	first, rest, _ := strings.Cut(name, "/")
	expand := func(name string) string { return os.Expand(name, func(v string) string { return a.variables()[v] }) }
	switch at := slices.IndexFunc(a.spec.Sources, func(other applicationSource) bool { return other.Ref != "" && "$"+other.Ref == first }); {
	case strings.Contains(name, "://"):
		return "", unreachable{errors.New("a values file that is named by a URL is not read")}
	case at >= 0 && a.env.isOwn(a.spec.Sources[at].RepoURL, a.spec.Sources[at].TargetRevision):
		return chart.Resolve("", expand(rest))
	case at >= 0:
		return "", unreachable{fmt.Errorf("%.200q is not in the target's branch", name)}
	case r.origin.Path == "":
		return "", unreachable{fmt.Errorf("%.200q: %w", name, errInChart)}
	case first == "":
		return chart.Resolve("", expand(rest))
	}
	return chart.Resolve(path.Clean(s.Path), expand(name))
}

func (a application) addFile(r *Release, s applicationSource, name string) {
	file, err := a.resolve(r, s, name)
	switch {
	case errors.Is(err, errInChart) && len(r.Layers) == 0:
		// Below every other layer, a file is as good as the chart's defaults.
		r.origin.Overrides = append(r.origin.Overrides, strings.TrimPrefix(name, "/"))
	case err != nil:
		r.fail(err)
	default:
		if layer, err := fileLayer(a.env, file); !errors.Is(err, fs.ErrNotExist) || !r.origin.IgnoreMissing {
			r.add(layer, err)
		}
	}
}

// addInline adds valuesObject or values. Where both are set, Argo CD reads only the first.
func (a application) addInline(r *Release, helm *applicationHelm, field Field) {
	if helm.ValuesObject != nil || helm.Values == "" {
		layer := documentLayer(a.key, a.document, field.then("valuesObject"))
		layer.content, layer.absent = inline(helm.ValuesObject), helm.ValuesObject == nil
		r.add(layer, nil)
		return
	}
	layer := documentLayer(a.key, a.document, field.then("values"))
	c, err := parseText([]byte(helm.Values))
	layer.content = c
	r.add(layer, err)
}

// addParameters follows Helm, where each --set-string wins over each --set.
func (a application) addParameters(r *Release, helm *applicationHelm, field Field) {
	for _, forced := range []bool{false, true} {
		for i, p := range helm.Parameters {
			if p.ForceString != forced {
				continue
			}
			layer := documentLayer(a.key, a.document, field.then("parameters", i, "value"))
			if strings.Contains(strings.ReplaceAll(p.Value, "$$", ""), "$") {
				layer.ReadOnly = "Argo CD fills in its variables"
			}
			r.addSetting(layer, setting{key: p.Name, value: p.Value, forced: forced, variables: a.variables()})
		}
	}
}
