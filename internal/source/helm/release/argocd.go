package release

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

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
	Project string `json:"project"`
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
	KubeVersion          string   `json:"kubeVersion"`
	APIVersions          []string `json:"apiVersions"`
	PassCredentials      bool     `json:"passCredentials"`
	SkipCRDs             bool     `json:"skipCrds"`
	SkipSchemaValidation bool     `json:"skipSchemaValidation"`
}

// application reads one source of an Application.
type application struct {
	env      Env
	key      object.Key
	document object.Document
	spec     applicationSpec

	source applicationSource
	field  Field
	// overridden has, for each field under helm that a file beside the chart sets, that file.
	overridden map[string]string
}

func fromApplication(env Env, key object.Key, document object.Document) (releases []*Release) {
	spec, err := decodeSpec[applicationSpec](document.Content.Object())
	add := func(s applicationSource, field Field) {
		a := application{env, key, document, spec, s, field, map[string]string{}}
		if overrideErr := a.override(); a.isChart() {
			r := a.release()
			r.Err = cmp.Or(undecrypted(document), err, overrideErr, r.Err)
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

// beside returns the path of a file in the source's folder, or "" if the target's branch has none.
func (a application) beside(name string) string {
	file, err := chart.Resolve(path.Clean(a.source.Path), name)
	if err != nil || a.origin().Path == "" {
		return ""
	}
	// A folder that may not be read is not known to have it.
	if kind, _ := a.env.Tree.Stat(file); kind != source.File {
		return ""
	}
	return file
}

// override applies the files with which a folder changes its source. Argo CD Image Updater commits to these.
func (a *application) override() error {
	fields := a.field.in(a.document.Content.Object()).Map()
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + a.key.Name + ".yaml"} {
		file := a.beside(name)
		if file == "" || fields == nil {
			continue
		}
		layer, err := fileLayer(a.env, file)
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		patch := layer.Values()
		for field := range object.SlotAt(patch, "helm").Map() {
			a.overridden[field] = file
		}
		mergeInto(fields, patch)
		s, err := decodeSpec[applicationSource](object.Map{"spec": fields})
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		a.source.Helm, a.source.Kustomize, a.source.Directory, a.source.Plugin = s.Helm, s.Kustomize, s.Directory, s.Plugin
	}
	return nil
}

func (a application) isChart() bool {
	switch s := a.source; {
	case s.Plugin != nil || s.Kustomize != nil || s.Directory != nil:
		return false
	case s.Chart != "":
		return true
	case s.Path == "" && s.Ref != "":
		// It only lends its files.
		return false
	case s.Helm != nil:
		return true
	}
	isKustomized := slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool { return a.beside(name) != "" })
	return a.beside(source.ChartFile) != "" && !isKustomized
}

func (a application) release() *Release {
	helm, destination := cmp.Or(a.source.Helm, &applicationHelm{}), a.spec.Destination
	r := &Release{
		Name: cmp.Or(helm.ReleaseName, a.key.Name), Namespace: cmp.Or(helm.Namespace, destination.Namespace, "default"),
		Delivery: ArgoCD, Owner: a.key, Path: a.document.Path, Line: a.document.Line,
		SkipCRDs: helm.SkipCRDs, SkipSchema: helm.SkipSchemaValidation, KubeVersion: helm.KubeVersion, APIVersions: helm.APIVersions,
		origin:    a.origin(),
		elsewhere: strings.TrimSuffix(destination.Server, "/") != "https://kubernetes.default.svc" && destination.Name != "in-cluster",
	}
	r.origin.PassCredentials, r.origin.IgnoreMissing = helm.PassCredentials, helm.IgnoreMissingValueFiles
	a.addFiles(r, helm.ValueFiles)
	a.addInline(r, helm)
	a.addParameters(r, helm)
	for _, p := range helm.FileParameters {
		var data []byte
		file, err := a.resolve(p.Path)
		if err == nil {
			data, err = a.env.Tree.Read(file)
		}
		r.fail(err)
		r.addSetting(Layer{Name: file, Place: Place{File: file}, ReadOnly: "it is a file parameter"}, setting{key: p.Name, value: string(data), syntax: literal})
	}
	return r
}

func (a application) origin() origin {
	switch s := a.source; {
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
	return map[string]string{
		"$": "$", "ARGOCD_APP_NAME": a.key.Name, "ARGOCD_APP_NAMESPACE": a.spec.Destination.Namespace, "ARGOCD_APP_PROJECT_NAME": a.spec.Project,
		"ARGOCD_APP_SOURCE_REPO_URL": a.source.RepoURL, "ARGOCD_APP_SOURCE_PATH": a.source.Path, "ARGOCD_APP_SOURCE_TARGET_REVISION": a.source.TargetRevision,
	}
}

// expand fills in variables. As in Argo CD, one that does not exist is empty.
func (a application) expand(text string) (expanded string, err error) {
	expanded = os.Expand(text, func(name string) string {
		if strings.HasPrefix(name, "ARGOCD_APP_REVISION") {
			err = unreachable{fmt.Errorf("it uses $%.30s, which only Argo CD knows", name)}
		}
		return a.variables()[name]
	})
	return expanded, err
}

// layer returns one, still without content, at a field under helm.
func (a application) layer(field string, rest ...any) Layer {
	layer := documentLayer(a.key, a.document, a.field.then("helm", field).then(rest...))
	if file := a.overridden[field]; file != "" {
		layer.ReadOnly = file + " overrides it"
	}
	return layer
}

// addInline adds valuesObject or values. Where both are set, Argo CD reads only the first.
func (a application) addInline(r *Release, helm *applicationHelm) {
	if helm.ValuesObject != nil || helm.Values == "" {
		layer := a.layer("valuesObject")
		layer.content, layer.absent = inline(helm.ValuesObject), helm.ValuesObject == nil
		r.add(layer, nil)
		return
	}
	layer := a.layer("values")
	c, err := parseText([]byte(helm.Values))
	layer.content = c
	r.add(layer, err)
}

// addParameters follows Helm, where each --set-string wins over each --set.
func (a application) addParameters(r *Release, helm *applicationHelm) {
	for _, forced := range []bool{false, true} {
		for i, p := range helm.Parameters {
			if p.ForceString != forced {
				continue
			}
			layer := a.layer("parameters", i, "value")
			value, err := a.expand(p.Value)
			r.fail(err)
			if value != strings.ReplaceAll(p.Value, "$$", "$") {
				layer.ReadOnly = "Argo CD fills in its variables"
			}
			r.addSetting(layer, setting{key: p.Name, value: p.Value, forced: forced, variables: a.variables()})
		}
	}
}
