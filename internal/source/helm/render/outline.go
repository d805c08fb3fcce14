package render

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common/util"
	helmchart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/helm/trace"
)

// Outline is what can be told of a template without running it.
type Outline struct {
	// Defaults are the values of the chart and its subcharts, and Values are those with the user's on top.
	// Values has a null for each key that only a schema names.
	Defaults, Values object.Content
	// Scope is the key under which the template's chart has its values.
	Scope []string
	// Uses have their keys from the top of Values.
	Uses  []trace.Use
	Lines []trace.Line
}

func (e *engine) inspect(c call) (*Outline, error) {
	root, given, err := e.prepare(c)
	if err != nil {
		return nil, err
	}
	defaults, err := util.MergeValues(root, nil)
	if err != nil {
		return nil, err
	}
	values, err := util.MergeValues(root, given)
	if err != nil {
		return nil, err
	}
	outline := &Outline{}
	sources := map[string]string{}
	var visit func(subchart *helmchart.Chart, scope []string, own object.Map)
	visit = func(subchart *helmchart.Chart, scope []string, own object.Map) {
		for _, file := range subchart.Templates {
			name := path.Join(subchart.ChartFullPath(), file.Name)
			if name == c.Inspect {
				outline.Scope = scope
				addSchemaKeys(own, subchart.Schema)
			}
			if name == c.Inspect || strings.Contains(string(file.Data), "define") {
				sources[name] = string(file.Data)
			}
		}
		for _, next := range subchart.Dependencies() {
			visit(next, append(slices.Clip(scope), next.Name()), object.SlotAt(own, next.Name()).Map())
		}
	}
	visit(root, nil, values)

	uses, lines := trace.Template(c.Inspect, sources)
	for _, use := range uses {
		if len(outline.Scope) > 0 && len(use.Key) > 0 && use.Key[0] == "global" {
			outline.Uses = append(outline.Uses, use)
		}
		use.Key = slices.Concat(outline.Scope, use.Key)
		outline.Uses = append(outline.Uses, use)
	}
	outline.Defaults, outline.Values, outline.Lines = object.Pack(defaults), object.Pack(values), lines
	return outline, nil
}

func addSchemaKeys(values object.Map, schema []byte) {
	var node schemaNode
	// What does not fit, such as a property that is just true, only gives no keys.
	_ = json.Unmarshal(schema, &node)
	node.addKeys(values)
}

type schemaNode struct {
	Properties map[string]schemaNode `json:"properties"`
}

func (n schemaNode) addKeys(values object.Map) {
	if values == nil {
		return
	}
	for name, property := range n.Properties {
		if _, present := values[name]; !present {
			values[name] = nil
		}
		property.addKeys(object.SlotAt(values, name).Map())
	}
}
