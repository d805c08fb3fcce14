// Package securitygroup renders each SecurityGroup to a CiliumNetworkPolicy, and
// sets up the controllers that label its pods.
package securitygroup

import (
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/backflow-dev/backflow/internal/network/backend"
	"github.com/backflow-dev/backflow/internal/network/passthrough"
	"github.com/backflow-dev/backflow/internal/network/securitygroup/lineage"
	"github.com/backflow-dev/backflow/internal/network/securitygroup/membership"
	"github.com/backflow-dev/backflow/internal/network/securitygroup/pods"
	"github.com/backflow-dev/backflow/internal/network/securitygroup/wire"
)

// Options chooses among three controllers, which are set up together as they share caches.
type Options struct {
	SecurityGroup, Membership, Lineage bool
	// Passthrough is needed with SecurityGroup. The caller adds it to the manager.
	Passthrough *passthrough.Source
}

// Setup adds the chosen controllers to the manager.
func Setup(mgr manager.Manager, options Options) error {
	if !options.SecurityGroup && !options.Membership && !options.Lineage {
		return nil
	}
	// The number of workers bounds the load; a rate limit would only leave pods unlabelled for longer.
	config := rest.CopyConfig(mgr.GetConfig())
	config.QPS, config.RateLimiter = -1, nil
	meta, err := metadata.NewForConfigAndClient(config, mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	policies, err := backend.Watch(mgr, backend.Options{
		Group: wire.PolicyResource.Group, Kind: wire.PolicyKind, Resource: wire.PolicyResource.Resource,
		Versions: []string{wire.PolicyResource.Version}, LabelSelector: wire.MarkerLabel + "=true",
	})
	if err != nil {
		return err
	}
	var withLineage *pods.Store
	if options.SecurityGroup || options.Membership {
		if withLineage, err = pods.NewClient(meta, mgr).WatchCluster(mgr, pods.Filter{Selector: wire.HasLineageLabel + "=true"}); err != nil {
			return err
		}
	}
	if options.SecurityGroup {
		if err := setupReconciler(mgr, policies, withLineage, options.Passthrough); err != nil {
			return err
		}
	}
	var groupsOf lineage.Membership
	if options.Membership {
		members, err := membership.Setup(mgr, meta, policies, withLineage)
		if err != nil {
			return err
		}
		groupsOf = members.WithGroups
	}
	if options.Lineage {
		return lineage.Setup(mgr, meta, policies, groupsOf)
	}
	return nil
}
