package branch

import (
	"reflect"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/git"
)

// This file is the loop's side of the links, and its report.

func (l *loop) view() View {
	u, m, status := l.upstream, &l.machine, l.status()
	v := View{
		Head: u.Head, Serial: l.serial, Written: u.Head, NoticedAt: l.answered, Review: status.Review, Revision: status.Revision, Window: u.Window,
		Current: m.phase == current, Paused: m.phase == paused, Frozen: status.Frozen,
		Open: m.acceptsBatches() && u.Head != nil && !l.origin.missing && !u.ReadOnly && !status.Blocked && l.verifier.refusal == "" && !u.CannotSign(),
	}
	if status.Tip != nil && !status.Tip.Commit().IsZero() {
		v.Written = status.Tip
	}
	if _, v.Problem = l.state().Failure(); v.Problem == "" && u.CannotSign() {
		v.Problem = SigningRequired
	}
	return v
}

// sortBatches returns the batches that can be pushed onto the head, and gives the others back.
func (l *loop) sortBatches() (usable []*Batch) {
	var offered []*Batch
	l.branch.mu.Lock()
	for _, link := range l.branch.links {
		if link.batch != nil {
			offered = append(offered, link.batch)
		}
	}
	l.branch.mu.Unlock()
	slices.SortFunc(offered, func(a, b *Batch) int { return strings.Compare(a.Target.Name.String(), b.Target.Name.String()) })
	for _, batch := range offered {
		if v := l.view(); (v.Open || l.waitsOutRefusal() && !l.upstream.CannotSign()) && !batch.withdrawn() && batch.Review == v.Review && batch.FitsOn(v.Head) {
			usable = append(usable, batch)
		} else {
			l.settle(Outcome{Batch: batch, Result: Returned, Unsent: !batch.inDoubt})
		}
	}
	return usable
}

// deliver gives each target its outcomes together with the view that they led to.
func (l *loop) deliver() {
	b, v := l.branch, l.view()
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, link := range b.links {
		news := link.view != v
		link.view = v
		for _, o := range l.outcomes {
			if o.Batch.Target.UID == link.target {
				link.outcomes, news = append(link.outcomes, o), true
			}
		}
		if news {
			link.wake()
		}
	}
	l.outcomes = nil
}

// sweep lets the store forget what no one needs. If a target is using it, that waits for the next fetch or push.
func (l *loop) sweep() {
	b, v := l.branch, l.view()
	if !b.storeInUse.TryLock() {
		return
	}
	defer b.storeInUse.Unlock()
	live, outcomes := []*git.Snapshot{v.Head, v.Written}, slices.Clone(l.outcomes)
	b.mu.Lock()
	for _, link := range b.links {
		live, outcomes = append(live, link.pinned...), append(outcomes, link.outcomes...)
	}
	b.mu.Unlock()
	for _, o := range outcomes {
		live = append(live, o.Commit)
	}
	b.Repository.Keep(live...)
}

func (l *loop) state() State {
	status := l.status()
	return State{
		Fetched: l.upstream.Head != nil || l.origin.missing || l.verifier.refusal != "", Tip: l.upstream.Tip, Err: l.machine.backoff.Err,
		ParentMissing: l.origin.missing, Recovering: l.origin.recovering, PullRequest: status.Request, HostErr: status.Err, Frozen: status.Frozen,
		Trust: l.verifier.Trust, Untrusted: l.verifier.refusal,
	}
}

func (l *loop) report() (changed bool) {
	b, state := l.branch, l.state()
	b.mu.Lock()
	state.NoticedAt = b.state.NoticedAt
	b.state = state
	b.mu.Unlock()
	if reflect.DeepEqual(state, l.reported) {
		return false
	}
	reason, message := state.Failure()
	if _, before := l.reported.Failure(); message != "" && message != before {
		commit := ""
		if !state.Tip.IsZero() {
			commit = state.Tip.String()
		}
		b.Log.Warn("failed", "commit", commit, "reason", reason, "message", message)
	}
	l.reported = state
	b.Changed()
	return true
}
