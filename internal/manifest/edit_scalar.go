package manifest

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// inline spells want in the style of n, unless it is better written as a block.
func (e *yamlEditor) inline(n *editNode, want any, site editSite) (string, bool) {
	isBlock := n.isBlockScalar() || len(n.entries) > 0 && !n.isFlow()
	text, isString := want.(string)
	switch {
	case isBlock, !site.inFlow && yamlEntryCount(want) > 0 && len(n.entries) == 0:
		return "", false
	case isString && n.Style&(yaml.DoubleQuotedStyle|yaml.SingleQuotedStyle) != 0:
		return e.quoteLike(n, text, site.inFlow), true
	case !site.inFlow && strings.Contains(text, "\n"):
		return "", false
	}
	// File modes stay octal.
	if number, ok := want.(int64); ok && number > 0 && n.Style == 0 && len(n.Value) > 1 && n.Value[0] == '0' && strings.Trim(n.Value, "01234567") == "" {
		return "0" + strconv.FormatInt(number, 8), true
	}
	if !site.inFlow && yamlEntryCount(want) == 0 {
		return yamlScalar(want, false), true
	}
	return e.flowValue(want, site.parent, n.body), true
}

// quoteLike spells text with the quotes of model, where they can hold it.
func (e *yamlEditor) quoteLike(model *editNode, text string, inFlow bool) string {
	switch {
	case e.json || model.Style&yaml.DoubleQuotedStyle != 0:
		return yamlDoubleQuoted(text)
	case model.Style&yaml.SingleQuotedStyle != 0 && fitsYAMLLine(text):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return yamlString(text, inFlow)
}

// blockScalar edits a literal or folded scalar from its header on, and keeps the lines that stay.
func (e *yamlEditor) blockScalar(n *editNode, want any, site editSite) (string, bool) {
	text, _ := want.(string)
	if !n.isBlockScalar() || n.value != any(n.Value) || e.layout.neverBlock || !fitsYAMLBlock(text) || strings.TrimSpace(n.Value) == "" {
		return "", false
	}
	if n.Style&yaml.FoldedStyle != 0 {
		return e.foldedScalar(n, text)
	}
	old := strings.Split(strings.TrimSuffix(n.Value, "\n"), "\n")
	spelt := make([]string, len(old)) // each with the line break before it
	indent := -1
	headerEnd := textLineEnd(e.text, n.body)
	for i, pos := 0, headerEnd; i < len(old); i++ {
		start := textNextLine(e.text, pos)
		end := textLineEnd(e.text, start)
		if indent < 0 && old[i] != "" {
			indent = end - start - len(old[i])
		}
		spelt[i], pos = e.text[pos:end], end
	}
	step := indent - site.indent
	if step < 1 || step > 9 {
		return "", false
	}
	var b strings.Builder
	b.WriteString(editBlockHeader(e.text[n.body:headerEnd], n.Value, text, step))
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	for i, from := range editAlign(old, lines, func(int, int) int { return 0 }) {
		switch {
		case from >= 0:
			b.WriteString(spelt[from])
		case lines[i] == "":
			b.WriteString(e.lineBreak)
		default:
			b.WriteString(e.lineBreak + strings.Repeat(" ", indent) + lines[i])
		}
	}
	return b.String(), true
}

// editBlockHeader keeps a header as it is spelt, unless the new text needs another.
func editBlockHeader(line, old, text string, step int) string {
	header := yamlBlockHeader(text, step)
	if header == yamlBlockHeader(old, step) {
		return line
	}
	return header + strings.TrimLeft(line, "|+-123456789")
}

// foldedScalar replaces the run of words that differs, if it is within one paragraph.
func (e *yamlEditor) foldedScalar(n *editNode, text string) (string, bool) {
	old := n.Value
	head, tail := 0, 0
	for head < min(len(old), len(text)) && old[head] == text[head] {
		head++
	}
	for tail < min(len(old), len(text))-head && old[len(old)-1-tail] == text[len(text)-1-tail] {
		tail++
	}
	// Widen to the next visible byte on each side, which the file spells just once.
	head = max(len(strings.TrimRight(old[:head], " \t\n"))-1, 0)
	if suffix := strings.TrimLeft(old[len(old)-tail:], " \t\n"); suffix != "" {
		tail = len(suffix) - 1
	}
	was, now := old[head:len(old)-tail], text[head:len(text)-tail]
	for _, words := range []string{was, now} {
		if words == "" || strings.Contains(words, "\n") || strings.Trim(words, " \t") != words {
			return "", false
		}
	}
	start := skipYAMLSpace(e.text, editPassWords(e.text, textLineEnd(e.text, n.body), old[:head]))
	end := editPassWords(e.text, start, was)
	if end > n.end || strings.HasSuffix(old, "\n") != strings.HasSuffix(text, "\n") {
		return "", false
	}
	return e.text[n.body:start] + editKeepFolds(e.text[start:end], was, now) + e.text[end:n.end], true
}

// editKeepFolds breaks now where spelt breaks was, at the same count of words.
func editKeepFolds(spelt, was, now string) string {
	if strings.Contains(was+now, "  ") || strings.Contains(was+now, "\t") {
		return now
	}
	var b strings.Builder
	pos := 0
	for i, word := range strings.Split(now, " ") {
		if next := skipYAMLSpace(spelt, pos); next > pos {
			b.WriteString(spelt[pos:next])
			pos = next
		} else if i > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(word)
		for pos < len(spelt) && !isYAMLSpace(spelt[pos]) {
			pos++
		}
	}
	return b.String()
}
