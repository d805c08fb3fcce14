package manifest

import (
	"maps"
	"math"
	"slices"
	"strconv"
)

// slot is a place that may hold a value. It tells an absent field from a null one.
type slot struct {
	value   any
	present bool
}

func filled(value any) slot { return slot{value, true} }

func objectSlot(o Object) slot { return slot{o, o != nil} }

func slotAt(m Object, name string) slot {
	value, present := m[name]
	return slot{value, present}
}

func (s slot) storeIn(m Object, name string) {
	if s.present {
		m[name] = s.value
	} else {
		delete(m, name)
	}
}

func (s slot) same(other slot) bool {
	return s.present == other.present && sameJSON(s.value, other.value)
}

// object returns the map in s, or nil.
func (s slot) object() Object {
	m, _ := s.value.(Object)
	return m
}

// items returns the list in s, or nil.
func (s slot) items() []any {
	list, _ := s.value.([]any)
	return list
}

// allMaps reports whether each slot holds a map or is absent.
func allMaps(slots ...slot) bool {
	return !slices.ContainsFunc(slots, func(s slot) bool { return s.present && s.object() == nil })
}

// sameJSON reports whether two unstructured values are the same.
func sameJSON(a, b any) bool {
	switch a := a.(type) {
	case Object:
		b, ok := b.(Object)
		return ok && maps.EqualFunc(a, b, sameJSON)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, sameJSON)
	}
	return wholeAsInt(a) == wholeAsInt(b)
}

// wholeAsInt turns 2.0 into 2, as a trip through JSON does.
func wholeAsInt(v any) any {
	if f, ok := v.(float64); ok && f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		return int64(f)
	}
	return v
}

// plainScalar spells a string, number or boolean without quotes.
func plainScalar(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return v, true
	case int64:
		return strconv.FormatInt(v, 10), true
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), true
	case bool:
		return strconv.FormatBool(v), true
	}
	return "", false
}

// fieldNames returns the keys of all the maps, sorted.
func fieldNames(objects ...Object) []string {
	var names []string
	for _, m := range objects {
		names = slices.AppendSeq(names, maps.Keys(m))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// mapAt follows fields down from m, and returns nil where there is no map.
func mapAt(m Object, fields ...string) Object {
	for _, name := range fields {
		m, _ = m[name].(Object)
	}
	return m
}

func stringAt(m Object, name string) string {
	s, _ := m[name].(string)
	return s
}

// mapsAt returns the maps in the list m[name].
func mapsAt(m Object, name string) []Object {
	var found []Object
	for _, item := range slotAt(m, name).items() {
		if item, ok := item.(Object); ok {
			found = append(found, item)
		}
	}
	return found
}

// shallowCopy returns a map that may be written to, even for nil.
func shallowCopy(m Object) Object {
	out := make(Object, len(m))
	maps.Copy(out, m)
	return out
}

// dropItems takes the unwanted items out of the list m[name], and the list out of m if none is left.
func dropItems(m Object, name string, unwanted func(item any) bool) {
	if list := slotAt(m, name).items(); slices.ContainsFunc(list, unwanted) {
		list = slices.DeleteFunc(slices.Clone(list), unwanted)
		slot{list, len(list) > 0}.storeIn(m, name)
	}
}

// dropEmptyMap removes m[name] if it is a map without keys.
func dropEmptyMap(m Object, name string) {
	if child, ok := m[name].(Object); ok && len(child) == 0 {
		delete(m, name)
	}
}
