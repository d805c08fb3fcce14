package yamlfile

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/object"
)

// Render returns o as a new YAML file, with its keys in the conventional order.
func Render(o object.Map) []byte {
	if len(o) == 0 {
		return []byte("{}\n")
	}
	w := blockWriter{buf: make([]byte, 0, 1024), blockLayout: blockLayout{step: 2}}
	w.entries(withoutHookName(o), 0, atRoot)
	return append(w.buf, '\n')
}

// blockLayout is a file's way of indenting, and of ordering keys.
type blockLayout struct {
	step       int  // of a mapping under its key
	listStep   int  // of a list under its key
	neverBlock bool // multi-line strings are quoted
	sorted     bool // all keys are alphabetical, as generators write them
}

// blockWriter writes block YAML. Nothing it writes ends its last line.
type blockWriter struct {
	blockLayout
	buf []byte
}

// A value's parent is its key, or one of these.
const (
	atRoot   = "\x00root"
	listItem = "\x00list"
)

// The YAML library looks no further than 1024 characters for a key's colon.
const maxKey = 1000

func (w *blockWriter) newline(indent int) {
	w.buf = append(w.buf, '\n')
	for range indent {
		w.buf = append(w.buf, ' ')
	}
}

// entries writes a collection that is not empty, from where its first entry starts.
func (w *blockWriter) entries(collection any, indent int, parent string) {
	switch collection := collection.(type) {
	case map[string]any:
		for i, key := range w.sortedKeys(collection, parent) {
			if i > 0 {
				w.newline(indent)
			}
			w.field(key, collection[key], indent)
		}
	case []any:
		for i, item := range collection {
			if i > 0 {
				w.newline(indent)
			}
			w.buf = append(w.buf, '-')
			w.value(item, indent, listItem)
		}
	}
}

func (w *blockWriter) field(key string, value any, indent int) {
	if name := spellString(key, false); len(name) > maxKey {
		w.buf = append(append(w.buf, "? "...), name...)
		w.newline(indent)
	} else {
		w.buf = append(w.buf, name...)
	}
	w.buf = append(w.buf, ':')
	w.value(value, indent, key)
}

// value writes what follows the colon or dash of an entry at indent.
func (w *blockWriter) value(value any, indent int, parent string) {
	if entryCount(value) > 0 {
		switch _, isList := value.([]any); {
		case parent == listItem:
			indent += 2
			w.buf = append(w.buf, ' ')
		case isList:
			indent += w.listStep
			w.newline(indent)
		default:
			indent += w.step
			w.newline(indent)
		}
		w.entries(value, indent, parent)
		return
	}
	w.buf = append(w.buf, ' ')
	text, _ := value.(string)
	if w.neverBlock || !strings.Contains(text, "\n") || !fitsBlock(text) {
		w.buf = append(w.buf, spellScalar(value, false)...)
		return
	}
	w.buf = append(w.buf, blockHeader(text, w.step)...)
	for line := range strings.SplitSeq(strings.TrimSuffix(text, "\n"), "\n") {
		if line == "" {
			w.newline(0)
			continue
		}
		w.newline(indent + w.step)
		w.buf = append(w.buf, line...)
	}
}

func entryCount(value any) int {
	switch value := value.(type) {
	case map[string]any:
		return len(value)
	case []any:
		return len(value)
	}
	return 0
}

func (l blockLayout) sortedKeys(fields map[string]any, parent string) []string {
	keys := slices.AppendSeq(make([]string, 0, len(fields)), maps.Keys(fields))
	slices.SortFunc(keys, l.keyOrder(parent))
	return keys
}

func (l blockLayout) keyOrder(parent string) func(a, b string) int {
	if l.sorted {
		return strings.Compare
	}
	return conventionalOrder(parent)
}

// conventionalOrder puts the keys that people write first before the rest, which are alphabetical.
func conventionalOrder(parent string) func(a, b string) int {
	var first []string
	switch parent {
	case "labels", "annotations", "data", "stringData", "binaryData", "matchLabels", "nodeSelector", "selector":
		return strings.Compare
	case "metadata":
		first = metadataKeys
	case atRoot:
		first = rootKeys
	case listItem:
		first = itemKeys
	default:
		first = fieldKeys
	}
	rank := func(key string) int {
		if i := slices.Index(first, key); i >= 0 {
			return i
		}
		if key == "effect" { // ends a toleration or a taint
			return len(first) + 1
		}
		return len(first)
	}
	return func(a, b string) int { return cmp.Or(rank(a)-rank(b), strings.Compare(a, b)) }
}

var (
	rootKeys     = []string{"apiVersion", "kind", "metadata", "type", "spec", "data", "namespace", "namePrefix", "nameSuffix", "resources", "bases", "components"}
	metadataKeys = []string{"name", "namespace", "labels", "annotations"}
	itemKeys     = []string{"apiVersion", "apiGroup", "kind", "name", "namespace", "metadata", "image", "command", "args", "apiGroups", "host", "op", "path", "key"}
	fieldKeys    = []string{"apiVersion", "apiGroup", "kind", "name", "namespace", "metadata", "type", "replicas", "schedule", "selector", "podSelector", "initContainers", "containers"}
)
