// Package v1alpha1 holds the kinds that connect a cluster to Git.
// +kubebuilder:object:generate=true
// +groupName=backflow.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is the API group and version of these kinds.
var GroupVersion = schema.GroupVersion{Group: "backflow.dev", Version: "v1alpha1"}

// AddToScheme registers these kinds.
func AddToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(GroupVersion,
		&GitProvider{}, &GitProviderList{},
		&GitBranch{}, &GitBranchList{},
		&GitTarget{}, &GitTargetList{},
		&CommitRequest{}, &CommitRequestList{},
	)
	metav1.AddToGroupVersion(s, GroupVersion)
	return nil
}
