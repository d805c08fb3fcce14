package worker

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/metrics"
	"github.com/backflow-dev/backflow/internal/syncer"
)

// After this many lost races in a row, the worker backs off like after any failure.
const maxRaces = 8

type target struct {
	*syncer.Target
	// passErr keeps the target out of pushes, as it may not have read the head.
	passErr, commitErr, saveErr error
	retry                       backoff
	leaving                     bool
	// requests are answered one per push, oldest first.
	requests []*request
}

// loop is the state that only the worker's goroutine touches.
type loop struct {
	upstream
	worker   *Worker
	env      syncer.Environment
	observer Observer
	targets  map[types.UID]*target
	started  time.Time
	stopping bool
	// interrupted is set when a cycle gave way to newer orders.
	interrupted bool
	// unreported is set while there may be news that the rate limit holds back.
	unreported bool
	reported   State
	reportedAt time.Time
	// noticedAt is the time of the oldest push notice that no pass has answered.
	noticedAt time.Time
}

func (l *loop) run(ctx context.Context) {
	defer l.finish()
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-l.worker.wake:
		case <-timer.C:
		}
		l.obey(ctx, l.worker.takeOrders())
		l.interrupted = false
		l.cycle(ctx)
		l.tidy(ctx)
		if l.stopping && !l.interrupted && (l.config.Remote == nil || l.pendingCount() == 0 && !l.hasRequests()) {
			return
		}
		l.report()
		timer.Reset(time.Until(l.nextDue()))
	}
}

func (l *loop) obey(ctx context.Context, o orders) {
	l.configure(o.config, o.noticed)
	l.measureNotice(o.noticed)
	for uid, t := range l.targets {
		switch config, wanted := o.targets[uid]; {
		case !wanted && t.leaving:
		case !wanted && o.leaving[uid]:
			t.leaving = true
			l.catchUp(ctx, t)
		case !wanted:
			l.remove(ctx, t)
		case !t.Accepts(config):
			l.replace(ctx, t, config)
		case config != t.Config:
			t.Configure(config)
		}
	}
	for uid, config := range o.targets {
		if l.targets[uid] == nil {
			l.add(config)
		}
	}
	for _, r := range o.requests {
		l.accept(r)
	}
	if o.stop && !l.stopping {
		l.stopping, l.retry = true, backoff{}
		for _, t := range l.targets {
			l.catchUp(ctx, t)
		}
	}
}

// catchUp is for a last flush, which goes ahead with what the watches have if it fails.
func (l *loop) catchUp(ctx context.Context, t *target) {
	ctx, cancel := context.WithTimeout(ctx, flushGrace/3)
	defer cancel()
	if t.Rules.ToGit {
		_ = t.CatchUp(ctx)
	}
}

func (l *loop) add(config syncer.Config) {
	t, err := syncer.New(config, l.env)
	if err != nil {
		slog.Error("cannot start a target", "target", config.Name.String(), "error", err)
		return
	}
	l.targets[config.UID] = &target{Target: t}
}

// replace starts the new target before it ends the old, so that shared watches stay open.
func (l *loop) replace(ctx context.Context, old *target, config syncer.Config) {
	l.add(config)
	if t := l.targets[config.UID]; t != old {
		t.requests, old.requests = old.requests, nil
	}
	l.close(ctx, old)
}

func (l *loop) remove(ctx context.Context, t *target) {
	delete(l.targets, t.UID)
	metrics.Backlog.Forget(t.UID)
	l.close(ctx, t)
}

func (l *loop) close(ctx context.Context, t *target) {
	l.refuseRequests(t, "the target stopped before its changes were pushed")
	if !t.leaving && ctx.Err() == nil {
		if err := t.Save(ctx); err != nil {
			slog.Warn("cannot save a base", "target", t.Name.String(), "error", err)
		}
	}
	t.Close()
}

func (l *loop) cycle(ctx context.Context) {
	if l.proposing() {
		l.reviewCycle(ctx)
		return
	}
	for races := 0; ctx.Err() == nil; races++ {
		l.fetchIfDue(ctx)
		if l.head == nil || ctx.Err() != nil || l.superseded() {
			return
		}
		l.prepareRequests(ctx)
		l.pass(ctx)
		if !l.writable() || !l.flushDue() || l.superseded() {
			return
		}
		switch err := l.push(ctx); {
		case errors.Is(err, git.ErrStale) && races < maxRaces:
			continue
		case err != nil:
			l.failed(err)
		default:
			l.pass(ctx)
		}
		return
	}
}

// superseded reports whether the orders changed during a slow call. Nothing may
// then be written under the old ones, as a grant or a credential may be gone.
func (l *loop) superseded() bool {
	l.worker.mu.Lock()
	defer l.worker.mu.Unlock()
	l.interrupted = l.worker.orders.revised
	return l.interrupted
}

func (l *loop) pass(ctx context.Context) {
	defer l.measurePass()
	if len(l.targets) > 1 {
		l.eachTarget(ctx, (*syncer.Target).Claim)
	}
	l.eachTarget(ctx, (*syncer.Target).Pass)
	for _, t := range l.targets {
		if t.passErr == nil && t.commitErr == nil {
			t.retry = backoff{}
		}
	}
}

func (l *loop) eachTarget(ctx context.Context, step func(*syncer.Target, context.Context, syncer.History, *git.Snapshot) error) {
	for _, t := range l.targets {
		if t.passErr != nil && t.retry.waiting() {
			continue
		}
		if t.passErr = step(t.Target, ctx, &l.upstream, l.head); t.passErr != nil {
			t.retry.fail()
		}
	}
}

func (l *loop) tidy(ctx context.Context) {
	live := []*git.Snapshot{l.head, l.review.tip}
	for _, t := range l.targets {
		l.expireRequests(t)
		if t.leaving && !l.interrupted {
			l.remove(ctx, t)
			continue
		}
		if attempted, err := t.SaveIfDue(ctx); attempted {
			t.saveErr = err
		}
		if t.PendingSince().IsZero() {
			t.commitErr = nil
		}
		live = append(live, t.Snapshot())
	}
	if l.pendingCount() == 0 && !l.proposalOutdated() {
		l.nothingPending(!slices.ContainsFunc(l.sorted(), func(t *target) bool { return !t.Examined() }))
	}
	l.store.Keep(live...)
}

func (l *loop) nextDue() time.Time {
	due := []time.Time{l.fetchDue(), time.Now().Add(time.Hour)}
	if l.proposing() {
		due = append(due, l.reviewDue()...)
	}
	if l.unreported {
		due = append(due, l.reportedAt.Add(reportGap))
	}
	for _, t := range l.targets {
		if len(t.requests) > 0 {
			due = append(due, time.Now().Add(minBackoff))
		}
		switch {
		case l.head == nil:
		case t.passErr != nil:
			due = append(due, t.retry.until)
		case l.canPush():
			due = append(append(due, t.Due()...), l.flushTime(t))
		default:
			due = append(due, t.Due()...)
		}
	}
	return slices.MinFunc(slices.DeleteFunc(due, time.Time.IsZero), time.Time.Compare)
}

func (l *loop) sorted() []*target {
	return slices.SortedFunc(maps.Values(l.targets), func(a, b *target) int { return strings.Compare(a.Name.String(), b.Name.String()) })
}

func (l *loop) pendingCount() (n int) {
	for _, t := range l.targets {
		n += t.PendingCount()
	}
	return n
}

func (l *loop) finish() {
	// The loop's context may have ended; saving the bases gets a moment of its own.
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	for _, r := range l.worker.takeOrders().requests {
		l.accept(r)
	}
	unpushed := l.pendingCount()
	for _, t := range l.targets {
		l.remove(ctx, t)
	}
	_ = l.store.Close()
	l.worker.cancel()
	l.worker.mu.Lock()
	l.worker.state.Unpushed, l.worker.state.Err = unpushed, l.err
	l.worker.mu.Unlock()
	close(l.worker.done)
	l.observer.BranchChanged()
}
