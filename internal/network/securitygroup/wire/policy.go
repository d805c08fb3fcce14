package wire

import (
	"encoding/json"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	networkv1alpha1 "github.com/backflow-dev/backflow/api/network/v1alpha1"
)

// PolicyKind is what a group is rendered to.
const PolicyKind = "CiliumNetworkPolicy"

// PolicyResource is where policies are served.
var PolicyResource = schema.GroupVersionResource{Group: "cilium.io", Version: "v2", Resource: "ciliumnetworkpolicies"}

// IsMarked reports whether a policy stands for a group.
func IsMarked(policy metav1.Object) bool { return policy.GetLabels()[MarkerLabel] == "true" }

// IsRendered reports whether a policy belongs to the SecurityGroup of its name. The UID is
// not compared, so that a group which is recreated or restored keeps its policy.
func IsRendered(policy *unstructured.Unstructured) bool {
	owner := metav1.GetControllerOf(policy)
	return owner != nil && owner.Kind == "SecurityGroup" && owner.Name == policy.GetName() &&
		strings.HasPrefix(owner.APIVersion, networkv1alpha1.GroupVersion.Group+"/")
}

// CheckGroupName refuses a name that cannot form the membership label.
func CheckGroupName(name string) error {
	if faults := validation.IsQualifiedName(MemberLabelPrefix + name); len(faults) > 0 {
		return fmt.Errorf("the name cannot form a label key: %s", faults[0])
	}
	return nil
}

// FormatAttachments returns the value of the attachments annotation.
func FormatAttachments(apps []App) (string, error) {
	data, err := json.Marshal(append([]App{}, apps...))
	return string(data), err
}

// Attachments returns the applications that a policy attaches; with an error, none.
func Attachments(policy metav1.Object) ([]App, error) {
	if err := CheckGroupName(policy.GetName()); err != nil {
		return nil, err
	}
	value := policy.GetAnnotations()[AttachmentsAnnotation]
	if value == "" {
		return nil, nil
	}
	var refs []networkv1alpha1.ApplicationReference
	if err := json.Unmarshal([]byte(value), &refs); err != nil {
		return nil, fmt.Errorf("annotation %s is not a JSON array of {apiGroup, kind, name}: %w", AttachmentsAnnotation, err)
	}
	var apps []App
	for i, ref := range refs {
		if ref.Kind == "" || ref.Name == "" {
			return nil, fmt.Errorf("entry %d of annotation %s needs a kind and a name", i, AttachmentsAnnotation)
		}
		apps = append(apps, AppOf(ref))
	}
	return apps, nil
}

// PolicyPeers returns the applications that a rendered policy's rules select.
func PolicyPeers(policy *unstructured.Unstructured) []App {
	var apps []App
	for direction, field := range map[string]string{"ingress": "fromEndpoints", "egress": "toEndpoints"} {
		for _, rule := range objectsAt(policy.Object, "spec", direction) {
			for _, selector := range objectsAt(rule, field) {
				labels, _, _ := unstructured.NestedStringMap(selector, "matchLabels")
				if app := AppIn(labels); app.Name != "" {
					apps = append(apps, app)
				}
			}
		}
	}
	return apps
}

// Invalidity returns why Cilium marked a policy as invalid, or "".
func Invalidity(policy *unstructured.Unstructured) string {
	for _, condition := range objectsAt(policy.Object, "status", "conditions") {
		if condition["type"] == "Valid" && condition["status"] == "False" {
			return fmt.Sprint(condition["message"])
		}
	}
	return ""
}

func objectsAt(parent map[string]any, path ...string) []map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(parent, path...)
	items, _ := value.([]any)
	var objects []map[string]any
	for _, item := range items {
		if object, ok := item.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}
