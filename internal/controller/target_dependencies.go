package controller

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/status"
	"github.com/backflow-dev/backflow/internal/target"
)

// The reasons for which spec.dependsOn cannot be met. The target applies nothing, and still commits.
const (
	ReasonDependencyNotFound   = "DependencyNotFound"
	ReasonDependencyNotAllowed = "DependencyNotAllowed"
	ReasonDependencyCycle      = "DependencyCycle"
)

// dependencies follows spec.dependsOn from one target through all that it reaches.
type dependencies struct {
	root    *v1alpha1.GitTarget
	targets map[types.NamespacedName]*v1alpha1.GitTarget
	// granted reports whether a namespace may depend on a target of another.
	granted func(namespace string, on *v1alpha1.GitTarget) bool

	visited map[types.NamespacedName]bool
	list    []target.Dependency
	problem *status.Problem
}

// dependenciesOf returns how they stand, and what is wrong with the list itself.
func (r *targetReconciler) dependenciesOf(ctx context.Context, t *v1alpha1.GitTarget) ([]target.Dependency, *status.Problem) {
	d := dependencies{root: t, targets: map[types.NamespacedName]*v1alpha1.GitTarget{}, visited: map[types.NamespacedName]bool{}}
	for _, other := range r.catalog.targets(ctx) {
		d.targets[client.ObjectKeyFromObject(other)] = other
	}
	d.granted = func(namespace string, on *v1alpha1.GitTarget) bool {
		b := &v1alpha1.GitBranch{}
		set, err := r.namespaces.labels(ctx, namespace)
		if err != nil || r.client.Get(ctx, branchOf(on), b) != nil {
			return false
		}
		_, admitted := GrantedFolders(b, namespace, set)
		return admitted
	}
	d.visit(t, nil)
	return d.list, d.problem
}

// visit also takes the dependencies of dependencies, as one that a commit leaves alone is Ready without waiting for its own.
func (d *dependencies) visit(from *v1alpha1.GitTarget, path []string) {
	for _, ref := range from.Spec.DependsOn {
		name := resolve(ref, from)
		on, via := d.targets[name], append(slices.Clone(path), name.String())
		// The namespace may have no grant for those further on, so they are not named.
		dependency := target.Dependency{Name: "the GitTarget " + via[0]}
		if len(path) > 0 {
			dependency.Name = "a dependency of " + dependency.Name
		}
		var problem *status.Problem
		switch {
		case name == client.ObjectKeyFromObject(d.root):
			dependency.Lacks = "leave the cycle"
			d.problem = status.Stalled(ReasonDependencyCycle, "spec.dependsOn has a cycle: %s -> %s; remove one of its steps", name, strings.Join(via, " -> "))
		case name.Namespace != from.Namespace && (on == nil || !d.granted(from.Namespace, on)):
			// Without a grant, a tenant does not learn whether it exists.
			dependency.Lacks = "be granted"
			problem = status.Stalled(ReasonDependencyNotAllowed, "the GitTarget %s must exist, and its GitBranch must have the namespace %s in allowedGitTargets", name, from.Namespace)
		case on == nil:
			dependency.Lacks = "be created"
			problem = status.Waiting(ReasonDependencyNotFound, "nothing is applied until the GitTarget %s exists", name)
		case d.visited[name]:
			continue
		default:
			d.visited[name] = true
			if dependency.Lacks = lacks(on); branchOf(on) == branchOf(d.root) {
				dependency.Commits = append([]string{on.Status.SyncedCommit}, on.Status.RecentCommits...)
			}
			d.list = append(d.list, dependency)
			d.visit(on, via)
			continue
		}
		if d.list = append(d.list, dependency); d.problem == nil && len(path) == 0 {
			d.problem = problem
		}
	}
}

func lacks(t *v1alpha1.GitTarget) string {
	switch rollout, _ := status.RolloutOf(t); {
	case rollout == status.RolloutHealthy:
		return ""
	case rollout == status.RolloutFailed:
		return "recover"
	case t.Spec.DryRun:
		return "end its dry run"
	case !status.IsReady(t):
		return "become Ready"
	default:
		return "become healthy"
	}
}

// dependentsOf returns the targets that depend on one, directly or not.
func (c catalog) dependentsOf(ctx context.Context, on client.Object) []types.NamespacedName {
	found, candidates := []types.NamespacedName{client.ObjectKeyFromObject(on)}, c.targetsWhere(ctx, hasDependencies)
	for i := 0; i < len(found); i++ {
		for _, t := range candidates {
			depends := slices.ContainsFunc(t.Spec.DependsOn, func(ref v1alpha1.Reference) bool { return resolve(ref, t) == found[i] })
			if name := client.ObjectKeyFromObject(t); depends && !slices.Contains(found, name) {
				found = append(found, name)
			}
		}
	}
	return found[1:]
}

func hasDependencies(t *v1alpha1.GitTarget) bool { return len(t.Spec.DependsOn) > 0 }

// rolloutMatters passes the changes of a target that bear on its dependents.
var rolloutMatters = predicate.Funcs{UpdateFunc: func(e event.UpdateEvent) bool {
	was, _ := e.ObjectOld.(*v1alpha1.GitTarget)
	is, _ := e.ObjectNew.(*v1alpha1.GitTarget)
	return was.Generation != is.Generation || was.Status.SyncedCommit != is.Status.SyncedCommit || lacks(was) != lacks(is) ||
		!slices.Equal(was.Status.RecentCommits, is.Status.RecentCommits)
}}
