package exposure

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/backflow-dev/backflow/api/network/v1alpha1"
)

// addressCases maps a text to its canonical spelling, or to "" if it is malformed.
var addressCases = map[string]string{
	"192.0.2.7":                      "192.0.2.7/32",
	"2001:DB8::1":                    "2001:db8::1/128",
	"192.0.2.0/28":                   "192.0.2.0/28",
	"2001:db8::/120":                 "2001:db8::/120",
	"192.0.2.1 - 192.0.2.9":          "192.0.2.1-192.0.2.9",
	"192.0.2.9-192.0.2.10":           "192.0.2.9-192.0.2.10",
	"192.0.2.9-192.0.2.9":            "192.0.2.9-192.0.2.9",
	"2001:db8::f-2001:0db8:0::10":    "2001:db8::f-2001:db8::10",
	"2001:db8::-2001:db8:0:1::":      "2001:db8::-2001:db8:0:1::",
	"::2:3:4:5:6:7:8-1:2:3:4:5:6::":  "0:2:3:4:5:6:7:8-1:2:3:4:5:6::",
	"":                               "",
	"-":                              "",
	"192.0.2.1-":                     "",
	"-192.0.2.1":                     "",
	" 192.0.2.1":                     "",
	"192.0.2.256":                    "",
	"192.0.02.1":                     "",
	"192.0.2.0/33":                   "",
	"192.0.2.5/28":                   "",
	"192.0.2.10-192.0.2.9":           "",
	"2001:db8::10-2001:db8::F":       "",
	"2001:db8:1::-2001:db8::ffff":    "",
	"192.0.2.1-2001:db8::1":          "",
	"192.0.2.1-192.0.2.2-192.0.2.3":  "",
	"192.0.2.0/30-192.0.2.8/30":      "",
	"192.0.2.1\t-192.0.2.9":          "",
	"fe80::1%eth0":                   "",
	"::ffff:192.0.2.1":               "",
	"::ffff:c000:201":                "",
	"::ffff:c000:200/120":            "",
	"lb.example.com":                 "",
	"192.0.2.1, 192.0.2.2":           "",
	strings.Repeat("2001:", 9) + "1": "",
}

func admitted(t *testing.T, address string) bool {
	class := fixture{t}.withSpec(object(v1alpha1.GroupVersion.String(), classKind, "", "dry"), fmt.Sprintf("backend: metallb, addresses: [%q]", address))
	err := cluster.Client.Create(t.Context(), class, client.DryRunAll)
	require.True(t, err == nil || apierrors.IsInvalid(err), err)
	return err == nil
}

func TestParserAndAdmissionAgree(t *testing.T) {
	for text, want := range addressCases {
		b, err := parseBlock(text)
		assert.Equal(t, want != "", admitted(t, text), "admission of %q", text)
		if want == "" {
			assert.Error(t, err, text)
		} else if assert.NoError(t, err, text) {
			assert.Equal(t, want, b.String())
		}
	}
}

func TestAdmissionOrdersTheEndsOfAnyRange(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 200 {
		var ends [2]netip.Addr
		for e := range ends {
			// Mostly zeros, for long common prefixes and a "::" in every place.
			bytes := make([]byte, []int{4, 16}[i%2])
			for range 3 {
				bytes[random.IntN(len(bytes))] = byte(random.IntN(255))
			}
			ends[e], _ = netip.AddrFromSlice(bytes)
		}
		text := ends[0].String() + "-" + ends[1].String()
		_, err := parseBlock(text)
		assert.Equal(t, !ends[1].Less(ends[0]), err == nil, text)
		assert.Equal(t, err == nil, admitted(t, text), text)
	}
}

func TestOverlap(t *testing.T) {
	for pair, want := range map[[2]v1alpha1.AddressBlock]bool{
		{"192.0.2.0/28", "192.0.2.15"}:                 true,
		{"192.0.2.0/28", "192.0.2.16"}:                 false,
		{"192.0.2.1-192.0.2.9", "192.0.2.9-192.0.3.0"}: true,
		{"192.0.2.0/24", "192.0.2.4-192.0.2.5"}:        true,
		{"0.0.0.0/0", "::/0"}:                          false,
		{"2001:db8::/63", "2001:db8:0:1::1"}:           true,
	} {
		bs, err := parseBlocks(pair[:])
		require.NoError(t, err)
		assert.Equal(t, want, bs[0].overlaps(bs[1]), pair)
		assert.Equal(t, want, bs[1].overlaps(bs[0]), pair)
	}
}

func FuzzParseBlock(f *testing.F) {
	for text := range addressCases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		b, err := parseBlock(text)
		if err != nil {
			return
		}
		again, err := parseBlock(b.String())
		require.NoError(t, err)
		assert.Equal(t, b, again)
		assert.Equal(t, b.first.Is4(), b.last.Is4())
		assert.False(t, b.last.Less(b.first))
	})
}

func TestAdmissionRefuses(t *testing.T) {
	for _, tc := range []struct{ kind, spec, message string }{
		{"ServiceExposure", "serviceRef: {}", "spec.serviceRef.name: Required"},
		{"ServiceExposure", "serviceRef: {name: other/web}", "spec.serviceRef.name"},
		{classKind, "backend: kube-vip", "Unsupported value"},
		{classKind, "backend: cilium", "need addresses"},
		{classKind, "backend: metallb, addresses: []", "need addresses"},
		{classKind, "backend: metallb, addresses: [192.0.2.1-]", "must be an address"},
		{classKind, "backend: external, passthrough: {pool: {a: b}}", "take a passthrough"},
		{classKind, "backend: external, loadBalancerClass: a b", "optional domain"},
		{classKind, "backend: external, namespaceSelector: {matchLabels: {a b: c}}", "label key"},
		{classKind, "backend: external, namespaceSelector: {matchExpressions: [{key: a, operator: In}]}", "need values"},
	} {
		obj := fixture{t}.withSpec(object(v1alpha1.GroupVersion.String(), tc.kind, "default", "dry"), tc.spec)
		assert.ErrorContains(t, cluster.Client.Create(t.Context(), obj, client.DryRunAll), tc.message, tc.spec)
	}
}
