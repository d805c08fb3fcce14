package cluster

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/object"
)

type deafListener struct{ name string }

func (deafListener) Changed(object.Key) {}
func (deafListener) StateChanged()      {}

func TestStreamsAreSharedOnlyWithinAnIdentity(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	cluster, err := New(&rest.Config{Host: server.URL})
	require.NoError(t, err)
	subscribe := func(identity Identity, name string) *Stream {
		client, err := cluster.Client(identity)
		require.NoError(t, err)
		return cluster.Subscribe(identity, client, Resource{Version: "v1", Plural: "configmaps"}, "app", v1alpha1.HealthCheck{}, deafListener{name})
	}
	first, second, foreign := subscribe("a", "first"), subscribe("a", "second"), subscribe("b", "foreign")
	assert.Same(t, first, second)
	assert.NotSame(t, first, foreign)

	cluster.Unsubscribe(foreign, deafListener{"foreign"})
	cluster.Unsubscribe(first, deafListener{"first"})
	assert.Len(t, cluster.all(), 1)
	cluster.Unsubscribe(second, deafListener{"second"})
	assert.Empty(t, cluster.all())
}
