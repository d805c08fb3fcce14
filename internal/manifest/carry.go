package manifest

import "slices"

// Carry returns onto with the changes between from and to made to it, field by field.
// Those changes win, and all else in onto stays. A change inside a list item or a struct
// that onto lacks brings all of it along, because a part would not be valid.
func (s *Schema) Carry(onto, from, to Object) Object {
	carried := s.top(to, onto, from).carry(objectSlot(onto), objectSlot(from), objectSlot(to))
	if !carried.present {
		return nil
	}
	return carried.object()
}

func (p place) carry(onto, from, to slot) slot {
	switch {
	case from.same(to):
		return onto
	case onto.same(from):
		return to
	case allMaps(onto, from, to):
		return p.carryFields(onto, from, to)
	}
	if lists := p.published.keyed(onto, from, to); lists != nil {
		items := p.carryItems(lists[0], lists[1], lists[2])
		return slot{items, len(items) > 0 || to.present && len(to.items()) == 0}
	}
	return to
}

func (p place) carryFields(onto, from, to slot) slot {
	unit := p.isUnit(from.object())
	if unit && (!onto.present || !to.present) {
		return to
	}
	out := shallowCopy(onto.object())
	for _, name := range fieldNames(from.object(), to.object()) {
		p.field(name).carry(slotAt(out, name), slotAt(from.object(), name), slotAt(to.object(), name)).storeIn(out, name)
	}
	return slot{out, len(out) > 0 || unit || to.present && len(to.object()) == 0}
}

func (p place) carryItems(onto, from, to keyedList) []any {
	merged := shallowCopy(onto.items)
	for _, id := range fieldNames(from.items, to.items) {
		p.item().carry(slotAt(onto.items, id), slotAt(from.items, id), slotAt(to.items, id)).storeIn(merged, id)
	}
	order := onto.sharedWith(keyedList{items: merged})
	if from.reorders(to) {
		wanted := to.sharedWith(onto)
		for i, id := range order {
			if to.has(id) {
				order[i], wanted = wanted[0], wanted[1:]
			}
		}
	}
	// A new item goes after the one it follows in to: init containers and variables depend on their order.
	next := 0
	for _, id := range to.order {
		if onto.has(id) {
			next = slices.Index(order, id) + 1
		} else if slotAt(merged, id).present {
			order = slices.Insert(order, next, id)
			next++
		}
	}
	items := make([]any, len(order))
	for i, id := range order {
		items[i] = merged[id]
	}
	return items
}
