package health

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/backflow-dev/backflow/internal/object"
)

// Pods says how to find those of a workload's current revision.
type Pods struct {
	Owner      types.UID
	Generation int64
	Selector   string
	// Images lists a Deployment's, whose Selector also matches the pods of its earlier revisions. It is empty for other kinds.
	Images string
}

func podsOf(u *unstructured.Unstructured) Pods {
	revision, images := map[string]string{}, ""
	switch kind := u.GroupVersionKind().GroupKind(); {
	case kind == jobKind && field(u.Object, "status", "startTime") != nil:
	case kind.Group != "apps" || field(u.Object, "status", "observedGeneration") == nil:
		return Pods{}
	case kind.Kind == "Deployment":
		template, _ := field(u.Object, "spec", "template").(object.Map)
		images = imagesOf(template)
	case kind.Kind == "StatefulSet":
		revision[appsv1.ControllerRevisionHashLabelKey] = text(u.Object, "status", "updateRevision")
	case kind.Kind == "DaemonSet":
		revision["pod-template-generation"] = u.GetAnnotations()[appsv1.DeprecatedTemplateGeneration]
	}
	var spec metav1.LabelSelector
	raw, _ := field(u.Object, "spec", "selector").(object.Map)
	if raw == nil || runtime.DefaultUnstructuredConverter.FromUnstructured(raw, &spec) != nil {
		return Pods{}
	}
	for label, value := range revision {
		metav1.AddLabelToSelector(&spec, label, value)
	}
	selector, err := metav1.LabelSelectorAsSelector(&spec)
	if err != nil {
		return Pods{}
	}
	return Pods{Owner: u.GetUID(), Generation: u.GetGeneration(), Selector: selector.String(), Images: images}
}

func imagesOf(pod object.Map) string {
	var images []string
	for _, c := range append(items(pod, "spec", "initContainers"), items(pod, "spec", "containers")...) {
		images = append(images, text(c, "image"))
	}
	return strings.Join(images, " ")
}

// Trouble is what keeps one pod from running.
type Trouble struct {
	Verdict
	Owner types.UID
	// Image is set if the trouble is that it cannot be pulled.
	Image string
}

var (
	pullErrors  = []string{"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull"}
	startErrors = []string{"CrashLoopBackOff", "CreateContainerConfigError", "CreateContainerError", "RunContainerError"}
)

// A container that is not ready after this many restarts is in a crash loop, also in the moments in which it runs.
const manyRestarts = 3

// TroubleOf returns nil if a pod shows nothing wrong, or is on its way out.
func TroubleOf(pod *unstructured.Unstructured) *Trouble {
	t := containerTrouble(pod.Object)
	if scheduled := condition(pod.Object, "PodScheduled"); t == nil && scheduled["reason"] == "Unschedulable" {
		// An autoscaler may be adding a node.
		t = &Trouble{Verdict: *Progressing("Unschedulable: " + text(scheduled, "message"))}
	}
	if t == nil || pod.GetDeletionTimestamp() != nil {
		return nil
	}
	if owner := metav1.GetControllerOfNoCopy(pod); owner != nil {
		t.Owner = owner.UID
	}
	t.Message = fmt.Sprintf("pod %s: %s", pod.GetName(), t.Message)
	return t
}

func containerTrouble(pod object.Map) *Trouble {
	for _, c := range append(items(pod, "status", "initContainerStatuses"), items(pod, "status", "containerStatuses")...) {
		reason, message := text(c, "state", "waiting", "reason"), text(c, "state", "waiting", "message")
		if restarts, _ := c["restartCount"].(int64); reason == "" && restarts >= manyRestarts && c["ready"] != true {
			reason = "CrashLoopBackOff"
		}
		t := &Trouble{Verdict: Verdict{Failed: true, Reason: reason, Message: fmt.Sprintf("container %s: %s", text(c, "name"), reason)}}
		if message != "" {
			t.Message += ": " + message
		}
		if slices.Contains(pullErrors, reason) {
			t.Image = text(c, "image")
			return t
		}
		if slices.Contains(startErrors, reason) {
			return t
		}
	}
	return nil
}

// judgePod is for a pod that has a document. One that is meant to end is healthy once it has succeeded.
func judgePod(pod *unstructured.Unstructured) *Verdict {
	switch phase, t := text(pod.Object, "status", "phase"), containerTrouble(pod.Object); {
	case phase == "Succeeded":
		return nil
	case phase == "Failed":
		return failed(cmp.Or(text(pod.Object, "status", "message"), "it has failed"))
	case t != nil:
		return &t.Verdict
	case text(pod.Object, "spec", "restartPolicy") != "Always":
		return Progressing("it has not completed")
	case !isTrue(pod.Object, "Ready"):
		return Progressing("it is not ready")
	default:
		return nil
	}
}

// RevisionOf returns a ReplicaSet's number among those of the Deployment, or 0 if it is not one of them.
func (p Pods) RevisionOf(set *unstructured.Unstructured) int {
	if owner := metav1.GetControllerOfNoCopy(set); owner == nil || owner.UID != p.Owner {
		return 0
	}
	revision, _ := strconv.Atoi(set.GetAnnotations()["deployment.kubernetes.io/revision"])
	return revision
}

// Cause returns the worst trouble among the pods of owner, or nil. An empty owner is a Deployment's ReplicaSet that could not be
// read: then a pod is known to be current only by an image that cannot be pulled, and that the Deployment names.
func (p Pods) Cause(troubles []Trouble, owner types.UID) (cause *Verdict) {
	for _, t := range troubles {
		current := owner != "" && t.Owner == owner || owner == "" && slices.Contains(strings.Fields(p.Images), t.Image)
		if current && (cause == nil || t.Failed && !cause.Failed) {
			cause = &t.Verdict
		}
	}
	return cause
}

// Because returns the verdict with what its pods show, which may be nil.
func (v *Verdict) Because(cause *Verdict) *Verdict {
	if cause == nil {
		return v
	}
	explained := *cause
	if v.Failed && !cause.Failed {
		explained.Failed, explained.Reason, explained.Message = true, v.Reason, v.Message+"; "+cause.Message
	}
	return &explained
}
