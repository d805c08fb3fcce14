package agentconfig

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCheck(t *testing.T) {
	schema, err := SchemaFor("v1.20.5")
	require.NoError(t, err)
	for option, want := range map[string]string{
		"bpf-lb-sock=true":                   "",
		"bpf-lb-sock=yes":                    `has type bool and takes "true" or "false", not "yes"`,
		"bpf-lb-sok=true":                    `no option "bpf-lb-sok" (the nearest is "bpf-lb-sock")`,
		"--debug=true":                       `the nearest is "debug"`,
		"MTU=1400":                           `the nearest is "mtu"`,
		"mtu=1400":                           "",
		"mtu=1400.5":                         "has type int",
		"cluster-id=-1":                      "from 0 to 4294967295",
		"bpf-map-dynamic-size-ratio=0.0025":  "",
		"bpf-map-dynamic-size-ratio=1%":      "has type float",
		"allocator-list-timeout=3m":          "",
		"allocator-list-timeout=180":         "with a unit",
		"kvstore-opt=a=b,c=d":                "",
		`kvstore-opt={"a": "b"}`:             "",
		"kvstore-opt=a":                      "key=value",
		`kvstore-opt={"a": `:                 "key=value",
		"hubble-export-file-path=/var/log/x": "",
		"agent-labels=a b":                   "",
	} {
		name, value, _ := strings.Cut(option, "=")
		if err := schema.check(map[string]string{name: value}); want == "" {
			assert.NoError(t, err, option)
		} else {
			assert.ErrorContains(t, err, want, option)
		}
	}
	assert.Regexp(t, `"debug".*; .*"mtu"`, schema.check(map[string]string{"mtu": "x", "debug": "x"}), "every fault is named")
}

func TestVersionOfImage(t *testing.T) {
	for image, want := range map[string]string{
		"registry.example/cilium/cilium:v1.20.5@sha256:abc": "1.20",
		"registry.example:5000/cilium:v1.18.0-rc.1":         "1.18",
		"cilium:1.17":     "1.17",
		"cilium:v1.2.0":   "",
		"cilium:v1.200.0": "",
		"cilium:latest":   "",
		"registry.example:5000/cilium@sha256:abc": "",
	} {
		if schema, err := SchemaFor(imageTag(image)); want == "" {
			assert.ErrorContains(t, err, "unchecked", image)
		} else if assert.NoError(t, err, image) {
			assert.Equal(t, want, schema.minor)
		}
	}
}

func TestEveryTableIsWhole(t *testing.T) {
	for _, version := range knownVersions() {
		schema, err := SchemaFor(version)
		require.NoError(t, err)
		assert.Greater(t, len(schema.types), 350, version)
		for name, kind := range schema.types {
			_, takesAnything := kind.check("{")
			assert.Equal(t, kind == "string", takesAnything, "%s in %s has type %q", name, version, kind)
		}
	}
}
