package preview

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pmezard/go-difflib/difflib"
	"sigs.k8s.io/yaml"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/cli/terminal"
)

// line is a line of the plan. Its mark is what a diff would have in the first column.
type line struct {
	mark rune
	text string
}

type section struct {
	title string
	lines []line
}

var (
	marks   = map[Action]rune{Create: '+', Update: '~', Delete: '-', Replace: '~', RunHook: '+'}
	colours = map[rune]terminal.Colour{'+': terminal.Green, '-': terminal.Red, '~': terminal.Yellow, '!': terminal.Red}
)

func (l line) paint(p terminal.Painter) string {
	text := string(l.mark) + " " + l.text
	if colour, ok := colours[l.mark]; ok {
		return p.Paint(colour, text) + "\n"
	}
	return terminal.Printable(text) + "\n"
}

// Text returns the plan for a terminal.
func (r Report) Text(p terminal.Painter) string {
	var out strings.Builder
	for _, text := range r.heading() {
		out.WriteString(terminal.Printable(text) + "\n")
	}
	for _, s := range r.sections() {
		out.WriteString("\n" + s.title + "\n")
		for _, l := range s.lines {
			out.WriteString(l.paint(p))
		}
	}
	return out.String() + "\n" + r.summary() + "\n"
}

// Markdown returns the plan for a pull request. All that comes from a file or the cluster is inside code blocks.
func (r Report) Markdown() string {
	var heading []line
	for _, text := range r.heading() {
		heading = append(heading, line{' ', text})
	}
	text := "### backflow plan\n\n**" + r.summary() + "**\n\n" + codeBlock("text", heading)
	for _, s := range r.sections() {
		text += "\n#### " + s.title + "\n\n" + codeBlock("diff", s.lines)
	}
	return text
}

// codeBlock has a fence that is longer than any run of backticks inside it.
func codeBlock(language string, lines []line) string {
	var body strings.Builder
	for _, l := range lines {
		body.WriteString(l.paint(false))
	}
	longest := 2
	for run := range strings.FieldsFuncSeq(body.String(), func(r rune) bool { return r != '`' }) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + body.String() + fence + "\n"
}

func (r Report) heading() []string {
	what := fmt.Sprintf("GitTarget %s: folder %s, direction %s.", r.Target, r.Path, r.Direction)
	if r.Target == "" {
		what = fmt.Sprintf("No GitTarget has the folder %s. This is what a new one with the direction %s would do.", r.Path, r.Direction)
	}
	base := "No base: this is first contact, and nothing is deleted."
	if r.StoredBase {
		base = fmt.Sprintf("Base: the daemon's, at %.12s.", r.SyncedCommit)
	} else if r.SyncedCommit != "" {
		base = fmt.Sprintf("Base: inferred from the synced commit %.12s and status, as the daemon's cannot be read.", r.SyncedCommit)
	}
	who := "Checked with your own rights; the target's may differ."
	if r.As != "" {
		who = "Checked as " + r.As + "."
	}
	return append([]string{what, base, who}, r.Remarks...)
}

func (r Report) sections() []section {
	return slices.DeleteFunc([]section{
		{"Changes to the cluster", changeLines(r.Cluster)},
		{"Changes to Git", changeLines(r.Git)},
		{"Conflicts", conflictLines(r.Conflicts)},
		{"Failures", noteLines('!', r.Failures)},
		{"Held", noteLines(' ', r.Held)},
		{"Differences that stay", noteLines(' ', r.Drift)},
		{"Skipped", noteLines(' ', r.Skipped)},
	}, func(s section) bool { return len(s.lines) == 0 })
}

// summary has only counts.
func (r Report) summary() string {
	counts := map[string]int{"in conflict": len(r.Conflicts), "failing": len(r.Failures), "held": len(r.Held), "left different": len(r.Drift)}
	for i, c := range slices.Concat(r.Cluster, r.Git) {
		switch {
		case c.Refused != "":
			counts["refused"]++
		case c.Held != "":
			counts["held"]++
		case i >= len(r.Cluster):
			counts["to commit"]++
		default:
			counts["to "+string(c.Action)]++
		}
		if c.Unchecked != "" {
			counts["not checked by the server"]++
		}
	}
	var parts []string
	for _, what := range []string{"to create", "to update", "to replace", "to delete", "to run", "to commit", "held", "left different", "in conflict", "refused", "failing", "not checked by the server"} {
		if counts[what] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[what], what))
		}
	}
	switch {
	case parts != nil:
		return "Plan: " + strings.Join(parts, ", ") + "."
	case len(r.Skipped) > 0:
		return "No differences, apart from what is skipped."
	default:
		return "No differences."
	}
}

func named(id v1alpha1.ObjectID, path string) string {
	if path == "" {
		return id.String()
	}
	return id.String() + " (" + path + ")"
}

func changeLines(changes []Change) (lines []line) {
	for _, c := range changes {
		lines = append(lines, line{marks[c.Action], string(c.Action) + " " + named(c.ObjectID, c.Path)})
		for _, f := range c.Fields {
			lines = append(lines, fieldLines(f)...)
		}
		add := func(mark rune, label, text string) {
			if text != "" {
				lines = append(lines, line{mark, "    " + label + text})
			}
		}
		add('!', "refused: ", c.Refused)
		add('!', "held: ", c.Held)
		add(' ', "not checked: ", c.Unchecked)
		add(' ', "", c.Remark)
	}
	return lines
}

// fieldLines shows a value of several lines as a diff of those.
func fieldLines(f Field) (lines []line) {
	from, to := unfold(f.From), unfold(f.To)
	if len(from) < 2 && len(to) < 2 || slices.Equal(from, to) {
		if f.From != "" {
			lines = append(lines, line{'-', "    " + f.Path + ": " + f.From})
		}
		if f.To != "" || f.From == "" {
			lines = append(lines, line{'+', "    " + f.Path + ": " + cmp.Or(f.To, "null")})
		}
		return lines
	}
	add := func(mark rune, texts ...string) {
		for _, text := range texts {
			lines = append(lines, line{mark, "      " + strings.TrimSuffix(text, "\n")})
		}
	}
	lines = []line{{' ', "    " + f.Path + ":"}}
	for i, hunk := range difflib.NewMatcher(from, to).GetGroupedOpCodes(3) {
		if i > 0 {
			add(' ', "...")
		}
		for _, op := range hunk {
			if op.Tag == 'e' {
				add(' ', from[op.I1:op.I2]...)
			} else {
				add('-', from[op.I1:op.I2]...)
				add('+', to[op.J1:op.J2]...)
			}
		}
	}
	return lines
}

// unfold returns the lines of a text, or of a list or a map as YAML.
func unfold(value string) []string {
	text := value
	if json.Unmarshal([]byte(value), &text) != nil && strings.IndexAny(value, "{[") == 0 {
		if block, err := yaml.JSONToYAML([]byte(value)); err == nil {
			text = string(block)
		}
	}
	return slices.Collect(strings.Lines(text))
}

func conflictLines(conflicts []v1alpha1.Conflict) (lines []line) {
	for _, c := range conflicts {
		lines = append(lines, line{'!', named(c.ObjectID, c.Path)})
		if c.Restored {
			lines = append(lines, line{' ', "    the cluster was restored to an earlier state"})
		}
		if c.Message != "" {
			lines = append(lines, line{' ', "    " + c.Message})
		}
		for _, f := range c.Fields {
			if f.Path == "." {
				f.Path = "the whole object"
			}
			lines = append(lines, line{' ', "    " + f.Path},
				line{' ', "      base:    " + cmp.Or(f.Base, "(absent)")},
				line{' ', "      git:     " + cmp.Or(f.Git, "(absent)")},
				line{' ', "      cluster: " + cmp.Or(f.Cluster, "(absent)")})
		}
	}
	return lines
}

func noteLines(mark rune, notes []v1alpha1.Note) (lines []line) {
	for _, n := range notes {
		lines = append(lines, line{mark, n.Reason + "  " + n.String()})
	}
	return lines
}
