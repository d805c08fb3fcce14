package validate

import (
	"fmt"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/backflow-dev/backflow/internal/object"
)

// checkMetadata applies the rules that all kinds share.
func (k *kinds) checkMetadata(o object.Map) field.ErrorList {
	path := field.NewPath("metadata")
	errs := k.types.check(path, reflect.TypeFor[metav1.ObjectMeta](), o["metadata"])
	key := object.KeyOf(o)
	fields, _ := o["metadata"].(map[string]any)
	var meta metav1.ObjectMeta
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &meta) != nil {
		meta = metav1.ObjectMeta{Name: key.Name, Namespace: key.Namespace} // the wrong type is in errs
	}
	if meta.GenerateName != "" && meta.GenerateName == meta.Name {
		// A hook with only a generateName is read with that as its name.
		meta.Name += "x"
	}
	// The namespace may be left to the target, and the server drops that of a cluster-scoped object.
	for _, err := range apivalidation.ValidateObjectMeta(&meta, key.Namespace != "", nameRule(key), path) {
		err.Detail, _, _ = strings.Cut(err.Detail, " (e.g. ")
		if text, ok := err.BadValue.(string); ok && (err.Field == "metadata.labels" || err.Field == "metadata.annotations") {
			pointAtEntry(err, text, meta)
		}
		errs = append(errs, err)
	}
	return errs
}

// pointAtEntry narrows an error about all labels or annotations to the entry that contains text.
func pointAtEntry(err *field.Error, text string, meta metav1.ObjectMeta) {
	entries := meta.Labels
	if err.Field == "metadata.annotations" {
		entries = meta.Annotations
	}
	found := ""
	for name, value := range entries {
		if (name == text || value == text && text != "") && (found == "" || name < found) {
			found = name
		}
	}
	if found != "" {
		err.Field += "[" + found + "]"
	}
}

func nameRule(key object.Key) apivalidation.ValidateNameFunc {
	switch key.Kind + "." + key.Group {
	case "Namespace.", "Service.", "StatefulSet.apps":
		return apivalidation.NameIsDNSLabel
	case "CronJob.batch":
		return subdomainUpTo(52)
	case "Role.rbac.authorization.k8s.io", "RoleBinding.rbac.authorization.k8s.io",
		"ClusterRole.rbac.authorization.k8s.io", "ClusterRoleBinding.rbac.authorization.k8s.io",
		"CertificateSigningRequest.certificates.k8s.io", "ClusterTrustBundle.certificates.k8s.io",
		"APIService.apiregistration.k8s.io", "IPAddress.networking.k8s.io", "CSIDriver.storage.k8s.io",
		"LeaseCandidate.coordination.k8s.io", "PodDisruptionBudget.policy", "Event.":
		return func(name string, _ bool) []string { return content.IsPathSegmentName(name) }
	}
	return apivalidation.NameIsDNSSubdomain
}

func subdomainUpTo(limit int) apivalidation.ValidateNameFunc {
	return func(name string, prefix bool) []string {
		if len(name) > limit {
			return []string{fmt.Sprintf("must be no more than %d characters", limit)}
		}
		return apivalidation.NameIsDNSSubdomain(name, prefix)
	}
}
