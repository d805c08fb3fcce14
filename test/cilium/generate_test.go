package cilium

import (
	"math/rand/v2"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "github.com/backflow-dev/backflow/api/network/v1alpha1"
)

const home = "home"

var (
	apps = []api.ApplicationReference{
		{APIGroup: "apps", Kind: "Deployment", Name: "web"},
		{APIGroup: "apps", Kind: "StatefulSet", Name: "web"},
		{APIGroup: "db.example.com", Kind: "Postgres", Name: "Main_1.db"},
	}
	groups     = []api.PeerName{"front", "back.end", "0"}
	namespaces = []api.PeerName{home, "ingress", "other"}
	cidrs      = []api.PeerCIDR{"0.0.0.0/0", "::/0", "192.0.2.7", "192.0.2.9/24", "2001:db8::1", "2001:DB8::/32", "198.51.100.1/32"}
	domains    = []api.FQDNSelector{
		{MatchName: "example.com"}, {MatchName: "API.example.com."}, {MatchName: "_sip._tcp.example.com"},
		{MatchPattern: "*"}, {MatchPattern: "*.example.com"}, {MatchPattern: "**.example.com"}, {MatchPattern: "s3-*.example.com."},
	}
	ports     = []string{"1", "53", "443", "65535", "http", "0x50", "a-long-portname"}
	protocols = []string{"", "TCP", "UDP", "SCTP", "ANY"}
)

// generator makes groups that the CRD admits.
type generator struct{ *rand.Rand }

func (g generator) group() *api.SecurityGroup {
	group := &api.SecurityGroup{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: string(one(g, groups))}}
	group.Spec.Attachments = some(g, apps)
	for range g.IntN(4) {
		group.Spec.Ingress = append(group.Spec.Ingress, api.IngressRule{
			FromApp: g.peers(), FromSG: some(g, groups), FromNamespace: some(g, namespaces), FromCIDR: some(g, cidrs), ToPorts: g.ports(),
		})
	}
	for range g.IntN(4) {
		group.Spec.Egress = append(group.Spec.Egress, api.EgressRule{
			ToApp: g.peers(), ToSG: some(g, groups), ToNamespace: some(g, namespaces), ToCIDR: some(g, cidrs), ToFQDNs: some(g, domains), ToPorts: g.ports(),
		})
	}
	return group
}

func (g generator) peers() []api.ApplicationPeer {
	var peers []api.ApplicationPeer
	for _, app := range some(g, apps) {
		peers = append(peers, api.ApplicationPeer{ApplicationReference: app})
	}
	return peers
}

func (g generator) ports() []api.PortRule {
	rules := make([]api.PortRule, g.IntN(3))
	for i := range rules {
		for range one(g, []int{1, 1, 2, 2, 3, 40}) {
			rules[i].Ports = append(rules[i].Ports, api.PortProtocol{Port: one(g, ports), Protocol: one(g, protocols)})
		}
	}
	return rules
}

func one[T any](g generator, from []T) T { return from[g.IntN(len(from))] }

// some is empty half of the time.
func some[T any](g generator, from []T) []T {
	picked := []T{}
	for range g.IntN(2) * (1 + g.IntN(2)) {
		picked = append(picked, one(g, from))
	}
	return picked
}
