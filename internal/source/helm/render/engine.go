package render

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	helmengine "helm.sh/helm/v4/pkg/engine"

	"github.com/backflow-dev/backflow/internal/object"
)

// engine takes Helm's steps from a chart and values to objects. It runs only in the child.
type engine struct {
	setup   setup
	lookup  func(apiVersion, kind, namespace, name string) object.Map
	loaded  *helmchart.Chart
	schemas schemas
	seeded  *seeded
	parser  parser
}

func newEngine(s setup, lookup func(apiVersion, kind, namespace, name string) object.Map) *engine {
	return &engine{setup: s, lookup: lookup, schemas: schemas{}, seeded: newSeeded(), parser: parser{}}
}

func (e *engine) answer(c call) (last reply) {
	e.seeded.begin(c.Request)
	var err error
	if c.Inspect != "" {
		last.Outline, err = e.inspect(c)
	} else {
		last.Objects, err = e.render(c)
	}
	last.Seeded = e.seeded.used
	if err != nil {
		var known bool
		if last.Failure, known = errors.AsType[*failure](err); !known {
			last.Failure = &failure{Message: err.Error()}
		}
	}
	return last
}

func (e *engine) render(c call) ([]Object, error) {
	root, values, err := e.prepare(c)
	if err != nil {
		return nil, err
	}
	capabilities, err := capabilitiesFor(root, c.Request.Capabilities)
	if err != nil {
		return nil, err
	}
	release := common.ReleaseOptions{
		Name: c.Request.Name, Namespace: c.Request.Namespace, Revision: cmp.Or(c.Request.Revision, 1),
		IsUpgrade: c.Request.Upgrade, IsInstall: !c.Request.Upgrade,
	}
	top, err := util.ToRenderValuesWithSchemaValidation(root, values, release, capabilities, true)
	if err != nil {
		return nil, err
	}
	if !c.Request.SkipSchema {
		if err := e.schemas.check(root, top["Values"].(common.Values), nil); err != nil {
			return nil, err
		}
	}
	names := frameTemplates(root, c.Request.Only)
	functions := e.seeded.functions()
	functions["lookup"] = e.lookup
	files, err := helmengine.Engine{CustomTemplateFuncs: functions}.RenderWithContext(context.Background(), root, top)
	if err != nil {
		return nil, templateFailure(err, names)
	}
	var crds []helmchart.CRD
	if c.Request.CRDs {
		crds = root.CRDObjects()
	}
	return e.parser.objects(files, crds, e.setup.Limits.Output)
}

// prepare returns a copy of the chart with the subcharts that the values turn on, under their aliases.
func (e *engine) prepare(c call) (*helmchart.Chart, object.Map, error) {
	if e.loaded == nil {
		loaded, err := load(e.setup)
		if err != nil {
			return nil, nil, &failure{Message: err.Error(), Safe: true}
		}
		e.loaded = loaded
	}
	values, err := decodeValues(c.Values)
	if err != nil {
		return nil, nil, err
	}
	root := cloneChart(e.loaded)
	return root, values, chartutil.ProcessDependencies(root, values)
}

func load(s setup) (*helmchart.Chart, error) {
	var files []*archive.BufferedFile
	for _, file := range s.Files {
		files = append(files, &archive.BufferedFile{Name: file.Name, Data: bytes.TrimPrefix(file.Data, []byte("\ufeff"))})
	}
	root, err := loader.LoadFilesWithBudget(files, archive.NewBudgetedReader(s.Limits.Unpacked, archive.MaxChartTarEntryCount))
	if err != nil {
		return nil, err
	}
	if root.Metadata.Type == "library" {
		return nil, fmt.Errorf("%s is a library chart, which cannot be installed", root.Name())
	}
	for _, wanted := range root.Metadata.Dependencies {
		if !slices.ContainsFunc(root.Dependencies(), func(c *helmchart.Chart) bool { return c.Name() == wanted.Name }) {
			return nil, fmt.Errorf("the chart's dependency %s is missing from charts/", wanted.Name)
		}
	}
	return root, nil
}

// cloneChart copies what Helm changes while it processes dependencies.
func cloneChart(c *helmchart.Chart) *helmchart.Chart {
	clone, metadata := *c, *c.Metadata
	clone.Metadata, metadata.Dependencies = &metadata, slices.Clone(metadata.Dependencies)
	for i, dependency := range metadata.Dependencies {
		metadata.Dependencies[i] = new(*dependency)
	}
	clone.SetDependencies()
	for _, subchart := range c.Dependencies() {
		clone.AddDependency(cloneChart(subchart))
	}
	return &clone
}

func capabilitiesFor(root *helmchart.Chart, given Capabilities) (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	if given.Template {
		capabilities.APIVersions = slices.Concat(capabilities.APIVersions, given.APIVersions)
	} else if given.APIVersions != nil {
		capabilities.APIVersions = given.APIVersions
	}
	if given.KubeVersion != "" {
		version, err := common.ParseKubeVersion(given.KubeVersion)
		if err != nil {
			return nil, &failure{Message: err.Error(), Safe: true}
		}
		capabilities.KubeVersion = *version
	}
	if needed := root.Metadata.KubeVersion; needed != "" && !chartutil.IsCompatibleRange(needed, capabilities.KubeVersion.String()) {
		return nil, &failure{Message: fmt.Sprintf("the chart needs Kubernetes %s, not %s", needed, capabilities.KubeVersion.Version), Safe: true}
	}
	return capabilities, nil
}

// frameTemplates has each template tell the seeded functions when it starts and ends, and empties those that
// are not wanted. No line moves. It returns the names of all templates.
func frameTemplates(c *helmchart.Chart, only string) (names []string) {
	c.Templates = slices.Clone(c.Templates)
	for i, file := range c.Templates {
		name := path.Join(c.ChartFullPath(), file.Name)
		names = append(names, name)
		switch {
		case strings.HasPrefix(path.Base(name), "_"):
		case only != "" && name != only && !bytes.Contains(file.Data, []byte("define")):
			c.Templates[i] = &common.File{Name: file.Name, Data: []byte(`{{""}}`)}
		default:
			// A final { would join the action.
			text := bytes.TrimRight(file.Data, "{")
			c.Templates[i] = &common.File{Name: file.Name, Data: fmt.Appendf(nil, "{{%s %q}}%s{{%s}}%s", enterFunction, name, text, leaveFunction, file.Data[len(text):])}
		}
	}
	for _, subchart := range c.Dependencies() {
		names = append(names, frameTemplates(subchart, only)...)
	}
	return names
}
