// Package trace reads a chart's template without running it, and tells which values it prints under which fields.
// It takes every branch and guesses at what functions do, so its answer is a lead and never a proof.
package trace

import (
	"maps"
	"slices"
	"strings"
	"text/template/parse"
)

// Any stands for an element of a key that is not known, such as that of a range.
const Any = "*"

// Use is a place where a template reads a value.
type Use struct {
	// Key is the path below .Values.
	Key []string
	// Fields are the YAML keys that it is printed under, the outermost first. A condition has none.
	Fields []string
}

// Line is a line of a template that spells a YAML key or a list item.
type Line struct {
	Template string
	Number   int
	// Text is the line up to its first action.
	Text   string
	Fields []string
}

// The work that one template may cost. Past it, the answer is only less complete.
const (
	maxSteps = 200_000
	maxDepth = 16
)

// Template traces the named one of the sources, and those that it includes.
func Template(name string, sources map[string]string) ([]Use, []Line) {
	t := &tracer{trees: map[string]*parse.Tree{}, sources: sources, read: map[string][]string{}}
	// As in Helm, a chart's definition replaces that of its subchart.
	files := slices.SortedFunc(maps.Keys(sources), func(a, b string) int {
		if deeper := strings.Count(b, "/") - strings.Count(a, "/"); deeper != 0 {
			return deeper
		}
		return strings.Compare(b, a)
	})
	for _, file := range files {
		tree, defined := parse.New(file), map[string]*parse.Tree{}
		tree.Mode = parse.SkipFuncCheck
		// A render reports what does not parse.
		if _, err := tree.Parse(sources[file], "", "", defined); err == nil {
			maps.Copy(t.trees, defined)
		}
	}
	printed := t.include(name, value{flows: []flow{{}}})

	var uses []Use
	for _, f := range distinct(printed.flows) {
		if key, ok := valuesKey(f.path); ok {
			uses = append(uses, Use{Key: key, Fields: f.fields})
		}
	}
	for _, id := range slices.Sorted(maps.Keys(t.read)) {
		uses = append(uses, Use{Key: t.read[id]})
	}
	return uses, printed.lines
}

func valuesKey(path []string) ([]string, bool) {
	if len(path) < 2 || path[0] != "Values" {
		return nil, false
	}
	return path[1:], true
}

// tracer has what all frames of one trace share.
type tracer struct {
	trees   map[string]*parse.Tree
	sources map[string]string
	// read has every key that is read at all.
	read    map[string][]string
	running []string
	steps   int
}

// include returns what a template prints.
func (t *tracer) include(name string, dot value) value {
	tree := t.trees[name]
	if tree == nil || len(t.running) == maxDepth || slices.Contains(t.running, name) {
		return value{}
	}
	t.running = append(t.running, name)
	defer func() { t.running = t.running[:len(t.running)-1] }()
	f := &frame{tracer: t, file: tree.ParseName, variables: map[string]value{"$": dot}}
	f.walk(tree.Root, dot)
	f.printed.flows = distinct(f.printed.flows)
	return f.printed
}

func (t *tracer) note(v value) value {
	for _, f := range v.flows {
		if key, ok := valuesKey(f.path); ok {
			t.read[strings.Join(key, "\x00")] = key
		}
	}
	return v
}
