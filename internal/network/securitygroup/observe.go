package securitygroup

import (
	"context"
	"fmt"
	"math"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	networkv1alpha1 "github.com/backflow-dev/backflow/api/network/v1alpha1"
	"github.com/backflow-dev/backflow/internal/network/securitygroup/wire"
)

const maxUnresolved = 50

// sharedNamespaces returns those of the group's namespace peers that an administrator has shared.
func (r *reconciler) sharedNamespaces(ctx context.Context, group *networkv1alpha1.SecurityGroup) (sets.Set[string], error) {
	shared := sets.New[string]()
	for _, rule := range allRules(group.Spec) {
		for _, name := range rule.namespaces {
			var namespace corev1.Namespace
			if err := r.client.Get(ctx, types.NamespacedName{Name: string(name)}, &namespace); client.IgnoreNotFound(err) != nil {
				return nil, err
			}
			if namespace.Labels[networkv1alpha1.SharedNamespaceLabel] == "true" {
				shared.Insert(string(name))
			}
		}
	}
	return shared, nil
}

// observe fills in what the group matches now, and returns it as a sentence.
func (r *reconciler) observe(ctx context.Context, group *networkv1alpha1.SecurityGroup, shared sets.Set[string]) (string, error) {
	if err := r.pods.WaitForSync(ctx); err != nil {
		return "", err
	}
	count := r.pods.CountGroup(group.Namespace, group.Name)
	unresolved := r.unresolved(ctx, group, shared)
	members.WithLabelValues(group.Namespace, group.Name).Set(float64(count))
	group.Status.MemberCount = int32(min(count, math.MaxInt32))
	group.Status.Unresolved = unresolved[:min(len(unresolved), maxUnresolved)]

	summary := "the policy is in place"
	matching := 0
	for app := range sets.New(wire.Attached(group.Spec)...) {
		matching += r.pods.CountApp(group.Namespace, app)
	}
	if matching > count {
		summary += fmt.Sprintf("; %d of %d attached pods are not labelled yet", matching-count, matching)
	}
	if len(unresolved) > 0 {
		summary += fmt.Sprintf("; %d unresolved, first %s", len(unresolved), unresolved[0])
	}
	return summary, nil
}

func (r *reconciler) unresolved(ctx context.Context, group *networkv1alpha1.SecurityGroup, shared sets.Set[string]) []string {
	var found []string
	checkApp := func(path string, i int, app wire.App) {
		if r.pods.CountApp(group.Namespace, app) == 0 {
			found = append(found, fmt.Sprintf("%s[%d]: no pod has the lineage %s", path, i, app))
		}
	}
	for i, app := range wire.Attached(group.Spec) {
		checkApp("attachments", i, app)
	}
	for _, rule := range allRules(group.Spec) {
		field := rule.path + "." + rule.prefix
		if !rule.hasPeer() {
			found = append(found, rule.path+": the rule names no peer, so it allows nothing")
		}
		for i, peer := range rule.apps {
			checkApp(field+"App", i, wire.AppOf(peer.ApplicationReference))
		}
		for i, name := range rule.groups {
			if !r.groupExists(ctx, types.NamespacedName{Namespace: group.Namespace, Name: string(name)}) {
				found = append(found, fmt.Sprintf("%sSG[%d]: this namespace has no group %s", field, i, name))
			}
		}
		for i, name := range rule.namespaces {
			// One wording for both cases, so that a tenant cannot probe which namespaces exist.
			if !shared.Has(string(name)) {
				found = append(found, fmt.Sprintf("%sNamespace[%d]: there is no namespace %s labelled %s=true", field, i, name, networkv1alpha1.SharedNamespaceLabel))
			}
		}
	}
	return found
}

// groupExists also counts a marked policy that Cozystack made.
func (r *reconciler) groupExists(ctx context.Context, key types.NamespacedName) bool {
	if policy, err := r.policies.Cached(ctx, key.Namespace, key.Name); err == nil && policy != nil {
		return true
	}
	return r.client.Get(ctx, key, &networkv1alpha1.SecurityGroup{}, client.UnsafeDisableDeepCopy) == nil
}
