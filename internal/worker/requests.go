package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/syncer"
)

const (
	// RequestTimeout is how long a CommitRequest waits for its target and its remote.
	RequestTimeout = 2 * time.Minute
	// recentCommits is how far back a push whose answer was lost is looked for.
	recentCommits = 200
	// clockSkew is how far the API server's clock may be from ours.
	clockSkew = 5 * time.Second
)

// Request is a CommitRequest.
type Request struct {
	UID     types.UID
	Name    types.NamespacedName
	Target  types.UID
	Message string
	Created time.Time
}

// Result is how a Request ended.
type Result struct {
	Outcome         v1alpha1.Outcome
	Commit, Message string
}

type request struct {
	Request
	deadline time.Time
	// caughtUp is set once the target holds every write from before the request.
	caughtUp bool
	// searched is set while no commit on the branch can already answer it.
	searched bool
	err      error
}

func (l *loop) accept(r Request) {
	t := l.targets[r.Target]
	if t == nil {
		l.observer.Settled(r, Result{Outcome: v1alpha1.Refused, Message: "the target is not running"})
		return
	}
	// An earlier process may have pushed for it, and died before it could say so.
	t.requests = append(t.requests, &request{
		Request: r, deadline: time.Now().Add(RequestTimeout), searched: r.Created.After(l.started.Add(clockSkew)),
	})
}

// answering returns the request that the target's next commit answers, or nil.
func (t *target) answering() *request {
	if len(t.requests) == 0 || !t.requests[0].caughtUp || !t.requests[0].searched {
		return nil
	}
	return t.requests[0]
}

func (l *loop) prepareRequests(ctx context.Context) {
	for _, t := range l.targets {
		if len(t.requests) == 0 || !t.Examined() || l.outdated {
			continue
		}
		r := t.requests[0]
		if !r.searched {
			var commits []git.Commit
			if commits, _, r.err = l.Since(ctx, l.written().Commit(), git.Hash{}); r.err != nil {
				continue
			}
			trailer := git.Trailer{Key: syncer.TrailerRequest, Value: string(r.UID)}
			if at := slices.IndexFunc(commits, func(c git.Commit) bool { return slices.Contains(c.Trailers, trailer) }); at >= 0 {
				l.settle(t, committed(commits[at].Hash))
				continue
			}
			r.searched = true
		}
		if !r.caughtUp {
			r.err = t.CatchUp(ctx)
			r.caughtUp = r.err == nil
		}
	}
}

// written returns the tip of the branch that the last commits went to.
func (l *loop) written() *git.Snapshot {
	if l.proposing() && !l.review.tip.Commit().IsZero() {
		return l.review.tip
	}
	return l.head
}

func committed(commit git.Hash) Result {
	return Result{Outcome: v1alpha1.Committed, Commit: commit.String(), Message: "committed as " + commit.String()}
}

func (l *loop) settle(t *target, result Result) {
	r := t.requests[0]
	t.requests = t.requests[1:]
	l.observer.Settled(r.Request, result)
	l.worker.Wake()
}

func (l *loop) settleCommitted(t *target, commit git.Hash) {
	if t.answering() != nil {
		l.settle(t, committed(commit))
	}
}

// settleIdleRequests answers a request whose target has nothing pending.
func (l *loop) settleIdleRequests(t *target) {
	if t.answering() == nil || t.passErr != nil || t.PendingCount() > 0 {
		return
	}
	switch s := t.Report().Status; {
	case t.DryRun || t.Suspended:
		l.settle(t, Result{Outcome: v1alpha1.Refused, Message: "the target is suspended or in a dry run"})
	case s.ConflictCount+s.HeldDeletionCount+s.FailureCount > 0:
		l.settle(t, Result{Outcome: v1alpha1.NothingToCommit, Message: "nothing can be committed now; the target's status lists what is held or failed"})
	case s.ProposedCount > 0:
		l.settle(t, Result{Outcome: v1alpha1.NothingToCommit, Message: "every change is already proposed, and awaits review"})
	default:
		l.settle(t, Result{Outcome: v1alpha1.NothingToCommit, Message: "Git already has every change"})
	}
}

func (l *loop) expireRequests(t *target) {
	for len(t.requests) > 0 && time.Now().After(t.requests[0].deadline) {
		cause := cmp.Or(t.requests[0].err, t.passErr, t.commitErr, l.err, l.review.err, errPaused)
		if l.parentMissing {
			cause = errors.New("neither the branch nor its parent exists")
		}
		l.settle(t, Result{Outcome: v1alpha1.Refused, Message: fmt.Sprintf("no push was confirmed within %s; the changes stay pending: %v", RequestTimeout, cause)})
	}
}

func (l *loop) refuseRequests(t *target, message string) {
	for len(t.requests) > 0 {
		l.settle(t, Result{Outcome: v1alpha1.Refused, Message: message})
	}
}

func (l *loop) hasRequests() bool {
	return slices.ContainsFunc(l.sorted(), func(t *target) bool { return len(t.requests) > 0 })
}
