package solve

import (
	"cmp"
	"slices"

	"github.com/backflow-dev/backflow/internal/object"
)

// gap is one difference between an object as it is rendered and as it should be. Gaps are as small as can be,
// since each may need a value of its own.
type gap struct {
	key  object.Key
	kind gapKind
	// trail leads from the object to the field, or to the list of an item.
	trail []place
	// item is the list item to add or to remove, and position the index that an added one should have.
	item     any
	position int
	// hunk is the part of a text to change.
	hunk hunk
}

type gapKind uint8

const (
	wholeField gapKind = iota
	textPart
	missingItem
	extraItem
	itemOrder
	wholeObject
)

// place is one step into both versions of an object. A list's index is that of the wanted version.
type place struct {
	step       object.Step
	have, want object.Slot
}

func (g gap) have() object.Slot { return g.trail[len(g.trail)-1].have }
func (g gap) want() object.Slot { return g.trail[len(g.trail)-1].want }

func (g gap) path() object.Path { return g.pathTo(len(g.trail) - 1) }

func (g gap) pathTo(depth int) (path object.Path) {
	for _, p := range g.trail[1 : depth+1] {
		path = append(path, p.step)
	}
	return path
}

// id is the same for a gap that two renders both leave open.
func (g gap) id() string {
	return g.key.Group + g.key.String() + g.path().String() + jsonOf([]any{int64(g.kind), g.item, g.hunk.old, g.hunk.new})
}

func (g gap) isOfList() bool {
	return g.kind == missingItem || g.kind == extraItem || g.kind == itemOrder
}

// itemsLast has the items of a list edited before any is added or removed, which renumbers them.
func itemsLast(a, b gap) int { return cmp.Compare(max(a.kind, textPart), max(b.kind, textPart)) }

func (g gap) overlaps(other gap) bool { return g.key == other.key && g.path().Overlaps(other.path()) }

func (g gap) into(step object.Step, have, want object.Slot) gap {
	g.trail = append(slices.Clip(g.trail), place{step: step, have: have, want: want})
	return g
}

// differ finds gaps.
type differ struct {
	// added has the identities of the list items that the edits add. They may land elsewhere in their lists.
	added map[string]bool
}

func (d differ) objects(key object.Key, have, want object.Map) []gap {
	top := gap{key: key, trail: []place{{have: object.SlotOf(have), want: object.SlotOf(want)}}}
	if (have == nil) != (want == nil) {
		top.kind = wholeObject
		return []gap{top}
	}
	return d.below(top)
}

func (d differ) below(at gap) (gaps []gap) {
	have, want := at.have(), at.want()
	// either reports whether both sides are of a kind, or one is and the other is missing.
	either := func(is func(object.Slot) bool) bool {
		return (is(have) || have.Value == nil) && (is(want) || want.Value == nil)
	}
	switch {
	case have.Equal(want), have.Value == nil && want.Value == nil:
		return nil
	case isEmpty(have) && isEmpty(want):
		// Such as emptyDir: {}, which says something by being there.
	case either(func(s object.Slot) bool { return s.Map() != nil }):
		for _, name := range fieldNames(have.Map(), want.Map()) {
			gaps = append(gaps, d.below(at.into(object.Step{Name: name}, object.SlotAt(have.Map(), name), object.SlotAt(want.Map(), name)))...)
		}
		return gaps
	case either(isList) && len(have.Items())+len(want.Items()) <= maxItems:
		return d.lists(at)
	case isText(have) && isText(want):
		for _, h := range hunks(textOf(have), textOf(want), last(names(at.path())) == "image") {
			at.kind, at.hunk = textPart, h
			gaps = append(gaps, at)
		}
		return gaps
	}
	return []gap{at}
}

func isText(s object.Slot) bool {
	text, _ := s.Value.(string)
	return text != ""
}
