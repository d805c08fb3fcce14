package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/syncer"
)

// flushTime returns when a target's pending changes are to be pushed, or the zero time.
func (l *loop) flushTime(t *target) time.Time {
	at := t.PendingSince()
	if at.IsZero() || t.passErr != nil || l.proposing() && !t.CanPropose() {
		return time.Time{}
	}
	if !l.stopping && !t.leaving && t.answering() == nil {
		at = at.Add(l.config.Window)
	}
	return slices.MaxFunc([]time.Time{at, l.retry.until, t.retry.until, l.review.retry.until}, time.Time.Compare)
}

func (l *loop) due(t *target) bool {
	at := l.flushTime(t)
	return !at.IsZero() && !time.Now().Before(at)
}

func (l *loop) flushDue() bool {
	due := false
	for _, t := range l.targets {
		l.settleIdleRequests(t)
		due = due || l.due(t)
	}
	return due
}

type share struct {
	target *target
	batch  *syncer.Batch
	// commit is the last of the batch.
	commit *git.Snapshot
}

// push sends a commit for each target whose window has ended, all in one compare-and-swap.
func (l *loop) push(ctx context.Context) error {
	tip, shares := l.stage(ctx)
	if len(shares) == 0 {
		return nil
	}
	err := l.send(ctx, tip)
	measurePush(shares, err)
	var rejected *git.RejectedError
	for _, s := range shares {
		switch t := s.target; {
		case err == nil:
			t.passErr = t.Landed(s.batch, s.commit)
			l.settleCommitted(t, s.batch.Commit)
		case errors.As(err, &rejected):
			t.Refused(s.batch)
			l.refuseRequests(t, "the changes stay pending: "+err.Error())
		default:
			// Even a lost race may be against our own push, sent twice by a proxy.
			// The next fetch shows whether the batch landed.
			if r := t.answering(); r != nil {
				r.searched = false
			}
		}
	}
	return err
}

func (l *loop) style(t *target) syncer.Style {
	style := l.config.Style
	if r := t.answering(); r != nil {
		style.Request, style.Message = string(r.UID), r.Message
	}
	return style
}

func (l *loop) stage(ctx context.Context) (*git.Snapshot, []share) {
	tip := l.head
	var shares []share
	for _, t := range l.sorted() {
		if !l.due(t) {
			continue
		}
		staged, batch, err := t.Stage(ctx, tip, l.style(t))
		if t.commitErr = err; err != nil {
			t.retry.fail()
		} else if batch != nil {
			tip, shares = staged, append(shares, share{t, batch, staged})
		}
	}
	return tip, shares
}
