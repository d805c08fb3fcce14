package yamlfile

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/object"
)

var errTooLarge = errors.New("the file would be larger than the limit of 16 MiB")

// Edit makes the document with that Index parse to want, and changes only the
// bytes of the fields that differ. The result is parsed again and checked;
// where a minimal edit fails the check, an enclosing node is rewritten.
func Edit(data []byte, index int, want object.Map) ([]byte, error) {
	f, err := readEditable(data, index)
	if err != nil {
		return nil, err
	}
	text, err := f.edit(index, want)
	if err != nil {
		return nil, err
	}
	data = f.encoding.encode(text)
	if len(data) > MaxFileSize {
		return nil, errTooLarge
	}
	return data, nil
}

// Remove drops the document with that Index. When nothing but comments is
// left, it reports that the file is empty.
func Remove(data []byte, index int) (rest []byte, empty bool, err error) {
	f, err := readEditable(data, index)
	if err != nil {
		return nil, false, err
	}
	text, empty, err := f.remove(index)
	if err != nil {
		return nil, false, err
	}
	return f.encoding.encode(text), empty, nil
}

// edit returns the file's text with a document changed.
func (f *parsedFile) edit(index int, want object.Map) (string, error) {
	want = object.Pack(want).Object()
	if _, problem := identityProblem(want); problem != "" {
		return "", fmt.Errorf("cannot write the object: %s", problem)
	}
	if reflect.DeepEqual(f.Documents[index].Object, want) {
		return f.text, nil
	}
	want = withoutHookName(want)
	place := f.places[index]
	if place.implied != nil && want["apiVersion"] == place.implied["apiVersion"] && want["kind"] == place.implied["kind"] {
		delete(want, "apiVersion")
		delete(want, "kind")
	}
	text, err := f.rewrite(place.chunk, f.chunkWith(place, want))
	if err != nil {
		return "", Fault{f.Documents[index].Line, err.Error()}
	}
	return text, nil
}

// remove returns the file's text without a document.
func (f *parsedFile) remove(index int) (text string, empty bool, err error) {
	place := f.places[index]
	if list := f.chunkWith(place, nil); list == nil {
		text = f.without(place.chunk)
	} else {
		text, err = f.rewrite(place.chunk, list)
	}
	if err != nil {
		return "", false, Fault{f.Documents[index].Line, err.Error()}
	}
	after := readText(text)
	same := func(a, b Document) bool { return reflect.DeepEqual(a.Object, b.Object) }
	if !slices.EqualFunc(after.Documents, slices.Delete(slices.Clone(f.Documents), index, index+1), same) {
		return "", false, Fault{f.Documents[index].Line, "removing the document would change another"}
	}
	return text, after.isEmpty(), nil
}

func readEditable(data []byte, index int) (*parsedFile, error) {
	f := readFile(data)
	switch {
	case 0 <= index && index < len(f.Documents):
		return f, nil
	case len(f.Faults) > 0:
		return nil, fmt.Errorf("the file has no readable document %d: %w", index, f.Faults[0])
	}
	return nil, fmt.Errorf("the file has no document %d", index)
}

// chunkWith returns the value of a document's chunk with o in the document's place.
func (f *parsedFile) chunkWith(place documentPlace, o object.Map) object.Map {
	if len(place.items) == 0 {
		return o
	}
	_, value, _ := f.chunks[place.chunk].read(f.text, new(int))
	list, _ := value.(map[string]any)
	return replaceListItem(list, place.items, o)
}

// replaceListItem returns root with item at the end of path. A nil item
// removes it, and with it each List that is left empty.
func replaceListItem(root object.Map, path []int, item object.Map) object.Map {
	if len(path) == 0 {
		return item
	}
	items, _ := root["items"].([]any)
	items = slices.Clone(items)
	inner, _ := items[path[0]].(map[string]any)
	inner = replaceListItem(inner, path[1:], item)
	switch {
	case inner != nil:
		items[path[0]] = inner
	case len(items) == 1:
		return nil
	default:
		items = slices.Delete(items, path[0], path[0]+1)
	}
	root = maps.Clone(root)
	root["items"] = items
	return root
}

// rewrite returns the file's text with chunk i meaning want. It tries the
// least intrusive edit first, and returns the first that passes the check.
func (f *parsedFile) rewrite(i int, want any) (string, error) {
	chunk := f.chunks[i]
	body := f.text[chunk.body:chunk.end]
	for candidate := range candidates(chunk, body, want) {
		text := f.text[:chunk.body] + candidate + f.text[chunk.end:]
		chunks := splitChunks(text)
		if !f.sameOtherChunks(i, text, chunks) {
			continue
		}
		_, value, fault := chunks[i].read(text, new(int))
		if fault == nil && reflect.DeepEqual(value, want) {
			return text, nil
		}
		if limit := (Fault{}); errors.As(fault, &limit) && limit.Message == tooDeep {
			return "", errors.New(tooDeep)
		}
	}
	return "", errors.New("the edit does not read back as the object")
}

// sameOtherChunks proves that the other documents read as before: chunks share nothing.
func (f *parsedFile) sameOtherChunks(edited int, text string, chunks []textChunk) bool {
	if len(chunks) != len(f.chunks) {
		return false
	}
	for i, was := range f.chunks {
		if i != edited && f.text[was.start:was.end] != text[chunks[i].start:chunks[i].end] {
			return false
		}
	}
	return true
}

// without returns the file's text less chunk i and one separator.
func (f *parsedFile) without(i int) string {
	chunk := f.chunks[i]
	before, after := f.text[:chunk.start], f.text[chunk.end:]
	if i+1 < len(f.chunks) && !f.chunks[i+1].hasSeparator() {
		return f.text[:chunk.body] + after // the next JSON value has no separator of its own
	}
	if i > 0 {
		return before + after
	}
	// Comments that a blank line sets apart from the first document are about the file.
	first := skipTrivia(f.text, chunk.body)
	comment := strings.IndexByte(f.text[:first], '#')
	for pos := chunk.body; comment >= 0 && nextLine(f.text, pos) <= first; pos = nextLine(f.text, pos) {
		if strings.TrimSpace(f.text[pos:endOfLine(f.text, pos)]) == "" && comment < pos {
			before = f.text[:nextLine(f.text, pos)]
		}
	}
	if after[:endOfLine(after, 0)] == "---" {
		after = after[nextLine(after, 0):]
	}
	return before + after
}
