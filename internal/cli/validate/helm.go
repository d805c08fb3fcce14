package validate

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"iter"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
	"github.com/backflow-dev/backflow/internal/source/helm/release"
	"github.com/backflow-dev/backflow/internal/source/helm/render"
)

// helmParts gathers what one path says about Helm. Its charts are rendered once all of it is read.
type helmParts struct {
	// units has the documents of each kustomization by its file, and under "" the plain ones.
	// A base and its overlays describe the same releases, so each is taken alone.
	units map[string]source.Index
	// charts are folders, as the user spelt them.
	charts []string
}

// keep remembers a document that a release may be described by. Its Path is as the user would spell it.
func (h *helmParts) keep(unit string, o object.Map, file string, line int) {
	key := object.KeyOf(o)
	if !release.Describes(key) && !isTarget(key) && key.Kind != "ConfigMap" && key.Group != "source.toolkit.fluxcd.io" {
		return
	}
	if h.units[unit] == nil {
		h.units[unit] = source.Index{}
	}
	h.units[unit][key] = []object.Document{{Path: file, Line: line, Content: object.Pack(o)}}
}

func isTarget(key object.Key) bool {
	return key.Group == v1alpha1.GroupVersion.Group && key.Kind == "GitTarget"
}

// unitListing lists one unit's documents, and finds what they refer to in any.
type unitListing struct {
	*helmParts
	unit string
}

func (l unitListing) Keys() iter.Seq[object.Key] { return l.units[l.unit].Keys() }

func (l unitListing) Documents(key object.Key) []object.Document {
	for _, unit := range append([]string{l.unit}, l.unitNames()...) {
		if documents := l.units[unit][key]; documents != nil {
			return documents
		}
	}
	return nil
}

func (h *helmParts) unitNames() []string { return slices.Sorted(maps.Keys(h.units)) }

// helmRun renders the charts of one path.
type helmRun struct {
	*run
	env release.Env
	// named is a folder as the user spelt it, and dir its path in the checkout.
	named, dir string
	// used has the digests of the charts that a release gave values to.
	used map[string]bool
}

// renderCharts checks each release with its values, and then each chart that no release uses with its defaults.
func (r *run) renderCharts(ctx context.Context, folder string) error {
	if len(r.helm.units)+len(r.helm.charts) == 0 {
		return nil
	}
	tree, dir, err := checkoutOf(folder)
	if err != nil {
		return err
	}
	// Without a cluster it is not known which repository this is, so a chart is looked for here whatever the URL.
	h := helmRun{r, release.Env{Tree: tree.Dir, Charts: r.charts, IsOwn: func(string, string) bool { return true }}, folder, dir, map[string]bool{}}
	for _, unit := range r.helm.unitNames() {
		if err := h.unit(ctx, unit); err != nil {
			return err
		}
	}
	for _, folder := range r.helm.charts {
		if err := h.defaults(ctx, folder); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (h helmRun) unit(ctx context.Context, unit string) error {
	env := h.env
	env.Documents = unitListing{&h.helm, unit}
	for _, described := range release.Describe(ctx, env, nil) {
		if err := h.release(ctx, env, described, Fault{File: described.Path, Line: described.Line}); err != nil {
			return err
		}
	}
	for _, key := range slices.SortedFunc(h.helm.units[unit].Keys(), object.Key.Compare) {
		document := h.helm.units[unit][key][0]
		var target v1alpha1.GitTarget
		// The check of the object itself has reported what is wrong with it.
		if !isTarget(key) || runtime.DefaultUnstructuredConverter.FromUnstructured(document.Content.Object(), &target) != nil || target.Spec.Helm == nil {
			continue
		}
		env.Documents, env.Namespace = source.Index{}, key.Namespace
		env.Dir, _ = chart.Resolve("", string(target.Spec.Path))
		if kind, _ := env.Tree.Stat(env.Dir); kind != source.Folder {
			h.skip(document.Path, key.String()+": its releases are not rendered, as this checkout lacks its path")
			continue
		}
		for _, listed := range release.Describe(ctx, env, target.Spec.Helm.Releases) {
			if err := h.release(ctx, env, listed, Fault{File: document.Path, Line: document.Line}); err != nil {
				return err
			}
		}
	}
	return nil
}

// release reports its faults at the place that describes it.
func (h helmRun) release(ctx context.Context, env release.Env, r *release.Release, at Fault) error {
	at.Object = "release " + path.Join(r.Namespace, r.Name)
	var c *chart.Chart
	err := r.Err
	if err == nil {
		c, err = r.Chart(ctx, env, nil)
	}
	if err != nil {
		// A missing file of a HelmRelease or an Application may be in another repository.
		h.unloaded(at, err, errors.Is(err, fs.ErrNotExist) && release.Describes(r.Owner))
		return nil
	}
	h.used[c.Digest] = true
	rendered, err := renderOnce(ctx, c, render.Request{Name: r.Name, Namespace: cmp.Or(r.Namespace, "default"), Values: r.Values(), SkipSchema: r.SkipSchema})
	failure, failed := errors.AsType[*render.Error](err)
	switch {
	// A pipeline may pass further values with --set.
	case failed && errors.Is(err, render.ErrRequired) && (r.Partial || r.Delivery == release.Pipeline):
		h.skip(at.File, at.Object+": it needs values that are not in Git: "+failure.Error())
		return nil
	case failed:
		at.Message = failure.Error()
		h.report.Faults = append(h.report.Faults, at)
		return nil
	case err != nil:
		return err
	}
	return h.objects(ctx, r, rendered, at)
}

// objects checks what a release renders.
func (h helmRun) objects(ctx context.Context, r *release.Release, rendered []render.Object, at Fault) error {
	objects, templates := make([]object.Map, len(rendered)), map[object.Key]string{}
	for i, o := range rendered {
		objects[i], templates[o.Key] = o.Content.Object(), o.Template
	}
	objects, err := r.PostRender(objects)
	if err != nil {
		at.Message = err.Error()
		h.report.Faults = append(h.report.Faults, at)
	}
	for _, o := range objects {
		key, fault := object.KeyOf(o), at
		fault.Object += ": " + key.String() + " from " + cmp.Or(templates[key], "a post-renderer")
		if err := h.rendered(ctx, o, fault); err != nil {
			return err
		}
	}
	return nil
}

// defaults checks a chart alone, and reports its faults at their templates.
func (h helmRun) defaults(ctx context.Context, folder string) error {
	relative, _ := filepath.Rel(h.named, folder)
	dir, _ := chart.Resolve(h.dir, filepath.ToSlash(relative))
	at := Fault{File: filepath.Join(folder, source.ChartFile), Line: 1}
	c, err := h.charts.Load(ctx, h.env.Tree, dir)
	if err != nil {
		h.unloaded(at, err, false)
		return nil
	}
	if metadata, _ := c.Metadata(); metadata.Type == "library" {
		h.skip(folder, "a library chart is checked with the charts that use it")
		return nil
	} else if h.used[c.Digest] {
		return nil
	}
	h.report.Files++
	// A template's name starts with its chart's.
	inTemplate := func(template string, line int) Fault {
		if _, name, _ := strings.Cut(template, "/"); name != "" {
			return Fault{File: filepath.Join(folder, name), Line: max(line, 1)}
		}
		return at
	}
	rendered, err := renderOnce(ctx, c, render.Request{Name: "release-name", Namespace: "default"})
	failure, failed := errors.AsType[*render.Error](err)
	switch {
	case failed && errors.Is(err, render.ErrRequired):
		h.skip(folder, "the chart needs values, and no release here gives it any: "+failure.Error())
		return nil
	case failed:
		fault := inTemplate(failure.Template, failure.Line)
		fault.Message = failure.Message
		h.report.Faults = append(h.report.Faults, fault)
		return nil
	case err != nil:
		return err
	}
	for _, o := range rendered {
		fault := inTemplate(o.Template, 1)
		fault.Object = o.Key.String()
		if err := h.rendered(ctx, o.Content.Object(), fault); err != nil {
			return err
		}
	}
	return nil
}

// unloaded reports why a chart or its values could not be read.
func (h helmRun) unloaded(at Fault, err error, elsewhere bool) {
	reason := strings.TrimPrefix(at.Object+": ", ": ") + err.Error()
	switch {
	case errors.Is(err, chart.ErrOffline):
		h.skip(at.File, reason+"; pass --download")
	case errors.Is(err, release.ErrUnreachable) || elsewhere:
		h.skip(at.File, reason)
	default:
		at.Message = err.Error()
		h.report.Faults = append(h.report.Faults, at)
	}
}

// renderOnce leaves out hooks that have only a generateName, which Helm creates and does not apply.
func renderOnce(ctx context.Context, c *chart.Chart, request render.Request) ([]render.Object, error) {
	renderer, err := render.Start(ctx, c, render.Options{})
	if err != nil {
		return nil, err
	}
	defer renderer.Close()
	result, err := renderer.Render(ctx, request)
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(result.Objects, func(o render.Object) bool { return o.Role != render.Manifest && o.Key.Name == "" }), nil
}
