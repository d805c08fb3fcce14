package controller

import (
	"testing"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/host"
	"github.com/backflow-dev/backflow/internal/status"
)

func TestACommitsStatusFollowsHealth(t *testing.T) {
	for reason, stage := range map[string]host.Stage{status.ReasonSucceeded: host.Healthy, status.ReasonProgressing: host.Pending, status.ReasonUnhealthy: host.Failed} {
		target := &v1alpha1.GitTarget{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web"}}
		target.Status.SyncedCommit = "abc"
		status.SetCondition(target, status.ConditionReady, true, status.ReasonSucceeded, "in sync")
		status.SetCondition(target, status.ConditionHealthy, stage == host.Healthy, reason, "why")
		want := host.Status{StatusKey: host.StatusKey{Name: "backflow/prod/shop/web", Commit: "abc"}, Stage: stage, Description: "why"}
		assert.Equal(t, want, commitStatusOf(target, "prod"))
	}
}
