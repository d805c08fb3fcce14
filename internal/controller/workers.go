package controller

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/backflow-dev/backflow/internal/worker"
)

// workers holds the running workers by their GitBranch.
type workers struct {
	mu     sync.Mutex
	byName map[types.NamespacedName]*worker.Worker
	closed bool
}

func newWorkers() *workers { return &workers{byName: map[types.NamespacedName]*worker.Worker{}} }

func (ws *workers) get(branch types.NamespacedName) *worker.Worker {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.byName[branch]
}

func (ws *workers) put(branch types.NamespacedName, w *worker.Worker) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	if ws.byName[branch] = w; ws.closed {
		w.Stop(false)
	}
}

func (ws *workers) remove(branch types.NamespacedName) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	delete(ws.byName, branch)
}

func (ws *workers) all() []*worker.Worker {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return slices.Collect(maps.Values(ws.byName))
}

func (ws *workers) stopAll(flush bool) {
	ws.mu.Lock()
	ws.closed = true
	ws.mu.Unlock()
	all := ws.all()
	for _, w := range all {
		w.Stop(flush)
	}
	for _, w := range all {
		<-w.Done()
	}
}

// observer turns one worker's progress into reconciles.
type observer struct {
	*Git
	branch types.NamespacedName
}

func (o observer) BranchChanged() { o.wakeBranch.wake(o.branch) }

func (o observer) TargetChanged(name types.NamespacedName) { o.wakeTarget.wake(name) }

func (o observer) Settled(r worker.Request, result worker.Result) {
	o.results.settle(r, result)
	o.wakeRequest.wake(r.Name)
}
