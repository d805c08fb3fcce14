package daemon

import (
	"context"
	"errors"

	"github.com/backflow-dev/backflow/internal/network/agentconfig"
	"github.com/backflow-dev/backflow/internal/network/exposure"
)

func (d *daemon) setupExposure(context.Context) error {
	if d.MetalLBNamespace == "" {
		return errors.New("--metallb-namespace is empty")
	}
	return exposure.Setup(d.mgr, exposure.Options{MetalLBNamespace: d.MetalLBNamespace, Passthrough: d.passthrough})
}

func (d *daemon) setupAgentConfig(context.Context) error {
	if d.CiliumNamespace == "" {
		return errors.New("--cilium-namespace is empty")
	}
	return agentconfig.Setup(d.mgr, agentconfig.Options{CiliumNamespace: d.CiliumNamespace, Passthrough: d.passthrough})
}
