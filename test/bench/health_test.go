package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/test/world"
)

// BenchmarkStatusChanges has 1,000 Deployments lose and regain their pod as fast as the server allows.
// That must cause no request to the remote, and at most one status write a second.
func BenchmarkStatusChanges(b *testing.B) {
	const deployments, duration = 1000, 20 * time.Second
	s := newSyncBench(b, 1, 1)
	deployment := func(i int) *appsv1.Deployment {
		return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "n0", Name: fmt.Sprint("d", i)}}
	}
	setReady := func(ready int) {
		s.parallel(deployments, func(i int) error {
			return s.Client.Status().Patch(s.Context(), deployment(i), client.RawPatch(types.MergePatchType, fmt.Appendf(nil,
				`{"status":{"observedGeneration":1,"replicas":1,"updatedReplicas":1,"readyReplicas":%d,"availableReplicas":%[1]d,`+
					`"conditions":[{"type":"Available","status":"True"},{"type":"Progressing","status":"True","reason":"NewReplicaSetAvailable"}]}}`, ready)))
		})
	}
	s.parallel(deployments, func(i int) error {
		d := deployment(i)
		labels := map[string]string{"app": d.Name}
		d.Spec.Selector, d.Spec.Template.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
		d.Spec.Template.Spec.Containers = []corev1.Container{{Name: "main", Image: "web:1"}}
		return s.Client.Create(s.Context(), d)
	})
	setReady(1)
	require.NoError(b, s.Stack.Run())
	c := world.NewConnection("bench", s.repo.HTTPURL(), v1alpha1.Both, "deployments")
	c.Branch.Spec.Interval, c.Target.Spec.Namespaces = &metav1.Duration{Duration: time.Hour}, []v1alpha1.NamespaceName{"n0"}
	s.system.Create(c.Objects()...)
	untilUnhealthy := func(count int32) {
		s.until(50*time.Millisecond, func() bool {
			require.NoError(b, s.Client.Get(s.Context(), client.ObjectKeyFromObject(c.Target), c.Target))
			status := c.Target.Status
			return status.ObjectCount == deployments && status.PendingCount == 0 && status.UnhealthyCount == count
		})
	}
	s.untilReady()
	untilUnhealthy(0)

	requests, writes, cpu, began, changes := s.repo.Counts().All, s.writes("gittargets"), s.cpuTime(), time.Now(), 0
	for ; time.Since(began) < duration; changes += 2 * deployments {
		setReady(0)
		setReady(1)
	}
	setReady(0)
	untilUnhealthy(deployments)
	changes, requests, writes, cpu = changes+deployments, s.repo.Counts().All-requests, s.writes("gittargets")-writes, s.cpuTime()-cpu
	seconds := time.Since(began).Seconds()
	require.Zero(b, requests)
	require.LessOrEqual(b, writes, seconds)
	b.ReportMetric(float64(changes)/seconds, "changes/s")
	b.ReportMetric(float64(requests), "git-requests")
	b.ReportMetric(writes/seconds, "status-writes/s")
	s.report("cpu-per-change", cpu/time.Duration(changes))
	b.ReportMetric(s.peakMiB(), "peak-MiB")
	b.ReportMetric(0, "ns/op")
}
