package solve

import (
	"regexp"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/object"
)

// A proposal's score is a sum of these. It only orders the tries.
const (
	// Where the template prints the key.
	printedThere  = 50
	printedInside = 40
	printedAlike  = 30
	printedNear   = 15
	onlyRead      = 5
	notRead       = -15

	// What the key is set to.
	valueIsThere    = 45
	valueIsNotThere = -25
	setByUser       = 25

	// Its name.
	sameName    = 30
	relatedWord = 4
	strangeWord = -2
	global      = -8

	// What the proposal does.
	unusualForm = -12
	overrides   = -35
	furtherOut  = -4

	// likely is the score of a proposal that is worth a render even though no marker spoke for it.
	likely = 45
)

// subject is a place in an object that a key may stand for.
type subject struct {
	fields []string
	// isText is set for a scalar, which may have a document in it.
	isText bool
	// name has the words for the place itself, and context those for what is around it.
	name, context []string
}

func (c *catalog) subjectAt(g gap, depth int) subject {
	path := g.pathTo(depth)
	s := subject{fields: names(path), isText: isScalar(g.trail[depth].have)}
	s.name = wordsOf(last(s.fields))
	s.context = wordsOf(append(names(g.path()), g.key.Kind, g.key.Name, c.template, "extra additional count")...)
	if slices.Contains(s.fields, "template") {
		s.context = append(s.context, "pod")
	}
	for _, step := range path {
		if step.Kind == object.StepMatch {
			s.context = append(s.context, wordsOf(step.Match[0].Value)...)
		}
	}
	return s
}

// called returns the subject under a more telling name, such as that of a flag.
func (s subject) called(name string) subject {
	if words := wordsOf(name); len(words) > 0 {
		s.name, s.context = words, slices.Concat(s.context, words)
	}
	return s
}

func (c *candidate) score(s subject) int {
	named := max(sameName*shared(c.words, s.name), sameName*shared(c.outerWords, s.name)/3)
	score := c.reach(s.fields, s.isText) + named/max(1, len(s.name))
	if c.userSet {
		score += setByUser
	}
	for _, word := range slices.Concat(c.outerWords, c.words) {
		switch {
		case word == "global" || word == "common" || word == "default":
			score += global
		case shared(s.context, []string{word}) == 0:
			score += strangeWord
		}
	}
	return score + relatedWord*min(2, shared(s.context, c.outerWords))
}

// reach says how well the places at which the template prints the key agree with a field.
// A key that is printed further inside is a part of the field, and stands for it only if parts count.
func (c *candidate) reach(fields []string, partsCount bool) int {
	best := notRead
	if c.read {
		best = onlyRead
	}
	for i, printed := range slices.Concat(c.printed, c.partsPrinted) {
		whole := i < len(c.printed)
		switch {
		case whole && slices.Equal(printed, fields), !whole && !partsCount && hasPrefix(printed, fields) && len(printed) <= len(fields)+1:
			return printedThere
		case hasPrefix(printed, fields) && (partsCount || !whole):
			best = max(best, printedInside)
		case last(printed) == last(fields):
			best = max(best, printedAlike)
		case slices.Contains(printed, last(fields)), hasPrefix(fields, printed):
			best = max(best, printedNear)
		}
	}
	return best
}

var wordSyntax = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

// wordsOf cuts names like extraEnvVars and LOG_LEVEL into lower-case words without a plural s.
func wordsOf(texts ...string) (words []string) {
	for _, word := range wordSyntax.FindAllString(strings.Join(texts, " "), -1) {
		words = append(words, strings.TrimSuffix(strings.ToLower(word), "s"))
	}
	return words
}

// shared counts the wanted words that are among the others, in full or abbreviated.
func shared(among, wanted []string) (count int) {
	for _, w := range wanted {
		if slices.ContainsFunc(among, func(a string) bool {
			return a == w || min(len(a), len(w)) >= 3 && (strings.HasPrefix(a, w) || strings.HasPrefix(w, a))
		}) {
			count++
		}
	}
	return count
}

// contains reports whether everything that part says is in whole.
func contains(whole, part object.Slot) bool {
	switch {
	case isEmpty(part):
		return true
	case part.Map() != nil:
		for name, value := range part.Map() {
			if !contains(object.SlotAt(whole.Map(), name), object.Filled(value)) {
				return false
			}
		}
		return true
	case isList(part):
		return !slices.ContainsFunc(part.Items(), func(item any) bool { return indexOf(whole.Items(), item) < 0 })
	}
	return textOf(whole) == textOf(part)
}

// indexOf finds an item of the values among rendered items, or the reverse.
func indexOf(items []any, item any) int {
	if i := slices.IndexFunc(items, func(other any) bool { return object.Equal(other, item) }); i >= 0 {
		return i
	}
	label := strings.TrimLeft(labelOf(item), "-")
	return slices.IndexFunc(items, func(other any) bool {
		text, _, _ := strings.Cut(textOf(object.Filled(other)), "=")
		return label != "" && (label == nameOf(other) || label == strings.TrimLeft(text, "-"))
	})
}
