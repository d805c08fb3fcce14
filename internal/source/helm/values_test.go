package helm

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/helm/solve"
)

func TestValuesSurviveAsADocument(t *testing.T) {
	key := object.ValuesKey("shop", "web")
	for _, c := range []struct{ from, to object.Content }{
		{`{"a":1}`, `{"a":2,"b":{"c.d":"x"}}`},
		{`{"a":{"b":1}}`, `{"a":null}`},
		{`{"a":"x"}`, `{"a":{"b":false}}`},
		{`{"a":[{"name":"x","b":null}]}`, `{"a":[]}`},
		{`{"a":"json:1"}`, `{"a":"json:[","b":"","c":0.5}`},
		{`{"a":1,"kept":{}}`, `{"kept":{}}`},
	} {
		var anyKind *intent.Schema
		merged := object.Pack(anyKind.Normalize(valuesDocument(key, c.to.Object()).Object()))
		assert.Equal(t, c.to, object.Pack(solve.Apply(c.from.Object(), valuesChanges(valuesDocument(key, c.from.Object()), merged))))
	}
}

func TestWhichRevisionIsInEffect(t *testing.T) {
	for _, c := range []struct {
		statuses []string
		applied  bool
		// want is a Secret's name, or the reason for none.
		want string
	}{
		{nil, false, ReasonNotInstalled},
		{[]string{"superseded", "deployed"}, false, "b"},
		{[]string{"deployed", "failed"}, false, "a"},
		{[]string{"failed", "failed"}, false, "b"},
		{[]string{"deployed", "pending-upgrade"}, false, ReasonNotInstalled},
		{[]string{"superseded", "uninstalled"}, false, ReasonNotInstalled},
		{[]string{"superseded", "uninstalled"}, true, ""},
		{[]string{"pending-install"}, true, ReasonConflict},
	} {
		var revisions []metav1.PartialObjectMetadata
		for i, status := range c.statuses {
			labels := map[string]string{"status": status, "version": []string{"9", "10"}[i]}
			revisions = append(revisions, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: "ab"[i : i+1], Labels: labels}})
		}
		got := ""
		if secret, err := inEffect(revisions, c.applied); err != nil {
			got = err.(*problem).reason //nolint:errorlint // It wraps nothing.
		} else if secret != nil {
			got = secret.Name
		}
		assert.Equal(t, c.want, got, c.statuses)
	}
}
