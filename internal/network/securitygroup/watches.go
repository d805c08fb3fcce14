package securitygroup

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	networkv1alpha1 "github.com/backflow-dev/backflow/api/network/v1alpha1"
	"github.com/backflow-dev/backflow/internal/network/backend"
	"github.com/backflow-dev/backflow/internal/network/passthrough"
	"github.com/backflow-dev/backflow/internal/network/securitygroup/pods"
	"github.com/backflow-dev/backflow/internal/network/securitygroup/wire"
	"github.com/backflow-dev/backflow/internal/status"
)

const (
	// referenceIndex finds the groups that name an application, a group or a namespace.
	referenceIndex = "securitygroup.references"
	// podChangeDelay gathers a rollout's many pod changes into few status writes.
	podChangeDelay = 500 * time.Millisecond
	workers        = 4
)

func setupReconciler(mgr manager.Manager, policies *backend.Kind, withLineage *pods.Store, config *passthrough.Source) error {
	r := &reconciler{
		client: mgr.GetClient(), live: mgr.GetAPIReader(), reporter: status.NewReporter(mgr),
		policies: policies, pods: withLineage, config: config,
	}
	if err := mgr.GetFieldIndexer().IndexField(context.Background(), &networkv1alpha1.SecurityGroup{}, referenceIndex, references); err != nil {
		return err
	}
	all := func(ctx context.Context) []reconcile.Request { return r.requests(ctx) }
	itselfAndPeers := func(ctx context.Context, obj client.Object) []reconcile.Request {
		return append(r.naming(ctx, groupReference(obj.GetNamespace(), obj.GetName())), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(obj)})
	}
	namingNamespace := func(ctx context.Context, namespace client.Object) []reconcile.Request {
		return r.naming(ctx, namespaceReference(namespace.GetName()))
	}
	return builder.ControllerManagedBy(mgr).Named("securitygroup").
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Watches(&networkv1alpha1.SecurityGroup{}, handler.EnqueueRequestsFromMapFunc(itselfAndPeers)).
		Watches(&corev1.Namespace{}, handler.EnqueueRequestsFromMapFunc(namingNamespace), builder.WithPredicates(predicate.LabelChangedPredicate{})).
		WatchesRawSource(policies.Source(itselfAndPeers, all)).
		WatchesRawSource(config.Changes(all)).
		WatchesRawSource(source.Func(r.watchPods)).
		Complete(r)
}

func (r *reconciler) watchPods(ctx context.Context, queue pods.Queue) error {
	r.pods.Subscribe(func(pod *pods.Pod) {
		for _, request := range r.naming(ctx, appReference(pod.Namespace, pod.Lineage().App)) {
			queue.AddAfter(request, podChangeDelay)
		}
		for group := range pod.Groups() {
			queue.AddAfter(reconcile.Request{NamespacedName: types.NamespacedName{Namespace: pod.Namespace, Name: group}}, podChangeDelay)
		}
	})
	return nil
}

func (r *reconciler) naming(ctx context.Context, reference string) []reconcile.Request {
	return r.requests(ctx, client.MatchingFields{referenceIndex: reference})
}

func (r *reconciler) requests(ctx context.Context, options ...client.ListOption) []reconcile.Request {
	var groups networkv1alpha1.SecurityGroupList
	if err := r.client.List(ctx, &groups, append(options, client.UnsafeDisableDeepCopy)...); err != nil && ctx.Err() == nil {
		log.FromContext(ctx).Error(err, "Cannot list SecurityGroups")
	}
	requests := make([]reconcile.Request, len(groups.Items))
	for i := range groups.Items {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&groups.Items[i])
	}
	return requests
}

func references(obj client.Object) []string {
	group := obj.(*networkv1alpha1.SecurityGroup)
	var refs []string
	for _, app := range append(wire.Attached(group.Spec), wire.Peers(group.Spec)...) {
		refs = append(refs, appReference(group.Namespace, app))
	}
	for _, r := range allRules(group.Spec) {
		for _, name := range r.groups {
			refs = append(refs, groupReference(group.Namespace, string(name)))
		}
		for _, name := range r.namespaces {
			refs = append(refs, namespaceReference(string(name)))
		}
	}
	return refs
}

func appReference(namespace string, app wire.App) string {
	return "app/" + namespace + "/" + app.String()
}
func groupReference(namespace, name string) string { return "group/" + namespace + "/" + name }
func namespaceReference(name string) string        { return "namespace/" + name }
