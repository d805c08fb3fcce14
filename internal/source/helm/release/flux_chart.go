package release

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
)

type sourceRef struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

func (s sourceRef) key(namespace string) object.Key {
	return object.Key{Group: sourceGroup, Kind: cmp.Or(s.Kind, "HelmRepository"), Namespace: cmp.Or(s.Namespace, namespace), Name: s.Name}
}

// helmChartSpec is the spec of a HelmChart, and of the template for one in a HelmRelease.
type helmChartSpec struct {
	Chart                    string    `json:"chart"`
	Version                  string    `json:"version"`
	SourceRef                sourceRef `json:"sourceRef"`
	ValuesFiles              []string  `json:"valuesFiles"`
	IgnoreMissingValuesFiles bool      `json:"ignoreMissingValuesFiles"`
}

func (s helmChartSpec) origin(namespace string) origin {
	o := origin{Source: s.SourceRef.key(namespace), Name: s.Chart, Defaults: s.ValuesFiles, IgnoreMissing: s.IgnoreMissingValuesFiles}
	if o.Source.Kind == "HelmRepository" {
		o.Version = s.Version
	}
	return o
}

// repositorySpec has the fields of a GitRepository, a HelmRepository and an OCIRepository.
type repositorySpec struct {
	URL string `json:"url"`
	Ref struct {
		Branch string `json:"branch"`
		Name   string `json:"name"`
		Commit string `json:"commit"`
		Digest string `json:"digest"`
		SemVer string `json:"semver"`
		Tag    string `json:"tag"`
	} `json:"ref"`
	SecretRef       sourceRef `json:"secretRef"`
	CertSecretRef   sourceRef `json:"certSecretRef"`
	PassCredentials bool      `json:"passCredentials"`
	Insecure        bool      `json:"insecure"`
}

// fluxChart tries the places of a chart in the order of their cost.
func (o origin) fluxChart(ctx context.Context, env Env, installed *Installed) (*chart.Chart, error) {
	direct, directErr := o.throughSource(ctx, env)
	if installed != nil && installed.isComplete() && direct.admits(installed) {
		return installed.chart(), nil
	}
	if directErr == nil && direct.Path != "" {
		var c *chart.Chart
		if c, directErr = direct.load(ctx, env, installed); directErr == nil {
			return c, nil
		}
	}
	c, artifactErr := o.artifact(ctx, env, installed)
	if c != nil {
		return c, nil
	}
	if directErr == nil {
		if c, directErr = direct.load(ctx, env, installed); directErr == nil {
			return c, nil
		}
	}
	if artifactErr != nil {
		return nil, fmt.Errorf("%w; and %w", directErr, artifactErr)
	}
	return nil, directErr
}

// artifact returns the chart that Flux has built, or nil if there is none of the installed version.
func (o origin) artifact(ctx context.Context, env Env, installed *Installed) (*chart.Chart, error) {
	holder, err := env.live(ctx, o.Artifact)
	location, _ := Field{"status", "artifact", "url"}.in(holder).Value.(string)
	digest, _ := Field{"status", "artifact", "digest"}.in(holder).Value.(string)
	if location == "" {
		return nil, err
	}
	c, err := env.Charts.Artifact(ctx, location, digest)
	if err != nil || installed != nil && !installed.hasVersionOf(c) && o.admits(installed) {
		return nil, err
	}
	return c, nil
}

// throughSource follows the objects of Flux to a path or a chart repository. After an error it returns what it has learned.
func (o origin) throughSource(ctx context.Context, env Env) (origin, error) {
	found, isLive, err := sourceObject(ctx, env, o.Source)
	if err != nil && env.Get == nil && o.Source.Kind == "GitRepository" && env.isOwn("", "") {
		// Flux's own GitRepository is seldom in the folder. The caller takes any for its own.
		found, err = object.Map{}, nil
	}
	if err != nil {
		return o, err
	}
	if o.Source.Kind == "HelmChart" {
		spec, err := decodeSpec[helmChartSpec](found)
		if err != nil || spec.SourceRef.Kind == "HelmChart" {
			return o, fmt.Errorf("%s: %w", o.Source, cmp.Or(err, errors.New("its source is another HelmChart")))
		}
		return spec.origin(o.Source.Namespace).throughSource(ctx, env)
	}
	spec, err := decodeSpec[repositorySpec](found)
	if err != nil {
		return o, fmt.Errorf("%s: %w", o.Source, err)
	}
	switch ref := spec.Ref; o.Source.Kind {
	case "HelmRepository":
		o.Repository = spec.URL
	case "OCIRepository":
		o.Repository, o.Name = splitRegistryURL(spec.URL)
		o.Version = cmp.Or(ref.Digest, ref.SemVer, strings.ReplaceAll(ref.Tag, "_", "+"), "latest")
	case "GitRepository":
		if ref.Commit+ref.SemVer+ref.Tag != "" || !env.isOwn(spec.URL, cmp.Or(strings.TrimPrefix(ref.Name, "refs/heads/"), ref.Branch, "master")) {
			return o, unreachable{fmt.Errorf("the chart is in %s, which is not the target's branch", o.Source)}
		}
		o.Path, o.Name = path.Join(".", o.Name), ""
		return o, nil
	default:
		return o, unreachable{fmt.Errorf("the chart is in %s, which only Flux can read", o.Source)}
	}
	o.PassCredentials, o.PlainHTTP = spec.PassCredentials, spec.Insecure
	// A commit alone must not send a Secret to an address of its choice.
	for _, name := range []string{spec.SecretRef.Name, spec.CertSecretRef.Name} {
		if name != "" && (isLive || env.Get == nil) {
			o.Secrets = append(o.Secrets, secretKey(o.Source.Namespace, name))
		}
	}
	return o, nil
}

// sourceObject returns a source of Flux from the cluster, or failing that from the folder.
func sourceObject(ctx context.Context, env Env, key object.Key) (found object.Map, isLive bool, err error) {
	if found, err = env.live(ctx, key); found != nil {
		return found, true, nil
	}
	if document := source.Only(env.Documents.Documents(key)); document.Content != "" {
		return document.Content.Object(), false, nil
	}
	return nil, false, cmp.Or[error](err, unreachable{fmt.Errorf("%s was not found", key)})
}

// splitRegistryURL takes the chart's name off the end of an oci:// URL.
func splitRegistryURL(url string) (repository, name string) {
	return path.Split(strings.TrimSuffix(url, "/"))
}
