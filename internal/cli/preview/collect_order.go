package preview

import (
	"cmp"
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/cluster"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/plan"
)

// This file reports what only happens under ordering: Waves.

// collectHooks lists each hook that was started under its document's name, and not the generated one.
func (p *planner) collectHooks() {
	l := p.rehearsal.Ledger()
	runs := map[object.Key]Change{}
	for _, launch := range l.Hooks.Launches {
		key, doc := launch.Key, l.Document(launch.Key)
		key.Name = launch.Name
		w := p.cluster.attempts[key]
		if p.cluster.hooks[key] = true; !w.created {
			continue
		}
		c := Change{Action: RunHook, ObjectID: v1alpha1.ObjectID(launch.Key), Path: doc.Path, Unchecked: w.unchecked}
		c.Remark = cmp.Or(runs[launch.Key].Remark, "as a hook:") + " " + string(launch.Stage)
		if w.refused != nil {
			c.Refused = p.secrets.redactor(launch.Key, w.schema, doc.Content).message(launch.Explain(w.refused))
		}
		runs[launch.Key] = c
	}
	p.report.Cluster = slices.AppendSeq(p.report.Cluster, maps.Values(runs))
}

// waiting describes a write of a later wave, whose turn does not come. The server is asked about it all the same.
func (p *planner) waiting(ctx context.Context, key object.Key, state *plan.State) Change {
	step := state.Step
	c := p.change(key, step.Sides.Schema, step.Sides.Cluster, step.Want)
	c.Path, c.Held = p.files[key], p.rehearsal.Wait().Message
	if step.Action != plan.Apply || plan.Recreates(step.Sides.Git) {
		return c
	}
	trial := cluster.Write{Want: step.Want, Masked: step.Sides.Masked, DryRun: true, Condition: plan.SameObject}
	if _, err := p.cluster.Apply(ctx, p.cluster.Get(key, step.Resource.Version), trial); apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) {
		// Any other refusal may be for lack of what it waits for.
		c.Refused = p.secrets.redactor(key, step.Sides.Schema, step.Sides.Cluster, step.Want).message(state.WriteFailed(plan.Attempt{}, err).Note.Message)
	}
	return c
}
