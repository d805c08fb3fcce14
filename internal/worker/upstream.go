package worker

import (
	"context"
	"errors"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/backflow-dev/backflow/git"
)

const (
	minBackoff = 200 * time.Millisecond
	maxBackoff = 15 * time.Second
	// maxRetryAfter bounds how long a remote can ask to be left alone.
	maxRetryAfter = 10 * time.Minute
	// tooLargePause keeps a fetch that is past its limit from being downloaded over and over.
	tooLargePause  = 5 * time.Minute
	storeFullPause = time.Minute
	// A base further back than this is treated like one on a rewritten branch.
	historyLimit = 20000
)

var errPaused = errors.New("the branch has no proven credential")

type backoff struct {
	delay time.Duration
	until time.Time
}

func (b *backoff) fail() {
	b.delay = min(max(2*b.delay, minBackoff), maxBackoff)
	b.until = time.Now().Add(wait.Jitter(b.delay, 0.2))
}

// failWith is fail, or a longer pause if the error calls for one.
func (b *backoff) failWith(err error) {
	b.fail()
	var pause time.Duration
	if refusal, ok := errors.AsType[*git.HTTPError](err); ok {
		pause = min(refusal.RetryAfter, maxRetryAfter)
	} else if errors.Is(err, git.ErrTooLarge) {
		pause = tooLargePause
	} else if errors.Is(err, git.ErrStoreFull) {
		pause = storeFullPause
	}
	if pause > b.delay {
		b.until = time.Now().Add(pause)
	}
}

func (b *backoff) waiting() bool { return time.Now().Before(b.until) }

// upstream is the remote branch as last seen.
type upstream struct {
	config Config
	store  *git.Store

	// head is the branch's tip, or its parent's while it does not exist. It is nil before the first fetch.
	head *git.Snapshot
	// tip is zero while the branch does not exist.
	tip git.Hash
	// outdated is set when head must be fetched again before anything is pushed.
	outdated bool
	pollAt   time.Time

	// existed is set from when the branch is seen until a parent stands in for it.
	existed                   bool
	parentMissing, recovering bool
	review                    review

	err error
	// pushFailed says that err came from a push, which a good fetch does not disprove.
	pushFailed bool
	retry      backoff
}

func (u *upstream) configure(config Config, noticed bool) {
	if u.head == nil {
		u.existed = u.existed || config.Existed
	}
	// The parent matters only while the branch is missing.
	reparented := u.tip.IsZero() && (config.Parent != u.config.Parent || u.existed && config.Applied != u.config.Applied)
	if reparented || config.Remote != u.config.Remote || config.Interval != u.config.Interval {
		u.outdated, u.retry = true, backoff{}
	}
	if config.Forge != u.config.Forge {
		u.outdated, u.review.known, u.review.retry = true, false, backoff{}
	}
	if u.config = config; noticed {
		u.outdated, u.retry.until = true, time.Time{}
	}
}

func (u *upstream) fetchDue() time.Time {
	switch {
	case u.config.Remote == nil:
		return time.Time{}
	case !u.outdated:
		return u.pollAt
	case u.retry.waiting():
		return u.retry.until
	default:
		return time.Unix(1, 0)
	}
}

func (u *upstream) fetchIfDue(ctx context.Context) {
	if due := u.fetchDue(); due.IsZero() || time.Now().Before(due) {
		return
	}
	if err := u.fetch(ctx); err != nil {
		u.err, u.pushFailed, u.outdated = err, false, true
		u.retry.failWith(err)
		return
	}
	u.outdated, u.pollAt = false, time.Now().Add(wait.Jitter(u.config.Interval*9/10, 0.1))
	if u.parentMissing {
		u.pollAt = time.Now().Add(min(u.config.Interval, maxBackoff/3))
	}
	if !u.pushFailed {
		u.err, u.retry = nil, backoff{}
	}
}

func (u *upstream) fetch(ctx context.Context) error {
	head, exists, err := u.store.FetchBranch(ctx, u.config.Remote, u.config.Branch)
	if err != nil {
		return err
	}
	var tip git.Hash
	if exists {
		tip = head.Commit()
	} else if head, err = u.fetchParent(ctx); err != nil {
		return err
	}
	if u.proposing() {
		if err := u.fetchProposal(ctx); err != nil {
			return err
		}
	}
	u.recovering = head != nil && (u.recovering || u.parentMissing)
	if u.tip, u.parentMissing = tip, head == nil; head != nil {
		u.head, u.existed = head, exists
	}
	return nil
}

// fetchParent returns nil if there is nothing to create the branch from.
func (u *upstream) fetchParent(ctx context.Context) (*git.Snapshot, error) {
	refs, err := u.config.Remote.Refs(ctx)
	if err != nil {
		return nil, err
	}
	parent, named := u.config.Parent, !u.config.Parent.IsZero()
	if !named {
		parent = refs.Head
	}
	commit, exists := refs.Tips[parent]
	// The default branch must not be applied in place of one that was deleted, or that a reader misspelt.
	noDefault := u.config.ReadOnly || u.config.Applied && u.existed
	if len(refs.Tips) > 0 && (named && !exists || !named && noDefault) {
		return nil, nil
	}
	return u.store.Fetch(ctx, u.config.Remote, commit)
}

// canPush reports whether only a backoff could stand in the way of a push.
func (u *upstream) canPush() bool {
	return u.config.Remote != nil && !u.config.ReadOnly && !u.outdated && !u.parentMissing
}

func (u *upstream) writable() bool { return u.canPush() && !u.retry.waiting() }

func (u *upstream) send(ctx context.Context, tip *git.Snapshot) error {
	if err := u.store.Push(ctx, u.config.Remote, u.config.Branch, u.tip, tip); err != nil {
		u.outdated = true
		return err
	}
	u.head, u.tip, u.existed = tip, tip.Commit(), true
	u.err, u.pushFailed, u.retry = nil, false, backoff{}
	return nil
}

func (u *upstream) failed(err error) {
	u.err, u.pushFailed = err, true
	u.retry.failWith(err)
}

// nothingPending clears what only a pending write made a problem.
func (u *upstream) nothingPending(allExamined bool) {
	if u.pushFailed && !u.outdated {
		u.err, u.pushFailed, u.retry = nil, false, backoff{}
	}
	u.recovering = u.recovering && !allExamined
}

// Since and At make upstream a syncer.History.
func (u *upstream) Since(ctx context.Context, tip, since git.Hash) ([]git.Commit, bool, error) {
	switch {
	case tip.IsZero():
		return nil, false, nil
	case u.config.Remote == nil:
		return nil, false, errPaused
	case since.IsZero():
		return u.store.History(ctx, u.config.Remote, tip, since, recentCommits)
	default:
		return u.store.History(ctx, u.config.Remote, tip, since, historyLimit)
	}
}

func (u *upstream) At(commit git.Hash) (*git.Snapshot, error) { return u.store.At(commit) }
