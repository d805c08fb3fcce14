package controller

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/backflow-dev/backflow/api/v1alpha1"
)

// remoteStatusGap is the least time between two updates of status.remote, and of status.lastPushNoticeAt.
const remoteStatusGap = 3 * time.Second

// branchReconciler runs one reconcile at a time, and none of them waits for a remote.
type branchReconciler struct {
	*Git
	// known is nil until the claims of the last leader are restored.
	known map[types.NamespacedName]*branchMemory
}

type branchMemory struct {
	uid types.UID
	// readOnly and repository are what the worker was started for.
	readOnly   bool
	repository string
	// proposal is the proposal branch that it was started with, and switching is set while it stops for another.
	proposal  v1alpha1.BranchName
	switching bool
	forge     forgeMemory
}

// branchRun is one reconcile of one GitBranch.
type branchRun struct {
	*Git
	*branchMemory
	name   types.NamespacedName
	branch *v1alpha1.GitBranch
	// again is the earliest time at which to reconcile with no event.
	again time.Time
}

func setupBranches(mgr manager.Manager, g *Git) error {
	return builder.ControllerManagedBy(mgr).
		For(&v1alpha1.GitBranch{}).
		Watches(&v1alpha1.GitProvider{}, enqueue(func(ctx context.Context, p client.Object) []types.NamespacedName {
			return g.branchesOf(ctx, client.ObjectKeyFromObject(p))
		})).
		Watches(coreMetadata("Secret"), enqueue(func(ctx context.Context, secret client.Object) (branches []types.NamespacedName) {
			for _, provider := range g.providersUsing(ctx, secret) {
				branches = append(branches, g.branchesOf(ctx, provider)...)
			}
			return append(branches, names(g.branchesWhere(ctx, func(b *v1alpha1.GitBranch) bool { return usesSecret(b, secret) }))...)
		})).
		Watches(coreMetadata("Namespace"), enqueue(func(ctx context.Context, namespace client.Object) []types.NamespacedName {
			return names(g.branchesWhere(ctx, func(b *v1alpha1.GitBranch) bool { return b.Namespace == namespace.GetName() }))
		})).
		Watches(&v1alpha1.GitTarget{}, enqueue(func(_ context.Context, t client.Object) []types.NamespacedName {
			return []types.NamespacedName{branchOf(t)}
		}), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		WatchesRawSource(g.wakeBranch).
		Complete(&branchReconciler{Git: g})
}

func branchOf(target client.Object) types.NamespacedName {
	t, _ := target.(*v1alpha1.GitTarget)
	return resolve(t.Spec.GitBranchRef, t)
}

func (r *branchReconciler) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	if err := r.restoreClaims(ctx); err != nil {
		return reconcile.Result{}, err
	}
	branch := &v1alpha1.GitBranch{}
	err := r.client.Get(ctx, req.NamespacedName, branch)
	if client.IgnoreNotFound(err) != nil {
		return reconcile.Result{}, err
	}
	if !r.forgetPredecessor(ctx, req.NamespacedName, branch.UID) || apierrors.IsNotFound(err) {
		return reconcile.Result{}, nil
	}
	if r.known[req.NamespacedName] == nil {
		r.known[req.NamespacedName] = &branchMemory{uid: branch.UID}
	}
	run := &branchRun{Git: r.Git, branchMemory: r.known[req.NamespacedName], name: req.NamespacedName, branch: branch}
	if branch.DeletionTimestamp != nil {
		return run.finalize(ctx)
	}
	before := branch.DeepCopy()
	outcome := run.gates(ctx)
	branch.Status.GitTargetCount = int32(len(r.targetsOf(ctx, req.NamespacedName)))
	run.showRemote()

	result, err := r.report(ctx, before, branch, before.Status.ObservedGeneration, run.readyMessage(), outcome)
	if wait := time.Until(run.again); err == nil && result.IsZero() && wait > 0 {
		result.RequeueAfter = wait
	}
	return result, err
}

func (r *branchRun) againAt(at time.Time) {
	if at.After(time.Now()) && (r.again.IsZero() || at.Before(r.again)) {
		r.again = at.Add(10 * time.Millisecond)
	}
}

func (r *branchRun) readyMessage() string {
	switch {
	case r.branch.Spec.ReadOnly:
		return "reading " + string(r.branch.Spec.Branch)
	case r.branch.Status.Remote == nil:
		return "holding " + string(r.branch.Spec.Branch) + ", which the first commit will create"
	default:
		return "holding " + string(r.branch.Spec.Branch)
	}
}

func (r *branchRun) showRemote() {
	w := r.workers.get(r.name)
	if w == nil || w.Stopping() {
		return
	}
	state, s := w.State(), &r.branch.Status
	r.showRequest(state.PullRequest)
	mayFollow := func(last metav1.Time) bool {
		r.againAt(last.Add(remoteStatusGap))
		return time.Since(last.Time) >= remoteStatusGap
	}
	switch {
	case !state.Fetched || state.ParentMissing:
	case state.Tip.IsZero():
		s.Remote = nil
	case s.Remote == nil || s.Remote.Commit != state.Tip.String() && mayFollow(s.Remote.ChangedAt):
		s.Remote = &v1alpha1.RemoteStatus{Commit: state.Tip.String(), ChangedAt: metav1.Now().Rfc3339Copy()}
	}
	noticed := metav1.NewTime(state.NoticedAt.Truncate(time.Second))
	if last := s.LastPushNoticeAt; !state.NoticedAt.IsZero() && (last == nil || last.Before(&noticed) && mayFollow(*last)) {
		s.LastPushNoticeAt = &noticed
	}
}
