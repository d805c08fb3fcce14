package render

import (
	"context"
	"maps"
	"slices"

	"github.com/backflow-dev/backflow/internal/object"
)

// Volatile returns the fields of a request's result that differ under another seed. The empty path stands for an
// object whose name differs. It renders only if the result is Seeded.
func (r *Renderer) Volatile(ctx context.Context, request Request, result *Result) (map[object.Key][]object.Path, error) {
	if !result.Seeded {
		return nil, nil
	}
	request.Seed = request.Seed.Other()
	second, err := r.Render(ctx, request)
	if err != nil {
		return nil, err
	}
	others := map[object.Key]object.Content{}
	for _, o := range second.Objects {
		others[o.Key] = o.Content
	}
	volatile := map[object.Key][]object.Path{}
	for _, o := range result.Objects {
		if other := others[o.Key]; other != o.Content {
			volatile[o.Key] = differences(object.Path{}, object.SlotOf(o.Content.Object()), object.SlotOf(other.Object()))
		}
	}
	return volatile, nil
}

func differences(path object.Path, a, b object.Slot) (paths []object.Path) {
	switch {
	case a.Equal(b):
	case a.Map() != nil && b.Map() != nil:
		both := maps.Clone(a.Map())
		maps.Copy(both, b.Map())
		for _, name := range slices.Sorted(maps.Keys(both)) {
			paths = append(paths, differences(path.Fields(name), object.SlotAt(a.Map(), name), object.SlotAt(b.Map(), name))...)
		}
	case len(a.Items()) > 0 && len(a.Items()) == len(b.Items()):
		for i, item := range a.Items() {
			step := object.Step{Kind: object.StepIndex, Index: i}
			if name := nameOf(item); name != "" && name == nameOf(b.Items()[i]) {
				step = object.Step{Kind: object.StepMatch, Match: []object.Match{{Key: "name", Value: name}}}
			}
			paths = append(paths, differences(append(slices.Clip(path), step), object.Filled(item), object.Filled(b.Items()[i]))...)
		}
	default:
		paths = append(paths, path)
	}
	return paths
}

func nameOf(item any) string {
	name, _ := object.Filled(item).Map()["name"].(string)
	return name
}
