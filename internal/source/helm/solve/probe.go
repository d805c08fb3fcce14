package solve

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/helm/render"
)

// maxProbes bounds the renders that one probe spends on finding the markers that a chart refuses.
const maxProbes = 12

// probe gives each proposal's key a marker of its type, and returns keys whose markers land near the gap.
// Where the chart refuses the markers, it halves them, and stops at the first half from which one lands.
func (a *attempt) probe(ctx context.Context, proposals []proposal) (map[string]bool, error) {
	var marked []proposal
	seen := map[string]bool{}
	for _, p := range proposals {
		key := p.candidate.String()
		if !p.unmarkable && !seen[key] && len(marked) < maxMarked && !a.secrets.covers(names(p.candidate)) {
			seen[key], marked = true, append(marked, p)
		}
	}
	landed := map[string]bool{}
	// The likelier half is at the end, and goes first.
	pending := [][]proposal{marked}
	for left := maxProbes; left > 0 && len(pending) > 0 && len(marked) > 0 && len(landed) == 0; left-- {
		group := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		rendered, err := a.renderMarked(ctx, group)
		if err != nil {
			return nil, err
		}
		if rendered == nil && len(group) > 1 {
			pending = append(pending, group[len(group)/2:], group[:len(group)/2])
		}
		for i, p := range group {
			if near := jsonOf(nearest(rendered, a.gap.pathTo(p.depth))); strings.Contains(near, fmt.Sprint(marker(i))) {
				landed[p.candidate.String()] = true
			}
		}
	}
	return landed, nil
}

func marker(i int) int64 { return int64(2617 + 3*i) }

// renderMarked returns the gap's object with a marker in each key, or nil if it does not render.
func (a *attempt) renderMarked(ctx context.Context, group []proposal) (object.Map, error) {
	tree := a.from.tree
	for i, p := range group {
		value := get(tree, p.candidate)
		if isEmpty(value) {
			value = p.change(value)
		}
		tree = put(tree, p.candidate, object.Filled(mark(value.Value, marker(i))))
	}
	request := a.problem.Request
	request.Values = Apply(request.Values, changesBetween(nil, a.start.tree, tree, a.defaults))
	request.SkipSchema, request.Only = true, a.catalogs[a.gap.key].template
	result, err := a.render(ctx, request)
	if result == nil {
		return nil, err
	}
	// A marker may have changed the name.
	similar := slices.DeleteFunc(slices.Clone(result.Objects), func(o render.Object) bool {
		return o.Template != request.Only || o.Key.Kind != a.gap.key.Kind
	})
	if i := slices.IndexFunc(similar, func(o render.Object) bool { return o.Key == a.gap.key }); i >= 0 || len(similar) == 1 {
		return similar[max(i, 0)].Content.Object(), nil
	}
	return nil, nil
}

// mark returns a value like the given one that has the marker in it.
func mark(value any, marker int64) any {
	word := fmt.Sprintf("m%d", marker)
	switch value := value.(type) {
	case string:
		// A text of several lines may be YAML, and stays so.
		body := strings.TrimRight(value, "\n")
		return body + word + value[len(body):]
	case int64, float64:
		return marker
	case []any:
		if len(value) == 0 {
			return []any{word}
		}
		return append(slices.Clip(value), mark(value[len(value)-1], marker))
	case object.Map:
		marked := object.ShallowCopy(value)
		if name := nameOf(value); name != "" {
			marked["name"] = name + word
			return marked
		}
		// The new entry has the shape of the others.
		marked[word] = word
		if like := value[last(slices.Sorted(maps.Keys(value)))]; object.Filled(like).Map() != nil {
			marked[word] = like
		}
		return marked
	}
	return value
}

// nearest returns what is at a path, or the list in which a marker has moved or renamed the item.
func nearest(o object.Map, path object.Path) any {
	for len(path) > 0 {
		value, found := object.Lookup(o, path)
		switch inList := slices.ContainsFunc(path, func(s object.Step) bool { return s.Kind != object.StepField }); {
		case found && path[len(path)-1].Kind != object.StepIndex:
			return value
		case !inList:
			return nil
		case path[len(path)-1].Kind == object.StepField:
			if _, hasParent := object.Lookup(o, path[:len(path)-1]); hasParent {
				return nil
			}
		}
		path = path[:len(path)-1]
	}
	return nil
}
