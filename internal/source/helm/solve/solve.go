// Package solve finds the change of a chart's values that renders an edit. It has no rule for any particular chart.
//
// It ranks guesses by what a template is seen to print where, and uses markers when the best guesses fail.
// Only a real render decides, so a bad guess costs time and never gives a wrong answer.
package solve

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/helm/render"
)

// Chart is a *render.Renderer, or a wrapper that changes its results.
type Chart interface {
	Render(ctx context.Context, request render.Request) (*render.Result, error)
	Inspect(ctx context.Context, request render.Request, template string) (*render.Outline, error)
}

// Problem is a release and edits of its objects.
type Problem struct {
	Chart   Chart
	Request render.Request
	// Base is what Request renders.
	Base *render.Result
	// Volatile has the fields that depend on the seed. Edits of them are ignored, and they are never copied into values.
	Volatile map[object.Key][]object.Path
	// Edits has objects of Base as they should be. An empty one should go. Their namespaces are ignored.
	Edits map[object.Key]object.Content
	// Normalize gives two spellings of an edited object one form. If it is nil, only built-in kinds' defaults are known.
	Normalize func(object.Map) object.Map
}

// Solution is a change of values that renders all edits.
type Solution struct {
	Changes []Change
	// Values are the request's, with the changes, and Result is what they render. Besides the Effects, it may differ
	// from the edits in checksums, in version labels, and in the position of a new list item where that means nothing.
	Values object.Map
	Result *render.Result
	// Effects are what else changes. They are empty if any change was found that has none.
	Effects []Effect
}

// Effect is a change that no one asked for. It has no values, which may be a Secret's.
type Effect struct {
	Key object.Key
	// Path is empty if the whole object is created or deleted.
	Path             object.Path
	Created, Deleted bool
}

func (e Effect) String() string {
	switch {
	case e.Created:
		return "creates " + e.Key.String()
	case e.Deleted:
		return "deletes " + e.Key.String()
	}
	return fmt.Sprintf("changes %s of %s", e.Path, e.Key)
}

// The most that a search may cost: its renders grow with the number of edited fields.
const (
	maxTime         = 2 * time.Minute
	baseRenders     = 40
	rendersForField = 10
	maxFields       = 200
	// Longer lists are compared whole, and further keys are not tried.
	maxItems      = 2000
	maxCandidates = 20_000
	maxVisits     = 1_000_000
)

// Solve returns the smallest change that it finds for all the edits, or a *Refusal for one of them.
func Solve(ctx context.Context, problem Problem) (*Solution, error) {
	limited, cancel := context.WithTimeout(ctx, maxTime)
	defer cancel()
	s, err := newSearch(limited, problem)
	if err != nil {
		return nil, err
	}
	end, err := s.run(limited)
	if ctx.Err() == nil && errors.Is(err, context.DeadlineExceeded) {
		return nil, s.refuse(s.start.open[0], fmt.Sprintf("no value for it was found in %s", maxTime))
	}
	if err != nil {
		return nil, err
	}
	solution := &Solution{Changes: end.changes, Values: Apply(problem.Request.Values, end.changes), Result: end.result}
	for _, g := range end.effects {
		whole := g.kind == wholeObject
		effect := Effect{Key: g.key, Path: g.path(), Created: whole && g.have().Present, Deleted: whole && !g.have().Present}
		if !slices.ContainsFunc(solution.Effects, func(e Effect) bool { return e.String() == effect.String() }) {
			solution.Effects = append(solution.Effects, effect)
		}
	}
	return solution, nil
}

func sortedKeys[V any](m map[object.Key]V) []object.Key {
	return slices.SortedFunc(maps.Keys(m), object.Key.Compare)
}
