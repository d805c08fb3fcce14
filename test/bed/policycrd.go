package bed

import "path/filepath"

// PolicyCRD returns the file of Cilium's real CiliumNetworkPolicy CRD.
func PolicyCRD() (string, error) {
	cilium, err := ModuleDir("github.com/cilium/cilium")
	return filepath.Join(cilium, "pkg/k8s/apis/cilium.io/client/crds/v2/ciliumnetworkpolicies.yaml"), err
}
