package solve

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// How many proposals each stage of an attempt takes.
const (
	firstGuesses = 2
	maxMarked    = 200
	probeRounds  = 4
	maxLanded    = 10
	lastGuesses  = 8
)

// attempt looks for the step that closes one gap.
type attempt struct {
	*search
	from *state
	gap  gap
	// fallback is the step with the fewest other effects.
	fallback *state
	// objection is why the likeliest proposal may not be written, and rejected is set if it does not render.
	objection string
	rejected  string
}

// run returns the state after the best step, or nil.
func (a *attempt) run(ctx context.Context) (*state, error) {
	proposals := a.catalogs[a.gap.key].propose(a.gap, a.from.tree)
	if len(proposals) > 0 && proposals[0].score >= likely {
		changes := a.plan(a.with(proposals[0])).changes
		a.objection = a.secrets.objection(changes)
		likeliest, err := a.try(ctx, a.with(proposals[0]))
		if err != nil {
			return nil, err
		}
		// A map or a list may only have been given the wrong form, and then its failure says nothing.
		scalar := isScalar(get(proposals[0].applyTo(a.from.tree), proposals[0].candidate))
		if failure := a.failures[jsonOf(Apply(a.problem.Request.Values, changes))]; likeliest == nil && failure != nil && scalar {
			a.rejected = fmt.Sprintf("the chart refuses this edit in the value %s: %v", proposals[0].candidate, failure)
		}
	}
	first := min(firstGuesses, len(proposals))
	if next, err := a.tryEach(ctx, proposals[:first]); next != nil || err != nil {
		return next, err
	}
	rest := proposals[first:]
	if a.fallback != nil {
		// What is left to find is a narrower key, which is worth fewer renders.
		rest = slices.DeleteFunc(rest, func(p proposal) bool { return p.score < printedNear || p.isSwitch })
	}
	for range probeRounds {
		// A key that lands may hide another, so the rest are marked again without it.
		landed, err := a.probe(ctx, rest)
		if err != nil {
			return nil, err
		}
		if len(landed) == 0 {
			break
		}
		hasLanded := func(p proposal) bool { return !p.unmarkable && landed[p.candidate.String()] }
		chosen := slices.DeleteFunc(slices.Clone(rest), func(p proposal) bool { return !hasLanded(p) })
		if next, err := a.tryEach(ctx, chosen[:min(maxLanded, len(chosen))]); next != nil || err != nil {
			return next, err
		}
		rest = slices.DeleteFunc(rest, hasLanded)
	}
	// No marker shows a switch or a removal, or a key that another marker turned off.
	rest = slices.DeleteFunc(rest, func(p proposal) bool { return !p.unmarkable && p.score < likely })
	if next, err := a.tryEach(ctx, rest[:min(lastGuesses, len(rest))]); next != nil || err != nil {
		return next, err
	}
	return a.fallback, nil
}

func (a *attempt) with(p proposal) []proposal { return append(slices.Clip(a.from.steps), p) }

// tryEach returns the first proposal that closes the gap with no other effect.
func (a *attempt) tryEach(ctx context.Context, proposals []proposal) (*state, error) {
	for _, p := range proposals {
		next, err := a.try(ctx, a.with(p))
		if next != nil && !a.accept(p, next) {
			if second, ok := a.correct(p, next); ok {
				next, err = a.try(ctx, a.with(second))
			}
		}
		if err != nil || next != nil && a.accept(p, next) {
			return next, err
		}
	}
	return nil, nil
}

// accept reports whether a step closes the gap with no other effect. It keeps the best that has some.
func (a *attempt) accept(p proposal, next *state) bool {
	switch {
	case !a.isProgress(next):
	case len(next.effects) <= len(a.from.effects):
		return true
	case p.isSwitch && a.gap.kind != wholeObject:
		// A switch that does more than the edit only happens to include it.
	case a.fallback == nil || len(next.effects) < len(a.fallback.effects):
		a.fallback = next
	}
	return false
}

// isProgress reports whether the gap is closed, and no edited field is further from its goal.
func (a *attempt) isProgress(next *state) bool {
	allowed := map[string]int{a.gap.id(): -1}
	for _, g := range a.from.open {
		allowed[g.id()]++
	}
	for _, g := range next.open {
		if allowed[g.id()]--; allowed[g.id()] < 0 {
			return false
		}
	}
	return true
}

// correct learns from a miss. If the key took the place of what the template made, it must repeat that.
// If its text came out with a prefix or a suffix, those come off the wanted text.
func (a *attempt) correct(p proposal, outcome *state) (proposal, bool) {
	if p.whole != nil {
		p.change = p.whole
		return p, !slices.ContainsFunc(outcome.open, func(g gap) bool { return g.id() == a.gap.id() })
	}
	tried := textOf(get(outcome.tree, p.candidate))
	i := slices.IndexFunc(outcome.open, func(g gap) bool { return g.overlaps(a.gap) && isScalar(g.have()) })
	if tried == "" || i < 0 || outcome.open[i].have().Equal(a.gap.have()) {
		return p, false
	}
	got, want := textOf(outcome.open[i].have()), textOf(a.gap.want())
	if a.gap.kind == textPart {
		want = a.gap.hunk.applyTo(textOf(a.gap.have()))
	}
	for at := range len(got) {
		if !strings.HasPrefix(got[at:], tried) {
			continue
		}
		rest, hasPrefix := strings.CutPrefix(want, got[:at])
		if text, hasSuffix := strings.CutSuffix(rest, got[at+len(tried):]); hasPrefix && hasSuffix {
			p.change = setText(text)
			return p, true
		}
	}
	return p, false
}
