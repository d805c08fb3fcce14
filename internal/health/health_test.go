package health

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/backflow-dev/backflow/api/v1alpha1"
)

func parse(t *testing.T, fields string) *unstructured.Unstructured {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte("{" + fields + "}"))
	require.NoError(t, err)
	u := &unstructured.Unstructured{}
	require.NoError(t, u.UnmarshalJSON(data))
	return u
}

func says(v *Verdict) string {
	switch {
	case v == nil:
		return "healthy"
	case v.Failed:
		return "failed: " + v.Message
	default:
		return "progressing: " + v.Message
	}
}

const (
	deployment = "apiVersion: apps/v1, kind: Deployment, metadata: {generation: 2}, spec: {replicas: 1}, "
	available  = "replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1, conditions: [{type: Available, status: 'True'}]"
	job        = "apiVersion: batch/v1, kind: Job, "
	pod        = "apiVersion: v1, kind: Pod, "
	widget     = "apiVersion: example.com/v1, kind: Widget, metadata: {generation: 2}, "
)

func TestKstatus(t *testing.T) {
	for fields, want := range map[string]string{
		"apiVersion: v1, kind: ConfigMap": "healthy",
		"apiVersion: v1, kind: ConfigMap, metadata: {deletionTimestamp: '2030-01-02T03:04:05Z'}": "progressing: it is being deleted",
		deployment + "status: {observedGeneration: 2, " + available + "}":                        "healthy",
		deployment + "status: {observedGeneration: 1, " + available + "}":                        "progressing: its controller has not seen",
		deployment + "status: {}": "progressing: Replicas: 0/1",
		deployment + "status: {conditions: [{type: Progressing, status: 'False', reason: ProgressDeadlineExceeded}]}": "failed: Progress deadline",
		deployment + "status: {conditions: [{type: ReplicaFailure, status: 'True', message: exceeded quota}]}":        "progressing: exceeded quota",
		"apiVersion: apps/v1, kind: Deployment, spec: {paused: true}, status: {}":                                     "progressing: it is paused",
		job + "status: {startTime: '2030-01-02T03:04:05Z', active: 1}":                                                "progressing: it has not completed",
		job + "status: {conditions: [{type: Complete, status: 'True'}]}":                                              "healthy",
		job + "status: {conditions: [{type: Failed, status: 'True', message: backoff limit}]}":                        "failed: backoff limit",
		job + "spec: {suspend: true}":   "progressing",
		pod + "status: {phase: Failed}": "failed",
		pod + "spec: {restartPolicy: Never}, status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}":  "progressing",
		pod + "spec: {restartPolicy: Always}, status: {phase: Running, conditions: [{type: Ready, status: 'True'}]}": "healthy",
		pod + "status: {initContainerStatuses: [{name: a, state: {waiting: {reason: ErrImagePull}}}]}":               "failed: container a: ErrImagePull",
		pod + "status: {containerStatuses: [{name: a, restartCount: 3, state: {running: {}}}]}":                      "failed: container a: CrashLoopBackOff",
		pod + "status: {containerStatuses: [{name: a, state: {waiting: {reason: ContainerCreating}}}]}":              "progressing",
		widget + "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 1}]}":                      "progressing: its controller has not seen",
		widget + "status: {conditions: [{type: Ready, status: 'True', observedGeneration: 2}]}":                      "healthy",
		widget + "status: {conditions: [{type: Ready, status: 'False', message: soon}]}":                             "progressing: soon",
		widget + "status: {conditions: [{type: Stalled, status: 'True', message: never}]}":                           "failed: never",
		widget + "status: {conditions: fine}":                                                                        "healthy",
	} {
		got := says((*Check)(nil).Judge(parse(t, fields)))
		assert.True(t, strings.HasPrefix(got, want), "%s\n is %q, not %q", fields, got, want)
	}
}

func TestChecks(t *testing.T) {
	const up, down = "status.phase == 'Up'", "status.phase == 'Down'"
	const hundred = "'..........'.replace('.', '..........').split('')"
	for _, row := range []struct{ current, failed, fields, want string }{
		{up, down, widget + "status: {phase: Up}", "healthy"},
		{up, down, widget + "status: {phase: Up, observedGeneration: 1}", "progressing: its controller has not seen"},
		{up, down, widget + "status: {phase: Down, conditions: [{type: Ready, message: no disk}]}", "failed: its health check says that it has failed: no disk"},
		{up, down, widget + "status: {phase: Starting}", "progressing: its health check does not pass"},
		{up, down, widget + "status: {}", "progressing: its health check has no answer yet: no such key: phase"},
		{up, down, widget + "spec: {}", "progressing"},
		{"true", down, widget + "spec: {}", "healthy"},
		{"true", "status.phase > 1", widget + "status: {phase: Up}", "progressing: the expression"},
		{"status.phase", "", widget + "status: {phase: Up}", "progressing: its health check has no answer yet: the result must be"},
		{"status.conditions.exists(c, c.type == 'Synced') && status.?n.orValue(1) > 0.5", "", widget + "status: {conditions: [{type: Synced}]}", "healthy"},
		{"status.phase ==", "", widget + "status: {}", "failed: correct its entry"},
		{up, "nonesuch(status)", widget + "status: {phase: Up}", "failed: correct its entry"},
		{hundred + ".all(a, " + hundred + ".all(b, " + hundred + ".all(c, " + hundred + ".all(d, a == d))))", "", widget + "status: {}", "progressing: its health check has no answer yet: operation cancelled"},
	} {
		got := says(NewCheck(v1alpha1.HealthCheck{Current: row.current, Failed: row.failed}).Judge(parse(t, row.fields)))
		assert.True(t, strings.HasPrefix(got, row.want), "%s\n is %q, not %q", row.current, got, row.want)
	}
}

func TestACheckQuotesNoSecret(t *testing.T) {
	check := NewCheck(v1alpha1.HealthCheck{Current: "metadata[data.password]"})
	assert.Contains(t, says(check.Judge(parse(t, widget+"data: {password: hunter2}"))), "hunter2")
	assert.NotContains(t, says(check.Judge(parse(t, "apiVersion: v1, kind: Secret, metadata: {}, data: {password: hunter2}"))), "hunter2")
}

func TestOnlyPodsOfTheCurrentRevisionCount(t *testing.T) {
	const selector = "spec: {selector: {matchLabels: {app: a}}}, "
	for fields, want := range map[string]string{
		"kind: StatefulSet, " + selector + "status: {observedGeneration: 0, updateRevision: r2}":                                                     "app=a,controller-revision-hash=r2",
		"kind: DaemonSet, metadata: {annotations: {deprecated.daemonset.template.generation: '3'}}, " + selector + "status: {observedGeneration: 0}": "app=a,pod-template-generation=3",
		"kind: Deployment, metadata: {generation: 2}, " + selector + "status: {observedGeneration: 1}":                                               "",
	} {
		assert.Equal(t, want, (*Check)(nil).Judge(parse(t, "apiVersion: apps/v1, "+fields)).Pods.Selector)
	}

	troubles := []Trouble{
		{Verdict: *failed("old image"), Owner: "old", Image: "web:1"},
		{Verdict: *failed("old crash"), Owner: "old"},
		{Verdict: *Progressing("no node"), Owner: "new"},
		{Verdict: *failed("new image"), Owner: "new", Image: "web:2"},
	}
	for _, row := range []struct {
		owner        types.UID
		images, want string
	}{
		{"new", "web:2", "failed: new image"},
		{"newer", "web:2", "healthy"},
		{"", "proxy web:2", "failed: new image"},
		{"", "web:3", "healthy"},
	} {
		assert.Equal(t, row.want, says(Pods{Images: row.images}.Cause(troubles, row.owner)), row)
	}
}
