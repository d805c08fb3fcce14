package controller

import (
	"context"
	"errors"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/backflow-dev/backflow/api/v1alpha1"
)

// chore is upkeep that follows changes to some kinds. The server takes a moment
// to act on such a change, so the chore is repeated a little later, and now and then.
type chore struct {
	do     func(context.Context) error
	period time.Duration

	waker   waker
	changed chan struct{}
	last    time.Time
	delay   time.Duration
}

const (
	choreGap       = 250 * time.Millisecond
	lastChoreCheck = 4 * time.Second
)

func newChore(period time.Duration, do func(context.Context) error) *chore {
	return &chore{do: do, period: period, changed: make(chan struct{}, 1)}
}

func (c *chore) trigger() {
	select {
	case c.changed <- struct{}{}:
	default:
	}
	c.waker.wake(types.NamespacedName{})
}

func (c *chore) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	if wait := choreGap - time.Since(c.last); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	select {
	case <-c.changed:
		c.delay = choreGap
	default:
		if c.delay *= 4; c.delay > lastChoreCheck || c.delay == 0 {
			c.delay = c.period
		}
	}
	c.last = time.Now()
	if err := c.do(ctx); err != nil {
		return reconcile.Result{}, err
	}
	return reconcile.Result{RequeueAfter: c.delay}, nil
}

func (c *chore) setup(mgr manager.Manager, name string, kinds ...schema.GroupVersionKind) error {
	b := builder.ControllerManagedBy(mgr).Named(name).WatchesRawSource(&c.waker)
	for _, kind := range kinds {
		b = b.Watches(metadataOf(kind), enqueue(func(context.Context, client.Object) []types.NamespacedName {
			c.trigger()
			return []types.NamespacedName{{}}
		}))
	}
	return b.Complete(c)
}

func setupDiscovery(mgr manager.Manager, g *Git) error {
	rbac := rbacv1.SchemeGroupVersion
	rights := newChore(time.Hour, func(context.Context) error {
		g.hub.RecheckRights()
		return nil
	})
	return errors.Join(
		newChore(time.Minute, g.rediscover).setup(mgr, "discovery",
			schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"},
			schema.GroupVersionKind{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"}),
		rights.setup(mgr, "rights", rbac.WithKind("Role"), rbac.WithKind("RoleBinding"), rbac.WithKind("ClusterRole"), rbac.WithKind("ClusterRoleBinding")),
		g.sweeper.setup(mgr, "bases"),
	)
}

func (g *Git) rediscover(ctx context.Context) error {
	before := g.hub.API()
	err := g.hub.Rediscover(ctx)
	if g.hub.API() != before {
		for _, w := range g.workers.all() {
			w.Wake()
		}
	}
	return err
}

// sweep deletes the bases of targets that are gone. It asks the server, as the cache may lack a new one.
func (g *Git) sweep(ctx context.Context) error {
	return g.records.Sweep(ctx, func() (map[types.UID]bool, error) {
		var list v1alpha1.GitTargetList
		err := g.server.List(ctx, &list)
		uids := map[types.UID]bool{}
		for _, t := range list.Items {
			uids[t.UID] = true
		}
		return uids, err
	})
}
