package chart

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/opencontainers/go-digest"
)

const (
	downloadTimeout = 2 * time.Minute
	// patience is how long after its start a download is waited for.
	patience = 2 * time.Second
	// A failure is remembered for ten times as long as it took, within these bounds.
	minFailureAge, maxFailureAge = 30 * time.Second, 5 * time.Minute
)

// ErrDownloading matches the error of a call that did not wait for a download. The download goes on, and a later call joins it.
var ErrDownloading = errors.New("it is still being downloaded")

type downloadKey struct {
	scope   scope
	version string
}

// download is one attempt to find a version's archive and put it into the cache.
type download struct {
	started time.Time
	// earlier is what the last good attempt found.
	earlier digest.Digest
	// done is closed once the fields below are set.
	done   chan struct{}
	digest digest.Digest
	err    error
	ended  time.Time
}

// fetcher says how to find an archive.
type fetcher struct {
	key downloadKey
	// maxAge is how long what it found is believed.
	maxAge time.Duration
	secret map[string][]byte
	locate func(context.Context, *client) (archiveAt, error)
}

// fetch returns a chart, so that no slow server keeps the caller from other work.
// While the server is slow or down, it returns what an earlier call did.
func (s *Store) fetch(ctx context.Context, f fetcher) (*Chart, error) {
	if s.mode == offline {
		return nil, ErrOffline
	}
	for {
		d := s.join(ctx, f)
		err := s.await(ctx, d)
		sum := d.earlier
		switch {
		case err == nil:
			sum = d.digest
		case !errors.Is(err, ErrDownloading) && !errors.Is(err, ErrUnavailable):
			return nil, err
		}
		// Other downloads may have pushed it out of the cache already.
		if c := s.charts.get(cacheKey{f.key.scope, sum}); c != nil {
			return c, nil
		} else if err != nil {
			return nil, err
		}
	}
}

// join returns the download that is under way or still holds, or starts one.
func (s *Store) join(ctx context.Context, f fetcher) *download {
	s.mu.Lock()
	defer s.mu.Unlock()
	d := &download{started: s.clock.Now(), done: make(chan struct{})}
	if value, found := s.downloads.Get(f.key); found {
		last := value.(*download)
		switch {
		case !last.isDone():
			return last
		case last.err == nil && s.clock.Since(last.ended) < f.maxAge && s.charts.get(cacheKey{f.key.scope, last.digest}) != nil:
			return last
		case last.err == nil:
			d.earlier = last.digest
		case s.clock.Since(last.ended) < min(max(10*last.ended.Sub(last.started), minFailureAge), maxFailureAge):
			return last
		default:
			d.earlier = last.earlier
		}
	}
	s.downloads.Add(f.key, d)
	go func() {
		defer close(d.done)
		d.digest, d.err = s.run(context.WithoutCancel(ctx), f)
		d.ended = s.clock.Now()
	}()
	return d
}

func (d *download) isDone() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}

func (s *Store) await(ctx context.Context, d *download) error {
	if d.isDone() {
		return d.err
	}
	var impatient <-chan time.Time
	if s.mode != patient {
		left := patience - s.clock.Since(d.started)
		if left <= 0 {
			return ErrDownloading
		}
		timer := s.clock.NewTimer(left)
		defer timer.Stop()
		impatient = timer.C()
	}
	select {
	case <-d.done:
		return d.err
	case <-impatient:
		return ErrDownloading
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run puts a chart into the cache, unless its archive's digest is there already.
func (s *Store) run(ctx context.Context, f fetcher) (sum digest.Digest, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("the download gave up: %v", cause)
		}
	}()
	ctx, cancel := context.WithTimeout(ctx, downloadTimeout)
	defer cancel()
	client, err := newClient(f.secret, s.policy)
	if err != nil {
		return "", err
	}
	defer client.close()
	archive, err := f.locate(ctx, client)
	if err != nil || s.charts.get(cacheKey{f.key.scope, archive.digest}) != nil {
		return archive.digest, err
	}
	packed, err := archive.download(ctx)
	if err != nil {
		return "", err
	}
	if archive.digest == "" {
		archive.digest = digest.FromBytes(packed)
	} else if archive.digest.Validate() != nil || archive.digest.Algorithm().FromBytes(packed) != archive.digest {
		// The true digest is not told: it is what entitles a tenant to an artifact.
		return "", errors.New("the archive does not have the digest that is listed for it")
	}
	s.unpacking.Lock()
	defer s.unpacking.Unlock()
	c, err := Unpack(packed)
	if err == nil {
		s.charts.put(cacheKey{f.key.scope, archive.digest}, c)
	}
	return archive.digest, err
}
