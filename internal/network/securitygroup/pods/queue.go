package pods

import (
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// Workers is how many pods are patched at once.
	Workers = 16
	// ResyncInterval is how often labels are checked without a cause.
	ResyncInterval = 10 * time.Minute
)

// Queue takes requests from any goroutine, even before its controller has started.
type Queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// NewController adds a controller to the manager, and returns it with its queue.
func NewController(mgr manager.Manager, name string, reconciler reconcile.Func) (controller.Controller, Queue, error) {
	// A pod without its label may be unprotected, so the backoff stays short.
	backoff := workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](10*time.Millisecond, 30*time.Second)
	queue := workqueue.NewTypedRateLimitingQueueWithConfig(backoff, workqueue.TypedRateLimitingQueueConfig[reconcile.Request]{Name: name})
	c, err := controller.New(name, mgr, controller.Options{
		Reconciler:              reconciler,
		MaxConcurrentReconciles: Workers,
		NewQueue:                func(string, workqueue.TypedRateLimiter[reconcile.Request]) Queue { return queue },
	})
	return c, queue, err
}
