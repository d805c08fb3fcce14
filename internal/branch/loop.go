package branch

import (
	"context"
	"errors"
	"time"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/loops"
	"github.com/backflow-dev/backflow/internal/metrics"
)

// errInterrupted ends a request that was made with a credential that has been taken away since.
var errInterrupted = errors.New("the credential changed")

// loop turns the machine's phases into requests to the remote. Only the branch's goroutine touches it.
type loop struct {
	branch   *Branch
	machine  machine
	upstream Upstream
	origin   origin
	verifier verifier
	// credential is the last Remote that was not nil.
	credential *git.Remote

	// serial counts the heads.
	serial int
	// accepted and refusals count the pushes that the remote has answered.
	accepted, refusals int
	// unanswered is the time of the oldest push notice that no fetch has followed, and answered that of the last one.
	unanswered, answered time.Time
	// outcomes go to the targets with the next View.
	outcomes []Outcome

	throttle loops.Throttle
	reported State
}

// origin is what the fetches have shown of the branch and its parent.
type origin struct {
	// existed is set from when the branch is seen until its parent stands in for it.
	existed bool
	// missing and recovering are State's ParentMissing and Recovering.
	missing, recovering bool
}

func (l *loop) step(ctx context.Context, o orders) (next time.Time) {
	m, clock := &l.machine, l.branch.Clock
	l.obey(o)
	if loops.Reached(m.fetchAt(), clock.Now()) {
		l.request(ctx, fetching, l.fetch)
		// A batch that the news has outdated goes back together with it.
		l.sortBatches()
		l.sweep()
		l.deliver()
	}
	batches := l.sortBatches()
	pushed := m.phase == current && len(batches) > 0 && !l.superseded()
	if pushed {
		l.request(ctx, pushing, func(ctx context.Context) error { return l.publish(ctx, l.nextPush(batches)) })
		l.sweep()
		l.deliver()
	}
	if loops.Reached(l.followUpAt(), clock.Now()) {
		l.request(ctx, fetching, func(ctx context.Context) error { return l.branch.Publisher.FollowUp(ctx, l.now()) })
	}
	demand := l.now().Demand
	if m.phase == current && !demand.Pending {
		m.recovered()
	}
	l.origin.recovering = l.origin.recovering && (demand.Pending || demand.Starting)
	if len(l.sortBatches()) > 0 && m.phase == current && pushed {
		// These have not had their turn.
		next = clock.Now()
	}
	l.deliver()
	l.throttle.Try(clock.Now(), l.report)
	return loops.Earliest(next, m.fetchAt(), l.followUpAt(), l.throttle.Next)
}

func (l *loop) obey(o orders) {
	was, is, now := l.upstream.Config, o.config, l.branch.Clock.Now()
	l.upstream.Config = is
	if l.upstream.Head == nil {
		l.origin.existed = l.origin.existed || is.Existed
	}
	// The parent matters only while the branch is missing.
	reparented := l.upstream.Tip.IsZero() && (is.Parent != was.Parent || l.origin.existed && is.Applied != was.Applied)
	switch {
	case is.Remote == nil:
		l.machine.pause()
	case reparented || l.machine.phase == paused || is.Remote != was.Remote || is.Interval != was.Interval || is.Host != was.Host,
		is.TrustedKeys != was.TrustedKeys || is.TrustFrom != was.TrustFrom,
		o.hurry && l.machine.phase == failing:
		l.machine.reconfigured(now, is.Remote != l.credential)
		l.credential = is.Remote
	}
	if !o.noticedAt.IsZero() {
		l.machine.noticed(now)
		l.unanswered = loops.Earliest(l.unanswered, o.noticedAt)
	}
}

// superseded reports whether the config has changed during this step. Nothing may be committed under the old one.
func (l *loop) superseded() bool {
	l.branch.mu.Lock()
	defer l.branch.mu.Unlock()
	return l.branch.orders.config != l.upstream.Config
}

// now returns the upstream with the time and with all that the targets need.
func (l *loop) now() Upstream {
	u, b := l.upstream, l.branch
	u.Now, u.Demand = b.Clock.Now(), Demand{}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, link := range b.links {
		d := link.demand
		u.Demand = Demand{u.Pending || d.Pending, u.Starting || d.Starting, u.Proposals || d.Proposals}
	}
	return u
}

func (l *loop) status() PublisherStatus { return l.branch.Publisher.Status(l.now()) }

func (l *loop) followUpAt() time.Time {
	if l.machine.phase != current {
		return time.Time{}
	}
	return l.status().FollowUpAt
}

// request talks to the remote, and tells the machine if it fails. A panic is a failure of this branch alone.
func (l *loop) request(ctx context.Context, op operation, talk func(context.Context) error) {
	b := l.branch
	err := loops.Confine(b.Log, func() error { return talk(ctx) })
	switch {
	case err == nil:
	case errors.Is(context.Cause(ctx), errInterrupted):
		l.machine.noticed(b.Clock.Now())
	default:
		l.machine.failed(b.Clock.Now(), err, op)
	}
}

func (l *loop) fetch(ctx context.Context) error {
	b, revision := l.branch, l.status().Revision
	u, err := l.now().fetched(ctx, l.origin.existed)
	if err != nil {
		return err
	}
	if err := l.verifier.follow(ctx, u); err != nil {
		return err
	}
	if l.verifier.refusal != "" {
		l.upstream.Tip, l.unanswered = u.Tip, time.Time{}
		l.origin = origin{existed: l.origin.existed || !u.Tip.IsZero()}
		l.machine.distrusted(b.Clock.Now(), u.Interval)
		return nil
	}
	if u.Head != nil {
		landed, err := b.Publisher.Fetched(ctx, u)
		l.settle(landed...)
		if err != nil {
			return err
		}
	}
	moved := u.Head != nil && (l.upstream.Head == nil || u.Head.Commit() != l.upstream.Head.Commit())
	if moved {
		l.moveTo(u.Head)
	}
	if moved && !u.Head.Commit().IsZero() {
		b.Log.Info("fetched", "commit", u.Head.Commit().String())
	}
	l.upstream.Tip = u.Tip
	if u.Head == nil {
		l.origin.missing, l.origin.recovering = true, false
	} else {
		l.origin = origin{existed: !u.Tip.IsZero(), recovering: l.origin.recovering || l.origin.missing}
	}
	l.answered, l.unanswered = loops.Latest(l.answered, l.unanswered), time.Time{}
	l.machine.fetched(b.Clock.Now(), u.Interval, u.Head != nil, moved || l.status().Revision != revision)
	return nil
}

func (l *loop) moveTo(head *git.Snapshot) {
	l.upstream.Head = head
	l.serial++
}

func (l *loop) publish(ctx context.Context, batches []*Batch) error {
	u := l.now()
	u.sending = batches
	outcomes, tip, err := l.branch.Publisher.Publish(ctx, u, batches)
	switch {
	case errors.Is(err, ErrPostponed):
		return nil
	case IsRejection(err):
		return l.rejected(batches, err)
	case err != nil:
		return err
	case tip != nil:
		l.moveTo(tip)
		l.verifier.pushed(u.Config, tip.Commit())
		l.upstream.Tip, l.origin.existed = tip.Commit(), true
	}
	l.machine.published()
	l.taken(batches, outcomes)
	l.settle(outcomes...)
	return nil
}

// settle ends batches.
func (l *loop) settle(outcomes ...Outcome) {
	b := l.branch
	for _, o := range outcomes {
		if o.Commit == nil {
			continue
		}
		objects := 0
		for range o.Batch.Changes() {
			objects++
		}
		b.Log.Info("pushed", "target", o.Batch.Target.Name.String(), "commit", o.Commit.Commit().String(), "objects", objects)
		if o.Result == Landed {
			metrics.EditToPush.Observe(b.Clock.Since(o.Batch.Since).Seconds())
		}
	}
	l.outcomes = append(l.outcomes, outcomes...)
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, o := range outcomes {
		for _, link := range b.links {
			if link.batch == o.Batch {
				link.batch = nil
			}
		}
	}
}
