package passthrough

import (
	"fmt"
	"strings"
)

// policyKind is the one rendered kind whose passthrough comes from tenants.
const policyKind = "CiliumNetworkPolicy"

// protectedKeys lists, for every rendered kind, the paths in its spec that decide
// what it selects or whom it serves. Only typed fields set them.
var protectedKeys = map[string][]string{
	policyKind:                   {"endpointSelector", "nodeSelector"},
	"CiliumLoadBalancerIPPool":   {"serviceSelector"},
	"CiliumL2AnnouncementPolicy": {"serviceSelector"},
	"CiliumNodeConfig":           {"nodeSelector"},
	"IPAddressPool":              {"serviceAllocation.namespaces", "serviceAllocation.namespaceSelectors", "serviceAllocation.serviceSelectors"},
	"L2Advertisement":            {"ipAddressPools", "ipAddressPoolSelectors", "serviceSelectors"},
}

func checkUnprotected(kind string, spec map[string]any) error {
	for _, path := range protectedKeys[kind] {
		if touches(spec, path) {
			return fmt.Errorf("%s decides what the %s applies to, and cannot be set here", path, kind)
		}
	}
	return nil
}

// touches reports whether merging spec would set path, or replace an object above it.
func touches(spec map[string]any, path string) bool {
	key, rest, nested := strings.Cut(path, ".")
	value, set := spec[key]
	if object, ok := value.(map[string]any); ok && nested {
		return touches(object, rest)
	}
	return set
}
