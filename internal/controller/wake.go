package controller

import (
	"context"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/status"
)

// waker is a source of reconciles that never blocks its caller. What comes
// before the controller starts is dropped, as the start reconciles everything.
type waker struct {
	mu    sync.Mutex
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]
}

func (w *waker) Start(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.queue = queue
	return nil
}

func (w *waker) String() string { return "workers" }

func (w *waker) wake(names ...types.NamespacedName) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, name := range names {
		if w.queue != nil {
			w.queue.Add(reconcile.Request{NamespacedName: name})
		}
	}
}

// enqueue reconciles the objects that related names.
func enqueue(related func(context.Context, client.Object) []types.NamespacedName) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, o client.Object) []reconcile.Request {
		var requests []reconcile.Request
		for _, name := range related(ctx, o) {
			requests = append(requests, reconcile.Request{NamespacedName: name})
		}
		return requests
	})
}

// The lists below come from the cache without a copy, so they are read-only.
// The cache fails only while it shuts down, when an empty answer is as good.

func (g *Git) providersWhere(ctx context.Context, match func(*v1alpha1.GitProvider) bool) []*v1alpha1.GitProvider {
	var list v1alpha1.GitProviderList
	_ = g.cache.List(ctx, &list, client.UnsafeDisableDeepCopy)
	return where(list.Items, match)
}

func (g *Git) branchesWhere(ctx context.Context, match func(*v1alpha1.GitBranch) bool) []*v1alpha1.GitBranch {
	var list v1alpha1.GitBranchList
	_ = g.cache.List(ctx, &list, client.UnsafeDisableDeepCopy)
	return where(list.Items, match)
}

func (g *Git) targetsWhere(ctx context.Context, match func(*v1alpha1.GitTarget) bool) []*v1alpha1.GitTarget {
	var list v1alpha1.GitTargetList
	_ = g.cache.List(ctx, &list, client.UnsafeDisableDeepCopy)
	return where(list.Items, match)
}

func (g *Git) branchesOf(ctx context.Context, provider types.NamespacedName) []types.NamespacedName {
	return names(g.branchesWhere(ctx, func(b *v1alpha1.GitBranch) bool { return resolve(b.Spec.GitProviderRef, b) == provider }))
}

func (g *Git) targetsOf(ctx context.Context, branch types.NamespacedName) []*v1alpha1.GitTarget {
	return g.targetsWhere(ctx, func(t *v1alpha1.GitTarget) bool {
		return t.DeletionTimestamp == nil && resolve(t.Spec.GitBranchRef, t) == branch
	})
}

func where[T any](items []T, match func(*T) bool) []*T {
	var matched []*T
	for i := range items {
		if match(&items[i]) {
			matched = append(matched, &items[i])
		}
	}
	return matched
}

func names[T client.Object](objects []T) []types.NamespacedName {
	all := make([]types.NamespacedName, len(objects))
	for i, o := range objects {
		all[i] = client.ObjectKeyFromObject(o)
	}
	return all
}

// ReasonProgressing means that an answer is on its way.
const ReasonProgressing = status.ReasonProgressing

// undecided is an outcome that is not known yet.
type undecided string

func (u undecided) Error() string { return string(u) }

// report leaves the status of an earlier process standing while the outcome is
// undecided, so that a restart writes nothing. One that is undecided too follows what is awaited.
func (g *Git) report(ctx context.Context, before, obj status.Object, observed int64, ready string, outcome error) (reconcile.Result, error) {
	if waiting := undecided(""); errors.As(outcome, &waiting) {
		was := meta.FindStatusCondition(*before.StatusConditions(), status.ConditionReady)
		if observed == obj.GetGeneration() && (was == nil || was.Reason != ReasonProgressing) {
			return reconcile.Result{}, nil
		}
		outcome = status.Waiting(ReasonProgressing, "%s", waiting)
	}
	return g.reporter.Report(ctx, before, obj, ready, outcome)
}
