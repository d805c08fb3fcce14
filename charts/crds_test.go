package charts_test

import (
	"io/fs"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/backflow-dev/backflow/charts"
)

// Kubernetes 1.34 and older ignore the format int32, and one object that Go cannot decode stops the list of its kind.
func TestEveryIntegerInASpecIsBounded(t *testing.T) {
	var check func(path string, schema apiextensionsv1.JSONSchemaProps)
	check = func(path string, schema apiextensionsv1.JSONSchemaProps) {
		if schema.Type == "integer" {
			assert.NotNil(t, schema.Minimum, "%s needs a minimum", path)
			assert.NotNil(t, schema.Maximum, "%s needs a maximum", path)
		}
		for name, property := range schema.Properties {
			check(path+"."+name, property)
		}
		if schema.Items != nil {
			check(path+"[]", *schema.Items.Schema)
		}
		if values := schema.AdditionalProperties; values != nil && values.Schema != nil {
			check(path+".*", *values.Schema)
		}
	}
	files, err := fs.Glob(charts.CRDs, "backflow/crds/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		content, err := charts.CRDs.ReadFile(file)
		require.NoError(t, err)
		var crd apiextensionsv1.CustomResourceDefinition
		require.NoError(t, yaml.Unmarshal(content, &crd))
		for _, version := range crd.Spec.Versions {
			check(crd.Spec.Names.Kind+".spec", version.Schema.OpenAPIV3Schema.Properties["spec"])
		}
	}
}
