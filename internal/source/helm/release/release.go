// Package release says what a Helm release is made of: its chart, and its layers of values with the place of each.
// It reads HelmReleases of Flux, Applications of Argo CD, a target's own list, and Helm's record of what is installed.
package release

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
)

// Env is all that this package reads.
type Env struct {
	// Tree has the values files and charts. Only files under Dir, the target's path, are written.
	Tree chart.Tree
	Dir  string
	// Namespace is the target's own.
	Namespace string
	// Documents are those of the target's folder.
	Documents source.Listing
	// Get returns a live object, read with the target's rights, or nil if there is none. It is nil without a cluster.
	Get func(context.Context, object.Key) (object.Map, error)
	// IsOwn reports whether a Git URL and a revision name the target's branch. It may be nil.
	IsOwn  func(url, revision string) bool
	Charts *chart.Store

	// contents is by folder, and lasts for one Describe.
	contents map[string]contents
}

func (e Env) live(ctx context.Context, key object.Key) (object.Map, error) {
	if e.Get == nil {
		return nil, nil
	}
	o, err := e.Get(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", key, err)
	}
	return o, nil
}

func (e Env) isOwn(url, revision string) bool { return e.IsOwn != nil && e.IsOwn(url, revision) }

// Delivery says who installs a release.
type Delivery int

// The ways of delivery.
const (
	// Pipeline runs helm upgrade.
	Pipeline Delivery = iota
	Flux
	ArgoCD
	// Applied is delivered by backflow.
	Applied
)

// Release is a chart and its values. It never changes.
type Release struct {
	Name, Namespace string
	// StorageNamespace has Helm's record of the release. It is empty for Argo CD, which keeps none.
	StorageNamespace string
	Delivery         Delivery
	// Owner is the HelmRelease or Application, if there is one.
	Owner object.Key
	// Path and Line are where the release is described, or else its last values file.
	Path string
	Line int
	// Reads are the objects besides the Owner's document that its values come from.
	Reads []object.Key
	// Layers are merged in order: the last wins, but for a targetPath of Flux.
	Layers []Layer

	SkipCRDs, SkipSchema bool
	// KubeVersion and APIVersions replace those of the cluster, if an Application sets them.
	KubeVersion string
	APIVersions []string
	// Partial is set if there is no cluster, and some values are only there.
	Partial bool
	// Err is why the release cannot be used. It quotes no value.
	Err error

	origin origin
	post   postRendering
	// elsewhere is set for a release in another cluster.
	elsewhere bool
}

func (r *Release) String() string { return "release " + r.Namespace + "/" + r.Name }

// fail keeps the first error. Reading goes on, so that it is known which layers the release shares.
func (r *Release) fail(err error) { r.Err = cmp.Or(r.Err, err) }

func (r *Release) add(layer Layer, err error) {
	if err != nil {
		if layer.Secret && !errors.Is(err, errSetting) {
			err = errors.New("it is not a YAML mapping, or has a key twice") // The parser's message may quote it.
		}
		r.fail(fmt.Errorf("%s: %w", layer.Name, err))
		return
	}
	r.Layers = append(r.Layers, layer)
}

// Values returns a copy of the merged values, nulls included. Some may come from Secrets.
func (r *Release) Values() object.Map { return merged(r.Layers) }

// Fingerprint is equal for releases that render alike from the same chart.
func (r *Release) Fingerprint() string {
	data, _ := json.Marshal([]any{r.Name, r.Namespace, r.Owner, r.Values(), r.origin, r.post, r.SkipCRDs, r.SkipSchema, r.KubeVersion, r.APIVersions}) // All of it is JSON.
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// Describes reports whether an object of this kind may describe releases.
func Describes(key object.Key) bool { return isHelmRelease(key) || isApplication(key) }

// Describe returns the releases of a folder and a list, sorted, apart from those in other clusters.
// It downloads nothing. A release that cannot be used has an Err, and does not hide the others.
func Describe(ctx context.Context, env Env, specs []v1alpha1.HelmRelease) []*Release {
	env.contents = map[string]contents{}
	var owners []object.Key
	for key := range env.Documents.Keys() {
		if Describes(key) {
			owners = append(owners, key)
		}
	}
	slices.SortFunc(owners, object.Key.Compare)
	var all []*Release
	for _, key := range owners {
		for _, document := range env.Documents.Documents(key) {
			if isHelmRelease(key) {
				all = append(all, fromHelmRelease(ctx, env, key, document))
			} else {
				all = append(all, fromApplication(env, key, document)...)
			}
		}
	}
	for _, spec := range specs {
		if r := fromSpec(env, spec); !lendChart(r, all) {
			all = append(all, r)
		}
	}
	protectShared(all)
	all = slices.DeleteFunc(all, func(r *Release) bool { return r.elsewhere })
	slices.SortStableFunc(all, compare)
	for i := 1; i < len(all); i++ {
		a, b := all[i-1], all[i]
		if compare(a, b) != 0 {
			continue
		}
		a.Err = fmt.Errorf("both %s and %s describe it: remove one", a.describer(), b.describer())
		if isApplication(a.Owner) && isApplication(b.Owner) {
			a.Err = unreachable{fmt.Errorf("%s gives a second chart the same release name, and edits of neither are committed", b.Owner)}
		}
		b.Err = a.Err
	}
	return all
}

func compare(a, b *Release) int {
	return cmp.Or(strings.Compare(a.Namespace, b.Namespace), strings.Compare(a.Name, b.Name))
}

func (r *Release) describer() string {
	if r.Owner == (object.Key{}) {
		return "helm.releases"
	}
	return r.Owner.String()
}

// lendChart lets an entry of the list that has only a chart say where the chart of a HelmRelease or an Application is.
func lendChart(listed *Release, described []*Release) bool {
	at := slices.IndexFunc(described, func(r *Release) bool { return !r.elsewhere && Describes(r.Owner) && compare(r, listed) == 0 })
	if at < 0 || listed.Delivery != Pipeline || listed.Path != "" || listed.Err != nil || listed.origin.isInstalled() {
		return false
	}
	was := described[at].origin
	listed.origin.Defaults, listed.origin.Overrides, listed.origin.IgnoreMissing = was.Defaults, was.Overrides, was.IgnoreMissing
	if listed.origin.Version == "" && listed.origin.Repository != "" && was.Name == listed.origin.Name {
		listed.origin.Version = was.Version
	}
	described[at].origin = listed.origin
	return true
}

// protectShared keeps an edit out of a file or a ConfigMap's key that is read more than once.
func protectShared(all []*Release) {
	readers := map[string][]*Release{}
	for _, r := range all {
		for _, layer := range r.Layers {
			readers[layer.Place.id()] = append(readers[layer.Place.id()], r)
		}
		for _, file := range r.origin.Defaults {
			if id := (Place{File: path.Join(".", file)}).id(); r.origin.Source.Kind == "GitRepository" {
				readers[id] = append(readers[id], r)
			}
		}
	}
	for _, r := range all {
		for i, layer := range r.Layers {
			sharing := readers[layer.Place.id()]
			switch other := slices.IndexFunc(sharing, func(reader *Release) bool { return reader != r }); {
			case layer.ReadOnly != "":
			case other >= 0:
				r.Layers[i].ReadOnly = "it also serves " + sharing[other].String()
			case len(sharing) > 1:
				r.Layers[i].ReadOnly = "the release reads it twice"
			}
		}
	}
}
