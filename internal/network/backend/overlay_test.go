package backend

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func TestOnlyRenderedFieldsAreReconciled(t *testing.T) {
	parse := func(text string) (spec map[string]any) {
		require.NoError(t, yaml.Unmarshal([]byte(text), &spec))
		return spec
	}
	for name, tt := range map[string]struct {
		first, edited, second, want string
		exclusive                   bool
	}{
		"drift is repaired":             {first: "{a: [x]}", edited: "{a: [x, z]}", second: "{a: [x]}", want: "{a: [x]}"},
		"fields of others survive":      {first: "{a: {b: x}}", edited: "{a: {b: x, c: z}, d: z}", second: "{a: {b: w}}", want: "{a: {b: w, c: z}, d: z}"},
		"a dropped key leaves":          {first: "{a: x, b: x}", edited: "{a: x, b: z}", second: "{a: x}", want: "{a: x}"},
		"so does its emptied parent":    {first: "{a: {b: x}}", edited: "{a: {b: x}}", second: "{}", want: "{}"},
		"but not one that others use":   {first: "{a: {b: x}}", edited: "{a: {b: x, c: z}}", second: "{}", want: "{a: {c: z}}"},
		"an empty object is a value":    {first: "{a: {b: x}}", edited: "{a: {b: x}}", second: "{a: {}}", want: "{a: {}}"},
		"an exclusive spec is replaced": {first: "{a: x}", edited: "{a: x, b: z}", second: "{a: x}", want: "{a: x}", exclusive: true},
	} {
		live, err := Object{Spec: parse(tt.first), Exclusive: tt.exclusive}.onto(&unstructured.Unstructured{Object: map[string]any{}})
		require.NoError(t, err)
		live.Object["spec"] = parse(tt.edited)

		want := Object{Spec: parse(tt.second), Exclusive: tt.exclusive}
		next, err := want.onto(live)
		require.NoError(t, err)
		assert.Equal(t, parse(tt.want), next.Object["spec"], name)
		assert.Equal(t, parse(tt.edited), live.Object["spec"], "%s: the cached object changed", name)

		again, err := want.onto(next)
		require.NoError(t, err)
		assert.Equal(t, next, again, "%s: a second pass would write", name)
	}
}
