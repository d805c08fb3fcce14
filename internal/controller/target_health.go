package controller

import (
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/status"
	"github.com/backflow-dev/backflow/internal/target"
)

// setHealth must go into the same status write as the commit that it is about.
func setHealth(t *v1alpha1.GitTarget, h target.Health) {
	t.Status.Unhealthy, t.Status.UnhealthyCount = append([]v1alpha1.Note(nil), h.Unhealthy...), h.Count
	switch {
	case h.Failed > 0:
		status.SetCondition(t, status.ConditionHealthy, false, status.ReasonUnhealthy, h.Unhealthy[0].String()+andMore(h.Failed))
	case h.Count > 0:
		status.SetCondition(t, status.ConditionHealthy, false, status.ReasonProgressing, h.Unhealthy[0].String()+andMore(h.Count))
	default:
		status.SetCondition(t, status.ConditionHealthy, true, status.ReasonSucceeded, "all objects are healthy")
	}
}

// clearHealth is for a target that does not run, so that nothing watches its objects.
func clearHealth(t *v1alpha1.GitTarget) {
	t.Status.Unhealthy, t.Status.UnhealthyCount = nil, 0
	meta.RemoveStatusCondition(&t.Status.Conditions, status.ConditionHealthy)
}
