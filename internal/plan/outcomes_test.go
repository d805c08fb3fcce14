package plan

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

func TestAnApplysAnswerBecomesTheBase(t *testing.T) {
	s := newScene(t, "ConfigMap", "", "a=1", "")
	s.state.Attempts = []Attempt{{Mark: "earlier"}}
	s.expect(Writing, Apply)
	assert.Equal(t, s.state, s.state.AboutToWrite(noon))
	assert.Equal(t, State{Memory: s.state.Memory, Losses: 1}, s.state.Stale())

	s.setLive("a=1 injected=x")
	next, again := s.state.Written(s.Live)
	assert.False(t, again)
	assert.Equal(t, State{Coverage: Covered, Memory: Memory{File: "web.yaml", Seen: s.Live, Base: Base{Git: s.document(), Cluster: s.Live.Intent}}}, next)
}

func TestAFailedApply(t *testing.T) {
	for err, attempts := range map[error]int{errDown: 1, apierrors.NewInternalError(errDown): 1, apierrors.NewBadRequest("unknown field"): 0} {
		s := newScene(t, "ConfigMap", "a=1", "a=2", "a=1")
		for range 2 {
			s.expect(Writing, Apply)
			s.state = s.state.WriteFailed(Attempt{Mark: "ours", ResourceVersion: "7"}, err)
		}
		assert.Len(t, s.state.Attempts, attempts, "%v", err)
		assert.Equal(t, Retry, s.state.Recheck)
		assert.Equal(t, Agreed(s.content("a=1")), s.state.Base)
		assert.Equal(t, "web.yaml", s.state.Note.Path)
		assert.EqualValues(t, 3, s.state.Note.Line)

		s.expect(Writing, Apply)
		reason, message := s.state.Trouble()
		assert.Equal(t, "ApplyFailed", reason, "it stands until a write succeeds")
		assert.Equal(t, err.Error(), message)
	}
}

func TestAMergeCommitsAndThenApplies(t *testing.T) {
	s := newScene(t, "ConfigMap", "a=1 b=1", "a=1 b=2", "a=2 b=1")
	s.push()
	assert.Equal(t, []string{"data.a"}, s.step.ChangedFields())
	s.expect(Writing, Apply)
	assert.Equal(t, s.content("a=2 b=2"), s.step.Want)
	assert.Empty(t, s.step.Reverts())
}

func TestAnArchiveThatCannotBeWritten(t *testing.T) {
	for _, r := range []struct {
		kind                           string
		inexpressible, review, gitWins bool
	}{
		{kind: "ConfigMap"},
		{kind: "ConfigMap", inexpressible: true, gitWins: true},
		{kind: "ConfigMap", inexpressible: true, review: true},
		{kind: "Secret", gitWins: true},
	} {
		s := newScene(t, r.kind, secret1, secret2, secret3)
		s.OnConflict, s.Review.Required = PreferGit, r.review
		s.expect(Pending, Commit)
		assert.Equal(t, "Restore Git's version of "+s.Key.String(), s.step.Describe().Subject)
		next, gitWins := s.state.ArchiveNotWritable("patch.yaml", errDown, r.inexpressible, s.Review)
		assert.Equal(t, r.gitWins, gitWins, "%+v", r)
		assert.Equal(t, "patch.yaml", next.Note.Path)
		assert.True(t, next.StaleAfterCommit(false))

		s.state = next
		s.decide()
		assert.Equal(t, r.gitWins, s.step.Action == Apply, "%+v", r)
	}
}

func TestAnUnreadableFolderKeepsOnlyProposals(t *testing.T) {
	s := newScene(t, "ConfigMap", "a=1", "a=1", "a=2")
	s.expect(Pending, Commit)
	assert.False(t, s.state.Unreadable().InDraft())
	assert.Equal(t, s.state.Memory, s.state.Unreadable().Memory)
	proposed(s)
	assert.True(t, s.state.Unreadable().InDraft())
}

func TestReverts(t *testing.T) {
	for live, want := range map[string]string{"a=2": " was changed in the cluster; reverted data.a", "": " was deleted in the cluster; created it again"} {
		s := newScene(t, "ConfigMap", "a=1", "a=1", live)
		toCluster(s)
		s.expect(Writing, Apply)
		assert.Equal(t, s.Key.String()+want, s.step.Reverts())
	}
}

func TestTrouble(t *testing.T) {
	decide := (*scene).decide
	for _, r := range []struct {
		name, git, live string
		given           func(*scene)
		reason          string
	}{
		{"in sync", "a=1", "a=1", decide, ""},
		{"drift", "a=2", "a=1", all(toGit, decide), ""},
		{"a conflict", "a=2", "a=3", decide, "Conflict"},
		{"a closed request", "a=1", "a=2", all(proposed, closed, decide), "ProposalClosed"},
		{"a hold", "a=1", "a=2", all(holdUntil(inAnHour), decide), "Held"},
		{"a refused deletion", "", "a=1", all(decide, func(s *scene) { s.state = s.state.DeletionRefused("too many", false) }), "DeletionsHeld"},
		{"a failed deletion", "", "a=1", all(decide, func(s *scene) { s.state = s.state.WriteFailed(Attempt{}, errDown) }), "DeleteFailed"},
		{"a starting target", "", "a=1", all(func(s *scene) { s.server.Dependents.StartingUntil = noon.Add(time.Second) }, decide), "Held"},
		{"a sibling a moment behind", "", "a=1", all(func(s *scene) { s.server.Dependents.SiblingBehind = true }, decide), ""},
		{"a stray", "a=1", "", all(visible(Unserved), decide), "KindNotServed"},
	} {
		s := newScene(t, "ConfigMap", "a=1", r.git, r.live)
		r.given(s)
		reason, message := s.state.Trouble()
		assert.Equal(t, r.reason, reason, r.name)
		assert.Equal(t, r.reason == "", message == "", r.name)
		assert.Equal(t, r.reason == "KindNotServed", s.state.Stray(), r.name)
	}
}

func TestAnEditStaysNotWritableWhileItIsTriedAgain(t *testing.T) {
	s := newScene(t, "ConfigMap", "a=1", "a=1", "a=2")
	s.expect(Pending, Commit)
	s.state = s.state.NotWritable("", errDown)
	s.expect(Pending, Commit)
	reason, _ := s.state.Trouble()
	assert.Equal(t, ReasonNotWritable, reason)

	s.setLive("a=3")
	s.expect(Pending, Commit)
	assert.Nil(t, s.state.Note)
}

func TestARefusedApplyQuotesNoCredential(t *testing.T) {
	s := newScene(t, "ConfigMap", "password=k8Jq2mXw9Zr4", "password=t5Vb7nLc3Yd6", "password=k8Jq2mXw9Zr4")
	s.expect(Writing, Apply)
	message := s.state.WriteFailed(Attempt{}, errors.New(`may not change "k8Jq2mXw9Zr4" to "t5Vb7nLc3Yd6"`)).Note.Message
	assert.Contains(t, message, "may not change")
	assert.NotContains(t, message, "k8Jq2mXw9Zr4")
	assert.NotContains(t, message, "t5Vb7nLc3Yd6")
}
