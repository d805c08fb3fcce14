package branch

import (
	"errors"
	"time"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/loops"
)

const (
	// maxRetryAfter bounds how long a remote can ask to be left alone.
	maxRetryAfter = 10 * time.Minute
	// tooLargePause keeps a fetch that is past its limit from being downloaded over and over.
	tooLargePause  = 5 * time.Minute
	storeFullPause = time.Minute
	parentPoll     = 5 * time.Second
	// After quickRaces lost races in a row, a short random pause breaks step with the rival.
	quickRaces   = 3
	maxRacePause = 100 * time.Millisecond
	// A race in which nothing has moved is no race, but a lock that was left on the remote.
	maxIdleRaces = 8
)

// phase is where the branch stands with its remote.
type phase int

const (
	// paused has no credential, and sends nothing.
	paused phase = iota
	// outdated must fetch before it pushes. Batches wait for that.
	outdated
	// current may push, and polls.
	current
	// failing backs off, and then fetches.
	failing
	// orphaned has neither the branch nor a parent to create it from, and polls.
	orphaned
	// untrusted has fetched a commit that it may not use, and polls.
	untrusted
)

// operation is the kind of request that failed.
type operation bool

const (
	fetching operation = false
	pushing  operation = true
)

// machine is the branch's state machine. Its methods are the events; it does no I/O and reads no clock.
type machine struct {
	phase phase
	// due is when the phase calls for a fetch.
	due time.Time
	// backoff has the last failure. If pushFailed, a good fetch does not disprove it.
	backoff    loops.Backoff
	pushFailed bool
	// quietUntil is the remote's own Retry-After, which only another credential ends early.
	quietUntil time.Time
	// races counts those lost in a row, and idleRaces those since the remote last moved.
	races, idleRaces int
}

// fetchAt returns when to fetch next, or the zero time for never.
func (m *machine) fetchAt() time.Time {
	if m.phase == paused {
		return time.Time{}
	}
	return loops.Latest(m.due, m.quietUntil)
}

// acceptsBatches reports whether a batch that is drafted now can expect to be pushed soon.
func (m *machine) acceptsBatches() bool {
	return m.phase == current || m.phase == outdated && m.backoff.Err == nil
}

func (m *machine) pause() { m.phase = paused }

// reconfigured follows a change of the settings that may make a fetch or a push turn out differently.
func (m *machine) reconfigured(now time.Time, newCredential bool) {
	m.phase, m.due = outdated, now
	m.backoff.Hurry()
	if newCredential {
		m.quietUntil = time.Time{}
	}
}

// noticed follows a push notice.
func (m *machine) noticed(now time.Time) {
	if m.phase != paused {
		m.phase, m.due = outdated, now
	}
}

// fetched follows a good fetch. moved says that it brought news.
func (m *machine) fetched(now time.Time, interval time.Duration, hasHead, moved bool) {
	m.phase, m.due = current, now.Add(interval*9/10+loops.Jitter(now, interval*9/100))
	if !hasHead {
		m.phase, m.due = orphaned, now.Add(min(interval, parentPoll))
	}
	if moved {
		m.idleRaces = 0
	}
	if !m.pushFailed {
		m.recovered()
	}
}

// distrusted follows a good fetch of a tip that is not trusted.
func (m *machine) distrusted(now time.Time, interval time.Duration) {
	m.fetched(now, interval, true, true)
	m.phase = untrusted
}

// recovered follows a good push, and the end of whatever a failed one was for.
func (m *machine) recovered() { m.pushFailed, m.backoff = false, loops.Backoff{} }

func (m *machine) published() {
	m.recovered()
	m.races, m.idleRaces = 0, 0
}

// failed follows any error. A lost race is no failure of the remote.
func (m *machine) failed(now time.Time, err error, op operation) {
	if errors.Is(err, git.ErrStale) && m.idleRaces < maxIdleRaces {
		m.races++
		m.idleRaces++
		m.phase, m.due = outdated, now
		if m.races > quickRaces {
			m.due = now.Add(loops.Jitter(now, maxRacePause))
		}
		return
	}
	m.backoff.Ended(now, err)
	m.phase, m.due, m.pushFailed = failing, m.backoff.Until, op == pushing
	if refusal, ok := errors.AsType[*git.HTTPError](err); ok {
		m.quietUntil = now.Add(min(refusal.RetryAfter, maxRetryAfter))
	} else if errors.Is(err, git.ErrTooLarge) {
		m.due = now.Add(tooLargePause)
	} else if errors.Is(err, git.ErrStoreFull) {
		m.due = now.Add(storeFullPause)
	}
}
