package passthrough

import (
	"encoding/json"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/backflow-dev/backflow/internal/status"
)

func raw(t *testing.T, text string) *runtime.RawExtension {
	data, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	return &runtime.RawExtension{Raw: data}
}

func TestMerge(t *testing.T) {
	for name, tt := range map[string]struct {
		user, typed, admin, want string
		overridden               []string
	}{
		"layers add up":             {"{a: 1}", "{b: 2}", "{c: 3}", `{"a":1,"b":2,"c":3}`, nil},
		"typed beats passed":        {"{a: [1]}", "{a: [2]}", "{}", `{"a":[2]}`, []string{"a"}},
		"the administrator wins":    {"{a: 1}", "{a: 2, b: 2}", "{a: 3, b: 3}", `{"a":3,"b":3}`, []string{"a", "b"}},
		"agreement is no override":  {"{a: 1}", "{a: 1}", "{a: 1}", `{"a":1}`, nil},
		"objects merge":             {"{a: {b: 1, c: 1}}", "{}", "{a: {c: 3}}", `{"a":{"b":1,"c":3}}`, []string{"a.c"}},
		"null removes":              {"{a: 1, b: null}", "{}", "{a: null}", `{}`, []string{"a"}},
		"large integers stay exact": {"{a: 9007199254740993}", "{}", "{b: 9007199254740993}", `{"a":9007199254740993,"b":9007199254740993}`, nil},
	} {
		config, err := Parse([]byte("overrides: {IPAddressPool: " + tt.admin + "}"))
		require.NoError(t, err)
		merged, err := config.Merge("IPAddressPool", raw(t, tt.user), raw(t, tt.typed))
		require.NoError(t, err)
		got, err := json.Marshal(merged.Spec)
		require.NoError(t, err)
		assert.Equal(t, tt.want, string(got), name)
		assert.Equal(t, tt.overridden, merged.Overridden, name)
	}
}

func TestMergeRefuses(t *testing.T) {
	for _, tt := range []struct{ kind, user, message string }{
		{"CiliumNetworkPolicy", "{ingressDeny: []}", "not allowed"},
		{"CiliumNetworkPolicy", "{endpointSelector: {}}", "endpointSelector decides"},
		{"CiliumNetworkPolicy", "{nodeSelector: null}", "nodeSelector decides"},
		{"CiliumLoadBalancerIPPool", "{serviceSelector: {}}", "serviceSelector decides"},
		{"IPAddressPool", "{serviceAllocation: {namespaceSelectors: [{}]}}", "serviceAllocation.namespaceSelectors decides"},
		{"IPAddressPool", "{serviceAllocation: null}", "serviceAllocation.namespaces decides"},
		{"L2Advertisement", "{ipAddressPoolSelectors: [{}]}", "ipAddressPoolSelectors decides"},
		{"IPAddressPool", "[a]", "must be a mapping"},
	} {
		_, err := (&Config{}).Merge(tt.kind, raw(t, tt.user), nil)
		var problem *status.Problem
		require.ErrorAs(t, err, &problem, tt.user)
		assert.Equal(t, "PassthroughRejected", problem.Reason)
		assert.Contains(t, problem.Message, tt.message)
	}
}

func TestEveryValueSurvivesOrIsListed(t *testing.T) {
	for seed := range uint64(500) {
		random := rand.New(rand.NewPCG(seed, 0))
		user, typed, admin := randomSpec(random, 3), randomSpec(random, 3), randomSpec(random, 3)
		config := &Config{overrides: map[string]map[string]any{"IPAddressPool": runtime.DeepCopyJSON(admin)}}
		passed, err := json.Marshal(user)
		require.NoError(t, err)
		merged, err := config.Merge("IPAddressPool", &runtime.RawExtension{Raw: passed}, typed)
		require.NoError(t, err)
		require.Equal(t, admin, config.overrides["IPAddressPool"], "seed %d changed the configuration", seed)

		for i, layer := range []map[string]any{admin, typed, user} {
			eachLeaf(layer, nil, func(path []string, want any) {
				got, _, _ := unstructured.NestedFieldNoCopy(merged.Spec, path...)
				listed := false
				for depth := range path {
					listed = listed || slices.Contains(merged.Overridden, strings.Join(path[:depth+1], "."))
				}
				if i == 0 || !listed {
					require.Equal(t, want, got, "seed %d, layer %d, %v", seed, i, path)
				}
			})
		}
	}
}

func randomSpec(random *rand.Rand, depth int) map[string]any {
	spec := map[string]any{}
	for _, key := range []string{"a", "b", "c"} {
		switch choice := random.IntN(5); {
		case choice == 0:
			spec[key] = random.Int64N(2)
		case choice == 1:
			spec[key] = []any{random.Int64N(2)}
		case choice < 4 && depth > 0:
			spec[key] = randomSpec(random, depth-1)
		}
	}
	return spec
}

func eachLeaf(spec map[string]any, path []string, visit func([]string, any)) {
	for key, value := range spec {
		below := append(slices.Clone(path), key)
		if object, ok := value.(map[string]any); ok {
			eachLeaf(object, below, visit)
		} else {
			visit(below, value)
		}
	}
}
