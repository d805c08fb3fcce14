// Package pods watches and patches the few labels of a pod that groups depend on.
package pods

import (
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/backflow-dev/backflow/internal/network/securitygroup/wire"
)

// Pod is what is kept of a pod's metadata. It is never changed once made.
type Pod struct {
	types.NamespacedName
	UID             types.UID
	ResourceVersion string
	Owner           Owner
	Lineage         Lineage
	// Groups holds the value of each membership label, by group.
	Groups map[string]string
}

// Owner is the object above another in an owner chain. The zero value is none.
type Owner struct {
	wire.App
	UID types.UID
}

// Lineage is the state of a pod's lineage labels.
type Lineage struct {
	App wire.App
	// Complete means that the pod is marked as having lineage; Present, that it has any of the labels.
	Complete, Present bool
	// Derived means that backflow wrote them.
	Derived bool
}

func podOf(meta *metav1.PartialObjectMetadata) *Pod {
	pod := &Pod{
		NamespacedName:  types.NamespacedName{Namespace: meta.Namespace, Name: meta.Name},
		UID:             meta.UID,
		ResourceVersion: meta.ResourceVersion,
		Owner:           OwnerOf(meta),
		Lineage: Lineage{
			App:      wire.AppIn(meta.Labels),
			Complete: meta.Labels[wire.HasLineageLabel] == "true",
			Derived:  meta.Labels[wire.DerivedLabel] == "true",
		},
	}
	for key, value := range meta.Labels {
		switch key {
		case wire.AppGroupLabel, wire.AppKindLabel, wire.AppNameLabel, wire.HasLineageLabel:
			pod.Lineage.Present = true
		}
		if group, ok := strings.CutPrefix(key, wire.MemberLabelPrefix); ok {
			if pod.Groups == nil {
				pod.Groups = map[string]string{}
			}
			pod.Groups[group] = value
		}
	}
	return pod
}

// OwnerOf returns an object's controller or, as some operators name none, its only owner.
func OwnerOf(obj metav1.Object) Owner {
	ref := metav1.GetControllerOfNoCopy(obj)
	if refs := obj.GetOwnerReferences(); len(refs) == 1 {
		ref = &refs[0]
	}
	if ref == nil {
		return Owner{}
	}
	group := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group
	return Owner{App: wire.App{Group: group, Kind: ref.Kind, Name: ref.Name}, UID: ref.UID}
}

// NewerThan reports whether p is known to be a later version than other.
func (p *Pod) NewerThan(other *Pod) bool {
	order, err := resourceversion.CompareResourceVersion(p.ResourceVersion, other.ResourceVersion)
	return err == nil && order > 0
}

func (p *Pod) sameAs(other *Pod) bool {
	return p.UID == other.UID && p.Owner == other.Owner && p.Lineage == other.Lineage && maps.Equal(p.Groups, other.Groups)
}
