package preview

import (
	"cmp"
	"encoding/json"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/backflow-dev/backflow/internal/cluster"
	"github.com/backflow-dev/backflow/internal/object"
)

// newKinds has the served versions of each kind whose CRD the plan creates or changes.
type newKinds map[schema.GroupKind][]cluster.Resource

// add reports whether the object is a CRD.
func (k newKinds) add(key object.Key, content object.Content) bool {
	var crd apiextensionsv1.CustomResourceDefinition
	if key.Group != apiextensionsv1.GroupName || json.Unmarshal([]byte(content), &crd) != nil {
		return false
	}
	var served []cluster.Resource
	for _, version := range crd.Spec.Versions {
		if version.Served {
			served = append(served, cluster.Resource{
				Group: crd.Spec.Group, Version: version.Name, Plural: crd.Spec.Names.Plural, Kind: crd.Spec.Names.Kind,
				Namespaced: crd.Spec.Scope == apiextensionsv1.NamespaceScoped,
			})
		}
	}
	k[schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}] = served
	return true
}

// find returns an object's kind at a version, or at any if that is empty.
func (k newKinds) find(key object.Key, version string) (cluster.Resource, bool) {
	for _, r := range k[schema.GroupKind{Group: key.Group, Kind: key.Kind}] {
		if version == "" || r.Version == version {
			return r, true
		}
	}
	return cluster.Resource{}, false
}

// locate gives a document's key the namespace that the cluster would.
func locate(key object.Key, r cluster.Resource, scope *cluster.Scope) object.Key {
	if key.Namespace = cmp.Or(key.Namespace, scope.DefaultNamespace); !r.Namespaced {
		key.Namespace = ""
	}
	return key
}
