package worker

import (
	"errors"
	"time"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/metrics"
)

// measureNotice starts the clock, unless an earlier notice is still unanswered.
func (l *loop) measureNotice(noticed bool) {
	if noticed && l.noticedAt.IsZero() {
		l.noticedAt = l.worker.State().NoticedAt
	}
}

func (l *loop) measurePass() {
	answered := !l.noticedAt.IsZero() && !l.outdated
	for _, t := range l.targets {
		metrics.Backlog.Set(t.UID, t.PendingCount(), t.PendingSince())
		answered = answered && t.passErr == nil
	}
	if answered {
		metrics.NoticeToApply.Observe(time.Since(l.noticedAt).Seconds())
		l.noticedAt = time.Time{}
	}
}

func measurePush(shares []share, err error) {
	outcome := metrics.Failed
	switch _, rejected := errors.AsType[*git.RejectedError](err); {
	case err == nil:
		outcome = metrics.Succeeded
		for _, s := range shares {
			metrics.EditToPush.Observe(time.Since(s.batch.Since).Seconds())
		}
	case errors.Is(err, git.ErrStale):
		outcome = metrics.Stale
	case rejected:
		outcome = metrics.Rejected
	}
	metrics.Pushes.WithLabelValues(outcome).Inc()
}
