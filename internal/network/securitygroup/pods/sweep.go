package pods

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"
)

const sweepRetry = 15 * time.Second

// Sweep runs find at the start and at each resync, and sooner after a failure.
// It is for leftovers that no watch would report.
func Sweep(mgr manager.Manager, find func(context.Context) error) error {
	return mgr.Add(manager.RunnableFunc(func(ctx context.Context) error {
		for {
			pause := ResyncInterval
			if err := find(ctx); err != nil && ctx.Err() == nil {
				mgr.GetLogger().Error(err, "Cannot look for leftover labels, and will try again")
				pause = sweepRetry
			}
			select {
			case <-ctx.Done():
				return nil
			case <-time.After(pause):
			}
		}
	}))
}
