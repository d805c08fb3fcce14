// Package v1alpha1 holds the network kinds: who may connect, and what is published.
//
// +kubebuilder:object:generate=true
// +groupName=network.backflow.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	// GroupVersion names this API.
	GroupVersion = schema.GroupVersion{Group: "network.backflow.dev", Version: "v1alpha1"}

	// SchemeBuilder collects the kinds; each file of types registers its own.
	SchemeBuilder = runtime.NewSchemeBuilder(func(s *runtime.Scheme) error {
		metav1.AddToGroupVersion(s, GroupVersion)
		return nil
	})

	// AddToScheme adds the network kinds to a scheme.
	AddToScheme = SchemeBuilder.AddToScheme
)
