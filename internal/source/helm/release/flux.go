package release

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/sops"
)

const (
	helmGroup   = "helm.toolkit.fluxcd.io"
	sourceGroup = "source.toolkit.fluxcd.io"
	maxName     = 53
)

func isHelmRelease(key object.Key) bool { return key.Group == helmGroup && key.Kind == "HelmRelease" }

type helmReleaseSpec struct {
	Chart struct {
		Spec helmChartSpec `json:"spec"`
	} `json:"chart"`
	ChartRef         *sourceRef        `json:"chartRef"`
	KubeConfig       object.Map        `json:"kubeConfig"`
	ReleaseName      string            `json:"releaseName"`
	TargetNamespace  string            `json:"targetNamespace"`
	StorageNamespace string            `json:"storageNamespace"`
	ValuesFrom       []valuesReference `json:"valuesFrom"`
	Values           object.Map        `json:"values"`
	Install          helmAction        `json:"install"`
	Upgrade          helmAction        `json:"upgrade"`
	PostRenderers    []postRenderer    `json:"postRenderers"`
	CommonMetadata   commonMetadata    `json:"commonMetadata"`
}

type helmAction struct {
	DisableSchemaValidation bool `json:"disableSchemaValidation"`
}

type valuesReference struct {
	Kind       string `json:"kind"`
	Name       string `json:"name"`
	ValuesKey  string `json:"valuesKey"`
	TargetPath string `json:"targetPath"`
	Optional   bool   `json:"optional"`
	Literal    bool   `json:"literal"`
}

// decodeSpec reads an object's spec. A field of the wrong type is named, and the others are still read.
func decodeSpec[T any](o object.Map) (T, error) {
	var typed struct {
		Spec T `json:"spec"`
	}
	err := kjson.Unmarshal([]byte(object.Pack(o)), &typed)
	if fault, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		kind, _, _ := strings.Cut(fault.Value, " ")
		err = fmt.Errorf("%s must not be of type %s", fault.Field, kind)
	}
	return typed.Spec, err
}

// undecrypted is an error for a document that still has ciphertext in place of its values.
func undecrypted(document object.Document) error {
	if sops.HasCiphertext([]byte(document.Content)) {
		return errEncrypted
	}
	return nil
}

func fromHelmRelease(ctx context.Context, env Env, key object.Key, document object.Document) *Release {
	r := &Release{Delivery: Flux, Owner: key, Path: document.Path, Line: document.Line}
	written := document.Content.Object()
	applied := written
	if hasVariable(written["spec"]) {
		applied, _ = substitute(written, r.liveCopy(ctx, env, key)).(object.Map)
	}
	spec, err := decodeSpec[helmReleaseSpec](applied)
	r.fail(cmp.Or(undecrypted(document), err))
	r.Name, r.Namespace = releaseName(key, spec), cmp.Or(spec.TargetNamespace, key.Namespace)
	r.StorageNamespace = cmp.Or(spec.StorageNamespace, key.Namespace)
	r.elsewhere = spec.KubeConfig != nil
	r.SkipSchema = spec.Install.DisableSchemaValidation || spec.Upgrade.DisableSchemaValidation
	r.post = postRendering{spec.PostRenderers, spec.CommonMetadata}
	switch {
	case spec.ChartRef != nil:
		r.origin = origin{Source: spec.ChartRef.key(key.Namespace)}
		r.origin.Artifact = r.origin.Source
	case spec.Chart.Spec.Chart != "":
		r.origin = spec.Chart.Spec.origin(key.Namespace)
		r.origin.Artifact = object.Key{Group: sourceGroup, Kind: "HelmChart", Namespace: r.origin.Source.Namespace, Name: key.Namespace + "-" + key.Name}
	default:
		r.fail(errors.New("it has neither spec.chart nor spec.chartRef"))
	}

	for _, reference := range spec.ValuesFrom {
		r.addReference(ctx, env, reference)
	}
	layer := documentLayer(key, document, Field{"spec", "values"})
	values := layer.Place.Field.in(written).Map()
	layer.content, layer.absent, layer.own = inline(values), values == nil, true
	r.add(layer, nil)
	r.addSubstituted(layer, spec.Values)
	return r
}

// releaseName follows Flux, which shortens a long name with a hash.
func releaseName(key object.Key, spec helmReleaseSpec) string {
	name := cmp.Or(spec.ReleaseName, strings.TrimPrefix(spec.TargetNamespace+"-", "-")+key.Name)
	if len(name) <= maxName {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("-%x", sum[:6])
	return name[:maxName-len(suffix)] + suffix
}

// liveCopy returns an object that values come from as the cluster has it, or nil.
func (r *Release) liveCopy(ctx context.Context, env Env, key object.Key) object.Map {
	r.reads(key)
	r.Partial = r.Partial || env.Get == nil
	if r.elsewhere {
		return nil
	}
	o, err := env.live(ctx, key)
	r.fail(err)
	return o
}

func (r *Release) reads(key object.Key) {
	if !slices.Contains(r.Reads, key) {
		r.Reads = append(r.Reads, key)
	}
}

// addReference adds an entry of valuesFrom. A ConfigMap is read from the folder if it is there.
func (r *Release) addReference(ctx context.Context, env Env, reference valuesReference) {
	key := object.Key{Kind: reference.Kind, Namespace: r.Owner.Namespace, Name: reference.Name}
	if key.Kind != "ConfigMap" && key.Kind != "Secret" {
		r.fail(errors.New("the kind of each entry of valuesFrom must be ConfigMap or Secret"))
		return
	}
	r.reads(key)
	field := Field{"data", cmp.Or(reference.ValuesKey, "values.yaml")}
	document := source.Only(env.Documents.Documents(key))
	layer := documentLayer(key, document, field)
	data, found := field.in(document.Content.Object()).Value.(string)
	inFolder := !key.IsSecret() && document.Content != "" && !layer.Secret
	switch {
	case key.IsSecret():
		var decoded []byte
		decoded, found = secretData(r.liveCopy(ctx, env, key))[field[1].(string)]
		data, layer.Secret, layer.ReadOnly, layer.document = string(decoded), true, "a Secret's values never go into Git", ""
	case !inFolder:
		data, found = field.in(r.liveCopy(ctx, env, key)).Value.(string)
		layer.ReadOnly = cmp.Or(layer.ReadOnly, "the folder has no document for it")
	case reference.TargetPath == "" && env.isBorrowed(document, data):
		// Kustomize could only replace the whole text, and would then miss later changes of the original.
		layer.ReadOnly = "its text is in no file that the target may edit"
	}
	if !found {
		if !reference.Optional && (env.Get != nil || inFolder) {
			r.fail(fmt.Errorf("%s does not exist", layer.Name))
		}
		return
	}
	applied := data
	if inFolder && hasVariable(data) {
		live, _ := field.in(r.liveCopy(ctx, env, key)).Value.(string)
		applied = cmp.Or(live, data)
	}
	if reference.TargetPath != "" {
		c := setting{key: reference.TargetPath, value: applied, syntax: targetPath}
		if reference.Literal {
			c.syntax = literal
		}
		if applied != data {
			layer.Secret, layer.ReadOnly, layer.variables = true, substitutedReason, filledIn(data, applied)
		}
		r.addSetting(layer, c)
		return
	}
	c, err := parseFirst(data)
	layer.content = c
	r.add(layer, err)
	if live, err := parseFirst(applied); err == nil {
		r.addSubstituted(layer, valuesOf(live))
	}
}
