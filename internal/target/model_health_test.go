package target

import (
	"context"

	"github.com/backflow-dev/backflow/internal/cluster"
	"github.com/backflow-dev/backflow/internal/health"
	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
)

// The model's objects have no status and no immutable field, and none is a hook.

func (a *apiServer) TryCreate(context.Context, cluster.Observation, object.Content) error { return nil }

func (a *apiServer) ReadHook(context.Context, cluster.Observation) (*intent.Live, *health.Verdict, error) {
	return nil, nil, nil
}

func (a *apiServer) Unhealthy() []object.Key                   { return nil }
func (a *apiServer) Health(object.Key, string) *health.Verdict { return nil }

func (a *apiServer) Cause(context.Context, string, health.Pods) (*health.Verdict, error) {
	return nil, nil
}
