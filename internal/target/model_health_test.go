package target

import (
	"context"

	"github.com/backflow-dev/backflow/internal/health"
	"github.com/backflow-dev/backflow/internal/object"
)

// The model's objects have no status.

func (a *apiServer) Unhealthy() []object.Key                   { return nil }
func (a *apiServer) Health(object.Key, string) *health.Verdict { return nil }

func (a *apiServer) Cause(context.Context, string, health.Pods) (*health.Verdict, error) {
	return nil, nil
}
