package preview

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/backflow-dev/backflow/internal/cluster"
	"github.com/backflow-dev/backflow/internal/health"
	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/plan"
)

// This file has what a plan takes for granted.

// Every object is healthy, so that each wave gets its turn.

func (c *dryCluster) Unhealthy() []object.Key                   { return nil }
func (c *dryCluster) Health(object.Key, string) *health.Verdict { return nil }

// ReadHook has every hook succeed, unless it has failed already.
func (c *dryCluster) ReadHook(ctx context.Context, seen cluster.Observation) (*intent.Live, *health.Verdict, error) {
	c.hooks[seen.Key] = true
	if w, written := c.writes[seen.Key]; written {
		return w.after, nil, nil
	}
	live, verdict, err := c.View.ReadHook(ctx, seen)
	if verdict != nil && !verdict.Failed {
		verdict = nil
	}
	return live, verdict, err
}

// The daemon makes the next three checks with rights of its own. For a user who lacks those, nothing is taken to be amiss.

func (c *dryCluster) Definition(ctx context.Context, r cluster.Resource) (cluster.Definition, error) {
	crd, err := c.View.Definition(ctx, r)
	return crd, ignoreForbidden(err)
}

func (c *dryCluster) NamespaceUID(ctx context.Context, name string) (types.UID, error) {
	uid, err := c.View.NamespaceUID(ctx, name)
	return uid, ignoreForbidden(err)
}

func (c *dryCluster) WhyAbsent(ctx context.Context, seen cluster.Observation) (plan.Absence, error) {
	why, err := c.View.WhyAbsent(ctx, seen)
	if apierrors.IsForbidden(err) {
		return plan.Deleted, nil
	}
	return why, err
}

func ignoreForbidden(err error) error {
	if apierrors.IsForbidden(err) {
		return nil
	}
	return err
}
