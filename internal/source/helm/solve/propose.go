package solve

import (
	"cmp"
	"encoding/base64"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/yamlfile"
)

// proposal is a change of one key that may close a gap.
type proposal struct {
	candidate object.Path
	change    change
	score     int
	// depth says which place on the gap's trail the key would stand for.
	depth int
	// gate, unless nil, is a switch to turn on with it.
	gate object.Path
	// whole, unless nil, also repeats what the template makes while the key is empty.
	whole change
	// unmarkable is set if no marker can stand in for the change.
	unmarkable, isSwitch bool
}

func (p proposal) applyTo(tree object.Slot) object.Slot {
	if p.gate != nil {
		tree = put(tree, p.gate, object.Filled(true))
	}
	return put(tree, p.candidate, p.change(get(tree, p.candidate)))
}

// maxProposals is more than an attempt gets to.
const maxProposals = 600

// propose returns what may close a gap, the likeliest first.
func (c *catalog) propose(g gap, tree object.Slot) []proposal {
	p := &proposer{catalog: c, tree: tree, outerDepth: len(g.trail) - 1}
	p.forGap(g)
	slices.SortStableFunc(p.all, func(a, b proposal) int {
		return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(len(a.candidate), len(b.candidate)))
	})
	return p.all[:min(maxProposals, len(p.all))]
}

// proposer gathers the proposals for one gap.
type proposer struct {
	*catalog
	tree object.Slot
	// outerDepth is where the object ends, and a document in one of its texts may begin.
	outerDepth int
	all        []proposal
}

// offer is a candidate for one place.
type offer struct {
	*candidate
	value object.Slot
	depth int
	score int
}

// offers returns every candidate, scored for a place on the gap's trail. The name may be empty.
func (p *proposer) offers(g gap, depth int, name string) []offer {
	s := p.subjectAt(g, depth).called(name)
	offers := make([]offer, 0, len(p.candidates))
	for _, c := range p.candidates {
		offers = append(offers, offer{candidate: c, value: get(p.tree, c.key), depth: min(depth, p.outerDepth), score: c.score(s)})
	}
	return offers
}

func (p *proposer) add(o offer, bonus int, c change) {
	next := proposal{candidate: o.key, change: c, score: o.score + bonus, depth: o.depth}
	// A marker in a key of unknown type mostly breaks the render, so such a key needs more to speak for it.
	if next.score < notRead || o.value.Value == nil && o.score < printedAlike {
		return
	}
	after := c(o.value)
	if after.Equal(o.value) {
		return
	}
	_, isBool := after.Value.(bool)
	next.unmarkable = isBool || isEmpty(after) && isScalar(o.value)
	p.all = append(p.all, next)
	for _, parent := range []object.Path{o.key, o.key[:len(o.key)-1]} {
		if gate := parent.Fields("enabled"); !isBool && next.score >= likely && get(p.tree, gate).Value == false {
			next.gate, next.score, next.unmarkable = gate, next.score+unusualForm, true
			p.all = append(p.all, next)
			return
		}
	}
}

func (p *proposer) forGap(g gap) {
	switch g.kind {
	case wholeField:
		p.forField(g)
		p.inParents(g, setLike(g.want()))
	case textPart:
		p.forText(g)
		p.inParents(g, setLike(g.want()))
	case missingItem:
		p.forMissingItem(g)
		p.inParents(g, insert(g.want().Items(), g.position))
	case extraItem:
		p.forExtraItem(g)
	}
	p.overrides(g)
	p.switches(g)
}

// fieldName returns a better name for a scalar than that of its field, if there is one.
func fieldName(g gap) string {
	if len(g.trail) < 2 {
		return ""
	}
	parent := g.trail[len(g.trail)-2].have.Value
	switch {
	case g.item != nil:
		return labelOf(g.item)
	case g.hunk.part != "":
		return g.hunk.part
	case g.kind == textPart && strings.Contains(textOf(g.have()), "\n"):
		name, _, _ := cutSetting(cmp.Or(g.hunk.new, g.hunk.old))
		return name
	case last(names(g.path())) == "value":
		return nameOf(parent)
	}
	return labelOf(g.have().Value)
}

// forField proposes keys that are the whole field.
func (p *proposer) forField(g gap) {
	for _, o := range p.offers(g, len(g.trail)-1, fieldName(g)) {
		_, isBool := o.value.Value.(bool)
		_, wantsBool := g.want().Value.(bool)
		switch {
		case !isEmpty(o.value) && contains(g.have(), o.value):
			p.add(o, valueIsThere+p.siblingsAgree(g, o), setLike(g.want()))
		case isBool && !wantsBool, !g.want().Present:
		case isEmpty(o.value):
			p.add(o, 0, setLike(g.want()))
		case isScalar(o.value):
			p.add(o, valueIsNotThere, setLike(g.want()))
		}
	}
}

// siblingsAgree tells the right one among keys of equal value, such as those of two items of a list.
func (p *proposer) siblingsAgree(g gap, o offer) int {
	parent := get(p.tree, o.key[:len(o.key)-1])
	if len(parent.Map()) > 1 && contains(g.trail[len(g.trail)-2].have, parent) {
		return 2 * relatedWord
	}
	return 0
}

// forText proposes keys that are a part of a text.
func (p *proposer) forText(g gap) {
	have, want := textOf(g.have()), textOf(g.want())
	oneLine := !strings.Contains(have, "\n")
	for _, o := range p.offers(g, len(g.trail)-1, fieldName(g)) {
		value := textOf(o.value)
		if text, ok := g.hunk.substitute(have, value); ok {
			// A short value may be there by chance.
			p.add(o, valueIsThere+min(len(value)/4, 10)+p.siblingsAgree(g, o), setText(text))
		} else if text, ok := g.hunk.patch(have, value); ok {
			p.add(o, valueIsThere+unusualForm, setText(text))
		} else if value != "" && g.hunk.new == "" && strings.Contains(g.hunk.old, value) {
			p.add(o, valueIsThere+unusualForm, setText(""))
		} else if decoded, err := base64.StdEncoding.DecodeString(want); err == nil && base64.StdEncoding.EncodeToString([]byte(value)) == have {
			p.add(o, valueIsThere, setText(string(decoded)))
		} else if _, isBool := o.value.Value.(bool); !isBool && (isScalar(o.value) || o.value.Value == nil) {
			p.guessText(g, o, oneLine)
		}
	}
	if g.hunk.old == "" && !oneLine {
		p.forLines(g)
	}
	p.inDocument(g)
}

// guessText proposes for a key whose value is not in the text, as when the template has a default for it.
func (p *proposer) guessText(g gap, o offer, oneLine bool) {
	bonus := 0
	if !isEmpty(o.value) {
		bonus = valueIsNotThere
	}
	word := g.hunk.word(textOf(g.have()))
	if g.hunk.part != "" {
		word = strings.Trim(g.hunk.new, ":@/")
	}
	if word != "" {
		p.add(o, bonus, setText(word))
	}
	if want := textOf(g.want()); word != want && o.score >= printedAlike && !p.silences(g, len(g.trail)-1, o) {
		if !oneLine || g.hunk.part != "" {
			bonus += overrides
		}
		p.add(o, bonus+unusualForm, setText(want))
	}
}

// inDocument proposes for a text that is YAML or JSON, as if that were a part of the object.
func (p *proposer) inDocument(g gap) {
	parse := func(text string) object.Slot {
		if documents, err := yamlfile.Values([]byte(text)); err == nil && len(documents) == 1 {
			return object.Filled(documents[0])
		}
		return object.Slot{}
	}
	have, want := parse(textOf(g.have())), parse(g.hunk.applyTo(textOf(g.have())))
	if have.Map() == nil || want.Map() == nil || len(g.trail)-1 > p.outerDepth {
		return
	}
	inner := gap{key: g.key, trail: slices.Clone(g.trail)}
	inner.trail[p.outerDepth].have, inner.trail[p.outerDepth].want = have, want
	if gaps := (differ{}).below(inner); len(gaps) > 0 {
		p.forGap(gaps[0])
	}
}

// inParents proposes maps that stand for something around the gap, and makes the change inside them.
func (p *proposer) inParents(g gap, inner change) {
	path := g.path()
	for depth := len(path) - 1; depth > 0 && path[depth].Kind == object.StepField; depth-- {
		rest, around := path[depth:], g.trail[depth].have
		distance := furtherOut * len(rest)
		if path[depth-1].Kind != object.StepField {
			// A key that is printed at a list's item is more often the list.
			distance += unusualForm
		}
		for _, o := range p.offers(g, depth, "") {
			nested := func(value object.Slot) object.Slot { return put(value, rest, inner(get(value, rest))) }
			switch text, isString := o.value.Value.(string); {
			case isString && len(rest) == 1 && !g.have().Present && o.score >= likely && (text == "" || strings.Contains(text, ": ")):
				p.add(o, unusualForm, appendYAML(nested(object.Slot{}).Value))
			case o.value.Value != nil && o.value.Map() == nil, !g.want().Present && g.item == nil && !get(o.value, rest).Present:
			case isEmpty(o.value):
				p.add(o, distance, nested)
			case contains(around, o.value):
				p.add(o, valueIsThere/2+distance, nested)
			default:
				p.add(o, unusualForm+distance, nested)
			}
		}
	}
}

// overrides proposes keys that replace what the template would make, and so must repeat all of it.
func (p *proposer) overrides(g gap) {
	for depth := len(g.trail) - 1; depth > 0; depth-- {
		want := g.trail[depth].want
		if isScalar(want) || isEmpty(want) || slices.ContainsFunc(p.volatile, g.pathTo(depth).Overlaps) || hasChecksum(want) {
			continue
		}
		name := p.subjectAt(g, depth).name
		for _, o := range p.offers(g, depth, "") {
			fits := o.value.Value == nil || !isScalar(o.value) && isList(o.value) == isList(want)
			switch {
			case !fits:
			case o.value.Equal(g.trail[depth].have) && !isEmpty(o.value):
				p.add(o, valueIsThere+overrides, setLike(want))
			case isEmpty(o.value) && o.score >= printedAlike && shared(o.words, name) > 0 && !p.silences(g, depth, o):
				for i := range p.all {
					if p.all[i].depth == depth && p.all[i].candidate.String() == o.key.String() {
						p.all[i].whole = setLike(want)
					}
				}
				p.add(o, overrides, setLike(want))
			}
		}
	}
}

// silences reports whether overriding a place would leave a value that the user sets without effect there.
func (p *proposer) silences(g gap, depth int, o offer) bool {
	fields, have := names(g.pathTo(depth)), ""
	for _, c := range p.candidates {
		if !c.userSet || c.key.Overlaps(o.key) || c.reach(fields, true) < printedAlike {
			continue
		}
		have = cmp.Or(have, jsonOf(g.trail[depth].have.Value))
		if text := textOf(get(p.tree, c.key)); text != "" && strings.Contains(have, strings.TrimSuffix(jsonOf(text)[len(`{"":"`):], `"}`)) {
			return true
		}
	}
	return false
}

// hasChecksum reports whether a copy of the value would freeze a checksum that restarts pods.
func hasChecksum(value object.Slot) (found bool) {
	eachNode(nil, value, func(key object.Path, node object.Slot) {
		found = found || checksumName.MatchString(last(names(key))) && checksumValue.MatchString(textOf(node))
	})
	return found
}

// switches proposes to flip each boolean that may add or remove what the gap is about.
func (p *proposer) switches(g gap) {
	s := p.subjectAt(g, len(g.trail)-1).called(fieldName(g))
	if g.kind == wholeObject {
		s = s.called(g.key.Kind)
	}
	for _, c := range p.candidates {
		on, isBool := get(p.tree, c.key).Value.(bool)
		related := shared(slices.Concat(c.words, c.outerWords), s.name)
		if !isBool || related == 0 && (!c.read || g.kind != wholeObject) {
			continue
		}
		score := c.score(s) + sameName*related/max(1, len(s.name))
		p.all = append(p.all, proposal{candidate: c.key, change: setLike(object.Filled(!on)), score: score, unmarkable: true, isSwitch: true})
	}
}
