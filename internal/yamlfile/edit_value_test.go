package yamlfile

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/internal/object"
)

func TestEditValueOfAnyRoot(t *testing.T) {
	nested := object.Map{"a": object.Map{"b": 1}}
	for _, row := range []struct {
		before string
		want   any
		after  string
	}{
		{"{}\n", nested, "a:\n  b: 1\n"},
		{"# None yet.\r\n{}\r\n", nested, "# None yet.\r\na:\r\n  b: 1\r\n"},
		{"[]\n", []any{"a"}, "- a\n"},
		{"[a]\n", []any{"a", "b"}, "[a, b]\n"},
		{"# The last.\n\na: 1\n", object.Map{}, "# The last.\n\n{}\n"},
	} {
		after, err := EditValue([]byte(row.before), 0, row.want)
		require.NoError(t, err)
		assert.Equal(t, row.after, string(after))
	}
}
