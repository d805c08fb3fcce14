package render

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	helmchart "helm.sh/helm/v4/pkg/chart/v2"
	"k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/backflow-dev/backflow/internal/object"
)

// parser reads rendered text as Helm does, which allows a key twice. It keeps each template's last text
// and objects, since most stay the same from one render to the next.
type parser map[string]parsed

type parsed struct {
	text    string
	objects []Object
}

var (
	separator = regexp.MustCompile(`(?m)^---[ \t]*`)
	yamlLine  = regexp.MustCompile(`^yaml: (line \d+)`)
)

func (p parser) objects(files map[string]string, crds []helmchart.CRD, limit int64) (all []Object, err error) {
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	roles := map[string]Role{}
	for _, crd := range crds {
		name := filepath.ToSlash(crd.Filename)
		files[name], roles[name] = string(crd.File.Data), CRD
	}
	var size int64
	for _, name := range slices.Sorted(maps.Keys(files)) {
		text := files[name]
		if size += int64(len(text)); size > limit {
			return nil, &failure{Message: fmt.Sprintf(tooMuchOutput, limit>>20), Safe: true, PastLimit: true}
		}
		if p[name].text != text {
			objects, err := parseFile(name, text, roles[name])
			if err != nil {
				return nil, &failure{Template: name, Message: err.Error(), Safe: true}
			}
			p[name] = parsed{text: text, objects: objects}
		}
		all = append(all, p[name].objects...)
	}
	return all, nil
}

func parseFile(name, text string, role Role) (objects []Object, err error) {
	items, err := parse(text, yaml.YAMLToJSONStrict)
	repeatsKey := err != nil
	if repeatsKey {
		items, err = Parse(text)
	}
	for _, item := range items {
		next := Object{Key: object.KeyOf(item), Content: object.Pack(item), Template: name, Role: max(role, roleOf(item)), RepeatsKey: repeatsKey}
		// A hook may have a generated name.
		if next.Key.Kind == "" || next.Key.Name == "" && next.Role == Manifest {
			return nil, errors.New("it renders an object without a kind or a name")
		}
		objects = append(objects, next)
	}
	return objects, err
}

// Parse reads what a chart has rendered. Its errors never quote the text.
func Parse(text string) ([]object.Map, error) { return parse(text, yaml.YAMLToJSON) }

func parse(text string, toJSON func([]byte) ([]byte, error)) (objects []object.Map, err error) {
	for _, document := range separator.Split(strings.TrimLeft(text, " \t\r\n"), -1) {
		var o object.Map
		// Helm ends each document with a line break, which a block of text at its end takes in.
		// Its versions disagree on further ones, which only a block marked |+ keeps.
		data, err := toJSON([]byte(strings.TrimSpace(document) + "\n"))
		if err == nil {
			err = json.Unmarshal(data, &o)
		}
		if err != nil {
			if m := yamlLine.FindStringSubmatch(err.Error()); m != nil {
				return nil, fmt.Errorf("it renders a document that is not valid YAML at its %s", m[1])
			}
			return nil, errors.New("it renders a document that is not a YAML map")
		}
		objects = append(objects, flatten(o)...)
	}
	return objects, nil
}

func flatten(o object.Map) (items []object.Map) {
	if len(o) == 0 {
		return nil
	}
	if _, listed := o["items"]; !listed || !strings.HasSuffix(object.KeyOf(o).Kind, "List") {
		return []object.Map{o}
	}
	for _, item := range object.SlotAt(o, "items").Items() {
		items = append(items, flatten(object.Filled(item).Map())...)
	}
	return items
}

func roleOf(o object.Map) Role {
	value, isHook := object.Lookup(o, object.FieldPath("metadata", "annotations", "helm.sh/hook"))
	if !isHook {
		return Manifest
	}
	events, _ := value.(string)
	for event := range strings.SplitSeq(events, ",") {
		if !strings.HasPrefix(strings.ToLower(strings.TrimSpace(event)), "test") {
			return Hook
		}
	}
	return Test
}
