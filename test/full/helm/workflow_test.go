//go:build full

package helm_test

import "testing"

func TestTheExampleWorkflowLints(t *testing.T) { must(t, "actionlint", "examples/workflows/plan.yaml") }
