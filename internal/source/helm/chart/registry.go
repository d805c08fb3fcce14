package chart

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/errcode"
)

const (
	maxManifest = 4 << 20
	maxTags     = 100_000
)

// chartLayers are the media types of a chart's archive, today and before Helm 3.7.
var chartLayers = []string{"application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"}

// namedReference matches a digest, or a tag that cannot be a range.
var namedReference = regexp.MustCompile(`^(sha(256|512):[0-9a-f]+|[A-UWYZa-uwyz_][-_.A-Za-z0-9]*)$`)

// inRegistry finds a chart in an OCI registry.
func (c *client) inRegistry(ctx context.Context, address *url.URL, ref Ref) (archiveAt, error) {
	repository, err := remote.NewRepository(path.Join(address.Host, address.Path, ref.Name))
	if err != nil {
		return archiveAt{}, err
	}
	credential, err := c.registryLogin(address.Host)
	if err != nil {
		return archiveAt{}, err
	}
	repository.PlainHTTP = ref.PlainHTTP
	repository.Client = &auth.Client{Client: &http.Client{Transport: c}, Cache: auth.NewCache(), Credential: auth.StaticCredential(address.Host, credential)}
	tag, err := chooseTag(ctx, repository, ref.Version)
	if err != nil {
		return archiveAt{}, err
	}
	layer, err := chartLayer(ctx, repository, tag)
	if err != nil {
		return archiveAt{}, fmt.Errorf("%.100s: %w", tag, err)
	}
	return archiveAt{layer.Digest, func(ctx context.Context) ([]byte, error) {
		body, err := repository.Fetch(ctx, layer)
		if err != nil {
			return nil, registryError(err)
		}
		defer func() { _ = body.Close() }()
		return io.ReadAll(limited(body, "the archive", maxPacked))
	}}, nil
}

// chooseTag turns a version into a tag, in which _ stands for +.
func chooseTag(ctx context.Context, repository *remote.Repository, version string) (string, error) {
	if !IsExact(version) && !namedReference.MatchString(version) {
		var versions []string
		count := 0
		if err := repository.Tags(ctx, "", func(tags []string) error {
			for _, tag := range tags {
				// As for Helm and Flux, a tag such as 20240101 is no version.
				if v := strings.ReplaceAll(tag, "_", "+"); IsExact(v) || v == version {
					versions = append(versions, v)
				}
			}
			if count += len(tags); count > maxTags {
				return errdef.ErrSizeExceedsLimit
			}
			return nil
		}); err != nil {
			return "", fmt.Errorf("listing its versions: %w", registryError(err))
		}
		var err error
		if version, err = choose(version, versions); err != nil {
			return "", err
		}
	}
	return strings.ReplaceAll(version, "+", "_"), nil
}

func chartLayer(ctx context.Context, repository *remote.Repository, tag string) (layer ocispec.Descriptor, err error) {
	descriptor, body, err := repository.FetchReference(ctx, tag)
	if err != nil {
		return layer, registryError(err)
	}
	defer func() { _ = body.Close() }()
	if descriptor.Size > maxManifest {
		return layer, registryError(errdef.ErrSizeExceedsLimit)
	}
	data, err := content.ReadAll(body, descriptor)
	if err != nil {
		return layer, registryError(err)
	}
	var manifest ocispec.Manifest
	if json.Unmarshal(data, &manifest) == nil {
		for _, layer := range manifest.Layers {
			if slices.Contains(chartLayers, layer.MediaType) && layer.Digest.Validate() == nil {
				return layer, nil
			}
		}
	}
	return layer, errors.New("it is not a Helm chart")
}

func registryError(err error) error {
	switch answer, answered := errors.AsType[*errcode.ErrorResponse](err); {
	case answered:
		return statusError(answer.StatusCode)
	case errors.Is(err, errdef.ErrNotFound):
		return statusError(http.StatusNotFound)
	case errors.Is(err, auth.ErrBasicCredentialNotFound):
		return statusError(http.StatusUnauthorized)
	case errors.Is(err, errdef.ErrSizeExceedsLimit):
		return fmt.Errorf("the answer is past the limit of %d MiB or %d tags", maxManifest>>20, maxTags)
	}
	return requestError(err)
}

// registryLogin returns the Secret's username and password, or else its .dockerconfigjson's entry for a host.
func (c *client) registryLogin(host string) (auth.Credential, error) {
	user, password := c.login()
	data := c.secret[".dockerconfigjson"]
	if user+password != "" || len(data) == 0 {
		return auth.Credential{Username: user, Password: password}, nil
	}
	var config struct {
		Auths map[string]struct {
			Username, Password string
			Auth               []byte
		}
	}
	if json.Unmarshal(data, &config) != nil {
		return auth.Credential{}, errors.New(`".dockerconfigjson" is not a Docker configuration`)
	}
	for server, entry := range config.Auths {
		if registryHost(server) != registryHost(host) {
			continue
		}
		if user, password, found := strings.Cut(string(entry.Auth), ":"); found {
			return auth.Credential{Username: user, Password: password}, nil
		}
		return auth.Credential{Username: entry.Username, Password: entry.Password}, nil
	}
	return auth.Credential{}, nil
}

// registryHost reads a server as docker login spells it. Docker Hub goes by three names.
func registryHost(server string) string {
	host, _, _ := strings.Cut(strings.TrimPrefix(strings.TrimPrefix(server, "https://"), "http://"), "/")
	if host == "index.docker.io" || host == "registry-1.docker.io" {
		return "docker.io"
	}
	return host
}
