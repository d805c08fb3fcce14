package daemon

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// daemon is what the controllers share.
type daemon struct {
	Options
	mgr manager.Manager
}

var controllers = []struct {
	name  string
	setup func(*daemon, context.Context) error
}{}

// ControllerNames returns the values that --controllers takes.
func ControllerNames() []string {
	names := make([]string, len(controllers))
	for i, c := range controllers {
		names[i] = c.name
	}
	return names
}
