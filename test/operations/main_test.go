// Package operations tests what it takes to leave backflow running: failover,
// shutdown, metrics, and the first steps. Each test starts its own daemons.
package operations

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/backflow-dev/backflow/test/bed"
	"github.com/backflow-dev/backflow/test/gitserver"
)

const (
	patience = 90 * time.Second
	leading  = `leader_election_master_status{name="backflow"} 1`
	token    = "a-token"

	connection = `---
{apiVersion: v1, kind: Secret, metadata: {name: NS}, stringData: {token: a-token}}
---
{apiVersion: backflow.dev/v1alpha1, kind: GitProvider, metadata: {name: NS}, spec: {url: %q, pushNotices: {secretRef: {name: NS}}}}
---
{apiVersion: backflow.dev/v1alpha1, kind: GitBranch, metadata: {name: NS}, spec: {gitProviderRef: {name: NS}, branch: main, commitWindow: %s, interval: 1h}}
---
{apiVersion: backflow.dev/v1alpha1, kind: GitTarget, metadata: {name: NS},
 spec: {gitBranchRef: {name: NS}, path: live, direction: Both, maxDeletions: 0, namespaces: [NS], resources: [{resources: [configmaps]}]}}
`
)

var (
	stack  *bed.Stack
	worlds int
)

func TestMain(m *testing.M) {
	var err error
	if stack, err = bed.StartStack(); err != nil {
		panic(err)
	}
	defer func() { _ = stack.Stop() }()
	m.Run()
}

// world is one test's namespace and repository.
type world struct {
	*testing.T
	ns   string
	repo *gitserver.Repo
}

func newWorld(t *testing.T) *world {
	worlds++
	w := &world{T: t, ns: fmt.Sprint("w", worlds)}
	var err error
	w.repo, err = stack.Git.NewRepo(w.ns)
	require.NoError(t, err)
	require.NoError(t, stack.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: w.ns}}))
	t.Cleanup(func() {
		// The next test's daemon need not wait for a killed leader's lease, nor sync this test's changes.
		assert.NoError(t, client.IgnoreNotFound(stack.Client.Delete(context.Background(), lease())))
		_, err := stack.Kubectl("", "delete", "gittargets", "--all", "-A")
		assert.NoError(t, err)
	})
	return w
}

func lease() *coordinationv1.Lease {
	return &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: bed.DaemonNamespace, Name: "backflow"}}
}

func (w *world) daemon() *bed.Daemon {
	d, err := stack.StartDaemon(stack.Binary, "--leader-elect", "--allow-insecure-http", "--controllers=git")
	require.NoError(w, err)
	w.Cleanup(func() {
		if d.Kill(); w.Failed() {
			w.Log(d.Log())
		}
	})
	w.metrics(d, "backflow_pushes_total")
	return d
}

func (w *world) leader() *bed.Daemon {
	d := w.daemon()
	w.metrics(d, leading)
	return d
}

// connect syncs the namespace both ways. The branch is never polled.
func (w *world) connect(window string) {
	w.kubectl(strings.ReplaceAll(fmt.Sprintf(connection, w.repo.HTTPURL(), window), "NS", w.ns), "create", "-f", "-")
	w.kubectl("", "wait", "--for=condition=Ready", "--timeout=90s", "gittarget/"+w.ns)
}

// kubectl runs in the daemon's namespace, unless args name another.
func (w *world) kubectl(stdin string, args ...string) string {
	w.Helper()
	out, err := stack.Kubectl(stdin, append([]string{"-n", bed.DaemonNamespace}, args...)...)
	require.NoError(w, err)
	return out
}

func (w *world) configMap(name, value string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: name}, Data: map[string]string{"key": value}}
}

func (w *world) set(name, value string) {
	w.Helper()
	err := stack.Client.Update(w.Context(), w.configMap(name, value))
	if apierrors.IsNotFound(err) {
		err = stack.Client.Create(w.Context(), w.configMap(name, value))
	}
	require.NoError(w, err)
}

func (w *world) path(name string) string { return "live/" + w.ns + "/configmaps/" + name + ".yaml" }

func (w *world) file(name string) string {
	content, _ := w.repo.File("main", w.path(name))
	return content
}

func (w *world) eventually(check func(*assert.CollectT)) {
	w.Helper()
	require.EventuallyWithT(w, check, patience, 50*time.Millisecond)
}

func (w *world) mirrored(name, value string) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) { assert.Contains(c, w.file(name), "key: "+value+"\n") })
}

// commit is a person's commit of one ConfigMap.
func (w *world) commit(name, value string) {
	w.Helper()
	text := fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: %s\n  namespace: %s\ndata:\n  key: %s\n", name, w.ns, value)
	_, err := w.repo.Commit("main", "Change "+name, map[string]string{w.path(name): text})
	require.NoError(w, err)
}

// notice sends a push notice as GitLab would, and waits for the status.
func (w *world) notice(d *bed.Daemon, token string, status int) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		request, err := http.NewRequestWithContext(w.Context(), http.MethodPost, d.ReceiverURL+"/hooks/"+bed.DaemonNamespace+"/"+w.ns, strings.NewReader("{}"))
		require.NoError(c, err)
		request.Header.Set("X-Gitlab-Event", "Push Hook")
		request.Header.Set("X-Gitlab-Token", token)
		response, err := http.DefaultClient.Do(request)
		require.NoError(c, err)
		require.NoError(c, response.Body.Close())
		require.Equal(c, status, response.StatusCode)
	})
}

func scrape(t require.TestingT, d *bed.Daemon) string {
	response, err := http.Get(d.MetricsURL + "/metrics")
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", body)
	var own strings.Builder
	for line := range strings.Lines(string(body)) {
		if strings.HasPrefix(line, "backflow_") || strings.HasPrefix(line, "leader_") {
			own.WriteString(line)
		}
	}
	return own.String()
}

// metrics waits until the daemon's metrics match the patterns, in which NS stands for the namespace.
func (w *world) metrics(d *bed.Daemon, patterns ...string) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		text := scrape(c, d)
		for _, pattern := range patterns {
			require.Regexp(c, strings.ReplaceAll(pattern, "NS", w.ns), text)
		}
	})
}
