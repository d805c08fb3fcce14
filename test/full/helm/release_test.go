//go:build full

package helm_test

import (
	"fmt"
	"os"
	"testing"
	"testing/fstest"

	"filippo.io/age"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/test/bed"
)

const mirrorEverything = `
apiVersion: backflow.dev/v1alpha1
kind: GitProvider
metadata: {name: origin}
spec: {url: %q}
---
apiVersion: backflow.dev/v1alpha1
kind: GitBranch
metadata: {name: main}
spec: {gitProviderRef: {name: origin}, branch: main}
---
apiVersion: backflow.dev/v1alpha1
kind: GitTarget
metadata: {name: live}
spec:
  gitBranchRef: {name: main}
  path: live
  namespaces: [app]
  resources: [{resources: ["*"]}]
  encryption: {ageRecipients: [%s]}
`

func TestAReleaseIsLeftOutOfTheMirror(t *testing.T) {
	stack, err := bed.StartStack()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, stack.Stop()) })
	s, chart := site{t, stack.Cluster}, t.TempDir()
	require.NoError(t, os.CopyFS(chart, fstest.MapFS{
		"Chart.yaml":          {Data: []byte("{apiVersion: v2, name: tiny, version: 1.0.0}")},
		"templates/conf.yaml": {Data: []byte("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: from-helm}\n")},
	}))
	must(t, "helm", "install", "tiny", chart, "--kubeconfig", s.Kubeconfig, "-n", "app", "--create-namespace")
	s.kubectl("-n", "app", "create", "configmap", "by-hand")

	repo, err := stack.Git.NewRepo("config")
	require.NoError(t, err)
	key, err := age.GenerateX25519Identity()
	require.NoError(t, err)
	require.NoError(t, stack.Run())
	s.ok(s.Kubectl(fmt.Sprintf(mirrorEverything, repo.HTTPURL(), key.Recipient()), "-n", bed.DaemonNamespace, "apply", "-f", "-"))
	until := func(condition string) {
		s.kubectl("-n", bed.DaemonNamespace, "wait", "--timeout=2m", "gittarget/live", "--for", condition)
	}
	until("condition=Ready")
	until("jsonpath={.status.helmCount}=1")
	assert.Equal(t, []string{"live/app/configmaps/by-hand.yaml"}, repo.Files("main"))

	s.kubectl("-n", bed.DaemonNamespace, "patch", "gittarget", "live", "--type=merge", "-p", `{"spec":{"includeManaged":true}}`)
	until("jsonpath={.status.objectCount}=2")
	until("jsonpath={.status.pendingCount}=0")
	assert.Equal(t, []string{"live/app/configmaps/by-hand.yaml", "live/app/configmaps/from-helm.yaml"}, repo.Files("main"), "the release's Secret stays out")
}
