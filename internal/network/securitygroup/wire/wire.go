// Package wire is the format in which groups are written on policies and pods.
// It is Cozystack's, so that either project can serve the other's policies.
package wire

import (
	"k8s.io/apimachinery/pkg/runtime/schema"

	networkv1alpha1 "github.com/backflow-dev/backflow/api/network/v1alpha1"
)

// The keys on a policy.
const (
	MarkerLabel           = "sdn.cozystack.io/securitygroup"
	AttachmentsAnnotation = "sdn.cozystack.io/attachments"
	Finalizer             = "sdn.cozystack.io/securitygroup-membership"
)

// The labels on a pod.
const (
	// MemberLabelPrefix is followed by a group's name. The value is empty.
	MemberLabelPrefix = "securitygroup.sdn.cozystack.io/"

	AppGroupLabel   = "apps.cozystack.io/application.group"
	AppKindLabel    = "apps.cozystack.io/application.kind"
	AppNameLabel    = "apps.cozystack.io/application.name"
	HasLineageLabel = "internal.cozystack.io/managed-by-cozystack"

	// DerivedLabel is backflow's own, on the pods whose lineage it wrote.
	DerivedLabel = "network.backflow.dev/derived-lineage"
)

// App is an application in some namespace, as a pod's lineage labels name it.
type App struct {
	Group string `json:"apiGroup,omitempty"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
}

// AppOf resolves a reference, whose API group may be omitted.
func AppOf(ref networkv1alpha1.ApplicationReference) App {
	app := App{Group: ref.APIGroup, Kind: ref.Kind, Name: ref.Name}
	if app.Group != "" {
		return app
	}
	switch app.Kind {
	case "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet":
		app.Group = "apps"
	case "Job", "CronJob":
		app.Group = "batch"
	case "ReplicationController":
		// Its group is the empty one.
	default:
		app.Group = "apps.cozystack.io"
	}
	return app
}

// AppIn returns the application that lineage labels name.
func AppIn(labels map[string]string) App {
	return App{Group: labels[AppGroupLabel], Kind: labels[AppKindLabel], Name: labels[AppNameLabel]}
}

// Labels returns the lineage labels of the application's pods.
func (a App) Labels() map[string]string {
	return map[string]string{AppGroupLabel: a.Group, AppKindLabel: a.Kind, AppNameLabel: a.Name}
}

func (a App) String() string {
	return schema.GroupKind{Group: a.Group, Kind: a.Kind}.String() + "/" + a.Name
}

// Attached returns the applications that a group attaches.
func Attached(spec networkv1alpha1.SecurityGroupSpec) []App {
	apps := make([]App, len(spec.Attachments))
	for i, ref := range spec.Attachments {
		apps[i] = AppOf(ref)
	}
	return apps
}

// Peers returns the applications that a group's rules name.
func Peers(spec networkv1alpha1.SecurityGroupSpec) []App {
	var apps []App
	for _, rule := range spec.Ingress {
		for _, peer := range rule.FromApp {
			apps = append(apps, AppOf(peer.ApplicationReference))
		}
	}
	for _, rule := range spec.Egress {
		for _, peer := range rule.ToApp {
			apps = append(apps, AppOf(peer.ApplicationReference))
		}
	}
	return apps
}
