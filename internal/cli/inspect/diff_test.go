package inspect

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/cli/terminal"
	"github.com/backflow-dev/backflow/internal/status"
)

func TestOnlyAReadyTargetHasNoDifferences(t *testing.T) {
	target, plain := &v1alpha1.GitTarget{}, terminal.PainterFor(io.Discard)
	assert.Contains(t, Diff(target, nil, plain), "Not compared: the daemon has not seen")
	status.SetCondition(target, status.ConditionReady, false, "GitBranchNotReady", "the remote is down")
	assert.Contains(t, Diff(target, nil, plain), "Not compared: GitBranchNotReady: the remote is down")
	status.SetCondition(target, status.ConditionReady, true, status.ReasonSucceeded, "")
	assert.Contains(t, Diff(target, nil, plain), "No differences.")

	target.Status.Skipped = []v1alpha1.Note{{Message: `the cluster serves no resource "confgmaps"`}}
	assert.Contains(t, Diff(target, nil, plain), "confgmaps")
	assert.Contains(t, Objects{Targets: []v1alpha1.GitTarget{*target}}.Tree(plain), "confgmaps")
}

func TestHelmsObjectsAreSaidToBeUncovered(t *testing.T) {
	target, plain := &v1alpha1.GitTarget{}, terminal.PainterFor(io.Discard)
	status.SetCondition(target, status.ConditionReady, true, status.ReasonSucceeded, "")
	outputs := func() []string {
		return []string{Diff(target, nil, plain), Objects{Targets: []v1alpha1.GitTarget{*target}}.Tree(plain)}
	}
	target.Status.HelmCount = 3
	for _, out := range outputs() {
		assert.Contains(t, out, "Not covered: 3 objects that Helm installed")
		assert.Contains(t, out, "set spec.helm: {}")
		assert.NotContains(t, out, "No differences")
	}
	target.Spec.Helm = &v1alpha1.Helm{}
	for _, out := range outputs() {
		assert.NotContains(t, out, "set spec.helm: {}")
		assert.Contains(t, out, "an entry in spec.helm.releases")
	}
	target.Status.HelmCount = 0
	target.Status.Skipped = []v1alpha1.Note{{ObjectID: v1alpha1.ObjectID{Kind: "Release", Name: "web"}, ID: "3f9a", Message: "token is held"}}
	for _, out := range outputs() {
		assert.Contains(t, out, "Release web: token is held")
		assert.NotContains(t, out, "Not covered")
		assert.NotContains(t, out, "No differences")
	}
}
