package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Path names a place in an object, such as spec.template.spec.containers[name=web].image.
type Path []pathStep

type stepKind uint8

const (
	stepField stepKind = iota // .name or ["name"]
	stepMatch                 // [key=value,...], or [=value] in a list of scalars
	stepIndex                 // [0]
	stepEvery                 // [*]
)

type pathStep struct {
	kind  stepKind
	name  string
	index int
	match []keyMatch
}

// keyMatch is one condition on a list item. The empty key stands for the item itself.
type keyMatch struct {
	key, value string
	// implied marks a key that is at its default. The item may omit it, and the path does not spell it.
	implied bool
}

const (
	plainName  = `[\pL\pN_$-]+`
	plainValue = `[^\pC\pZ\[\],="]+`
	quotedText = `"(?:[^"\\]|\\.)*"`
)

var (
	plainNameSyntax  = regexp.MustCompile(`^` + plainName + `$`)
	plainValueSyntax = regexp.MustCompile(`^` + plainValue + `$`)
	fieldStepSyntax  = regexp.MustCompile(`^(?:\.(` + plainName + `)|\[(` + quotedText + `)\])`)
	indexStepSyntax  = regexp.MustCompile(`^\[(\d{1,9}|\*)\]`)
	keyMatchSyntax   = regexp.MustCompile(`^(` + plainName + `|` + quotedText + `|)=(` + plainValue + `|` + quotedText + `)([,\]])`)
)

// ParsePath reads a path. Keys that are not plain words are quoted, as in metadata.labels["a.b/c"].
// List items are picked by [key=value], by position as in [0], or all at once by [*].
func ParsePath(text string) (Path, error) {
	if text == "" {
		return nil, errors.New("the path is empty")
	}
	rest := text
	if rest[0] != '.' && rest[0] != '[' {
		rest = "." + rest
	}
	var path Path
	for rest != "" {
		step, after, ok := cutPathStep(rest)
		if !ok || len(path) == 0 && step.kind != stepField {
			return nil, fmt.Errorf(`path %q: cannot read %q: expected .field, ["any.key"], [name=value], [0] or [*]`,
				text, text[max(0, len(text)-len(rest)):])
		}
		path, rest = append(path, step), after
	}
	return path, nil
}

func cutPathStep(text string) (step pathStep, rest string, ok bool) {
	if m := fieldStepSyntax.FindStringSubmatch(text); m != nil {
		name, ok := unquoteWord(m[1] + m[2])
		return pathStep{name: name}, text[len(m[0]):], ok
	}
	if m := indexStepSyntax.FindStringSubmatch(text); m != nil {
		if index, err := strconv.Atoi(m[1]); err == nil {
			return pathStep{kind: stepIndex, index: index}, text[len(m[0]):], true
		}
		return pathStep{kind: stepEvery}, text[len(m[0]):], true
	}
	step.kind = stepMatch
	for rest, ok = strings.CutPrefix(text, "["); ok; {
		m := keyMatchSyntax.FindStringSubmatch(rest)
		if m == nil {
			break
		}
		key, keyOK := unquoteWord(m[1])
		value, valueOK := unquoteWord(m[2])
		step.match = append(step.match, keyMatch{key: key, value: value})
		rest, ok = rest[len(m[0]):], keyOK && valueOK
		if m[3] == "]" {
			return step, rest, ok
		}
	}
	return step, "", false
}

func unquoteWord(word string) (string, bool) {
	if !strings.HasPrefix(word, `"`) {
		return word, true
	}
	text, err := strconv.Unquote(word)
	return text, err == nil
}

// String spells the path as ParsePath reads it, on one line of printable characters.
func (p Path) String() string {
	var b strings.Builder
	for _, step := range p {
		b.WriteString(step.String())
	}
	return strings.TrimPrefix(b.String(), ".")
}

func (s pathStep) String() string {
	switch s.kind {
	case stepField:
		if plainNameSyntax.MatchString(s.name) {
			return "." + s.name
		}
		return "[" + strconv.Quote(s.name) + "]"
	case stepIndex:
		return "[" + strconv.Itoa(s.index) + "]"
	case stepMatch:
		var parts []string
		for _, m := range s.spelled() {
			key := m.key
			if key != "" {
				key = quoteUnless(plainNameSyntax, key)
			}
			parts = append(parts, key+"="+quoteUnless(plainValueSyntax, m.value))
		}
		return "[" + strings.Join(parts, ",") + "]"
	default:
		return "[*]"
	}
}

// spelled returns the conditions worth showing: those not at their default, or else all.
func (s pathStep) spelled() []keyMatch {
	shown := slices.DeleteFunc(slices.Clone(s.match), func(m keyMatch) bool { return m.implied })
	if len(shown) == 0 {
		return s.match
	}
	return shown
}

func quoteUnless(plain *regexp.Regexp, text string) string {
	if plain.MatchString(text) {
		return text
	}
	return strconv.Quote(text)
}

// picks reports whether the step selects the item at the given position of a list.
func (s pathStep) picks(position int, item any) bool {
	if s.kind != stepMatch {
		return s.kind == stepEvery || s.kind == stepIndex && s.index == position
	}
	fields, _ := item.(Object)
	for _, m := range s.match {
		value := item
		if m.key != "" {
			value = fields[m.key]
		}
		// Intent omits protocol: TCP, which people still write in their paths.
		if value == nil && (m.implied || m.key == "protocol" && m.value == "TCP") {
			continue
		}
		if text, ok := plainScalar(value); !ok || text != m.value {
			return false
		}
	}
	return true
}

func fieldPath(names ...string) Path {
	return Path(nil).fields(names...)
}

func (p Path) fields(names ...string) Path {
	p = slices.Clip(p)
	for _, name := range names {
		p = append(p, pathStep{name: name})
	}
	return p
}

func (p Path) item(match ...keyMatch) Path {
	return append(slices.Clip(p), pathStep{kind: stepMatch, match: match})
}
