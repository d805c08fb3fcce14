package bed

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
)

// BackendCRDs returns, by kind, the files of the real CRDs that exposures and agent configs are rendered to.
func BackendCRDs() (map[string]string, error) {
	metallb, err1 := ModuleDir("go.universe.tf/metallb")
	cilium, err2 := ModuleDir("github.com/cilium/cilium")
	metallb = filepath.Join(metallb, "config/crd/bases")
	cilium = filepath.Join(cilium, "pkg/k8s/apis/cilium.io/client/crds")
	return map[string]string{
		"IPAddressPool":              filepath.Join(metallb, "metallb.io_ipaddresspools.yaml"),
		"L2Advertisement":            filepath.Join(metallb, "metallb.io_l2advertisements.yaml"),
		"CiliumLoadBalancerIPPool":   filepath.Join(cilium, "v2/ciliumloadbalancerippools.yaml"),
		"CiliumL2AnnouncementPolicy": filepath.Join(cilium, "v2alpha1/ciliuml2announcementpolicies.yaml"),
		"CiliumNodeConfig":           filepath.Join(cilium, "v2/ciliumnodeconfigs.yaml"),
	}, errors.Join(err1, err2)
}

// InstallBackendCRDs installs all of BackendCRDs.
func (c *Cluster) InstallBackendCRDs() error {
	files, err := BackendCRDs()
	if err != nil {
		return err
	}
	return c.InstallCRDs(slices.Collect(maps.Values(files))...)
}
