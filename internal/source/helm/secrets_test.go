package helm

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/helm/release"
)

func TestWhichInstalledValuesAreWithheld(t *testing.T) {
	for name, c := range map[string]struct {
		// git are the versions of Git's values since the revision was installed.
		git       []object.Content
		installed object.Content
		withheld  bool
	}{
		"a key that a file has":               {[]object.Content{`{"a":1}`}, `{"a":2}`, false},
		"a key that none has":                 {[]object.Content{`{"a":1}`}, `{"a":1,"b":2}`, true},
		"one that a commit has since removed": {[]object.Content{`{"a":1}`, `{}`}, `{"a":1}`, false},
		"one that a commit has since added":   {[]object.Content{`{}`, `{"a":1}`}, `{"a":1}`, false},
		"an item of a list":                   {[]object.Content{`{"a":[{"b":1}]}`}, `{"a":[{"b":2}]}`, false},
		"a new item":                          {[]object.Content{`{"a":[{"b":1}]}`}, `{"a":[{"b":1},{"b":2}]}`, true},
		"a new field of an item":              {[]object.Content{`{"a":[{"b":1}]}`}, `{"a":[{"b":1,"c":2}]}`, true},
		"a password for a placeholder":        {[]object.Content{`{"db":{"password":""}}`}, `{"db":{"password":"x7Gq-p2Lm9"}}`, true},
		"a value that lands in a Secret":      {[]object.Content{`{"a":""}`}, `{"a":"sesame"}`, true},
	} {
		in := &installation{Installed: &release.Installed{Values: c.installed.Object()}, secrets: []string{"open sesame"}}
		for _, values := range c.git {
			in.unknown, in.withheld = nil, nil
			in.sortValues(values.Object())
		}
		assert.Equal(t, c.withheld, in.withheld != nil, name)
	}
}

func TestScramblingChangesEveryTextAndNumber(t *testing.T) {
	values := object.Content(`{"a":"az-AZ:09","b":[7,{"c":0.5}]}`).Object()
	scrambled := texts(scramble(values))
	slices.Sort(scrambled)
	assert.Equal(t, []string{"1.5", "8", "ba-BA:10"}, scrambled)
}

func TestBlankingKeepsAnObjectsName(t *testing.T) {
	blanked := blank(`{"kind":"ConfigMap","metadata":{"name":"sesame"},"data":{"a":"open sesame","b":"c2VzYW1l","c":"pin","d":"spin"}}`, []string{"sesame", "pin"})
	assert.JSONEq(t, `{"kind":"ConfigMap","metadata":{"name":"sesame"},"data":{"a":"(redacted)","b":"(redacted)","c":"(redacted)","d":"spin"}}`, string(blanked))
}
