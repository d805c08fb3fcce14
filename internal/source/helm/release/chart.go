package release

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
	"github.com/backflow-dev/backflow/internal/yamlfile"
)

// ErrUnreachable matches an error which says that a chart or values cannot be read from here, and not that they are broken.
var ErrUnreachable = errors.New("it cannot be read from here")

type unreachable struct{ error }

func (u unreachable) Unwrap() []error { return []error{u.error, ErrUnreachable} }

// origin says where a chart is: at a Path, in a Repository, behind a Source of Flux, or in another Git repository.
type origin struct {
	Path                       string
	Repository, Name, Version  string
	Secrets                    []object.Key
	PassCredentials, PlainHTTP bool
	// Artifact is the object whose status has the chart as Flux built it.
	Source, Artifact object.Key
	Foreign          bool
	// Defaults are files that replace the chart's values.yaml, and Overrides files of the chart that are merged into it.
	Defaults, Overrides []string
	IgnoreMissing       bool
}

func (o origin) isInstalled() bool {
	return o.Path == "" && o.Repository == "" && o.Source == (object.Key{}) && !o.Foreign
}

// admits reports whether the installed chart may be the one that is asked for. Only a version or a range can rule it out.
func (o origin) admits(installed *Installed) bool {
	return !chart.IsRange(o.Version) || chart.Admits(o.Version, installed.ChartVersion)
}

// Chart returns the release's chart, and may download it. A range of versions gives the installed one, unless that is nil.
func (r *Release) Chart(ctx context.Context, env Env, installed *Installed) (c *chart.Chart, err error) {
	if r.Delivery == Applied {
		installed = nil
	}
	switch o := r.origin; {
	case o.Source != (object.Key{}):
		c, err = o.fluxChart(ctx, env, installed)
	case o.Foreign:
		err = unreachable{errors.New("the chart is in another Git repository or revision; say in helm.releases where else it is")}
	case !o.isInstalled():
		c, err = o.load(ctx, env, installed)
	case installed == nil:
		err = unreachable{errors.New("it is not installed, and helm.releases names no chart for it")}
	case !installed.isComplete():
		err = errors.New("its chart has subcharts, which Helm does not keep with a release; name the chart in helm.releases")
	default:
		c = installed.chart()
	}
	if err == nil && r.Delivery == Flux && installed != nil && installed.hasVersionOf(c) {
		// Flux adds a digest or a revision to the version.
		return c.WithVersion(installed.ChartVersion)
	}
	return c, err
}

// load reads a chart from its Path or its Repository.
func (o origin) load(ctx context.Context, env Env, installed *Installed) (*chart.Chart, error) {
	c, err := o.get(ctx, env, installed)
	if err != nil || len(o.Defaults)+len(o.Overrides) == 0 {
		return c, err
	}
	return o.withValuesFiles(c, env)
}

func (o origin) get(ctx context.Context, env Env, installed *Installed) (*chart.Chart, error) {
	if o.Path != "" {
		dir, err := chart.Resolve("", o.Path)
		if err != nil {
			return nil, err
		}
		return env.Charts.Load(ctx, env.Tree, dir)
	}
	ref := chart.Ref{Repository: o.Repository, Name: o.Name, Version: o.Version, PassCredentials: o.PassCredentials, PlainHTTP: o.PlainHTTP}
	if installed != nil && !chart.IsExact(o.Version) && chart.Admits(o.Version, installed.ChartVersion) {
		ref.Version = installed.ChartVersion
		if o.Source.Kind == "OCIRepository" || len(o.Defaults) > 0 {
			// Flux has respelled the version. A range finds it with or without a v, whatever follows a +.
			ref.Version = "=" + plainVersion(ref.Version)
		}
	}
	ref.Secret = map[string][]byte{}
	for _, key := range o.Secrets {
		secret, err := env.live(ctx, key)
		switch {
		case err != nil:
			return nil, err
		case env.Get == nil:
			return nil, unreachable{fmt.Errorf("its chart needs %s", key)}
		case secret == nil:
			return nil, fmt.Errorf("create %s, with the credentials for its chart", key)
		}
		maps.Copy(ref.Secret, secretData(secret))
	}
	return env.Charts.Pull(ctx, ref)
}

// withValuesFiles returns the chart with the values.yaml that Defaults or Overrides give it.
func (o origin) withValuesFiles(c *chart.Chart, env Env) (*chart.Chart, error) {
	names := o.Defaults
	if len(names) == 0 {
		names = append([]string{valuesFile}, o.Overrides...)
	}
	values := object.Map{}
	for _, name := range names {
		data, err := o.readValues(c, env, name)
		if errors.Is(err, fs.ErrNotExist) && (o.IgnoreMissing || name == valuesFile && len(o.Defaults) == 0) {
			continue
		} else if err != nil {
			return nil, err
		}
		// These are never edited, and so may have all that Helm allows, such as a key twice.
		parsed, err := loader.LoadValues(bytes.NewReader(data))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		values = loader.MergeMaps(values, parsed)
	}
	return c.With(valuesFile, yamlfile.Render(object.Pack(values).Object())), nil
}

const valuesFile = "values.yaml"

// readValues reads a file of the chart. For a chart in Git, Flux starts the name at the repository's root.
func (o origin) readValues(c *chart.Chart, env Env, name string) ([]byte, error) {
	if o.Path != "" && len(o.Defaults) > 0 {
		file, err := chart.Resolve(".", name)
		if err != nil {
			return nil, err
		}
		return env.Tree.Read(file)
	}
	data, found := c.File(path.Clean(name))
	if !found {
		return nil, fmt.Errorf("%.200q in the chart: %w", name, fs.ErrNotExist)
	}
	return data, nil
}
