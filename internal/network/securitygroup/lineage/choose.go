package lineage

import "github.com/backflow-dev/backflow/internal/network/securitygroup/wire"

// role is how strongly a namespace's groups name an application. Zero is not at all.
type role int

const (
	asPeer role = iota + 1
	asAttachment
)

type named map[wire.App]role

func (n named) add(r role, apps []wire.App) {
	for _, app := range apps {
		n[app] = max(n[app], r)
	}
}

// chain is a pod's owners, nearest first.
type chain struct {
	apps []wire.App
	// cut means that the last owner could not be read, so there may be more.
	cut bool
}

// adoptable reports whether the chain ends at a ReplicaSet with no owner. A Deployment may adopt it, which changes no pod.
func (c chain) adoptable() bool {
	return len(c.apps) > 0 && !c.cut && c.apps[len(c.apps)-1].Kind == "ReplicaSet"
}

// choose returns a pod's one lineage, or the zero App: its outermost attached owner, else
// its outermost peer. So naming a peer never takes a pod out of a group. Past a cut in
// the chain, as while a Deployment is being deleted, the current lineage may still be right.
func (n named) choose(owners chain, current wire.App) wire.App {
	var chosen wire.App
	consider := func(app wire.App) {
		if n[app] > 0 && n[app] >= n[chosen] {
			chosen = app
		}
	}
	currentIsBeyond := owners.cut
	for _, app := range owners.apps {
		consider(app)
		currentIsBeyond = currentIsBeyond && app != current
	}
	if currentIsBeyond {
		consider(current)
	}
	return chosen
}
