package daemon

import (
	"context"
	"slices"

	"github.com/backflow-dev/backflow/internal/network/securitygroup"
)

// setupSecurityGroups starts, on its first call, those of three controllers that are on: they share caches.
func (d *daemon) setupSecurityGroups(context.Context) error {
	if d.securityGroupsSetUp {
		return nil
	}
	d.securityGroupsSetUp = true
	return securitygroup.Setup(d.mgr, securitygroup.Options{
		SecurityGroup: slices.Contains(d.Controllers, "securitygroup"),
		Membership:    slices.Contains(d.Controllers, "membership"),
		Lineage:       slices.Contains(d.Controllers, "lineage"),
		Passthrough:   d.passthrough,
	})
}
