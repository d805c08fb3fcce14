package render

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/backflow-dev/backflow/internal/object"
)

// schemas has the compiled values.schema.json of each chart, by its path. Helm's own check would compile
// them for every render, and quotes the values that it refuses.
type schemas map[string]*jsonschema.Schema

// check validates the values of a chart and its subcharts, which are under the given key.
func (s schemas) check(c *helmchart.Chart, values object.Map, key []string) error {
	if len(c.Schema) > 0 {
		name := c.ChartFullPath() + "/values.schema.json"
		if s[name] == nil {
			schema, err := compileSchema(c.Schema)
			if err != nil {
				return &failure{Template: name, Message: err.Error(), Safe: true}
			}
			s[name] = schema
		}
		if invalid, failed := errors.AsType[*jsonschema.ValidationError](s[name].Validate(values)); failed {
			return &failure{Template: name, Message: describeInvalid(invalid, key), Safe: true}
		}
	}
	for _, subchart := range c.Dependencies() {
		if own, ok := values[subchart.Name()].(object.Map); ok {
			if err := s.check(subchart, own, append(slices.Clip(key), subchart.Name())); err != nil {
				return err
			}
		}
	}
	return nil
}

func compileSchema(data []byte) (*jsonschema.Schema, error) {
	const url = "file:///values.schema.json"
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	dropOutsideReferences(document)
	compiler := jsonschema.NewCompiler()
	// With no scheme, it loads nothing.
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(url, document); err != nil {
		return nil, err
	}
	return compiler.Compile(url)
}

// dropOutsideReferences makes a reference to another file or to a URL allow any value.
func dropOutsideReferences(node any) {
	switch node := node.(type) {
	case object.Map:
		if target, ok := node["$ref"].(string); ok && !strings.HasPrefix(target, "#") {
			delete(node, "$ref")
		}
		for _, child := range node {
			dropOutsideReferences(child)
		}
	case []any:
		for _, child := range node {
			dropOutsideReferences(child)
		}
	}
}

// describeInvalid names a key and the rule that it breaks, but not its value.
func describeInvalid(invalid *jsonschema.ValidationError, key []string) string {
	for len(invalid.Causes) > 0 {
		// The causes are in no order, and a status should not flap.
		invalid = slices.MinFunc(invalid.Causes, func(a, b *jsonschema.ValidationError) int {
			return slices.Compare(a.InstanceLocation, b.InstanceLocation)
		})
	}
	key = slices.Concat(key, invalid.InstanceLocation)
	switch broken := invalid.ErrorKind.(type) {
	case *kind.Required:
		return fmt.Sprintf("the value %s is required", object.FieldPath(key...).Fields(slices.Min(broken.Missing)))
	case *kind.AdditionalProperties:
		return fmt.Sprintf("the value %s is not allowed", object.FieldPath(key...).Fields(slices.Min(broken.Properties)))
	}
	return fmt.Sprintf("the value %s breaks the schema's rule %q", object.FieldPath(key...), strings.Join(invalid.ErrorKind.KeywordPath(), "."))
}
