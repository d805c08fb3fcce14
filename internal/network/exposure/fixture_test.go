package exposure

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/backflow-dev/backflow/api/network/v1alpha1"
	"github.com/backflow-dev/backflow/internal/status"
)

const ready = status.ReasonSucceeded

// fixture makes objects from YAML, and deletes them when the test ends.
// Classes are cluster-scoped, so tests that use one do not run in parallel.
type fixture struct{ *testing.T }

func (f fixture) eventually(check func(c *assert.CollectT)) {
	f.Helper()
	require.EventuallyWithT(f, check, time.Minute, 10*time.Millisecond)
}

func object(apiVersion, kind, namespace, name string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetAPIVersion(apiVersion)
	obj.SetKind(kind)
	obj.SetNamespace(namespace)
	obj.SetName(name)
	return obj
}

func (f fixture) withSpec(obj *unstructured.Unstructured, spec string) *unstructured.Unstructured {
	f.Helper()
	var fields map[string]any
	require.NoError(f, yaml.Unmarshal([]byte("{"+spec+"}"), &fields))
	obj.Object["spec"] = fields
	return obj
}

func (f fixture) create(obj *unstructured.Unstructured, spec string) *unstructured.Unstructured {
	f.Helper()
	require.NoError(f, cluster.Client.Create(f.Context(), f.withSpec(obj, spec)))
	f.Cleanup(func() { assert.NoError(f, client.IgnoreNotFound(cluster.Client.Delete(context.Background(), obj))) })
	return obj
}

// namespace names sort by their prefixes.
func (f fixture) namespace(prefix string) *unstructured.Unstructured {
	return f.create(object("v1", "Namespace", "", prefix+"-"+rand.String(6)), "")
}

func (f fixture) class(spec string) *unstructured.Unstructured {
	f.Helper()
	return f.create(object(v1alpha1.GroupVersion.String(), classKind, "", "class-"+rand.String(6)), spec)
}

func (f fixture) service(namespace client.Object, name, spec string) *unstructured.Unstructured {
	f.Helper()
	return f.create(object("v1", "Service", namespace.GetName(), name), "ports: [{port: 80}], "+spec)
}

func (f fixture) exposure(namespace client.Object, service, class string) *unstructured.Unstructured {
	f.Helper()
	return f.create(object(v1alpha1.GroupVersion.String(), "ServiceExposure", namespace.GetName(), service),
		fmt.Sprintf("serviceRef: {name: %s}, exposureClassName: %q", service, class))
}

// expose makes a LoadBalancer Service and its exposure, and waits until the class is open to it.
func (f fixture) expose(namespace client.Object, name string, class client.Object) (service, exposure *unstructured.Unstructured) {
	f.Helper()
	service, exposure = f.service(namespace, name, "type: LoadBalancer"), f.exposure(namespace, name, class.GetName())
	f.reason(exposure, reasonAddressPending)
	return service, exposure
}

func (f fixture) mergePatch(text string) client.Patch {
	f.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(f, err)
	return client.RawPatch(types.MergePatchType, data)
}

func (f fixture) patch(obj *unstructured.Unstructured, format string, args ...any) {
	f.Helper()
	require.NoError(f, cluster.Client.Patch(f.Context(), obj, f.mergePatch(fmt.Sprintf(format, args...))))
}

func (f fixture) annotate(obj *unstructured.Unstructured, key, value string) {
	f.Helper()
	f.patch(obj, "metadata: {annotations: {%s: %q}}", key, value)
}

// assign does what a load balancer's controller would.
func (f fixture) assign(service *unstructured.Unstructured, ingress string) {
	f.Helper()
	require.NoError(f, cluster.Client.Status().Patch(f.Context(), service, f.mergePatch("status: {loadBalancer: {ingress: ["+ingress+"]}}")))
}

func (f fixture) delete(obj client.Object) {
	f.Helper()
	require.NoError(f, cluster.Client.Delete(f.Context(), obj))
}

func (f fixture) configure(text string) {
	require.NoError(f, os.WriteFile(configFile, []byte(text), 0o600))
	f.Cleanup(func() { assert.NoError(f, os.WriteFile(configFile, nil, 0o600)) })
}

// reason waits for a reason of Ready at the object's generation, whose message has each of the phrases.
func (f fixture) reason(obj *unstructured.Unstructured, want string, phrases ...string) {
	f.Helper()
	f.eventually(func(c *assert.CollectT) {
		require.NoError(c, cluster.Client.Get(f.Context(), client.ObjectKeyFromObject(obj), obj))
		var parsed struct {
			Status struct{ Conditions []metav1.Condition }
		}
		data, _ := obj.MarshalJSON()
		require.NoError(c, yaml.Unmarshal(data, &parsed))
		condition := meta.FindStatusCondition(parsed.Status.Conditions, status.ConditionReady)
		require.NotNil(c, condition)
		require.Equal(c, obj.GetGeneration(), condition.ObservedGeneration)
		require.Equal(c, want, condition.Reason, condition.Message)
		for _, phrase := range phrases {
			assert.Contains(c, condition.Message, phrase)
		}
	})
}

// has waits until the value at a dotted path is the given YAML.
func (f fixture) has(obj *unstructured.Unstructured, path, format string, args ...any) {
	f.Helper()
	f.eventually(func(c *assert.CollectT) {
		require.NoError(c, cluster.Client.Get(f.Context(), client.ObjectKeyFromObject(obj), obj))
		value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, strings.Split(path, ".")...)
		got, _ := yaml.Marshal(value)
		assert.YAMLEq(c, fmt.Sprintf(format, args...), string(got), path)
	})
}

func (f fixture) gone(objects ...*unstructured.Unstructured) {
	f.Helper()
	for _, obj := range objects {
		f.eventually(func(c *assert.CollectT) {
			err := cluster.Client.Get(f.Context(), client.ObjectKeyFromObject(obj), obj)
			assert.True(c, apierrors.IsNotFound(err), "%s %s: %v", obj.GetKind(), obj.GetName(), err)
		})
	}
}

// caughtUp waits until the controller's cache agrees with the server. Each kind lags by itself.
func (f fixture) caughtUp() {
	f.Helper()
	versions := func(c *assert.CollectT, reader client.Reader) map[types.UID]string {
		found := map[types.UID]string{}
		for _, list := range []client.ObjectList{&v1alpha1.ExposureClassList{}, &v1alpha1.ServiceExposureList{}, &corev1.ServiceList{}} {
			require.NoError(c, reader.List(f.Context(), list))
			require.NoError(c, meta.EachListItem(list, func(item runtime.Object) error {
				obj := item.(client.Object)
				found[obj.GetUID()] = obj.GetResourceVersion()
				return nil
			}))
		}
		return found
	}
	f.eventually(func(c *assert.CollectT) { assert.Equal(c, versions(c, cluster.Client), versions(c, controllerCache)) })
}

// swept waits until the objects of earlier tests' classes are gone. After a CRD was replaced, that takes seconds.
func (f fixture) swept() {
	f.Helper()
	f.eventually(func(c *assert.CollectT) {
		for _, backend := range []string{"metallb", "cilium"} {
			pool, announcer := rendered(backend, &v1alpha1.ExposureClass{})
			for _, kind := range []*unstructured.Unstructured{pool, announcer} {
				var list unstructured.UnstructuredList
				list.SetGroupVersionKind(kind.GroupVersionKind())
				require.NoError(c, cluster.Client.List(f.Context(), &list))
				for _, obj := range list.Items {
					if owner := metav1.GetControllerOf(&obj); owner != nil {
						assert.NoError(c, cluster.Client.Get(f.Context(), client.ObjectKey{Name: owner.Name}, &v1alpha1.ExposureClass{}))
					}
				}
			}
		}
	})
}

// pass returns after a whole pass that saw all that was written before the call: a probe's status is written after all pools.
func (f fixture) pass() {
	f.Helper()
	probes := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceDefault}}
	for range 2 {
		f.caughtUp()
		f.reason(f.exposure(probes, "probe-"+rand.String(6), ""), reasonServiceNotFound)
	}
}

// quietPass checks that a pass sends no request but reads.
func (f fixture) quietPass() {
	f.Helper()
	f.swept()
	f.pass()
	before := len(writes.all())
	f.pass()
	for _, request := range writes.all()[before:] {
		assert.Contains(f, request, "/probe-")
	}
}

func rendered(backend string, class client.Object) (pool, announcer *unstructured.Unstructured) {
	name := "backflow-" + class.GetName()
	if backend == "metallb" {
		return object("metallb.io/v1beta1", metalLBPool, metalLBNamespace, name), object("metallb.io/v1beta1", metalLBAnnouncer, metalLBNamespace, name)
	}
	return object("cilium.io/v2", ciliumPool, "", name), object("cilium.io/v2alpha1", ciliumAnnouncer, "", name)
}

// openTo waits until a pool serves exactly the namespaces, and on Cilium the Service names.
func (f fixture) openTo(pool *unstructured.Unstructured, names string, namespaces ...client.Object) {
	f.Helper()
	var list []string
	for _, namespace := range namespaces {
		list = append(list, namespace.GetName())
	}
	if pool.GetKind() == metalLBPool {
		f.has(pool, "spec.serviceAllocation", "namespaces: [%s]", strings.Join(list, ", "))
		return
	}
	byName := ""
	if names != "" {
		byName = "{key: io.kubernetes.service.name, operator: In, values: [" + names + "]}"
	}
	f.has(pool, "spec.serviceSelector", "matchExpressions: [{key: io.kubernetes.service.namespace, operator: In, values: [%s]}, %s]", strings.Join(list, ", "), byName)
}

func forPoolBackends(t *testing.T, test func(f fixture, backend string)) {
	for _, backend := range []string{"metallb", "cilium"} {
		t.Run(backend, func(t *testing.T) { test(fixture{t}, backend) })
	}
}
