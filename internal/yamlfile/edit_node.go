package yamlfile

import (
	"iter"
	"math"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/backflow-dev/backflow/internal/object"
)

// candidates yields new texts for a chunk, from the smallest edit to a whole new document.
func candidates(chunk textChunk, body string, want any) iter.Seq[string] {
	return func(yield func(string) bool) {
		e, root := newChunkEditor(chunk, body)
		if !yield(e.document(root, want)) {
			return
		}
		// A block scalar at the very end changes its value once a line follows it.
		if startOfLine(body, len(body)) != len(body) {
			e, root = newChunkEditor(chunk, body+e.lineBreak)
			if !yield(e.document(root, want)) {
				return
			}
		}
		// Comments and blank lines can run into a block scalar, but never into a quoted one.
		e.layout.neverBlock = true
		for e.maxDepth = e.deepest + 1; e.maxDepth >= 0; e.maxDepth-- {
			if !yield(e.document(root, want)) {
				return
			}
		}
		if o, ok := want.(object.Map); ok {
			yield(e.breaks(string(Render(o))))
		}
	}
}

// chunkEditor respells the nodes of one chunk whose values change, and copies all other bytes.
type chunkEditor struct {
	text      string
	json      bool
	lineBreak string
	layout    blockLayout
	flow      flowLayout
	anchors   anchors
	// Changed nodes at maxDepth are rewritten whole.
	maxDepth, deepest int
	// copied is how far the text after the root has been copied already.
	copied int
}

// nodeSite is where a node stands.
type nodeSite struct {
	indent int // of the key or dash that introduces it
	parent string
	depth  int
	inFlow bool
}

func newChunkEditor(chunk textChunk, body string) (*chunkEditor, *locatedNode) {
	node, _ := chunk.parse(body) // it has parsed before
	root := locateNodes(body, node)
	e := &chunkEditor{text: body, lineBreak: firstLineBreak(body), maxDepth: math.MaxInt}
	// An empty root shows no style, and what replaces it is written in block style.
	if len(root.entries) > 0 {
		key := root.entries[0].key
		e.json = chunk.json || root.isFlow() && key != nil && key.Style == yaml.DoubleQuotedStyle
	}
	e.layout, e.flow = e.blockLayout(root), e.flowLayout(root)
	return e, root
}

func (e *chunkEditor) document(root *locatedNode, want any) string {
	e.anchors, e.copied = anchors{}, 0
	site := nodeSite{parent: atRoot, inFlow: root.isFlow() && len(root.entries) > 0}
	text := e.node(root, want, site)
	return text + e.text[max(e.extent(root, site), e.copied):]
}

// extent is where a node's text ends. Outside flow style it includes the rest of its last line.
func (e *chunkEditor) extent(n *locatedNode, site nodeSite) int {
	if site.inFlow {
		return n.end
	}
	return endOfLine(e.text, n.end)
}

// node returns the new text from the node's slot to its extent.
func (e *chunkEditor) node(n *locatedNode, want any, site nodeSite) string {
	if reflect.DeepEqual(n.value, want) && e.anchors.preserve(n) || n.Kind == yaml.AliasNode && e.anchors.means(n, want) {
		e.anchors.keep(n)
		return e.text[n.slot:e.extent(n, site)]
	}
	e.deepest = max(e.deepest, site.depth)
	if n.Anchor != "" {
		e.anchors[n.Node] = want
	}
	sameKind := reflect.TypeOf(n.value) == reflect.TypeOf(want)
	switch {
	case !sameKind || len(n.entries) == 0 || entryCount(want) == 0 || n.irregular || site.depth >= e.maxDepth:
		return e.replace(n, want, site)
	case n.isFlow():
		return e.text[n.slot:n.body] + e.flowEntries(n, want, site) + e.text[n.end:e.extent(n, site)]
	}
	return e.blockEntries(n, want, site)
}

// replace spells want afresh in place of n, keeping its anchor and its line's comment.
func (e *chunkEditor) replace(n *locatedNode, want any, site nodeSite) string {
	rest := e.text[n.end:e.extent(n, site)]
	if text, ok := e.blockScalar(n, want, site); ok {
		return e.text[n.slot:n.body] + text
	}
	if text, ok := e.inline(n, want, site); ok {
		lead := e.text[n.slot:n.body]
		if n.Style&yaml.TaggedStyle != 0 {
			lead = e.text[n.slot:n.start] + strings.TrimPrefix(anchorText(n)+" ", " ")
		} else if n.body == n.end || lead == "" && !e.json && site.parent != listItem && site.depth > 0 {
			lead += " "
		}
		return lead + text + rest
	}
	w := blockWriter{blockLayout: e.layout}
	if site.depth == 0 {
		delete(e.anchors, n.Node)
		if entryCount(want) == 0 {
			w.buf = append(w.buf, spellScalar(want, false)...)
		}
		w.entries(want, 0, atRoot)
		return e.text[:startOfLine(e.text, n.start)] + e.breaks(string(w.buf))
	}
	anchor := anchorText(n)
	if site.parent == listItem && entryCount(want) > 0 {
		anchor = "" // it would name the first key instead
		delete(e.anchors, n.Node)
	}
	w.value(want, site.indent, site.parent)
	text := string(w.buf)
	first := endOfLine(text, 0)
	return anchor + text[:first] + e.lineComment(n) + e.breaks(text[first:])
}

func anchorText(n *locatedNode) string {
	if n.Anchor == "" {
		return ""
	}
	return " &" + n.Anchor
}

// lineComment returns the comment on the line where n is introduced, with the space before it.
func (e *chunkEditor) lineComment(n *locatedNode) string {
	line := e.text[n.slot:endOfLine(e.text, n.slot)]
	switch {
	case n.isBlockScalar() || n.body >= n.slot+len(line) && n.body < n.end:
	case n.end <= n.slot+len(line):
		line = e.text[n.end : n.slot+len(line)]
	default:
		return ""
	}
	if before, _, ok := strings.Cut(line, "#"); ok {
		return line[len(strings.TrimRight(before, " \t")):]
	}
	return ""
}

func (e *chunkEditor) breaks(text string) string { return strings.ReplaceAll(text, "\n", e.lineBreak) }

func (e *chunkEditor) column(pos int) int { return pos - startOfLine(e.text, pos) }
