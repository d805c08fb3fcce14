//go:build full

package gitea_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/test/bed"
)

const hourlyPoll = `
apiVersion: backflow.dev/v1alpha1
kind: GitProvider
metadata: {name: origin}
spec:
  url: %s
  secretRef: {name: credentials}
  pushNotices: {secretRef: {name: webhook}}
---
apiVersion: backflow.dev/v1alpha1
kind: GitBranch
metadata: {name: main}
spec: {gitProviderRef: {name: origin}, branch: main, interval: 1h}
---
apiVersion: backflow.dev/v1alpha1
kind: GitTarget
metadata: {name: live}
spec:
  gitBranchRef: {name: main}
  path: live
  direction: GitToCluster
  namespaces: [default]
  resources: [{apiGroups: [""], resources: [configmaps]}]
`

func TestNoticeMakesTheDaemonFetch(t *testing.T) {
	stack, err := bed.StartStack()
	require.NoError(t, err)
	defer func() { _ = stack.Stop() }()
	require.NoError(t, stack.Run())
	defer func() {
		if t.Failed() {
			t.Log(stack.Daemon.Log())
		}
	}()

	repo := newRepo(t)
	commit := func(colour string) {
		_, err := repo.Commit("main", "Paint it "+colour, "live/web.yaml",
			"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web, namespace: default}\ndata: {colour: "+colour+"}\n")
		require.NoError(t, err)
	}
	await := func(namespace, object, field, pattern string) {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			value, err := stack.Kubectl("", "-n", namespace, "get", object, "-o", "jsonpath={"+field+"}")
			require.NoError(c, err)
			assert.Regexp(c, pattern, value)
		}, 90*time.Second, 200*time.Millisecond)
	}
	commit("red")
	key, err := repo.AddDeployKey(false)
	require.NoError(t, err)
	for name, data := range map[string]map[string][]byte{"credentials": key, "webhook": {"token": []byte("s3cret")}} {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: bed.DaemonNamespace, Name: name}, Data: data}
		require.NoError(t, stack.Client.Create(t.Context(), secret))
	}
	_, err = stack.Kubectl(fmt.Sprintf(hourlyPoll, repo.SSHURL), "-n", bed.DaemonNamespace, "apply", "-f", "-")
	require.NoError(t, err)
	await("default", "configmap/web", ".data.colour", "^red$")
	await(bed.DaemonNamespace, "gittarget/live", `.status.conditions[?(@.type=="Ready")].status`, "^True$")

	require.NoError(t, repo.AddWebhook(stack.Daemon.ReceiverURL+"/hooks/"+bed.DaemonNamespace+"/origin", "s3cret", "json"))
	for _, colour := range []string{"green", "blue"} {
		commit(colour)
		await("default", "configmap/web", ".data.colour", "^"+colour+"$")
	}
	await(bed.DaemonNamespace, "gitbranch/main", ".status.lastPushNoticeAt", `^\d{4}-`)
}
