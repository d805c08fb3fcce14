package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/backflow-dev/backflow/api/v1alpha1"
)

func TestPlanGoesThroughWavesAndHooks(t *testing.T) {
	t.Parallel()
	w := folderWorld(t, v1alpha1.Both)
	w.Target.Spec.Ordering = v1alpha1.OrderByWaves
	inWave := func(wave int, key string) string {
		return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d, annotations: {backflow.dev/wave: '%[1]d'}}, data: {%s: v}}\n", wave, key)
	}
	// No kubelet runs here, so this hook is of a kind that is healthy at once.
	const instant = "{apiVersion: v1, kind: ConfigMap, metadata: {name: note-, generateName: note-, annotations: {argocd.argoproj.io/hook: PostSync}}}\n"
	w.Commit(data{"live/first.yaml": inWave(0, "k"), "live/gone.yaml": inWave(99, "k"), "live/note.yaml": instant})
	w.start().Settle()
	w.Kubectl("create", "job", "migrate", "--image=old")
	tree := w.workTree()
	tree.says(0, "No differences.")
	assert.Empty(t, tree.plan(withoutStoredBase...).Cluster)

	var waves string
	for i := range 60 {
		waves += inWave(i+1, "k")
	}
	job := func(metadata, stage, policy string) string {
		return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {%s, annotations: {argocd.argoproj.io/hook: %q, argocd.argoproj.io/hook-delete-policy: HookSucceeded}},
  spec: {template: {spec: {restartPolicy: %s, containers: [{name: c, image: new}]}}}}`, metadata, stage, policy)
	}
	tree.write(data{
		"live/waves.yaml": waves, "live/gone.yaml": "", "live/d.yaml": workload("d", "image: app"),
		"live/migrate.yaml": job("name: migrate", "PreSync,PostSync", "Never"), "live/alarm.yaml": job("name: alarm-, generateName: alarm-", "SyncFail", "Never"),
	})
	tree.says(1, "+ run Job NS/migrate (live/migrate.yaml)\n      as a hook: PreSync PostSync\n", "+ run ConfigMap NS/note- ", "Plan: 61 to create, 1 to delete, 2 to run.")
	assert.Equal(t, tree.plan().Cluster, tree.plan(withoutStoredBase...).Cluster)

	tree.write(data{"live/waves.yaml": inWave(1, "..k") + inWave(2, "k") + inWave(3, "..k")})
	tree.says(3, "held: waiting for ConfigMap NS/c1 (wave 1) to be applied", "run Job NS/alarm-", "Plan: 1 to create, 2 to run, 2 held, 2 refused.")
	tree.write(data{"live/waves.yaml": "", "live/alarm.yaml": "", "live/migrate.yaml": job("name: migrate", "PreSync", "Sometimes")})
	tree.says(3, "refused: Job.batch", "Plan: 2 held, 1 refused.")
}

func TestPlanSaysWhatIsRecreated(t *testing.T) {
	t.Parallel()
	w := folderWorld(t, v1alpha1.Both)
	const frozen = "{apiVersion: v1, kind: ConfigMap, metadata: {name: frozen, annotations: {backflow.dev/recreate: enabled}}, immutable: true, data: {k: old}}\n"
	w.Commit(data{"live/frozen.yaml": frozen})
	w.start().Settle()
	tree := w.workTree()
	tree.write(data{"live/frozen.yaml": strings.Replace(frozen, "old", "new", 1)})
	tree.says(1, "~ replace ConfigMap NS/frozen (live/frozen.yaml)\n-     data.k: \"old\"\n+     data.k: \"new\"\n", "Plan: 1 to replace.")
	w.HasData("frozen", data{"k": "old"})
}
