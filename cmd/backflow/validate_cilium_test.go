package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestValidateNetworkKinds(t *testing.T) {
	const (
		header = "apiVersion: network.backflow.dev/v1alpha1\nmetadata: {name: edge}\n"
		config = header + "kind: CiliumAgentConfig\nspec:\n  options:\n    debug: \"true\"\n    "
		class  = header + "kind: ExposureClass\nspec:\n  backend: metallb\n  addresses:\n  - 192.0.2.1 - 192.0.2.9\n  - "
	)
	for _, tc := range []struct{ input, flags, fault string }{
		{config + "clustermesh-cache-ttl: 15m", "--cilium-version=v1.20.5", ""},
		{config + "clustermesh-cache-ttl: 15m", "--cilium-version=1.18", `:7: CiliumAgentConfig edge: spec.options[clustermesh-cache-ttl]: Cilium 1.18 has no option`},
		{config + "mtu: jumbo", "--cilium-version=1.20", "takes a whole number"},
		{config + "mtu: jumbo", "", ""},
		{config + "mtu: jumbo", "--cilium-version=1.99", "unchecked: there are schemas for 1.17"},
		{config + "mtu: jumbo", "--cilium-version=", "unchecked"},
		{class + "2001:db8::1", "--cilium-version=1.20", ""},
		{class + "192.0.2.1-", "", ":8: ExposureClass edge: spec.addresses[1]: must be an address"},
		{class + "2001:db8::10-2001:db8::f", "", "must not end before it starts"},
		{header + "kind: ServiceExposure\nspec: {serviceRef: {}}", "", "spec.serviceRef.name: required"},
	} {
		var out strings.Builder
		root := newRootCommand()
		root.SetIn(strings.NewReader(tc.input))
		root.SetOut(&out)
		root.SetArgs(strings.Fields("validate - " + tc.flags))
		if err := root.ExecuteContext(t.Context()); tc.fault == "" {
			assert.NoError(t, err, out.String())
		} else if assert.Error(t, err, tc.input) {
			assert.Contains(t, out.String()+err.Error(), tc.fault)
		}
	}
}
