package trace

import (
	"regexp"
	"slices"
	"strings"
)

// nesting follows the indentation of a template's text, to tell which YAML keys are open.
type nesting struct {
	open []level
	// midLine is set once the current line has more than white space.
	midLine bool
	// margin is the white space on a line that has nothing else yet.
	margin int
}

type level struct {
	column int
	name   string
	// bare is set while nothing follows the key, so that a list in the key's own column may.
	bare bool
	// isList is set once such an item has.
	isList bool
}

var lineStart = regexp.MustCompile(`^( *)((?:- +)*)(?:"?([\w./-]+)"?:(?:\s|$))?`)

func (n nesting) clone() nesting {
	n.open = slices.Clone(n.open)
	return n
}

// read takes the text of a line up to an action, and reports whether it starts a key or a list item.
func (n *nesting) read(text string, newLine bool) bool {
	if !newLine && n.midLine {
		return false
	}
	trimmed := strings.TrimSpace(text)
	n.midLine, n.margin = trimmed != "", len(text)
	if trimmed == "" || trimmed[0] == '#' {
		return false
	}
	m := lineStart.FindStringSubmatch(text)
	column, name := len(m[1])+len(m[2]), m[3]
	n.open = slices.DeleteFunc(n.open, func(l level) bool { return l.column >= column })
	if last := len(n.open) - 1; last >= 0 {
		parent := &n.open[last]
		parent.bare, parent.isList = false, parent.isList || m[2] != "" && len(m[1]) == parent.column
	}
	if name != "" {
		n.open = append(n.open, level{column: column, name: name, bare: strings.TrimSpace(text[len(m[0]):]) == ""})
	}
	return name != "" || m[2] != ""
}

func (n nesting) fields() (names []string) {
	for _, l := range n.open {
		names = append(names, l.name)
	}
	return names
}

// fieldsAbove returns the keys above a value that is printed here. The column is that of an indent function, or -1.
func (n *nesting) fieldsAbove(v value, column int) []string {
	mayBeList := true
	if len(v.lines) > 0 {
		// An included template brings its own indentation.
		m := lineStart.FindStringSubmatch(v.lines[0].Text)
		mayBeList = m[2] != ""
		if m[1] != "" {
			column = max(column, 0) + len(m[1])
		}
	}
	if column < 0 && !n.midLine && n.margin > 0 {
		column = n.margin
	}
	if column >= 0 {
		n.open = slices.DeleteFunc(n.open, func(l level) bool {
			return l.column > column || l.column == column && (!mayBeList || !l.bare && !l.isList)
		})
	}
	// A key whose value is printed beside it or below it has no list in its own column.
	if last := len(n.open) - 1; last >= 0 && n.open[last].column != column {
		n.open[last].bare = false
	}
	return n.fields()
}
