// Package pods watches and patches the few labels of a pod that groups depend on.
package pods

import (
	"slices"
	"strings"
	"unique"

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
	traits          unique.Handle[traits]
}

// traits are what the pods of one workload have in common, and so are stored once.
type traits struct {
	owner   Owner
	lineage Lineage
	// groups has "group=value" for each membership label, sorted and separated by spaces.
	groups string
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
	lineage := Lineage{
		App:      wire.AppIn(meta.Labels),
		Complete: meta.Labels[wire.HasLineageLabel] == "true",
		Derived:  meta.Labels[wire.DerivedLabel] == "true",
	}
	var groups []string
	for key, value := range meta.Labels {
		switch key {
		case wire.AppGroupLabel, wire.AppKindLabel, wire.AppNameLabel, wire.HasLineageLabel:
			lineage.Present = true
		}
		if group, ok := strings.CutPrefix(key, wire.MemberLabelPrefix); ok {
			groups = append(groups, group+"="+value)
		}
	}
	slices.Sort(groups)
	return &Pod{
		NamespacedName:  types.NamespacedName{Namespace: meta.Namespace, Name: meta.Name},
		UID:             meta.UID,
		ResourceVersion: meta.ResourceVersion,
		traits:          unique.Make(traits{owner: OwnerOf(meta), lineage: lineage, groups: strings.Join(groups, " ")}),
	}
}

// Owner returns the first of the pod's owner chain.
func (p *Pod) Owner() Owner { return p.traits.Value().owner }

// Lineage returns the state of the pod's lineage labels.
func (p *Pod) Lineage() Lineage { return p.traits.Value().lineage }

// Groups returns the value of each membership label, by group.
func (p *Pod) Groups() map[string]string {
	groups := map[string]string{}
	for label := range strings.FieldsSeq(p.traits.Value().groups) {
		group, value, _ := strings.Cut(label, "=")
		groups[group] = value
	}
	return groups
}

// GetObjectMeta lets a reflector find the pod's key.
func (p *Pod) GetObjectMeta() metav1.Object {
	return &metav1.ObjectMeta{Namespace: p.Namespace, Name: p.Name, UID: p.UID, ResourceVersion: p.ResourceVersion}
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

// SameAs reports whether two versions differ in nothing that is kept.
func (p *Pod) SameAs(other *Pod) bool { return p.UID == other.UID && p.traits == other.traits }
