package chart

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"
	"k8s.io/utils/clock"
	"k8s.io/utils/lru"

	"github.com/backflow-dev/backflow/git"
)

const (
	// rangeAge and exactAge are how long a lookup is believed. Even an exact version may be pushed again.
	rangeAge      = 5 * time.Minute
	exactAge      = time.Hour
	maxRemembered = 4096
)

var chartName = regexp.MustCompile(`^[A-Za-z0-9][-_.A-Za-z0-9]*(/[A-Za-z0-9][-_.A-Za-z0-9]*)*$`)

// Ref names a chart in an HTTP repository or an OCI registry.
type Ref struct {
	// Repository is an https://, http:// or oci:// URL, without the chart's name.
	Repository, Name string
	// Version is a version or a range. For a registry it may also be a tag or a digest.
	Version string
	// Secret is the data of a Secret with credentials, or nil.
	Secret map[string][]byte
	// PassCredentials sends the password also to other hosts that the repository's index names.
	PassCredentials bool
	// PlainHTTP speaks to a registry without TLS.
	PlainHTTP bool
}

// scope is all that decides whether a repository would hand out a chart. Nothing cached is shared between scopes.
type scope [sha256.Size]byte

func (r Ref) scope() scope {
	r.Version = ""
	data, _ := json.Marshal(r) // Its fields always encode.
	return sha256.Sum256(data)
}

// Store downloads charts, and keeps the most recently used. Any goroutine may use it.
type Store struct {
	policy git.Policy
	mode   mode
	clock  clock.Clock
	charts *cache

	mu        sync.Mutex
	downloads *lru.Cache
	// unpacking bounds the memory of many downloads that end at once.
	unpacking sync.Mutex
}

// mode says what a call does about a chart that is not cached.
type mode int

const (
	background mode = iota
	patient
	offline
)

// NewStore returns a store whose calls wait only briefly for a download: see ErrDownloading.
// As for Git, plain HTTP is refused unless the policy allows it.
func NewStore(policy git.Policy) *Store { return newStore(policy, background) }

// Patient returns a store whose calls wait for their downloads.
func Patient(policy git.Policy) *Store { return newStore(policy, patient) }

// ErrOffline matches the error of a store that may not download.
var ErrOffline = errors.New("it would have to be downloaded")

// Offline returns a store that only loads charts whose files are all in the tree.
func Offline() *Store { return newStore(git.Policy{}, offline) }

func newStore(policy git.Policy, mode mode) *Store {
	return &Store{policy: policy, mode: mode, clock: clock.RealClock{}, charts: newCache(maxCached), downloads: lru.New(maxRemembered)}
}

// archiveAt is a chart's archive in a repository.
type archiveAt struct {
	// digest is empty if the repository gives none.
	digest   digest.Digest
	download func(context.Context) ([]byte, error)
}

// Pull returns a chart from its repository.
func (s *Store) Pull(ctx context.Context, ref Ref) (*Chart, error) {
	address, err := parseURL(ref.Repository)
	if err != nil {
		return nil, err
	}
	if !chartName.MatchString(ref.Name) {
		return nil, fmt.Errorf("%.100q is not a chart's name", ref.Name)
	}
	f := fetcher{key: downloadKey{ref.scope(), ref.Version}, maxAge: rangeAge, secret: ref.Secret}
	if IsExact(ref.Version) {
		f.maxAge = exactAge
	}
	f.locate = func(ctx context.Context, c *client) (archiveAt, error) {
		if address.Scheme == "oci" {
			return c.inRegistry(ctx, address, ref)
		}
		return c.inIndex(ctx, address, ref)
	}
	c, err := s.fetch(ctx, f)
	if err != nil {
		return nil, fmt.Errorf("chart %s in %s: %w", ref.Name, shown(address), err)
	}
	return c, nil
}

// fluxHosts serve Flux's artifacts, which Flux offers over plain HTTP only.
var fluxHosts = []string{"source-controller.flux-system.svc.cluster.local", "source-watcher.flux-system.svc.cluster.local"}

// Artifact returns the chart in an artifact of Flux, which must have the given digest.
func (s *Store) Artifact(ctx context.Context, location, sum string) (*Chart, error) {
	address, err := parseURL(location)
	if err != nil {
		return nil, err
	}
	if sum == "" {
		return nil, fmt.Errorf("artifact %s has no digest", shown(address))
	}
	f := fetcher{key: downloadKey{Ref{Repository: location}.scope(), sum}, maxAge: exactAge}
	f.locate = func(_ context.Context, c *client) (archiveAt, error) {
		if slices.Contains(fluxHosts, strings.TrimSuffix(address.Host, ".")) {
			c.plainHost = address.Host
		}
		return archiveAt{digest.Digest(sum), c.downloader(address)}, nil
	}
	c, err := s.fetch(ctx, f)
	if err != nil {
		return nil, fmt.Errorf("artifact %s: %w", shown(address), err)
	}
	return c, nil
}

// parseURL does not repeat its input in an error, as that may have a password.
func parseURL(raw string) (*url.URL, error) {
	address, err := url.Parse(raw)
	switch {
	case err != nil || address.Host == "" || !slices.Contains([]string{"https", "http", "oci"}, address.Scheme):
		return nil, errors.New("write a chart repository's URL as https://host/path or oci://host/path")
	case address.User != nil:
		return nil, errors.New("a chart repository's URL may hold no user or password: put them in a Secret")
	}
	return address, nil
}

// shown leaves out the query, which may be a signature.
func shown(address *url.URL) string {
	return (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: address.Path}).String()
}
