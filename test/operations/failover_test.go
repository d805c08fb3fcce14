package operations

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestALeaderKilledDuringEditsLosesNothing(t *testing.T) {
	w := newWorld(t)
	leader := w.leader()
	standby := w.daemon()
	w.connect("0s")
	// Its name sorts first, so only the restored claim keeps it from the branch.
	rival := "a-" + w.ns
	w.kubectl(fmt.Sprintf("---\n{apiVersion: backflow.dev/v1alpha1, kind: GitBranch, metadata: {name: %s}, spec: {gitProviderRef: {name: %s}, branch: main}}", rival, w.ns), "create", "-f", "-")
	w.kubectl("", "wait", "--for=condition=Stalled", "--timeout=90s", "gitbranch/"+rival)

	last := map[string]string{}
	edits := 0
	editUntil := func(done func() bool) {
		pace := time.NewTicker(20 * time.Millisecond)
		defer pace.Stop()
		for deadline := time.Now().Add(patience); !done(); <-pace.C {
			require.True(t, time.Now().Before(deadline), "the stream of edits got no answer")
			edits++
			// Every tenth edit is of a new object, so that a later edit cannot hide its loss.
			name := fmt.Sprint("busy-", edits%10)
			if edits%10 == 0 {
				name = fmt.Sprint("once-", edits)
			}
			last[name] = fmt.Sprint("v", edits)
			w.set(name, last[name])
		}
	}
	editUntil(func() bool { return w.repo.Counts().Pushes >= 5 })
	leader.Kill()
	before := w.repo.Counts().Pushes
	editUntil(func() bool { return w.repo.Counts().Pushes >= before+5 })

	for name, value := range last {
		w.mirrored(name, value)
	}
	assert.Len(t, w.repo.Files("main"), len(last))
	trees, err := w.repo.Git("log", "--format=%T", "main")
	require.NoError(t, err)
	for tree := range strings.FieldsSeq(trees) {
		assert.Equal(t, 1, strings.Count(trees, tree), "no two commits hold the same state")
	}
	assert.Equal(t, "true|", w.kubectl("", "get", "gitbranch", w.ns, rival, "-o", "jsonpath={.items[0].status.holder}|{.items[1].status.holder}"))
	w.metrics(standby, leading, `backflow_conflicts{name="NS",.*} 0\n`)
}

func TestSIGTERMPushesWhatIsPendingAndFreesTheLease(t *testing.T) {
	w := newWorld(t)
	leader := w.leader()
	w.connect("1h")
	w.set("app", "pending")
	require.Empty(t, w.repo.Tip("main"))

	require.NoError(t, leader.Stop())
	assert.Contains(t, w.file("app"), "key: pending")
	l := lease()
	require.NoError(t, stack.Client.Get(t.Context(), client.ObjectKeyFromObject(l), l))
	assert.Empty(t, ptr.Deref(l.Spec.HolderIdentity, ""))
	assert.Regexp(t, `^{.*"msg":"backflow is running".*}\n$`, leader.Log(), "a good run logs one line")
}

func TestALeaderThatLosesItsLeaseWritesNothingMore(t *testing.T) {
	w := newWorld(t)
	leader := w.leader()
	w.connect("1h")
	w.set("app", "pending")
	w.metrics(leader, `backflow_pending_changes{name="NS",.*} 1\n`)

	taken := client.RawPatch(types.MergePatchType, []byte(`{"spec":{"holderIdentity":"another","leaseDurationSeconds":3600}}`))
	require.NoError(t, stack.Client.Patch(t.Context(), lease(), taken))
	require.Eventually(t, leader.Exited, patience, 50*time.Millisecond)
	assert.ErrorContains(t, leader.Stop(), "leader election lost")
	assert.Zero(t, w.repo.Counts().Pushes)

	require.NoError(t, stack.Client.Delete(t.Context(), lease()))
	successor := w.leader()
	w.metrics(successor, `backflow_pending_changes{name="NS",.*} 1\n`)
}

func TestANoticeToTheStandbyCounts(t *testing.T) {
	w := newWorld(t)
	leader := w.leader()
	standby := w.daemon()
	w.connect("0s")

	for _, value := range []string{"first", "second"} {
		w.commit("app", value)
		w.notice(standby, token, http.StatusOK)
		w.eventually(func(c *assert.CollectT) {
			applied := w.configMap("app", "")
			require.NoError(c, stack.Client.Get(t.Context(), client.ObjectKeyFromObject(applied), applied))
			assert.Equal(c, value, applied.Data["key"])
		})
	}
	w.metrics(standby, `backflow_notices_total{outcome="accepted"} 2\n`)
	w.metrics(leader, `backflow_notice_to_apply_seconds_count 2\n`)
	assert.NotContains(t, scrape(t, standby), "backflow_condition", "only the leader reports on objects")
}
