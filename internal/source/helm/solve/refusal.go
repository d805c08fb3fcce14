package solve

import (
	"fmt"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/helm/trace"
)

// Refusal says that no change of values was found for an edit. It quotes no value.
type Refusal struct {
	Key object.Key
	// Path is empty if it is about the whole object.
	Path object.Path
	// Template and Line say where the chart spells the field, or the nearest around it. They may be zero.
	Template string
	Line     int
	Reason   string
}

func (r *Refusal) Error() string {
	text := r.Reason
	if len(r.Path) > 0 {
		text = r.Path.String() + ": " + text
	}
	switch {
	case r.Line > 0:
		return fmt.Sprintf("%s (%s:%d)", text, r.Template, r.Line)
	case r.Template != "":
		return fmt.Sprintf("%s (%s)", text, r.Template)
	}
	return text
}

func (a *attempt) reason() string {
	switch {
	case a.objection != "":
		return a.objection
	case a.rejected != "":
		return a.rejected
	case a.rendersLeft == 0:
		return "none of the likeliest values of the chart gives this edit"
	case a.gap.kind == wholeObject:
		return "no value of the chart turns this object off"
	}
	return "no value of the chart gives this edit"
}

func (s *search) refuse(g gap, reason string) *Refusal {
	c := s.catalogs[g.key]
	refusal := &Refusal{Key: g.key, Path: g.path(), Template: c.template, Reason: reason}
	best := 0
	for i, line := range c.lines {
		if score := lineScore(g, c.lines[:i+1]); score > best {
			best, refusal.Template, refusal.Line = score, line.Template, line.Number
		}
	}
	return refusal
}

// lineScore says how likely the last of the lines is the one that spells the gap's field.
func lineScore(g gap, lines []trace.Line) (score int) {
	line, fields := lines[len(lines)-1], names(g.path())
	switch {
	case len(line.Fields) == 0:
		return 0
	case hasPrefix(fields, line.Fields):
		score = 10 * len(line.Fields)
	case last(line.Fields) == last(fields):
		score = 10*len(fields) - 15
	default:
		return 0
	}
	for _, text := range []string{textOf(g.have()), labelOf(g.have().Value), labelOf(g.item)} {
		if text != "" && strings.Contains(line.Text, text) {
			score += 2
		}
	}
	// The name of a list's item is just above its other fields.
	if len(g.trail) > 1 {
		name := nameOf(g.trail[len(g.trail)-2].have.Value)
		if name != "" && slices.ContainsFunc(lines[max(0, len(lines)-2):], func(l trace.Line) bool { return strings.Contains(l.Text, name) }) {
			score += 5
		}
	}
	return score
}
