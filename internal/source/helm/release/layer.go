package release

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/sops"
	"github.com/backflow-dev/backflow/internal/yamlfile"
)

// Layer is one source of values.
type Layer struct {
	// Name is for messages.
	Name  string
	Place Place
	// ReadOnly says why the layer cannot be written, or is empty.
	ReadOnly string
	// Secret is set if its values must reach neither Git nor any output.
	Secret bool

	content content
	// document is what Place.Document was when the layer was read.
	document object.Content
	// absent is set for a field that the document could have, and does not.
	absent, edited bool
	// own is set for the spec.values of a HelmRelease.
	own bool
	// variables are the texts that Flux has put in for its ${variables}.
	variables []string
}

// Values returns a copy of the layer's own values.
func (l Layer) Values() object.Map { return valuesOf(l.content) }

// Place is where a layer is: a values file, or a field of a document.
type Place struct {
	File     string
	Document object.Key
	Field    Field
}

func (p Place) id() string { return fmt.Sprintf("%#v", p) }

// documentLayer returns a layer, still without content, at a field of one of the folder's documents.
func documentLayer(key object.Key, document object.Document, field Field) Layer {
	name := ""
	for _, step := range field {
		if at, isPosition := step.(int); isPosition {
			name += fmt.Sprintf("[%d]", at)
		} else {
			name += fmt.Sprint(".", step)
		}
	}
	layer := Layer{Name: name[1:] + " of " + key.String(), Place: Place{Document: key, Field: field}, document: document.Content}
	if document.Encryption != nil {
		layer.Secret, layer.ReadOnly = true, "it is encrypted"
	}
	return layer
}

// content is a layer's values in the form in which they are kept. It never changes.
type content interface {
	// applyTo merges it into those of the layers below.
	applyTo(values object.Map)
	// store writes it into its field of a document.
	store(document object.Map, at Field)
}

// mapping is a content that can take any key.
type mapping interface {
	content
	// with sets one key, or removes it if the slot is empty.
	with(path []string, slot object.Slot) (mapping, error)
}

func valuesOf(c content) object.Map {
	values := object.Map{}
	c.applyTo(values)
	return values
}

// inline is values that are a part of a document.
type inline object.Map

func (c inline) applyTo(values object.Map)           { mergeInto(values, c) }
func (c inline) store(document object.Map, at Field) { at.set(document, object.Map(c)) }

func (c inline) with(path []string, slot object.Slot) (mapping, error) {
	return inline(withValue(c, path, slot)), nil
}

// text is values as YAML: a file, or a string in a document.
type text struct {
	data []byte
	// documents are merged in order. An empty one is nil.
	documents []object.Map
	// firstOnly is set if no later document counts.
	firstOnly bool
}

// parseFirst reads values as Flux does, which ignores every document after the first.
func parseFirst(data string) (text, error) {
	c, err := parseText([]byte(data))
	if at := slices.IndexFunc(c.documents, func(document object.Map) bool { return document != nil }); at >= 0 {
		c.documents = c.documents[:at+1]
	}
	c.firstOnly = true
	return c, err
}

// changed returns the text with other data.
func (c text) changed(data []byte) (text, error) {
	if c.firstOnly {
		return parseFirst(string(data))
	}
	return parseText(data)
}

var errEncrypted = unreachable{errors.New("it is encrypted with SOPS, and values are not decrypted")}

func parseText(data []byte) (text, error) {
	if sops.HasCiphertext(data) {
		return text{}, errEncrypted
	}
	values, err := yamlfile.Values(data)
	if err != nil {
		return text{}, err
	}
	c := text{data: data}
	for _, value := range values {
		document, isMap := value.(object.Map)
		if !isMap && value != nil {
			return text{}, errors.New("values must be a mapping")
		}
		c.documents = append(c.documents, document)
	}
	return c, nil
}

func (c text) applyTo(values object.Map) {
	for _, document := range c.documents {
		mergeInto(values, document)
	}
}

func (c text) store(document object.Map, at Field) { at.set(document, string(c.data)) }

func (c text) with(path []string, slot object.Slot) (_ mapping, err error) {
	last, deciding := -1, []int(nil)
	for i, document := range c.documents {
		if document != nil {
			last = i
		}
		if decides(document, path) {
			deciding = append(deciding, i)
		}
	}
	switch {
	case !slot.Present:
	case last < 0:
		return c.changed(appended(c.data, withValue(nil, path, slot)))
	case len(deciding) == 0:
		deciding = []int{last}
	default:
		deciding = deciding[len(deciding)-1:]
	}
	data := c.data
	for _, i := range deciding {
		if data, err = yamlfile.EditValue(data, i, withValue(c.documents[i], path, slot)); err != nil {
			return nil, err
		}
	}
	return c.changed(data)
}

// appended returns a file that has only comments, with values after them.
func appended(data []byte, values object.Map) []byte {
	added := yamlfile.Render(values)
	if len(data) > 0 && !bytes.HasSuffix(data, []byte("\n")) {
		added = append([]byte("\n"), added...)
	}
	if bytes.Contains(data, []byte("\r\n")) {
		added = bytes.ReplaceAll(added, []byte("\n"), []byte("\r\n"))
	}
	return slices.Concat(data, added)
}
