package solve

import (
	"slices"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/helm/render"
	"github.com/backflow-dev/backflow/internal/source/helm/trace"
)

// catalog has the keys that may reach one object.
type catalog struct {
	template   string
	scope      []string
	lines      []trace.Line
	volatile   []object.Path
	values     object.Slot
	candidates []*candidate
	// visits counts the work of matching uses to keys, which a chart could make endless.
	visits int
}

// candidate is a key of the values, which need not be set.
type candidate struct {
	key object.Path
	// words are those of its last name, and outerWords those of the others.
	words, outerWords []string
	userSet           bool
	// read is set if the template reads it, or something that contains it.
	read bool
	// printed has the YAML keys under which the template prints it, and partsPrinted those for its items and entries.
	printed, partsPrinted [][]string
}

func newCatalog(template string, outline *render.Outline, userValues object.Map, volatile []object.Path) *catalog {
	c := &catalog{template: template, scope: outline.Scope, lines: outline.Lines, volatile: volatile, values: object.SlotOf(outline.Values.Object())}
	// A list is written whole, so the user's must keep the numbers that Helm rounds.
	eachNode(nil, object.SlotOf(userValues), func(key object.Path, value object.Slot) {
		if isList(value) && len(names(key)) == len(key) {
			c.values = put(c.values, key, value)
		}
	})
	known := map[string]*candidate{}
	add := func(key object.Path) *candidate {
		c.visits++
		id := key.String()
		if known[id] == nil && len(known) == maxCandidates {
			return &candidate{}
		}
		if known[id] == nil {
			fields := names(key)
			found := &candidate{key: key, words: wordsOf(last(fields)), userSet: get(object.SlotOf(userValues), key).Value != nil}
			found.outerWords = wordsOf(fields[min(len(c.scope), len(fields)-1) : len(fields)-1]...)
			known[id], c.candidates = found, append(c.candidates, found)
		}
		return known[id]
	}
	eachNode(nil, c.values, func(key object.Path, _ object.Slot) {
		if hasPrefix(names(key), c.scope) {
			add(key)
		}
	})
	for _, use := range outline.Uses {
		c.expand(nil, use.Key, func(key object.Path, inPart bool) {
			found := add(key)
			found.read = true
			switch {
			case use.Fields == nil:
			case inPart:
				found.partsPrinted = append(found.partsPrinted, use.Fields)
			default:
				found.printed = append(found.printed, use.Fields)
				eachNode(nil, get(c.values, key), func(below object.Path, _ object.Slot) {
					inner := add(slices.Concat(key, below))
					inner.read, inner.printed = true, append(inner.printed, slices.Concat(use.Fields, names(below)))
				})
			}
		})
	}
	return c
}

// expand calls visit for each key that a pattern matches, and for each whose items or entries it ranges over.
func (c *catalog) expand(key object.Path, pattern []string, visit func(key object.Path, inPart bool)) {
	value := get(c.values, key)
	switch c.visits++; {
	case c.visits > maxVisits:
	case len(pattern) == 0:
		visit(key, false)
	case pattern[0] == trace.Any:
		if len(key) > 0 {
			visit(key, true)
		}
		for _, name := range fieldNames(value.Map(), nil) {
			c.expand(key.Fields(name), pattern[1:], visit)
		}
		for i := range value.Items() {
			c.expand(append(slices.Clip(key), object.Step{Kind: object.StepIndex, Index: i}), pattern[1:], visit)
		}
	case value.Value == nil || value.Map() != nil:
		c.expand(key.Fields(pattern[0]), pattern[1:], visit)
	}
}
