package solve

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/helm/render"
)

// search closes gaps one after another. It never takes back a step, but for dropping those that prove needless.
type search struct {
	problem Problem
	judge   *judge
	secrets secrets
	// catalogs has one for each edited object.
	catalogs map[object.Key]*catalog
	defaults object.Slot
	start    *state

	rendersLeft int
	// tried has the outcome of each set of changes, nil for one that does not render.
	tried map[string]*state
	// failures has the chart's own reason for those.
	failures map[string]error
}

// state is a change of values, and what it renders.
type state struct {
	steps []proposal
	// tree has the values in effect.
	tree          object.Slot
	changes       []Change
	result        *render.Result
	open, effects []gap
}

func newSearch(ctx context.Context, problem Problem) (*search, error) {
	s := &search{problem: problem, catalogs: map[object.Key]*catalog{}, tried: map[string]*state{}, failures: map[string]error{}, start: &state{result: problem.Base}}
	templates := map[object.Key]string{}
	for _, o := range problem.Base.Objects {
		templates[o.Key] = o.Template
	}
	for _, key := range sortedKeys(problem.Edits) {
		if key.IsSecret() {
			return nil, &Refusal{Key: key, Reason: "a Secret's values are never written to a chart's values"}
		}
		if templates[key] == "" {
			return nil, &Refusal{Key: key, Reason: "the chart does not render it"}
		}
	}
	s.judge = newJudge(problem)
	s.start.open = s.judge.asked
	if len(s.start.open) > maxFields {
		return nil, &Refusal{Key: s.start.open[0].key, Reason: fmt.Sprintf("more than %d fields were edited", maxFields)}
	}
	s.rendersLeft = baseRenders + rendersForField*len(s.start.open)
	for _, g := range s.start.open {
		if s.catalogs[g.key] != nil {
			continue
		}
		outline, err := problem.Chart.Inspect(ctx, problem.Request, templates[g.key])
		if err != nil {
			return nil, err
		}
		s.catalogs[g.key] = newCatalog(templates[g.key], outline, problem.Request.Values, problem.Volatile[g.key])
		// Outlines differ in the nulls that schemas add, which change nothing.
		s.start.tree, s.defaults = s.catalogs[g.key].values, object.SlotOf(outline.Defaults.Object())
	}
	s.secrets = newSecrets(problem, s.defaults)
	return s, nil
}

func (s *search) run(ctx context.Context) (*state, error) {
	now := s.start
	for len(now.open) > 0 {
		next, err := s.guessAll(ctx, now)
		if err == nil && next == nil {
			next, err = s.closeOne(ctx, now)
		}
		if err != nil {
			return nil, err
		}
		now = next
	}
	return s.tidy(ctx, now)
}

// guessAll tries the best proposals for all gaps in one render. That ends most searches.
func (s *search) guessAll(ctx context.Context, now *state) (*state, error) {
	if len(now.open) == 1 {
		return nil, nil
	}
	steps := slices.Clone(now.steps)
	tree := now.tree
	for _, g := range now.open {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		proposals := s.catalogs[g.key].propose(g, now.tree)
		if len(proposals) > 0 && !get(tree, proposals[0].candidate).Equal(get(now.tree, proposals[0].candidate)) {
			// An earlier gap has changed that key, and may have closed this one too.
			if key := proposals[0].candidate; get(tree, key).Equal(get(proposals[0].applyTo(now.tree), key)) {
				continue
			}
			proposals = s.catalogs[g.key].propose(g, tree)
		}
		if len(proposals) > 0 {
			steps, tree = append(steps, proposals[0]), proposals[0].applyTo(tree)
		}
	}
	next, err := s.try(ctx, steps)
	if next == nil || len(next.open) > 0 || len(next.effects) > len(now.effects) {
		return nil, err
	}
	return next, nil
}

// closeOne closes the first gap that it can. One that it cannot may still close along with another.
func (s *search) closeOne(ctx context.Context, now *state) (*state, error) {
	var refusal error
	for _, g := range now.open {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		a := attempt{search: s, from: now, gap: g}
		next, err := a.run(ctx)
		if next != nil || err != nil {
			return next, err
		}
		if refusal == nil {
			refusal = s.refuse(g, a.reason())
		}
	}
	return nil, refusal
}

// tidy drops each key that the edits do without, and the maps that removals have emptied.
func (s *search) tidy(ctx context.Context, best *state) (*state, error) {
	// These renders are always afforded, since a needless key must not be written.
	s.rendersLeft = len(best.steps) + 1
	prefer := func(steps []proposal) error {
		next, err := s.try(ctx, steps)
		if next != nil && len(next.open) == 0 && len(next.effects) <= len(best.effects) {
			best = next
		}
		return err
	}
	for _, step := range best.steps {
		rest := slices.DeleteFunc(slices.Clone(best.steps), func(p proposal) bool { return p.candidate.String() == step.candidate.String() })
		if len(rest) == len(best.steps) {
			continue
		}
		if err := prefer(rest); err != nil {
			return nil, err
		}
	}
	prune := proposal{change: func(tree object.Slot) object.Slot { return withoutEmptied(s.start.tree, tree, s.defaults) }}
	if err := prefer(append(slices.Clip(best.steps), prune)); err != nil {
		return nil, err
	}
	return best, nil
}

func (s *search) plan(steps []proposal) *state {
	next := &state{steps: steps, tree: s.start.tree}
	for _, step := range steps {
		next.tree = step.applyTo(next.tree)
	}
	next.changes = changesBetween(nil, s.start.tree, next.tree, s.defaults)
	return next
}

// try renders the steps for real. It returns nil if they may not be written, or do not render.
func (s *search) try(ctx context.Context, steps []proposal) (*state, error) {
	next := s.plan(steps)
	if len(next.changes) == 0 || s.secrets.objection(next.changes) != "" {
		return nil, nil
	}
	request := s.problem.Request
	request.Values = Apply(request.Values, next.changes)
	id := jsonOf(request.Values)
	known, again := s.tried[id]
	if !again {
		result, err := s.renderAsText(ctx, request, next.changes)
		if err != nil {
			return nil, err
		}
		if result != nil && !s.repeatsKey(result) {
			known = &state{result: result}
			known.open, known.effects = s.judge.compare(result)
		}
		s.tried[id] = known
	}
	if known == nil {
		return nil, nil
	}
	next.result, next.open, next.effects = known.result, known.open, known.effects
	return next, nil
}

// repeatsKey reports whether a value only has its effect by giving a key that the template has already.
func (s *search) repeatsKey(result *render.Result) bool {
	return slices.ContainsFunc(result.Objects, func(o render.Object) bool {
		return o.RepeatsKey && !slices.ContainsFunc(s.problem.Base.Objects, func(was render.Object) bool { return was.RepeatsKey && was.Template == o.Template })
	})
}

// renderAsText renders, unless the chart would run an edit's text as a template. Whoever may edit an object
// must not get to run one with the rights of whatever installs the chart.
func (s *search) renderAsText(ctx context.Context, request render.Request, changes []Change) (*render.Result, error) {
	hasAction := func(value any) bool { return strings.Contains(jsonOf(value), "{{") }
	if slices.ContainsFunc(s.start.open, func(g gap) bool { return hasAction(g.want().Value) }) &&
		slices.ContainsFunc(changes, func(c Change) bool { return hasAction([]any{c.Value, strings.Join(c.Key, " ")}) }) {
		// With doubled braces no template parses, and text is still text.
		broken := request
		changed := object.Content(strings.ReplaceAll(string(object.Pack(Apply(nil, changes))), "{{", "{{{{"))
		broken.Values = Apply(s.problem.Request.Values, changesBetween(nil, object.Slot{}, object.SlotOf(changed.Object()), object.Slot{}))
		if result, err := s.render(ctx, broken); result == nil {
			return nil, err
		}
	}
	return s.render(ctx, request)
}

// render returns nil if the chart refuses the values, or no render is left.
func (s *search) render(ctx context.Context, request render.Request) (*render.Result, error) {
	if s.rendersLeft == 0 {
		return nil, nil
	}
	s.rendersLeft--
	result, err := s.problem.Chart.Render(ctx, request)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, render.ErrLimit):
		return nil, err
	case err != nil:
		// Most guesses are wrong, and a chart may say so.
		s.failures[jsonOf(request.Values)] = err
		return nil, nil
	}
	return result, nil
}
