package membership

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/backflow-dev/backflow/internal/network/securitygroup/wire"
)

// attachments finds the groups of an application without a scan of its namespace's policies.
type attachments struct {
	mu         sync.Mutex
	namespaces map[string]*namespaceAttachments
}

type namespaceAttachments struct {
	byGroup map[string]attachment
	byApp   map[wire.App][]string
}

// attachment is what a policy's annotation gave: applications, or a fault.
type attachment struct {
	apps  []wire.App
	fault string
}

// set records a policy and returns what was recorded before. first runs, under the
// lock, when it is the first of its namespace.
func (a *attachments) set(policy types.NamespacedName, now attachment, first func()) attachment {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.namespaces == nil {
		a.namespaces = map[string]*namespaceAttachments{}
	}
	n := a.namespaces[policy.Namespace]
	if n == nil {
		n = &namespaceAttachments{byGroup: map[string]attachment{}, byApp: map[wire.App][]string{}}
		a.namespaces[policy.Namespace] = n
		first()
	}
	before := n.remove(policy.Name)
	n.byGroup[policy.Name] = now
	for _, app := range now.apps {
		if !slices.Contains(n.byApp[app], policy.Name) {
			n.byApp[app] = append(n.byApp[app], policy.Name)
		}
	}
	return before
}

// forget drops a policy. last runs, under the lock, when it was the last of its namespace.
func (a *attachments) forget(policy types.NamespacedName, last func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	n := a.namespaces[policy.Namespace]
	if n == nil {
		return
	}
	n.remove(policy.Name)
	if len(n.byGroup) == 0 {
		delete(a.namespaces, policy.Namespace)
		last()
	}
}

func (n *namespaceAttachments) remove(group string) attachment {
	before := n.byGroup[group]
	delete(n.byGroup, group)
	for _, app := range before.apps {
		n.byApp[app] = slices.DeleteFunc(n.byApp[app], func(name string) bool { return name == group })
		if len(n.byApp[app]) == 0 {
			delete(n.byApp, app)
		}
	}
	return before
}

func (a *attachments) groups(namespace string, app wire.App) []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if n := a.namespaces[namespace]; n != nil {
		return slices.Clone(n.byApp[app])
	}
	return nil
}

func (a *attachments) policies() []reconcile.Request {
	a.mu.Lock()
	defer a.mu.Unlock()
	var all []reconcile.Request
	for namespace, n := range a.namespaces {
		for name := range n.byGroup {
			all = append(all, reconcile.Request{NamespacedName: types.NamespacedName{Namespace: namespace, Name: name}})
		}
	}
	return all
}
