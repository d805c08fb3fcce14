package e2e

import (
	"fmt"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

type data = map[string]string

func (w *world) configMap(name string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: name}}
}

// set creates a ConfigMap or changes one key of it.
func (w *world) set(name, key, value string) {
	w.Helper()
	o := w.configMap(name)
	o.Data = data{key: value}
	if err := stack.Client.Create(w.Context(), o, client.FieldOwner("person")); apierrors.IsAlreadyExists(err) {
		w.patch(o, `{"data":{%q:%q}}`, key, value)
	} else {
		require.NoError(w, err)
	}
}

// holds waits until a ConfigMap has exactly this data.
func (w *world) holds(name string, want data) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		o := w.configMap(name)
		require.NoError(c, stack.Client.Get(w.Context(), client.ObjectKeyFromObject(o), o))
		assert.Equal(c, want, o.Data)
	})
}

func (w *world) gone(o client.Object) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		assert.True(c, apierrors.IsNotFound(stack.Client.Get(w.Context(), client.ObjectKeyFromObject(o), o)))
	})
}

// mirrored waits until a ConfigMap's usual file has the key and value.
func (w *world) mirrored(name, key, value string) {
	w.Helper()
	w.file(w.path("configmaps", name), "  "+key+": "+value+"\n")
}

// document returns a ConfigMap's YAML with these keys and values, in turn.
func document(name string, pairs ...string) string {
	text := fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n  namespace: NS\ndata:\n", name)
	for i := 0; i < len(pairs); i += 2 {
		text += fmt.Sprintf("  %s: %s\n", pairs[i], pairs[i+1])
	}
	return text
}
