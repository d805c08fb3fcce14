// Package health judges whether an object works, from its status and from its pods. It makes no requests.
package health

import (
	"cmp"
	"fmt"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/backflow-dev/backflow/internal/object"
)

// The reasons of a Verdict. One that comes from a container is the kubelet's, such as ImagePullBackOff.
const (
	ReasonProgressing  = "Progressing"
	ReasonUnhealthy    = "Unhealthy"
	ReasonInvalidCheck = "InvalidHealthCheck"
)

// Verdict says why an object is not healthy. A healthy one has none, and so costs no memory.
type Verdict struct {
	// Failed is set if the object will not become healthy by itself.
	Failed          bool
	Reason, Message string
	// Pods is zero unless the object's pods may show the cause.
	Pods Pods
}

// Progressing returns the verdict on an object that may yet become healthy.
func Progressing(message string) *Verdict {
	return &Verdict{Reason: ReasonProgressing, Message: message}
}

func failed(message string) *Verdict {
	return &Verdict{Failed: true, Reason: ReasonUnhealthy, Message: message}
}

// Same reports whether two verdicts, which may be nil, say the same.
func Same(a, b *Verdict) bool { return a == b || a != nil && b != nil && *a == *b }

var (
	podKind = schema.GroupKind{Kind: "Pod"}
	jobKind = schema.GroupKind{Group: "batch", Kind: "Job"}
)

// Judge returns nil for a healthy object. A nil Check goes by kstatus.
func (c *Check) Judge(u *unstructured.Unstructured) *Verdict {
	observed, reported := field(u.Object, "status", "observedGeneration").(int64)
	switch {
	case u.GetDeletionTimestamp() != nil:
		return Progressing("it is being deleted")
	case reported && observed < u.GetGeneration():
		return Progressing(unseen)
	}
	judge := byKstatus
	if c != nil {
		judge = c.evaluate
	}
	verdict := judge(u)
	if verdict != nil && verdict.Reason != ReasonInvalidCheck {
		verdict.Pods = podsOf(u)
	}
	return verdict
}

const unseen = "its controller has not seen the last change"

func byKstatus(u *unstructured.Unstructured) *Verdict {
	kind := u.GroupVersionKind().GroupKind()
	if u.Object["status"] == nil && status.GetLegacyConditionsFn(u) == nil {
		return nil
	}
	if observed, reported := condition(u.Object, "Ready")["observedGeneration"].(int64); reported && observed < u.GetGeneration() {
		return Progressing(unseen)
	}
	if kind == podKind {
		return judgePod(u)
	}
	result, err := status.Compute(u)
	switch {
	case err != nil:
		// Its status does not follow the conventions, and so says nothing.
		return nil
	case kind == jobKind:
		return judgeJob(u, result)
	case result.Status == status.CurrentStatus:
		return nil
	case result.Status == status.FailedStatus:
		return failed(cmp.Or(result.Message, "it is stalled"))
	case field(u.Object, "spec", "paused") == true:
		return Progressing("it is paused")
	case isTrue(u.Object, "ReplicaFailure"):
		return Progressing(fmt.Sprint(condition(u.Object, "ReplicaFailure")["message"]))
	default:
		return Progressing(cmp.Or(result.Message, "it is not ready"))
	}
}

// judgeJob waits for the Job's end, where kstatus is content with its start.
func judgeJob(u *unstructured.Unstructured, result *status.Result) *Verdict {
	switch {
	case result.Status == status.FailedStatus:
		why, _ := condition(u.Object, "Failed")["message"].(string)
		return failed(cmp.Or(why, result.Message))
	case isTrue(u.Object, "Complete"):
		return nil
	default:
		return Progressing("it has not completed")
	}
}

func field(o object.Map, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(o, path...)
	return value
}

func text(o object.Map, path ...string) string {
	value, _ := field(o, path...).(string)
	return value
}

func items(o object.Map, path ...string) (found []object.Map) {
	list, _ := field(o, path...).([]any)
	for _, item := range list {
		if m, ok := item.(object.Map); ok {
			found = append(found, m)
		}
	}
	return found
}

func condition(o object.Map, kind string) object.Map {
	for _, c := range items(o, "status", "conditions") {
		if c["type"] == kind {
			return c
		}
	}
	return nil
}

func isTrue(o object.Map, kind string) bool { return condition(o, kind)["status"] == "True" }
