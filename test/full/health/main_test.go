//go:build full

// Package health tests health and the order of applies beside the real controller manager.
package health

import (
	"flag"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/status"
	"github.com/backflow-dev/backflow/test/bed"
	"github.com/backflow-dev/backflow/test/world"
)

var stack *bed.Stack

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4")
	var stops []func()
	defer func() {
		for _, stop := range stops {
			stop()
		}
	}()
	world.Main(m, func(s *bed.Stack) error {
		stack = s
		manager, err := s.StartControllerManager("deployment-controller", "replicaset-controller", "statefulset-controller", "job-controller", "garbage-collector-controller")
		if err != nil {
			return err
		}
		stops = append(stops, manager.Stop)
		kubelet, err := s.StartKubelet()
		if err != nil {
			return err
		}
		stops = append(stops, kubelet.Stop)
		return s.Run()
	})
}

type data = map[string]string

type fixture struct{ *world.World }

func newWorld(t *testing.T, direction v1alpha1.Direction) fixture {
	w := fixture{world.New(t, stack, direction, "configmaps", "deployments", "statefulsets", "jobs")}
	w.Target.Spec.Resources[0].APIGroups = []string{"", "apps", "batch"}
	return w
}

// workload returns a Deployment or a StatefulSet.
func workload(kind, name, image, annotations string) string {
	return fmt.Sprintf(`apiVersion: apps/v1
kind: %s
metadata:
  name: %s
  annotations: {%s}
spec:
  selector: {matchLabels: {app: %[2]s}}
  template:
    metadata: {labels: {app: %[2]s}}
    spec:
      containers: [{name: main, image: %[4]q}]
`, kind, name, annotations, image)
}

// health waits until the Healthy condition has this reason at the commit, and returns its message.
func (w fixture) health(commit, reason string) (message string) {
	w.Helper()
	w.Status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) {
		healthy := meta.FindStatusCondition(s.Conditions, status.ConditionHealthy)
		require.NotNil(c, healthy)
		require.Equal(c, commit, s.SyncedCommit)
		require.Equal(c, w.Target.Generation, healthy.ObservedGeneration)
		require.Equal(c, reason, healthy.Reason, healthy.Message)
		message = healthy.Message
	})
	return message
}
