//go:build full

package release

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWhatAFailedUpgradeWasPassedStaysOutOfGit(t *testing.T) {
	t.Parallel()
	const token = "open-sesame-1234"
	w := newPipeline(t, "colour: red\n")
	w.Commit(data{"charts/shop/templates/configmap.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: web},
  data: {ini: "colour={{ .Values.colour }}\nword={{ .Values.word }}"}}`})
	w.upgrade()
	w.Start()
	commits, dir := w.Commits(), w.Checkout()
	// No controller runs, so the Deployment is never ready.
	_, err := stack.Helm("upgrade", "web", filepath.Join(dir, "charts", "shop"), "-n", w.NS, "-f", filepath.Join(dir, valuesFile),
		"--set", "word="+token, "--wait", "--timeout=1s")
	require.Error(t, err)
	w.HasData("web", data{"ini": "colour=red\nword=" + token})

	w.Set("web", "ini", "colour=blue\nword="+token)
	assert.Contains(t, w.Reason(w.Target, "NotWritable"), "data.ini")
	assert.Equal(t, commits, w.Commits())

	w.Kubectl(scale("3")...)
	w.File(valuesFile, "replicaCount: 3")
	assert.NotContains(t, w.Said(), token)
}

func TestAValueThatReachesASecretAsAHashIsHeld(t *testing.T) {
	t.Parallel()
	const token = "open-sesame-5678"
	w := newPipeline(t, "replicaCount: 1\nseed: none\n")
	w.Commit(data{"charts/shop/templates/secret.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: web}, stringData: {key: "{{ sha256sum .Values.seed }}"}}`})
	w.upgrade()
	w.Start()
	w.upgrade("--set", "replicaCount=2,seed="+token)
	assert.Equal(t, "replicaCount: 2\nseed: none\n", w.File(valuesFile, "replicaCount: 2"))
	w.says("diff", "seed was passed to Helm")
	assert.NotContains(t, w.Said(), token)
}

func TestAChecksumOfAPasswordThatIsNowLookedUpIsNoMismatch(t *testing.T) {
	t.Parallel()
	w := newPipeline(t, "restartWithSecret: true\n")
	w.Commit(data{"charts/shop/templates/secret.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: web}, data: {password:
  {{ dig "data" "password" (randAlphaNum 24 | b64enc) (lookup "v1" "Secret" .Release.Namespace "web") }} }}`})
	w.upgrade()
	w.Start()
	w.Kubectl(scale("3")...)
	assert.Equal(t, "restartWithSecret: true\nreplicaCount: 3\n", w.File(valuesFile, "replicaCount: 3"))
}

func TestAnEditStaysOutOfAListThatIsAlsoPassed(t *testing.T) {
	t.Parallel()
	w := newPipeline(t, "env: [{name: A, value: a}]\n")
	w.Commit(data{"charts/shop/templates/worker.yaml": `{apiVersion: apps/v1, kind: Deployment, metadata: {name: worker}, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: worker, image: worker, env: {{ toJson .Values.env }} }]}}}}`})
	w.upgrade("--set", "env[1].name=B,env[1].value=b")
	w.Start()
	w.Kubectl("set", "env", "deploy/worker", "Z=z")
	assert.Contains(t, w.Reason(w.Target, "NotWritable"), "is also passed to Helm")
}
