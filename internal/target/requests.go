package target

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/branch"
)

const (
	// RequestTimeout is how long a CommitRequest waits for its target and its remote.
	RequestTimeout = 2 * time.Minute
	requestPoll    = 200 * time.Millisecond
	// clockSkew is how far the API server's clock may be from ours.
	clockSkew = 5 * time.Second
)

// Request is a CommitRequest.
type Request struct {
	UID     types.UID
	Name    types.NamespacedName
	Message string
	Created time.Time
	// Revert is the start of the hash of a commit to take back, and Author who asked for that.
	Revert string
	Author branch.Author
}

// Result is how a Request ended.
type Result struct {
	Outcome         v1alpha1.Outcome
	Commit, Message string
}

type request struct {
	Request
	deadline time.Time
	// caughtUp is set once the watches have every write from before the request.
	caughtUp bool
	// searched is set while no commit on the branch can already answer it.
	searched bool
	// unfetched, unless nil, is View.NoticedAt as it was when an undo asked for a fetch.
	unfetched *time.Time
	err       error
}

// requests are answered one for each push, oldest first.
type requests struct {
	*surroundings
	started time.Time
	queue   []*request
}

func (q *requests) accept(submitted []Request) {
	for _, r := range submitted {
		// An earlier process may have pushed for it, and died before it could say so.
		q.queue = append(q.queue, &request{Request: r, deadline: q.env.Clock.Now().Add(RequestTimeout), searched: r.Created.After(q.started.Add(clockSkew))})
	}
}

// answering returns the request that the target's next commit answers, or nil.
func (q *requests) answering() *request {
	if len(q.queue) == 0 || !q.queue[0].caughtUp || !q.queue[0].searched {
		return nil
	}
	return q.queue[0]
}

func (q *requests) undoing() bool { return len(q.queue) > 0 && q.queue[0].Revert != "" }

// prepare looks for the first request's commit on the branch, and then waits for the watches.
func (q *requests) prepare(ctx context.Context, examined bool) {
	if len(q.queue) == 0 || !examined || !q.view.Current {
		return
	}
	r := q.queue[0]
	if !r.searched {
		var commits []git.Commit
		if commits, _, r.err = q.link.Since(ctx, q.view.Written.Commit(), git.Hash{}); r.err != nil {
			return
		}
		trailer := branch.RequestTrailer(string(r.UID))
		if at := slices.IndexFunc(commits, func(c git.Commit) bool { return slices.Contains(c.Trailers, trailer) }); at >= 0 {
			q.committed(commits[at].Hash, "")
			return
		}
		r.searched = true
	}
	if !r.caughtUp {
		r.err = q.cluster.CatchUp(ctx)
		r.caughtUp = r.err == nil
	}
}

// follow takes the outcome of a batch.
func (q *requests) follow(o branch.Outcome) {
	switch {
	case o.Result == branch.Rejected:
		q.refuseAll(q.leftOver() + o.Err.Error())
	case len(q.queue) == 0 || string(q.queue[0].UID) != o.Batch.Request:
	case o.Commit != nil:
		q.committed(o.Commit.Commit(), o.Batch.Undo().Warning())
	case o.Result == branch.Proposed && q.undoing():
		q.settle(v1alpha1.NothingToCommit, "that is already proposed, and awaits review")
	default:
		// Its push may have landed all the same.
		q.queue[0].searched = false
	}
}

// idle reports whether the target has committed all that it had when the first request came.
func (q *requests) idle(s *session) bool {
	return q.answering() != nil && q.view.Current && s.pending == 0 && s.outbox.offered == nil && len(s.dirty) == 0 && s.examined && !s.flush.incomplete(s)
}

// settleIdle answers a request whose target has nothing to commit.
func (q *requests) settleIdle(s *session) {
	if !q.idle(s) || q.undoing() && !q.Paused() {
		return
	}
	switch status := s.status(); {
	case q.Paused():
		q.settle(v1alpha1.Refused, "the target is suspended or in a dry run")
	case status.ConflictCount+status.HeldDeletionCount+status.FailureCount > 0:
		q.settle(v1alpha1.NothingToCommit, "nothing can be committed now; the target's status lists what is held or failed")
	case status.ProposedCount > 0:
		q.settle(v1alpha1.NothingToCommit, "every change is already proposed, and awaits review")
	default:
		q.settle(v1alpha1.NothingToCommit, "Git already has every change")
	}
}

func (q *requests) expire(failure error) {
	for len(q.queue) > 0 && q.env.Clock.Now().After(q.queue[0].deadline) {
		cause := cmp.Or(q.view.Problem, q.view.Frozen, "the remote has not answered")
		if err := cmp.Or(q.queue[0].err, failure); err != nil {
			cause = err.Error()
		} else if q.view.Paused {
			cause = cmp.Or(q.view.Problem, branch.ErrPaused.Error())
		}
		q.settle(v1alpha1.Refused, fmt.Sprintf("no push was confirmed within %s; %s%s", RequestTimeout, q.leftOver(), cause))
	}
}

func (q *requests) leftOver() string {
	if q.undoing() {
		return "the undo is given up: "
	}
	return "the changes stay pending: "
}

func (q *requests) refuseAll(message string) {
	for len(q.queue) > 0 {
		q.settle(v1alpha1.Refused, message)
	}
}

func (q *requests) committed(commit git.Hash, warning string) {
	message := "committed as " + commit.String()
	if q.view.Review.Required {
		message += ", which awaits review"
	}
	if warning != "" {
		message += ". " + warning
	}
	q.finish(Result{Outcome: v1alpha1.Committed, Commit: commit.String(), Message: message})
}

func (q *requests) settle(outcome v1alpha1.Outcome, message string) {
	q.finish(Result{Outcome: outcome, Message: message})
}

func (q *requests) finish(result Result) {
	q.env.Settled(q.queue[0].Request, result)
	q.queue = q.queue[1:]
	if len(q.queue) > 0 {
		q.inbox.wake()
	}
}

// due returns when to try again, or zero.
func (q *requests) due() time.Time {
	if len(q.queue) == 0 {
		return time.Time{}
	}
	return q.env.Clock.Now().Add(requestPoll)
}
