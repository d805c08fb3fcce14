package host

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"time"
)

const (
	// Each name may be posted postBurst times at once, and then once per postGap. A busy target must not use up the token's rate limit.
	postBurst = 20
	postGap   = 20 * time.Second
	// After this many posts on one commit, the waits double up to maxFlapWait. GitHub takes 1,000 for each commit and name.
	calmPosts   = 8
	maxFlapWait = time.Hour
	maxRetry    = 5 * time.Minute
)

// Poster keeps a host's statuses in line with those that are wanted. It belongs to one goroutine at a time.
type Poster struct {
	client *StatusClient
	shown  map[StatusKey]*shownStatus
	// paidUntil is, by name, when the posts so far will have been made up for.
	paidUntil map[string]time.Time
	// retry is for a failure that concerns every status.
	retry retry
}

// shownStatus is what the host has.
type shownStatus struct {
	// stage is only a guess unless known is set.
	stage     Stage
	known     bool
	posts     int
	calmUntil time.Time
	retry     retry
}

type retry struct {
	err   error
	until time.Time
	delay time.Duration
}

func (r *retry) failed(now time.Time, err error) {
	r.delay = min(max(2*r.delay, time.Second), maxRetry)
	r.err, r.until = err, now.Add(r.delay)
	if limit, ok := errors.AsType[*RateLimitError](err); ok {
		r.until = limit.Until
	}
}

// NewPoster takes what Pending last returned, before a restart.
func NewPoster(pending []StatusKey) *Poster {
	p := &Poster{shown: map[StatusKey]*shownStatus{}, paidUntil: map[string]time.Time{}}
	for _, key := range pending {
		p.shown[key] = &shownStatus{stage: Pending}
	}
	return p
}

// Pending returns the statuses that the host may be showing as pending.
func (p *Poster) Pending() (keys []StatusKey) {
	for key, shown := range p.shown {
		if shown.stage == Pending {
			keys = append(keys, key)
		}
	}
	slices.SortFunc(keys, func(a, b StatusKey) int { return cmp.Or(cmp.Compare(a.Name, b.Name), cmp.Compare(a.Commit, b.Commit)) })
	return keys
}

// Post sends what has changed, and ends the pending statuses that are no longer wanted.
// It returns when to call it again, or zero, and a failure that still stands.
func (p *Poster) Post(ctx context.Context, client *StatusClient, wanted []Status, now time.Time) (next time.Time, failure error) {
	if p.client != client {
		p.client, p.retry = client, retry{}
		for _, shown := range p.shown {
			shown.known, shown.retry = false, retry{}
		}
	}
	if now.Before(p.retry.until) {
		return p.retry.until, p.retry.err
	}
	listed := map[string]map[string]Stage{}
	for _, s := range p.withAbandoned(wanted, now) {
		shown := p.shown[s.StatusKey]
		if shown.lacks(s) && !now.Before(p.due(s.StatusKey)) {
			switch err := p.send(ctx, s, listed, now); {
			case err == nil:
				shown.retry = retry{}
			case !isAboutOneStatus(err):
				p.retry.failed(now, err)
				return p.retry.until, err
			case s.Stage == abandoned:
				// Its commit is most likely gone.
				shown.stage, shown.known = abandoned, true
			default:
				shown.retry.failed(now, err)
			}
		}
		if due := p.due(s.StatusKey); shown.lacks(s) {
			failure = cmp.Or(failure, shown.retry.err)
			if next.IsZero() || due.Before(next) {
				next = due
			}
		}
	}
	p.retry = retry{}
	return next, failure
}

// withAbandoned adds an end for each pending status that is not wanted, and forgets what no longer matters.
func (p *Poster) withAbandoned(wanted []Status, now time.Time) []Status {
	commits := map[string]string{}
	for _, s := range wanted {
		commits[s.Name] = s.Commit
		if p.shown[s.StatusKey] == nil {
			p.shown[s.StatusKey] = &shownStatus{}
		}
	}
	maps.DeleteFunc(p.shown, func(key StatusKey, shown *shownStatus) bool {
		return commits[key.Name] != key.Commit && shown.stage != Pending
	})
	maps.DeleteFunc(p.paidUntil, func(_ string, until time.Time) bool { return until.Before(now) })
	var ends []Status
	for _, key := range p.Pending() {
		if next := commits[key.Name]; next == "" {
			ends = append(ends, Status{key, abandoned, "the target no longer reports on this commit"})
		} else if next != key.Commit {
			ends = append(ends, Status{key, abandoned, "superseded by " + next[:min(len(next), 12)] + " before it was healthy"})
		}
	}
	// The ends go first, or a busy target's new commits would take every turn.
	return append(ends, wanted...)
}

// lacks reports whether the host may need a post. A commit that has an outcome is never pending
// again, as every scaling and every restart of a pod would otherwise be posted.
func (shown *shownStatus) lacks(s Status) bool {
	switch {
	case !shown.known:
		return true
	case s.Stage == Pending:
		return shown.stage == 0 || shown.stage == abandoned
	case s.Stage == abandoned:
		return shown.stage == Pending
	default:
		return shown.stage != s.Stage
	}
}

func (p *Poster) due(key StatusKey) time.Time {
	shown := p.shown[key]
	return slices.MaxFunc([]time.Time{shown.retry.until, shown.calmUntil, p.paidUntil[key.Name].Add(-(postBurst - 1) * postGap)}, time.Time.Compare)
}

// send looks before it posts, as GitLab refuses a state that it has already. listed has what was read so far, by commit.
func (p *Poster) send(ctx context.Context, s Status, listed map[string]map[string]Stage, now time.Time) (err error) {
	shown := p.shown[s.StatusKey]
	if !shown.known {
		if listed[s.Commit] == nil {
			if listed[s.Commit], err = p.client.stages(ctx, s.Commit); err != nil {
				return err
			}
		}
		shown.stage, shown.known = listed[s.Commit][s.Name], true
	}
	if !shown.lacks(s) {
		return nil
	}
	err = p.client.post(ctx, s)
	// A post that failed may have arrived all the same.
	shown.known = err == nil
	if err == nil || s.Stage == Pending {
		shown.stage = s.Stage
	}
	if err != nil {
		return err
	}
	p.paidUntil[s.Name] = cmp.Or(p.paidUntil[s.Name], now).Add(postGap)
	if shown.posts++; shown.posts >= calmPosts {
		shown.calmUntil = now.Add(min(postGap<<min(shown.posts-calmPosts, 10), maxFlapWait))
	}
	return nil
}

// isAboutOneStatus reports whether the host may well take other statuses.
func isAboutOneStatus(err error) bool {
	refusal, ok := errors.AsType[*statusError](err)
	return ok && (refusal.code == http.StatusBadRequest || refusal.code == http.StatusNotFound || refusal.code == http.StatusUnprocessableEntity)
}
