package e2e

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/test/gitserver"
)

func TestChangesWhileTheDaemonIsDeadArriveAfterwards(t *testing.T) {
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.set("edited", "k", "old")
	w.set("deleted", "k", "old")
	w.start().set("undone", "k", "old")
	w.mirrored("undone", "k", "old")
	w.set("undone", "k", "new")
	w.mirrored("undone", "k", "new")

	restart := w.stopDaemon()
	w.set("edited", "k", "new")
	w.set("undone", "k", "old")
	w.set("created", "k", "new")
	w.remove(w.configMap("deleted"))
	restart()

	w.mirrored("edited", "k", "new")
	w.mirrored("undone", "k", "old")
	w.mirrored("created", "k", "new")
	w.noFile(w.path("configmaps", "deleted"))
}

func TestARestartWritesNothing(t *testing.T) {
	w := newWorld(t, v1alpha1.Both, "configmaps", "deployments")
	w.commit(data{"live/web.yaml": deployment})
	w.set("app", "k", "v")
	w.start().settle()
	w.eventually(func(c *assert.CollectT) {
		assert.Equal(c, w.repo.Tip("main"), w.kubectl("-n", w.branch.Namespace, "get", "gitbranch", w.ns, "-o", "jsonpath={.status.remote.commit}"))
	})
	require.NoError(t, stack.Daemon.Stop())
	versions := func() string {
		const each = "custom-columns=KIND:.kind,VERSION:.metadata.resourceVersion"
		return w.kubectl("get", "configmaps,deployments", "-o", each) + w.kubectl("-n", w.target.Namespace, "get", "-o", each,
			"gitprovider/"+w.ns, "gitbranch/"+w.ns, "gittarget/"+w.ns, "secret/backflow-base-"+string(w.target.UID))
	}
	before, commits := versions(), w.commits()

	require.NoError(t, stack.Run())
	assert.Equal(t, v1alpha1.NothingToCommit, w.request("").Status.Outcome)
	require.NoError(t, stack.Daemon.Stop())
	require.NoError(t, stack.Run())
	assert.Equal(t, before, versions())
	assert.Equal(t, commits, w.commits())
}

func TestARefusedApplyAndARestartDeleteNoFile(t *testing.T) {
	w := newWorld(t, v1alpha1.Both)
	w.start().commit(data{"live/bad.yaml": document("bad", "'no spaces allowed'", "v")})
	assert.Contains(t, w.reason(w.target, "ApplyFailed"), "a valid config key")
	w.stopDaemon()()
	w.settle()
	assert.Equal(t, []string{"live/bad.yaml"}, w.files())
	assert.Equal(t, 1, w.commits())
}

// Each side owns one key of every object, so any conflict is false.
func TestRandomEditsFaultsAndCrashes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	w := newWorld(t, v1alpha1.Both)
	want := map[string]data{"a": {"git": "v", "cluster": "v"}, "b": {"git": "v", "cluster": "v"}}
	w.commit(data{"live/a.yaml": document("a", "git", "v", "cluster", "v"), "live/b.yaml": document("b", "git", "v", "cluster", "v")})
	w.start()
	for step := range 60 {
		name, value := []string{"a", "b"}[rng.IntN(2)], fmt.Sprint("v", step)
		switch dice := rng.IntN(20); {
		case dice < 8:
			w.set(name, "cluster", value)
			want[name]["cluster"] = value
		case dice < 15:
			require.NoError(t, w.repo.Edit("main", "live/"+name+".yaml", func(text string) string {
				return strings.Replace(text, "git: "+want[name]["git"]+"\n", "git: "+value+"\n", 1)
			}))
			want[name]["git"] = value
		case dice < 18:
			w.repo.SetFault([]gitserver.Fault{gitserver.FaultNone, gitserver.FaultLoseReply, gitserver.FaultResetMidPack}[rng.IntN(3)])
		default:
			w.stopDaemon()()
			w.repo.SetFault(gitserver.FaultNone)
			w.holds(name, want[name])
		}
	}
	w.repo.SetFault(gitserver.FaultNone)
	for name, values := range want {
		w.holds(name, values)
		w.file("live/"+name+".yaml", "git: "+values["git"]+"\n", "cluster: "+values["cluster"]+"\n")
	}
	w.reason(w.target, "Succeeded")
	w.git("fsck", "--strict")
}
