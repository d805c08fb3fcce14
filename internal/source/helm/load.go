package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
	"github.com/backflow-dev/backflow/internal/source/helm/release"
	"github.com/backflow-dev/backflow/internal/source/helm/render"
)

// tracked is one release after one load. While it has a problem, all else is as the last good load left it.
type tracked struct {
	// path and line are where it is described.
	path string
	line int
	// problem is nil if the documents are up to date. retry is set if it may pass with no news of it, and costs no render unless it can.
	problem *source.Note
	retry   bool
	// outdated is set if it also has other values now, and so can take no edit.
	outdated bool

	release   *release.Release
	chart     *chart.Chart
	installed *installation
	// git is the render of Git's values.
	git       *rendering
	documents source.Index

	// chartTree is what loading the chart read. It is that of the last load, good or not.
	chartTree *chart.GitTree
	// renders are those that the last load used, failed ones too.
	renders renderCache
	// seed is secret where the render is applied.
	seed render.Seed
}

func (t *tracked) current() bool { return t.problem == nil }

func (t *tracked) notes() []source.Note {
	switch {
	case t.problem != nil:
		return []source.Note{*t.problem}
	case t.release.Delivery == release.Applied && slices.ContainsFunc(t.git.result.Objects, func(o render.Object) bool { return o.Role == render.Hook }):
		return []source.Note{*t.note(t.release, ReasonHooksSkipped, false, "its chart has hooks, which backflow does not run")}
	case t.release.Delivery != release.Applied && slices.ContainsFunc(slices.Collect(maps.Keys(t.git.objects)), object.Key.IsSecret):
		return []source.Note{*t.note(t.release, ReasonSecrets, false, "an edit of a Secret that its chart renders is neither shown nor committed")}
	default:
		return nil
	}
}

func (t *tracked) note(r *release.Release, reason string, failed bool, message string) *source.Note {
	return &source.Note{Reason: reason, Failed: failed, Key: object.ValuesKey(r.Namespace, r.Name), Fault: source.Fault{Path: t.path, Line: t.line, Message: message}}
}

// problem keeps a release from being synced until something changes.
type problem struct {
	reason, message string
	// skipped is set if nothing is wrong.
	skipped bool
}

func (p *problem) Error() string { return p.message }

// loader loads the releases of one snapshot, and reads once what they share.
type loader struct {
	config   *Config
	options  source.Options
	folder   source.Source
	snapshot *git.Snapshot
	// tree is what the releases are described from.
	tree *chart.GitTree
	// capabilities is nil until it is needed.
	capabilities *render.Capabilities
	// isOwn is that of release.Env.
	isOwn func(url, revision string) bool
}

func newLoader(ctx context.Context, x *index) *loader {
	l := &loader{config: x.config, options: x.options, folder: x.Source, snapshot: x.Snapshot()}
	l.isOwn = func(url, revision string) bool { return x.isOwn(ctx, url, revision) }
	l.tree = l.newTree()
	return l
}

func (l *loader) newTree() *chart.GitTree {
	return chart.NewGitTree(l.snapshot, l.options.Grant.With(l.options.Path.String()))
}

func (l *loader) env(tree *chart.GitTree) release.Env {
	return release.Env{
		Tree: tree, Dir: l.options.Path.String(), Namespace: l.config.Namespace, Documents: l.folder, IsOwn: l.isOwn, Charts: l.config.Charts,
		Get: func(ctx context.Context, key object.Key) (object.Map, error) {
			return l.options.Cluster.Get(ctx, key, "")
		},
	}
}

// load follows last, which may be nil.
func (l *loader) load(ctx context.Context, r *release.Release, last *tracked) *tracked {
	if last == nil {
		last = &tracked{seed: render.NewSeed()}
	}
	next := &tracked{path: cmp.Or(r.Path, l.options.Path.String(), "."), line: r.Line, release: r, seed: last.seed, renders: last.renders.successor()}
	err := l.fill(ctx, next, last)
	if err == nil {
		return next
	}
	failed := *last
	failed.path, failed.line, failed.chartTree, failed.renders = next.path, next.line, next.chartTree, next.renders.merged()
	if failed.outdated = r.Err != nil || last.release == nil || r.Fingerprint() != last.release.Fingerprint(); !failed.outdated {
		failed.release = r
	}
	p, known := errors.AsType[*problem](err)
	if failed.retry = !known; !known {
		p = &problem{reason: source.ReasonRenderFailed, message: err.Error()}
	}
	if errors.Is(err, chart.ErrDownloading) {
		p.reason = ReasonDownloading
	}
	hidden := object.Release{Secrets: secretsOf(r, next.installed)}
	failed.problem = failed.note(r, p.reason, !p.skipped, hidden.Hide(p.message))
	return &failed
}

func (l *loader) fill(ctx context.Context, t, last *tracked) (err error) {
	r := t.release
	switch {
	case r.Delivery == release.Pipeline && !l.config.WritesBack:
		return &problem{reason: ReasonNotApplied, skipped: true, message: "under GitToCluster nothing is committed, and only a release with apply: true is applied"}
	case r.Err != nil:
		return r.Err
	}
	if t.installed, err = readInstallation(ctx, l.options.Cluster, r, last.installed); err != nil {
		return err
	}
	if err := l.loadChart(ctx, t, last); err != nil {
		return err
	}
	if l.capabilities == nil {
		version, apis, err := l.options.Cluster.Capabilities(ctx)
		if err != nil {
			return err
		}
		l.capabilities = &render.Capabilities{KubeVersion: version, APIVersions: apis}
	}
	e := newEngine(t, l.options)
	defer e.close()
	var installed *rendering
	if r.Delivery == release.Pipeline {
		if err := t.installed.withholdSecretInputs(ctx, e, installedRequest(t, *l.capabilities)); err != nil {
			return fmt.Errorf("with the installed values: %w", err)
		}
	}
	if t.installed != nil {
		if installed, err = t.renders.render(ctx, e, installedRequest(t, *l.capabilities)); err != nil {
			return fmt.Errorf("with the installed values: %w", err)
		}
		if err := t.installed.compare(installed, e); err != nil {
			return err
		}
	}
	if t.git, err = t.renders.render(ctx, e, gitRequest(t, *l.capabilities)); err != nil {
		return err
	}
	t.documents = documentsOf(t, installed)
	return nil
}

func (l *loader) loadChart(ctx context.Context, t, last *tracked) (err error) {
	// Where backflow applies the chart, a range of versions is looked up anew.
	if r := t.release; last.release != nil && last.current() && r.Delivery != release.Applied && r.Fingerprint() == last.release.Fingerprint() &&
		t.installed.record() == last.installed.record() && last.chartTree.UnchangedIn(l.snapshot) {
		t.chart, t.chartTree = last.chart, last.chartTree
		return nil
	}
	t.chartTree = l.newTree()
	t.chart, err = t.release.Chart(ctx, l.env(t.chartTree), t.installed.record())
	return err
}

// documentsOf returns those of a release. installed is the render of the installed values, or nil.
func documentsOf(t *tracked, installed *rendering) source.Index {
	r, docs := t.release, source.Index{}
	shared := object.Release{Name: r.Namespace + "/" + r.Name, Applied: r.Delivery == release.Applied, Secrets: secretsOf(r, t.installed, t.git)}
	if t.installed != nil {
		shared.Revision, shared.Since = t.installed.Revision, t.installed.secret.CreationTimestamp.Time
		shared.RolledBack = strings.HasPrefix(t.installed.Description, rollback)
	}
	add := func(key object.Key, content object.Content, of object.Release) {
		_, version := object.GroupVersion(content.Object())
		docs[key] = []object.Document{{Path: t.path, Line: t.line, Version: version, Content: content, SpelledNamespace: key.Namespace, Release: &of}}
	}
	for key, content := range t.git.objects {
		if !shared.Applied && (key.IsSecret() || t.git.hasRandomName(key)) {
			continue
		}
		of := shared
		if of.Variant = t.git.variants[key]; installed != nil {
			of.Installed, of.InstalledVariant = installed.objects[key], installed.variants[key]
		}
		add(key, content, of)
	}
	if key := object.ValuesKey(r.Namespace, r.Name); r.Delivery == release.Pipeline {
		shared.Installed = valuesDocument(key, t.installed.Values)
		for _, path := range t.installed.withheld {
			shared.Withheld = append(shared.Withheld, object.FieldPath(valuesField).Fields(path...))
		}
		add(key, valuesDocument(key, r.Values()), shared)
	}
	return docs
}
