package securitygroup

import (
	"fmt"

	networkv1alpha1 "github.com/backflow-dev/backflow/api/network/v1alpha1"
)

// rule is an ingress or an egress rule, in one shape.
type rule struct {
	// path is the rule's place in the spec, such as "ingress[0]".
	path string
	// prefix starts the names of its peer fields: "from" or "to".
	prefix string

	apps               []networkv1alpha1.ApplicationPeer
	groups, namespaces []networkv1alpha1.PeerName
	cidrs              []networkv1alpha1.PeerCIDR
	domains            []networkv1alpha1.FQDNSelector
	ports              []networkv1alpha1.PortRule
}

func ingressRules(spec networkv1alpha1.SecurityGroupSpec) []rule {
	var rules []rule
	for i, r := range spec.Ingress {
		rules = append(rules, rule{
			path: fmt.Sprintf("ingress[%d]", i), prefix: "from",
			apps: r.FromApp, groups: r.FromSG, namespaces: r.FromNamespace, cidrs: r.FromCIDR, ports: r.ToPorts,
		})
	}
	return rules
}

func egressRules(spec networkv1alpha1.SecurityGroupSpec) []rule {
	var rules []rule
	for i, r := range spec.Egress {
		rules = append(rules, rule{
			path: fmt.Sprintf("egress[%d]", i), prefix: "to",
			apps: r.ToApp, groups: r.ToSG, namespaces: r.ToNamespace, cidrs: r.ToCIDR, domains: r.ToFQDNs, ports: r.ToPorts,
		})
	}
	return rules
}

func allRules(spec networkv1alpha1.SecurityGroupSpec) []rule {
	return append(ingressRules(spec), egressRules(spec)...)
}

func (r rule) hasPeer() bool {
	return len(r.apps)+len(r.groups)+len(r.namespaces)+len(r.cidrs)+len(r.domains) > 0
}
