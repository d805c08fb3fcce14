package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestValidateCommand(t *testing.T) {
	execute := func(stdin string, args ...string) (string, error) {
		var out strings.Builder
		root := newRootCommand()
		root.SetIn(strings.NewReader(stdin))
		root.SetOut(&out)
		root.SetArgs(append([]string{"validate", "-"}, args...))
		err := root.ExecuteContext(t.Context())
		return out.String(), err
	}
	out, err := execute("apiVersion: v1\nkind: Namespace\nmetadata: {name: a}\n")
	require.NoError(t, err)
	assert.Equal(t, "1 object in 1 file: 0 faults\n", out)

	const want = `{"files": 1, "objects": 0, "unchecked": 0, "foreign": 0, "skipped": [],
  "faults": [{"file": "<stdin>", "line": 1, "message": "apiVersion is missing"}]}`
	out, err = execute("kind: Namespace\n", "-o", "json")
	require.Error(t, err)
	assert.JSONEq(t, want, out)
	out, err = execute("kind: Namespace\n", "-o", "yaml")
	require.Error(t, err)
	assert.YAMLEq(t, want, out)

	_, err = execute("", "-o", "xml")
	require.ErrorContains(t, err, "use json or yaml")
}
