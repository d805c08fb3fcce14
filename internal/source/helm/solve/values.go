package solve

import (
	"maps"
	"slices"

	"github.com/backflow-dev/backflow/internal/object"
)

// Change sets one value. A list is always set whole.
type Change struct {
	Key []string
	// Value is nil for the null that drops a chart's default.
	Value any
	// Delete says that the user's values lose the key.
	Delete bool
}

// Apply returns values with the changes.
func Apply(values object.Map, changes []Change) object.Map {
	tree := object.SlotOf(values)
	for _, change := range changes {
		tree = put(tree, object.FieldPath(change.Key...), object.Slot{Value: change.Value, Present: !change.Delete})
	}
	return tree.Map()
}

// get returns what is at a key of fields and indexes.
func get(tree object.Slot, key object.Path) object.Slot {
	for _, step := range key {
		switch {
		case step.Kind == object.StepField:
			tree = object.SlotAt(tree.Map(), step.Name)
		case step.Index < len(tree.Items()):
			tree = object.Filled(tree.Items()[step.Index])
		default:
			return object.Slot{}
		}
	}
	return tree
}

// put returns the tree with value at a key, and shares the rest with it.
func put(tree object.Slot, key object.Path, value object.Slot) object.Slot {
	if len(key) == 0 {
		return value
	}
	step, before := key[0], get(tree, key[:1])
	if !before.Present && (!value.Present || step.Kind == object.StepIndex) {
		return tree
	}
	child := put(before, key[1:], value)
	if step.Kind == object.StepField {
		fields := object.ShallowCopy(tree.Map())
		child.StoreIn(fields, step.Name)
		return object.Filled(fields)
	}
	items := slices.Clone(tree.Items())
	if !child.Present {
		return object.Filled(slices.Delete(items, step.Index, step.Index+1))
	}
	items[step.Index] = child.Value
	return object.Filled(items)
}

// changesBetween returns what the user's values need so that the values in effect go from one tree to the other.
func changesBetween(key []string, from, to, defaults object.Slot) (changes []Change) {
	switch {
	case from.Equal(to), from.Value == nil && to.Value == nil:
	case len(to.Map()) > 0 && (from.Map() != nil || isEmpty(from)), to.Map() != nil && len(from.Map()) > 0:
		for _, name := range fieldNames(from.Map(), to.Map()) {
			at := func(s object.Slot) object.Slot { return object.SlotAt(s.Map(), name) }
			changes = append(changes, changesBetween(append(slices.Clip(key), name), at(from), at(to), at(defaults))...)
		}
	default:
		changes = append(changes, Change{Key: key, Value: to.Value, Delete: to.Value == nil && defaults.Value == nil})
	}
	return changes
}

// withoutEmptied returns to without the maps that have lost their last entry, unless the chart has them too.
func withoutEmptied(from, to, defaults object.Slot) object.Slot {
	if len(from.Map()) == 0 || to.Map() == nil {
		return to
	}
	kept := object.Map{}
	for name := range to.Map() {
		at := func(s object.Slot) object.Slot { return object.SlotAt(s.Map(), name) }
		withoutEmptied(at(from), at(to), at(defaults)).StoreIn(kept, name)
	}
	return object.Slot{Value: kept, Present: len(kept) > 0 || defaults.Value != nil}
}

func fieldNames(a, b object.Map) []string {
	both := object.ShallowCopy(a)
	maps.Copy(both, b)
	return slices.Sorted(maps.Keys(both))
}

func isList(s object.Slot) bool {
	_, ok := s.Value.([]any)
	return ok
}

func isScalar(s object.Slot) bool { return s.Value != nil && s.Map() == nil && !isList(s) }

func isEmpty(s object.Slot) bool {
	return s.Value == "" || !isScalar(s) && len(s.Map()) == 0 && len(s.Items()) == 0
}

// textOf spells a scalar, and is empty for all else.
func textOf(s object.Slot) string {
	text, _ := object.ScalarText(s.Value)
	return text
}

func jsonOf(value any) string { return string(object.Pack(object.Map{"": value})) }

// eachNode calls visit for everything below the top of a tree, parents first.
func eachNode(key object.Path, tree object.Slot, visit func(key object.Path, value object.Slot)) {
	if len(key) > 0 {
		visit(key, tree)
	}
	for _, name := range slices.Sorted(maps.Keys(tree.Map())) {
		eachNode(key.Fields(name), object.SlotAt(tree.Map(), name), visit)
	}
	for i, item := range tree.Items() {
		eachNode(append(slices.Clip(key), object.Step{Kind: object.StepIndex, Index: i}), object.Filled(item), visit)
	}
}

// names returns the fields of a path, without its list items.
func names(path object.Path) (fields []string) {
	for _, step := range path {
		if step.Kind == object.StepField {
			fields = append(fields, step.Name)
		}
	}
	return fields
}

func hasPrefix(list, prefix []string) bool {
	return len(prefix) <= len(list) && slices.Equal(list[:len(prefix)], prefix)
}

func last(list []string) string {
	if len(list) == 0 {
		return ""
	}
	return list[len(list)-1]
}
