package manifest

import "slices"

// Lookup returns the value at p. Where p picks several list items, the first that has a value wins.
func Lookup(o Object, p Path) (any, bool) {
	found := lookupSlot(objectSlot(o), p)
	return found.value, found.present
}

func lookupSlot(at slot, p Path) slot {
	if len(p) == 0 {
		return at
	}
	if p[0].kind == stepField {
		return lookupSlot(slotAt(at.object(), p[0].name), p[1:])
	}
	for i, item := range at.items() {
		if p[0].picks(i, item) {
			if found := lookupSlot(filled(item), p[1:]); found.present {
				return found
			}
		}
	}
	return slot{}
}

// Mask returns o without the given fields, and without the maps and lists that this empties.
// A path that ends in [0] or [*] masks the whole list, because taking an item out renumbers the rest.
func Mask(o Object, paths []Path) Object {
	return Restore(o, nil, paths)
}

// Restore returns o with live's values, or their absence, at the given paths.
// It adds no list item just to hold a field.
func Restore(o, live Object, paths []Path) Object {
	if o == nil {
		return nil
	}
	for _, p := range paths {
		for len(p) > 0 && (p[len(p)-1].kind == stepIndex || p[len(p)-1].kind == stepEvery) {
			p = p[:len(p)-1]
		}
		if len(p) > 0 {
			o = restoreSlot(filled(o), objectSlot(live), p).object()
		}
	}
	return o
}

// restoreSlot returns an emptied map or list as a value that is not present.
func restoreSlot(at, live slot, p Path) slot {
	switch {
	case len(p) == 0:
		return live
	case p[0].kind == stepField:
		return restoreField(at, live, p)
	case at.present && at.items() == nil:
		return at
	case len(p) == 1:
		return restoreItems(at, live, p[0])
	case !at.present:
		return at
	}
	list := slices.Clone(at.items())
	for i, item := range list {
		if p[0].picks(i, item) {
			list[i] = restoreSlot(filled(item), counterpart(p, i, item, live.items()), p[1:]).value
		}
	}
	return filled(list)
}

func restoreField(at, live slot, p Path) slot {
	if !allMaps(at) {
		return at
	}
	name := p[0].name
	before := slotAt(at.object(), name)
	after := restoreSlot(before, slotAt(live.object(), name), p[1:])
	if !before.present && !after.present {
		return at
	}
	out := shallowCopy(at.object())
	after.storeIn(out, name)
	return slot{out, len(out) > 0}
}

// restoreItems swaps the items that step picks for those that it picks in live, at live's positions.
func restoreItems(at, live slot, step pathStep) slot {
	list := slices.DeleteFunc(slices.Clone(at.items()), func(item any) bool { return step.picks(0, item) })
	for i, item := range live.items() {
		if step.picks(i, item) {
			list = slices.Insert(list, min(i, len(list)), item)
		}
	}
	if len(list) == 0 && len(at.items()) == 0 {
		return at
	}
	return slot{list, len(list) > 0}
}

// counterpart finds the live item that stands for item, which p[0] picked: its namesake,
// or one that is the same but for the field at p, or else the one in its position.
func counterpart(p Path, position int, item any, live []any) slot {
	name := stringAt(filled(item).object(), "name")
	rest := func(item any) any { return restoreSlot(filled(item), slot{}, p[1:]).value }
	var picked []any
	for i, other := range live {
		if !p[0].picks(i, other) {
			continue
		}
		if name != "" && stringAt(filled(other).object(), "name") == name {
			return filled(other)
		}
		picked = append(picked, other)
	}
	if len(picked) == 0 {
		return slot{}
	}
	own := rest(item)
	twin := slices.IndexFunc(picked, func(other any) bool { return sameJSON(own, rest(other)) })
	inPlace := position < len(live) && p[0].picks(position, live[position])
	switch {
	case p[0].kind != stepEvery && len(picked) == 1:
		return filled(picked[0])
	case inPlace && name == "" && (twin < 0 || sameJSON(own, rest(live[position]))):
		return filled(live[position])
	case twin >= 0:
		return filled(picked[twin])
	}
	return slot{}
}
