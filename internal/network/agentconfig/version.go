package agentconfig

import (
	"context"
	"path"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/backflow-dev/backflow/internal/network/backend"
	"github.com/backflow-dev/backflow/internal/status"
)

const (
	daemonSetName = "cilium"
	containerName = "cilium-agent"
)

// runningVersion returns the tag of the agent's image, which is empty for one pulled by digest alone.
func (r *reconciler) runningVersion(ctx context.Context) (string, error) {
	found, err := r.daemonSets.Cached(ctx, r.namespace, daemonSetName)
	if err != nil {
		return "", err
	}
	if found == nil {
		return "", status.Waiting(backend.ReasonUnavailable, "there is no DaemonSet %s/%s; install Cilium, or set --cilium-namespace", r.namespace, daemonSetName)
	}
	var daemonSet appsv1.DaemonSet
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(found.Object, &daemonSet); err != nil {
		return "", err
	}
	containers := daemonSet.Spec.Template.Spec.Containers
	agent := max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == containerName }))
	return imageTag(containers[agent].Image), nil
}

func imageTag(image string) string {
	name, _, _ := strings.Cut(image, "@")
	// Only the last element can have a tag; a colon before it is a registry's port.
	_, tag, _ := strings.Cut(path.Base(name), ":")
	return tag
}
