package solve

import (
	"regexp"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/object"
)

// forMissingItem proposes the forms in which values commonly hold a list's item.
func (p *proposer) forMissingItem(g gap) {
	depth := len(g.trail) - 1
	name, entries := asEntry(g.item)
	for _, o := range p.offers(g, depth, "") {
		unset := o.value.Value == nil
		if isList(o.value) || unset {
			p.add(o, presence(g.have(), o), insert(g.want().Items(), g.position))
			if flag, ok := g.item.(string); ok && name != "" {
				p.add(o, 2*unusualForm, insert([]any{strings.TrimLeft(flag, "-")}, 0))
			}
		}
		for i, entry := range entries {
			if o.value.Map() != nil || unset {
				p.add(o, i*unusualForm-1, setEntry(name, entry))
			}
		}
		if text, isString := o.value.Value.(string); isString && (text == "" || strings.Contains(text, "- ")) {
			p.add(o, -1, appendYAML([]any{g.item}))
		} else if unset && o.score >= likely {
			p.add(o, 2*unusualForm, appendYAML([]any{g.item}))
		}
	}
	// A key of its own, which the template prints only when it is set.
	if len(entries) > 0 && isText(object.Filled(entries[0])) {
		for _, o := range p.offers(g, depth, name) {
			if (o.value.Value == nil || o.value.Value == "") && shared(o.words, wordsOf(name)) > 0 {
				p.add(o, -1, setText(textOf(object.Filled(entries[0]))))
			}
		}
	}
}

// presence scores a list of the values by whether its items are in the rendered one.
// A list of the chart's would have to be copied, so an empty one beside it is better.
func presence(rendered object.Slot, o offer) int {
	switch {
	case isEmpty(o.value):
		return 0
	case contains(rendered, o.value) && o.userSet:
		return valueIsThere / 2
	case contains(rendered, o.value):
		return furtherOut
	}
	return unusualForm
}

// asEntry returns an item as an entry of a map: its key, and what its value may be.
func asEntry(item any) (string, []any) {
	if name := nameOf(item); name != "" {
		rest := object.ShallowCopy(object.Filled(item).Map())
		delete(rest, "name")
		if len(rest) != 1 {
			return name, []any{rest}
		}
		return name, []any{rest[fieldNames(rest, nil)[0]], rest}
	}
	name := strings.TrimLeft(labelOf(item), "-")
	if name == "" {
		return "", nil
	}
	if _, value, ok := strings.Cut(textOf(object.Filled(item)), "="); ok {
		return name, []any{value}
	}
	return name, []any{"", true}
}

// forExtraItem proposes to take an item out of the list or the map that has it.
func (p *proposer) forExtraItem(g gap) {
	name, entries := asEntry(g.item)
	for _, o := range p.offers(g, len(g.trail)-1, "") {
		switch {
		case indexOf(o.value.Items(), g.item) >= 0:
			p.add(o, valueIsThere, remove(g.item))
		case o.value.Map()[name] != nil:
			p.add(o, valueIsThere, setEntry(name, nil))
		case len(entries) > 0 && isScalar(o.value) && textOf(o.value) == textOf(object.Filled(entries[0])):
			p.add(o, valueIsThere+unusualForm, setLike(object.Slot{}))
		}
	}
}

// forLines proposes for lines that were added to a text, such as a configuration file.
func (p *proposer) forLines(g gap) {
	line := strings.TrimSpace(g.hunk.new)
	name, value, isSetting := cutSetting(line)
	for _, o := range p.offers(g, len(g.trail)-1, "") {
		_, isString := o.value.Value.(string)
		unset := o.value.Value == nil
		if isString || unset {
			p.add(o, 0, appendLine(line))
		}
		if isList(o.value) || unset {
			p.add(o, -1, insert([]any{line}, 0))
		}
		if isSetting && (o.value.Map() != nil || unset) {
			p.add(o, -1, setEntry(name, value))
		}
	}
}

var settingSyntax = regexp.MustCompile(`^"?([\w./-]+)"?(?:\s*[=:]\s*|\s+)"?(.*?)"?[;,]?$`)

// cutSetting reads a line like a = b.
func cutSetting(line string) (name, value string, ok bool) {
	m := settingSyntax.FindStringSubmatch(strings.TrimSpace(line))
	if m == nil {
		return "", "", false
	}
	return m[1], m[2], true
}

// insert adds the wanted item at that position to a list, among those of its neighbours that the list has.
func insert(wanted []any, position int) change {
	return func(list object.Slot) object.Slot {
		items := list.Items()
		partners := pair(items, wanted)
		at := len(items)
		for i, partner := range partners {
			if partner < 0 || identity(items[partner]) != identity(wanted[i]) {
				continue
			}
			switch {
			case i == position:
				// Two edited objects may ask for the same item.
				return list
			case i > position:
				return object.Filled(slices.Insert(slices.Clone(items), partner, wanted[position]))
			}
			at = partner + 1
		}
		return object.Filled(slices.Insert(slices.Clone(items), at, wanted[position]))
	}
}

func remove(item any) change {
	return func(list object.Slot) object.Slot {
		if i := indexOf(list.Items(), item); i >= 0 {
			return object.Filled(slices.Delete(slices.Clone(list.Items()), i, i+1))
		}
		return list
	}
}
