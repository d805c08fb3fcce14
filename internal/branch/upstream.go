package branch

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/host"
	"github.com/backflow-dev/backflow/internal/metrics"
)

const (
	// A base further back than this is treated like one on a rewritten branch.
	historyLimit = 20000
	// RecentCommits is how far back a search goes that has no commit to end at.
	RecentCommits = 200
)

// ErrPaused means that nothing may be sent to the remote.
var ErrPaused = errors.New("the branch has no proven credential")

// Config is an admitted GitBranch.
type Config struct {
	// Remote is nil while there is no proven credential. Pending changes are kept.
	Remote *git.Remote
	Branch git.Branch
	// Parent is zero for the remote's default branch.
	Parent git.Branch
	// Applied says that a target applies the branch, and Existed that status has shown it on the remote.
	Applied, Existed bool
	Window, Interval time.Duration
	ReadOnly         bool
	Style            Style
	// TrustedKeys, unless nil, must have signed every commit after TrustFrom; see Trust.
	TrustedKeys *git.TrustedKeys
	TrustFrom   git.Hash
	// ProposalBranch and Host are for the Publisher of pull requests. ProposalBranch never changes.
	ProposalBranch git.Branch
	Host           Host
}

// Host keeps the pull requests from the proposal branch; see host.Client.
type Host interface {
	Find(context.Context) (open, ended host.Request, err error)
	Get(ctx context.Context, number int) (host.Request, error)
	Open(ctx context.Context, title, body string) (host.Request, error)
	Describe(ctx context.Context, number int, body string) (host.Request, error)
	Close(ctx context.Context, number int) error
}

// Repository is the local store, and the way to the remote; see git.Store.
type Repository interface {
	Refs(context.Context, *git.Remote) (git.Refs, error)
	FetchBranch(context.Context, *git.Remote, git.Branch) (*git.Snapshot, bool, error)
	Fetch(context.Context, *git.Remote, git.Hash) (*git.Snapshot, error)
	History(ctx context.Context, r *git.Remote, tip, since git.Hash, limit int) ([]git.Commit, bool, error)
	Push(ctx context.Context, r *git.Remote, b git.Branch, old git.Hash, tip *git.Snapshot) error
	At(git.Hash) (*git.Snapshot, error)
	Keep(live ...*git.Snapshot)
	Close() error
}

type repository struct{ *git.Store }

func (repository) Refs(ctx context.Context, r *git.Remote) (git.Refs, error) { return r.Refs(ctx) }

// NewRepository returns an empty store.
func NewRepository(quota *git.Quota) (Repository, error) {
	store, err := git.NewStore(quota)
	return repository{store}, err
}

// History reads the branch's past.
type History interface {
	// Since returns the commits after since up to tip, newest first, and whether since is behind tip at all.
	// With a zero since, it returns the recent ones.
	Since(ctx context.Context, tip, since git.Hash) ([]git.Commit, bool, error)
	At(commit git.Hash) (*git.Snapshot, error)
}

// Upstream is the remote branch at one moment.
type Upstream struct {
	Config
	Repository
	Demand
	Now time.Time
	// Head is the branch's tip, or its parent's while it does not exist. It is nil before the first fetch.
	Head *git.Snapshot
	// Tip is zero while the branch does not exist.
	Tip git.Hash

	// sending are the batches that Send may carry.
	sending []*Batch
}

// Since makes Upstream a History.
func (u Upstream) Since(ctx context.Context, tip, since git.Hash) ([]git.Commit, bool, error) {
	switch {
	case tip.IsZero():
		return nil, false, nil
	case u.Remote == nil:
		return nil, false, ErrPaused
	case since.IsZero():
		return u.History(ctx, u.Remote, tip, since, RecentCommits)
	default:
		return u.History(ctx, u.Remote, tip, since, historyLimit)
	}
}

// Send pushes, and counts the outcome.
func (u Upstream) Send(ctx context.Context, b git.Branch, old git.Hash, tip *git.Snapshot) error {
	err := u.Push(ctx, u.Remote, b, old, tip)
	if refusal, ok := errors.AsType[*git.HTTPError](err); ok && refusal.Code == http.StatusRequestEntityTooLarge {
		// A proxy's limit on size is a refusal for the content too.
		err = &git.RejectedError{Reason: err.Error()}
	}
	for _, batch := range u.sending {
		batch.inDoubt = batch.inDoubt || !IsRejection(err)
	}
	outcome := metrics.Failed
	switch {
	case err == nil:
		outcome = metrics.Succeeded
	case errors.Is(err, git.ErrStale):
		outcome = metrics.Stale
	case IsRejection(err):
		outcome = metrics.Rejected
	}
	metrics.Pushes.WithLabelValues(outcome).Inc()
	return err
}

// IsRejection reports whether the remote understood a push and refused it.
func IsRejection(err error) bool {
	_, is := errors.AsType[*git.RejectedError](err)
	return is
}

// fetched returns the branch as it is now. Head is nil if there is nothing to create it from.
// existed says that it was there at the last look.
func (u Upstream) fetched(ctx context.Context, existed bool) (Upstream, error) {
	head, exists, err := u.FetchBranch(ctx, u.Remote, u.Branch)
	if err != nil {
		return u, err
	}
	if exists {
		u.Head, u.Tip = head, head.Commit()
		return u, nil
	}
	u.Head, u.Tip = nil, git.Hash{}
	refs, err := u.Refs(ctx, u.Remote)
	if err != nil {
		return u, err
	}
	parent, named := u.Parent, !u.Parent.IsZero()
	if !named {
		parent = refs.Head
	}
	commit, exists := refs.Tips[parent]
	// The default branch must not be applied in place of one that was deleted, or that a reader misspelt.
	noDefault := u.ReadOnly || u.Applied && existed
	if len(refs.Tips) > 0 && (named && !exists || !named && noDefault) {
		return u, nil
	}
	u.Head, err = u.Fetch(ctx, u.Remote, commit)
	return u, err
}
