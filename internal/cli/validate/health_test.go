package validate

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestHealthChecksAreCompiled(t *testing.T) {
	report := check(t, fixture("backflow.dev/v1alpha1", "GitTarget", "a", `spec:
  gitBranchRef: {name: main}
  path: live
  healthChecks:
    - kind: Widget
      current: status.phase == 'Up'
      failed: status.phase = 'Down'
`))
	require.Len(t, report.Faults, 1)
	assert.Equal(t, "spec.healthChecks[0].failed", report.Faults[0].Field)
	assert.Equal(t, 11, report.Faults[0].Line)
}
