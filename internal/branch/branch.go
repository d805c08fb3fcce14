// Package branch runs one goroutine for each branch. It fetches, hands each new head to the
// targets, and gives the batches that they draft to a Publisher. It never waits for a target,
// an API server or a render, and no caller waits for the remote.
package branch

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/host"
	"github.com/backflow-dev/backflow/internal/loops"
)

// Options are what a branch works with.
type Options struct {
	Repository Repository
	Publisher  Publisher
	Clock      clock.Clock
	Log        *slog.Logger
	// Trust is the last State.Trust, from before a restart.
	Trust Trust
	// Changed says that State has a new answer. It must not block.
	Changed func()
}

// State is what status shows of a branch.
type State struct {
	// Fetched is set once the remote has answered.
	Fetched bool
	// Tip is zero while the branch does not exist.
	Tip git.Hash
	// Err is why the last fetch or push failed.
	Err error
	// ParentMissing means that there is nothing to create the branch from, and
	// Recovering that there is again, and the changes from meanwhile are going out.
	ParentMissing, Recovering bool
	NoticedAt                 time.Time
	// PullRequest is the open request or else the last, and HostErr why the host's API last failed.
	PullRequest host.Request
	HostErr     error
	// Frozen is that of PublisherStatus.
	Frozen string
	Trust  Trust
	// Untrusted is why the tip is kept from the targets, and nothing is pushed.
	Untrusted UntrustedError
}

// The reasons for which a branch's requests fail.
const (
	ReasonParentBranchNotFound = "ParentBranchNotFound"
	ReasonPushRejected         = "PushRejected"
	ReasonPullRequestFailed    = "PullRequestFailed"
	ReasonRemoteUnavailable    = "RemoteUnavailable"
	ReasonUntrustedCommit      = "UntrustedCommit"
)

// Failure returns what most stands in the branch's way, or nothing.
func (s State) Failure() (reason, message string) {
	_, unpublishable := errors.AsType[PublishError](s.Err)
	switch {
	case s.Untrusted != "":
		return ReasonUntrustedCommit, s.Untrusted.Error()
	case s.ParentMissing:
		return ReasonParentBranchNotFound, "neither the branch nor its parent exists"
	case IsRejection(s.Err):
		return ReasonPushRejected, s.Err.Error()
	case unpublishable:
		return ReasonPullRequestFailed, s.Err.Error()
	case s.Err != nil:
		return ReasonRemoteUnavailable, s.Err.Error()
	case s.HostErr != nil:
		return ReasonPullRequestFailed, s.HostErr.Error()
	default:
		return "", ""
	}
}

// Branch is the handle on a branch's loop. But for Step and Run, it is safe for concurrent use.
type Branch struct {
	Options
	wake loops.Signal
	loop loop
	// storeInUse is read-locked by targets while they use snapshots that they have not pinned.
	storeInUse sync.RWMutex

	mu     sync.Mutex
	orders orders
	// interrupt ends the loop's request to the remote.
	interrupt context.CancelCauseFunc
	links     []*Link
	state     State
}

// orders are what the loop has been asked to do.
type orders struct {
	config Config
	// noticedAt is the time of the oldest push notice that the loop has not seen.
	noticedAt time.Time
	hurry     bool
	finish    bool
}

// New returns a branch that does nothing until Run or Step.
func New(config Config, o Options) *Branch {
	b := &Branch{Options: o, wake: loops.NewSignal(), orders: orders{config: config}, interrupt: func(error) {}}
	b.loop = loop{branch: b, upstream: Upstream{Repository: o.Repository}, verifier: verifier{Trust: o.Trust}}
	return b
}

func (b *Branch) change(do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	do()
	b.wake.Set()
}

// Configure takes a new config for the same repository and branch.
func (b *Branch) Configure(config Config) { b.reconfigure(func(c *Config) { *c = config }) }

// Pause keeps everything, but sends nothing to the remote until the next Configure.
func (b *Branch) Pause() { b.reconfigure(func(c *Config) { c.Remote = nil }) }

func (b *Branch) reconfigure(change func(*Config)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	was := b.orders.config
	change(&b.orders.config)
	if b.orders.config.Remote != was.Remote {
		b.interrupt(errInterrupted)
	}
	if b.orders.config != was {
		b.wake.Set()
	}
}

// Notice asks for a fetch. Any number of them before it starts make one.
func (b *Branch) Notice() {
	b.change(func() {
		b.state.NoticedAt = b.Clock.Now()
		b.orders.noticedAt = loops.Earliest(b.orders.noticedAt, b.state.NoticedAt)
	})
}

// Hurry ends a back-off, for a last push.
func (b *Branch) Hurry() { b.change(func() { b.orders.hurry = true }) }

// Finish has Run return after the step that it is in.
func (b *Branch) Finish() { b.change(func() { b.orders.finish = true }) }

// State returns the branch's state.
func (b *Branch) State() State {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.state
}

// Run steps until Finish, or until ctx ends.
func (b *Branch) Run(ctx context.Context) {
	for ctx.Err() == nil {
		next, finished := b.Step(ctx)
		if finished {
			break
		}
		b.wake.Wait(ctx, b.Clock, next)
	}
	b.loop.report()
}

// Step does what is due, and returns when to call it again if nothing happens before. That may be never.
func (b *Branch) Step(ctx context.Context) (next time.Time, finished bool) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	b.mu.Lock()
	o := b.orders
	b.orders.noticedAt, b.orders.hurry, b.interrupt = time.Time{}, false, cancel
	b.mu.Unlock()
	if o.finish {
		return time.Time{}, true
	}
	return b.loop.step(ctx, o), false
}
