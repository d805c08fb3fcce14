package intent

import (
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/object"
)

// fieldManager is one entry of managedFields.
type fieldManager struct {
	name, subresource, time string
	fields                  object.Map
}

type fieldManagers []fieldManager

func managersOf(live object.Map) fieldManagers {
	var managers fieldManagers
	for _, entry := range mapsAt(mapAt(live, "metadata"), "managedFields") {
		managers = append(managers, fieldManager{stringAt(entry, "manager"), stringAt(entry, "subresource"), stringAt(entry, "time"), mapAt(entry, "fieldsV1")})
	}
	return managers
}

// owns takes the steps of a field as managedFields spells them, such as "f:spec".
func (m fieldManager) owns(steps ...string) bool { return mapAt(m.fields, steps...) != nil }

// actsForPeople reports whether the manager is a tool that writes what a person told it to.
func (m fieldManager) actsForPeople() bool {
	return strings.HasPrefix(m.name, "kubectl") || strings.HasPrefix(m.name, "backflow")
}

// isControlPlane knows kube-controller-manager, also inside the distributions that ship one binary.
func (m fieldManager) isControlPlane() bool {
	return slices.Contains([]string{"kube-controller-manager", "kube-scheduler", "k3s", "kubelite", "hyperkube"}, m.name)
}

// isAutoscaler goes by name, because kubectl scale and dashboards use the scale subresource too.
func (m fieldManager) isAutoscaler() bool {
	return m.subresource == "scale" && (m.runsAutoscalers() || strings.HasPrefix(m.name, "keda") || strings.Contains(m.name, "autoscaler"))
}

// runsAutoscalers reports whether the manager acts for HorizontalPodAutoscalers, as vpa-recommender does on GKE.
func (m fieldManager) runsAutoscalers() bool {
	return m.isControlPlane() || m.name == "vpa-recommender"
}

func (m fieldManager) isArgoCD() bool {
	return m.name == "argocd-controller" || m.name == "argocd-application-controller"
}

// isHelm goes by Helm's mark, as its manager is named after whichever program it runs in.
func (m fieldManager) isHelm() bool {
	return !m.actsForPeople() && m.owns("f:metadata", "f:annotations", "f:meta.helm.sh/release-name")
}

// delivers reports whether the manager is Flux, Argo CD or Helm.
func (m fieldManager) delivers() bool {
	return m.isArgoCD() || m.isHelm() || slices.Contains([]string{"kustomize-controller", "helm-controller", "flux-operator"}, m.name)
}

// ownsContent reports whether the manager wrote more than metadata and status.
func (m fieldManager) ownsContent() bool {
	for name := range m.fields {
		if name != "f:metadata" && name != "f:status" {
			return true
		}
	}
	return false
}

// writeStatus reports whether the named manager has set a field of the object's status.
func (managers fieldManagers) writeStatus(name string) bool {
	return slices.ContainsFunc(managers, func(m fieldManager) bool { return m.name == name && len(mapAt(m.fields, "f:status")) > 0 })
}

// chosen reports whether a client asked for the field. What the server allocates has no manager.
func (managers fieldManagers) chosen(steps ...string) bool {
	return slices.ContainsFunc(managers, func(m fieldManager) bool { return !m.isControlPlane() && m.owns(steps...) })
}

// itemStep spells the list item with the given keys as managedFields does.
func itemStep(keys object.Map) string { return "k:" + string(object.Pack(keys)) }

// ownedLeaves returns the paths of the plain fields in a managedFields set.
func ownedLeaves(at object.Path, set object.Map) []object.Path {
	if len(set) == 0 && len(at) > 0 {
		return []object.Path{at}
	}
	var paths []object.Path
	for _, step := range fieldNames(set) {
		if name, ok := strings.CutPrefix(step, "f:"); ok {
			paths = append(paths, ownedLeaves(at.Fields(name), mapAt(set, step))...)
		}
	}
	return paths
}
