package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/test/gitserver"
)

func TestBranchIsCreatedFromTheRemotesHead(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.commit(data{"README": "one"})
	w.branch.Spec.Branch = "team/a"
	w.start()
	assert.Empty(t, w.repo.Tip("team/a"), "no branch before there is a change")

	parent, err := w.repo.Commit("main", "Move on", data{"README": "two"})
	require.NoError(t, err)
	w.status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) { assert.Equal(c, parent, s.SyncedCommit) })
	w.set("app", "a", "one")
	w.mirrored("app", "a", "one")
	assert.Equal(t, parent, w.git("rev-parse", "team/a~"))
	assert.Equal(t, parent, w.repo.Tip("main"))
}

func TestWritesAreHeldUntilTheParentIsBack(t *testing.T) {
	t.Parallel()
	for name, seenBefore := range map[string]bool{"never there": false, "deleted": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, v1alpha1.ClusterToGit)
			parent := w.commit(data{"README": "one"})
			w.branch.Spec.Branch, w.branch.Spec.ParentBranch = "team/a", "release"
			if seenBefore {
				w.git("branch", "release", "main")
				w.start().git("branch", "-D", "release")
			} else {
				w.create(w.provider, w.branch, w.target)
			}
			assert.Contains(t, w.reason(w.branch, "ParentBranchNotFound"), "release")
			w.set("app", "a", "held")
			w.reason(w.target, "GitBranchNotReady")
			assert.Zero(t, w.repo.Counts().Pushes)

			// A long window keeps the recovery going until it has been seen.
			w.patch(w.branch, `{"spec":{"commitWindow":"1h"}}`)
			w.reason(w.branch, "ParentBranchNotFound")
			w.git("branch", "release", "main")
			w.reason(w.branch, "RecoveringParentBranch")
			w.patch(w.branch, `{"spec":{"commitWindow":"0s"}}`)
			w.reason(w.branch, "Succeeded")
			assert.Contains(t, w.files(), w.path("configmaps", "app"))
			assert.Equal(t, parent, w.git("rev-parse", "team/a~"))
		})
	}
}

func TestTheDefaultBranchIsNotAppliedInPlaceOfADeletedOne(t *testing.T) {
	w := newWorld(t, v1alpha1.Both)
	tip := w.commit(data{"live/app.yaml": document("app", "a", "released")})
	w.git("branch", "prod", tip)
	w.commit(data{"live/app.yaml": document("app", "a", "untested")})
	w.branch.Spec.Branch = "prod"
	w.start().reason(w.branch, "Succeeded")

	w.git("branch", "-D", "prod")
	w.reason(w.branch, "ParentBranchNotFound")
	restart, before := w.stopDaemon(), w.repo.Counts().All
	restart()
	w.eventually(func(c *assert.CollectT) { assert.Greater(c, w.repo.Counts().All, before+4) })
	w.reason(w.branch, "ParentBranchNotFound")
	w.holds("app", data{"a": "released"})

	w.patch(w.branch, `{"spec":{"parentBranch":"main"}}`)
	w.holds("app", data{"a": "untested"})
}

func TestReadOnlyBranchOnlyFetchesAndTakesNoClaim(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.GitToCluster)
	w.useCredential(w.repo.HTTPSURL(), w.repo.BasicSecret(gitserver.ReadOnly))
	w.branch.Spec.ReadOnly = true
	w.commit(data{"live/app.yaml": document("app", "a", "one")})
	w.start().holds("app", data{"a": "one"})
	w.reason(w.branch, "Succeeded")
	assert.False(t, w.branch.Status.Holder)
	assert.Zero(t, w.repo.Counts().PushAdvertisements)

	w.patch(w.target, `{"spec":{"direction":"Both"}}`)
	w.reason(w.target, "BranchReadOnly")
	w.patch(w.branch, `{"spec":{"readOnly":false}}`)
	w.reason(w.branch, "PushSessionFailed")
}

func TestHolderThatTurnsReadOnlyFreesTheBranch(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.GitToCluster).start()
	rival := w.rivalBranch("rival", w.repo.HTTPURL())
	w.reason(rival, "BranchConflict")
	w.patch(w.branch, `{"spec":{"readOnly":true}}`)
	w.reason(rival, "Succeeded")
	w.commit(data{"live/app.yaml": document("app", "a", "one")})
	w.holds("app", data{"a": "one"})
}
