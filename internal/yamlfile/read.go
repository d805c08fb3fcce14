// Package yamlfile reads, renders and edits YAML and JSON files. It takes bytes,
// returns bytes, and knows no schema.
package yamlfile

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/backflow-dev/backflow/internal/object"
)

// MaxFileSize is the size of the largest manifest file, in bytes.
const MaxFileSize = 16 << 20

// IsManifestFile reports whether a file of that name may contain manifests.
func IsManifestFile(name string) bool {
	switch strings.ToLower(path.Ext(name)) {
	case ".yaml", ".yml", ".json":
		return true
	}
	return false
}

// Document is one object in a file. Each item of a List is a Document.
type Document struct {
	Object object.Map
	Line   int
	// Index is the position in File.Documents, which Edit and Remove take.
	// A Remove lowers the Index of the documents after it.
	Index int
}

// Fault is a part of a file that cannot be read. Its message never quotes a
// value, because the value may be a Secret's.
type Fault struct {
	Line    int
	Message string
}

func (f Fault) Error() string { return fmt.Sprintf("line %d: %s", f.Line, f.Message) }

// File is the content of a manifest file.
type File struct {
	Documents []Document
	Faults    []Fault
	// Foreign counts the documents that are not manifests, such as Helm values.
	Foreign int
}

func (f File) isEmpty() bool { return len(f.Documents)+len(f.Faults)+f.Foreign == 0 }

// Parse reads YAML or JSON to the values that kubectl would send. A broken
// document is a Fault, and does not hide the others.
func Parse(data []byte) File {
	return readFile(data).File
}

// parsedFile is a File with what it takes to find each document again.
type parsedFile struct {
	File
	text     string
	encoding textEncoding
	chunks   []textChunk
	places   []documentPlace // one for each document
	expanded int             // nodes reached through aliases so far
}

// documentPlace says where a document is.
type documentPlace struct {
	chunk int
	items []int // the way down through Lists; empty for a whole chunk
	// implied has the apiVersion and kind that an item takes from its typed list.
	implied object.Map
}

func readFile(data []byte) *parsedFile { return splitFile(data).readChunks() }

func readText(text string) *parsedFile {
	return (&parsedFile{text: text, chunks: splitChunks(text)}).readChunks()
}

// splitFile returns a file whose chunks are still to be read.
func splitFile(data []byte) *parsedFile {
	f := &parsedFile{}
	if len(data) > MaxFileSize {
		f.fail(1, "the file is larger than the limit of 16 MiB")
		return f
	}
	text, encoding, err := decodeText(data)
	if err != nil {
		f.fail(1, err.Error())
		return f
	}
	return &parsedFile{text: text, encoding: encoding, chunks: splitChunks(text)}
}

func (f *parsedFile) readChunks() *parsedFile {
	for i := range f.chunks {
		f.readChunk(i)
	}
	return f
}

func (f *parsedFile) readChunk(i int) {
	node, value, err := f.chunks[i].read(f.text, &f.expanded)
	if fault, ok := errors.AsType[Fault](err); ok {
		f.Faults = append(f.Faults, fault)
	} else if value != nil {
		f.collect(node, value, documentPlace{chunk: i})
	}
}

func (f *parsedFile) fail(line int, message string) {
	f.Faults = append(f.Faults, Fault{Line: line, Message: message})
}

// collect files a value as a document, a List of them, a fault or foreign.
func (f *parsedFile) collect(node *yaml.Node, value any, place documentPlace) {
	o, _ := value.(map[string]any)
	if items, ok := value.([]any); ok && slices.ContainsFunc(items, hasIdentity) {
		f.fail(node.Line, "a bare list of objects is not a manifest: separate them with ---, or use kind: List")
		return
	}
	if text, ok := value.(string); ok && strings.Contains(text, `"apiVersion"`) {
		// To YAML, a line of JSON after a comment is only more of the comment's text.
		f.fail(node.Line, "the object has text before it: JSON has no comments")
		return
	}
	if len(place.items) == 0 && isForeignDocument(o) {
		f.Foreign++
		return
	}
	if isListDocument(o) {
		f.collectItems(node, o, place)
		return
	}
	nameHook(o)
	if field, problem := identityProblem(o); problem != "" {
		f.fail(fieldLine(node, field), problem)
		return
	}
	f.Documents = append(f.Documents, Document{Object: o, Line: node.Line, Index: len(f.Documents)})
	f.places = append(f.places, place)
}

func (f *parsedFile) collectItems(node *yaml.Node, list object.Map, place documentPlace) {
	items, ok := list["items"].([]any)
	if !ok && list["items"] != nil {
		f.fail(fieldLine(node, "items"), "items must be a list")
	}
	kind, _ := list["kind"].(string)
	for i, item := range items {
		at := documentPlace{chunk: place.chunk, items: append(slices.Clone(place.items), i)}
		if o, ok := item.(map[string]any); ok && kind != "List" && o["kind"] == nil && o["apiVersion"] == nil {
			at.implied = object.Map{"apiVersion": list["apiVersion"], "kind": strings.TrimSuffix(kind, "List")}
			maps.Copy(o, at.implied)
		}
		f.collect(itemNode(node, i), item, at)
	}
}

// isListDocument tells Lists from objects whose kind merely ends in "List".
func isListDocument(o object.Map) bool {
	key := object.KeyOf(o)
	_, hasItems := o["items"]
	return hasItems && (key.Kind == "List" || strings.HasSuffix(key.Kind, "List") && key.Name == "")
}

func hasIdentity(value any) bool {
	o, _ := value.(map[string]any)
	_, problem := identityProblem(o)
	return problem == ""
}

func isForeignDocument(o object.Map) bool {
	apiVersion, hasVersion := o["apiVersion"]
	kind, hasKind := o["kind"]
	meta, hasMeta := o["metadata"].(map[string]any)
	_, hasName := meta["name"]
	group, _ := object.GroupVersion(o)
	kustomize := group == "kustomize.config.k8s.io" || !hasVersion && !hasName && (kind == "Kustomization" || kind == "Component")
	chart := (apiVersion == "v1" || apiVersion == "v2") && !hasKind && !hasMeta && o["name"] != nil
	return kustomize || chart || !hasVersion && !hasKind && !hasName
}

// hookPrefix returns the generateName of a Job or a hook, or "".
func hookPrefix(o object.Map) (meta object.Map, prefix string) {
	meta, _ = o["metadata"].(map[string]any)
	annotations, _ := meta["annotations"].(map[string]any)
	if key := object.KeyOf(o); key.Group == "batch" && key.Kind == "Job" || annotations["argocd.argoproj.io/hook"] != nil {
		prefix, _ = meta["generateName"].(string)
	}
	return meta, prefix
}

// nameHook gives one that has only a generateName that for its name, so that its document has a key.
func nameHook(o object.Map) {
	if meta, prefix := hookPrefix(o); prefix != "" && meta["name"] == nil {
		meta["name"] = prefix
	}
}

// withoutHookName undoes nameHook, for an object that is to be written.
func withoutHookName(o object.Map) object.Map {
	if meta, prefix := hookPrefix(o); prefix != "" && meta["name"] == prefix {
		o, meta = object.ShallowCopy(o), object.ShallowCopy(meta)
		delete(meta, "name")
		o["metadata"] = meta
	}
	return o
}

// identityProblem says which field keeps o from naming an object, and how.
func identityProblem(o object.Map) (field, problem string) {
	meta, _ := o["metadata"].(map[string]any)
	for _, part := range []struct {
		field    string
		value    any
		optional bool
	}{
		{"apiVersion", o["apiVersion"], false},
		{"kind", o["kind"], false},
		{"metadata.name", meta["name"], false},
		{"metadata.namespace", meta["namespace"], true},
	} {
		text, isString := part.value.(string)
		switch {
		case part.value != nil && !isString:
			return part.field, part.field + " must be a string: put it in quotes"
		case text == "" && !part.optional:
			return part.field, part.field + " is missing"
		}
	}
	return "", ""
}
