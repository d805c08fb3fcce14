package e2e

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/status"
	"github.com/backflow-dev/backflow/test/bed"
	"github.com/backflow-dev/backflow/test/gitserver"
)

const (
	patience = 90 * time.Second
	tick     = 25 * time.Millisecond
)

var worlds atomic.Int32

// world is one test's namespace and repository, with the three objects that connect them.
// Change those before start. By default they mirror every kind into live/ on main, at once.
type world struct {
	*testing.T
	ns       string
	repo     *gitserver.Repo
	provider *v1alpha1.GitProvider
	branch   *v1alpha1.GitBranch
	target   *v1alpha1.GitTarget
}

func newWorld(t *testing.T, direction v1alpha1.Direction, resources ...string) *world {
	t.Helper()
	w := &world{T: t, ns: fmt.Sprintf("w%d", worlds.Add(1))}
	var err error
	w.repo, err = stack.Git.NewRepo(w.ns)
	require.NoError(t, err)
	w.namespace(w.ns, nil)
	if len(resources) == 0 {
		resources = []string{"configmaps"}
	}
	own := metav1.ObjectMeta{Namespace: bed.DaemonNamespace, Name: w.ns}
	w.provider = &v1alpha1.GitProvider{ObjectMeta: own, Spec: v1alpha1.GitProviderSpec{URL: w.repo.HTTPURL()}}
	w.branch = &v1alpha1.GitBranch{ObjectMeta: own, Spec: v1alpha1.GitBranchSpec{
		GitProviderRef: v1alpha1.Reference{Name: w.ns}, Branch: "main",
		CommitWindow: &metav1.Duration{}, Interval: &metav1.Duration{Duration: 300 * time.Millisecond},
	}}
	w.target = &v1alpha1.GitTarget{ObjectMeta: own, Spec: v1alpha1.GitTargetSpec{
		GitBranchRef: v1alpha1.Reference{Name: w.ns}, Path: "live", Direction: direction,
		Namespaces: []v1alpha1.NamespaceName{v1alpha1.NamespaceName(w.ns)},
		Resources:  []v1alpha1.ResourceRule{{Kinds: v1alpha1.Kinds{Resources: resources}}},
	}}
	return w
}

// start creates the three objects and waits until the target is Ready.
func (w *world) start() *world {
	w.Helper()
	w.create(w.provider, w.branch, w.target)
	w.reason(w.target, status.ReasonSucceeded)
	return w
}

func (w *world) namespace(name string, labels map[string]string) {
	w.Helper()
	require.NoError(w, stack.Client.Create(w.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}))
}

// create makes objects that go when the test ends.
func (w *world) create(objects ...client.Object) {
	w.Helper()
	for _, o := range objects {
		require.NoError(w, stack.Client.Create(w.Context(), o))
		w.Cleanup(func() { _ = stack.Client.Delete(context.Background(), o) })
	}
}

// patch sends a JSON merge patch.
func (w *world) patch(o client.Object, format string, args ...any) {
	w.Helper()
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))
	require.NoError(w, stack.Client.Patch(w.Context(), o, patch, client.FieldOwner("person")))
}

func (w *world) remove(o client.Object) {
	w.Helper()
	require.NoError(w, stack.Client.Delete(w.Context(), o))
}

// kubectl runs in the world's namespace.
func (w *world) kubectl(args ...string) string {
	w.Helper()
	out, err := stack.Kubectl("", append([]string{"-n", w.ns}, args...)...)
	require.NoError(w, err)
	return out
}

func (w *world) apply(manifests string) {
	w.Helper()
	_, err := stack.Kubectl(manifests, "-n", w.ns, "apply", "-f", "-")
	require.NoError(w, err)
}

func (w *world) eventually(check func(c *assert.CollectT)) {
	w.Helper()
	// A check that timed out may still be writing to w.target.
	key := client.ObjectKeyFromObject(w.target)
	if !assert.EventuallyWithT(w, check, patience, tick) {
		out, _ := stack.Kubectl("", "-n", key.Namespace, "get", "gittarget", key.Name, "-o", "jsonpath={.status}")
		w.Fatalf("the target's status: %s", out)
	}
}

// reason waits until the object's Ready condition has this reason, and returns its message.
func (w *world) reason(o status.Object, want string) (message string) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		require.NoError(c, stack.Client.Get(w.Context(), client.ObjectKeyFromObject(o), o))
		ready := meta.FindStatusCondition(*o.StatusConditions(), status.ConditionReady)
		require.NotNil(c, ready)
		require.Equal(c, o.GetGeneration(), ready.ObservedGeneration)
		require.Equal(c, want, ready.Reason, ready.Message)
		message = ready.Message
	})
	return message
}

// status waits until the target's status passes the check. Status lags behind both sides,
// so to wait for a value that it had before, first wait for the one between.
func (w *world) status(check func(c *assert.CollectT, s v1alpha1.GitTargetStatus)) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		require.NoError(c, stack.Client.Get(w.Context(), client.ObjectKeyFromObject(w.target), w.target))
		check(c, w.target.Status)
	})
}

func (w *world) awaitPending(n int32) {
	w.Helper()
	w.status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) { assert.Equal(c, n, s.PendingCount) })
}

func (w *world) awaitObjects(n int32) {
	w.Helper()
	w.status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) { assert.Equal(c, n, s.ObjectCount) })
}

// event waits for an Event about the object, and returns its note.
func (w *world) event(o client.Object, reason string) (note string) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		var list eventsv1.EventList
		require.NoError(c, stack.Client.List(w.Context(), &list, client.InNamespace(o.GetNamespace()),
			client.MatchingFields{"regarding.uid": string(o.GetUID()), "reason": reason}))
		require.NotEmpty(c, list.Items)
		note = list.Items[0].Note
	})
	return note
}

// request commits what is pending, and returns the finished CommitRequest.
func (w *world) request(message string) *v1alpha1.CommitRequest {
	w.Helper()
	r := w.submit(message)
	w.finished(r)
	return r
}

func (w *world) submit(message string) *v1alpha1.CommitRequest {
	w.Helper()
	r := &v1alpha1.CommitRequest{
		ObjectMeta: metav1.ObjectMeta{Namespace: w.target.Namespace, GenerateName: w.ns + "-"},
		Spec:       v1alpha1.CommitRequestSpec{GitTargetRef: v1alpha1.LocalReference{Name: w.target.Name}, Message: message},
	}
	w.create(r)
	return r
}

func (w *world) finished(r *v1alpha1.CommitRequest) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		require.NoError(c, stack.Client.Get(w.Context(), client.ObjectKeyFromObject(r), r))
		require.NotEmpty(c, r.Status.Outcome)
	})
}

// settle returns once the daemon has seen every write to either side, and acted on it.
// It is how a test shows, without sleeping, that something did not happen.
func (w *world) settle() {
	w.Helper()
	synced := func(c *assert.CollectT, s v1alpha1.GitTargetStatus) {
		assert.Equal(c, w.repo.Tip(string(w.branch.Spec.Branch)), s.SyncedCommit)
		assert.Zero(c, s.PendingCount)
	}
	w.status(synced)
	if w.target.Spec.Direction != v1alpha1.GitToCluster {
		require.NotEqual(w, v1alpha1.Refused, w.request("").Status.Outcome)
		w.status(synced)
	}
}

// path returns where a new object of the world's namespace is written.
func (w *world) path(resource, name string) string {
	return fmt.Sprintf("live/%s/%s/%s.yaml", w.ns, resource, name)
}

// file waits until a file on the branch holds all the texts, and returns it.
func (w *world) file(path string, texts ...string) (content string) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		var exists bool
		content, exists = w.repo.File(string(w.branch.Spec.Branch), path)
		require.True(c, exists, "%s is missing", path)
		for _, text := range texts {
			require.Contains(c, content, text)
		}
	})
	return content
}

func (w *world) noFile(path string) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) { assert.NotContains(c, w.files(), path) })
}

func (w *world) files() []string { return w.repo.Files(string(w.branch.Spec.Branch)) }

// commit is a person's commit, in which NS stands for the world's namespace.
func (w *world) commit(write map[string]string, remove ...string) string {
	w.Helper()
	files := map[string]string{}
	for path, content := range write {
		files[path] = strings.ReplaceAll(content, "NS", w.ns)
	}
	commit, err := w.repo.Commit(string(w.branch.Spec.Branch), "A person's change", files, remove...)
	require.NoError(w, err)
	return commit
}

func (w *world) git(args ...string) string {
	w.Helper()
	out, err := w.repo.Git(args...)
	require.NoError(w, err)
	return out
}

func (w *world) commits() int {
	w.Helper()
	n, err := strconv.Atoi(w.git("rev-list", "--count", "--all"))
	require.NoError(w, err)
	return n
}

// stopDaemon kills the daemon, and returns the function that starts it again.
func (w *world) stopDaemon() (restart func()) {
	stack.Daemon.Kill()
	down := true
	restart = func() {
		if down {
			down = false
			require.NoError(w, stack.Run())
		}
	}
	w.Cleanup(restart)
	return restart
}
