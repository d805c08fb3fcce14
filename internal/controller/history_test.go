package controller

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/status"
	"github.com/backflow-dev/backflow/internal/target"
)

func TestASyncsHealth(t *testing.T) {
	for reasons, want := range map[string]string{
		"Progressing":                     "Progressing",
		"Progressing Succeeded Unhealthy": "Succeeded",
		"Unhealthy Progressing":           "Unhealthy",
		"Unhealthy Progressing Succeeded": "Succeeded",
	} {
		subject := &v1alpha1.GitTarget{}
		for reason := range strings.FieldsSeq(reasons) {
			status.SetCondition(subject, status.ConditionHealthy, reason == status.ReasonSucceeded, reason, "why")
			setHistory(subject, target.History{Syncs: []v1alpha1.Sync{{Commit: "a"}}})
		}
		assert.Len(t, subject.Status.History, 1)
		assert.Equal(t, want, subject.Status.History[0].Health, reasons)
	}
}

func TestRecentCommitsGoWithARewrittenBranch(t *testing.T) {
	subject := &v1alpha1.GitTarget{}
	subject.Status.RecentCommits = []string{"b", "a"}
	setHistory(subject, target.History{Commits: []string{"c", "b"}})
	assert.Equal(t, []string{"c", "b", "a"}, subject.Status.RecentCommits)
	setHistory(subject, target.History{Commits: []string{"x"}, Rewritten: true})
	assert.Equal(t, []string{"x"}, subject.Status.RecentCommits)
}
