package e2e

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/status"
	"github.com/backflow-dev/backflow/test/forgeserver"
	"github.com/backflow-dev/backflow/test/gitserver"
)

const proposalBranch = "backflow/main"

// reviewed is a world whose main takes changes only through pull requests. It starts with the ConfigMap web on both sides.
type reviewed struct {
	*world
	host *forgeserver.Server
}

func newReviewed(t *testing.T, direction v1alpha1.Direction, host string, resources ...string) reviewed {
	w := reviewed{world: newWorld(t, direction, resources...)}
	repository := "team/" + w.ns
	var err error
	w.repo, err = stack.Git.NewRepo(repository)
	require.NoError(t, err)
	w.provider.Spec.URL = w.repo.HTTPURL()
	if host == "GitLab" {
		w.host = forgeserver.GitLab(repository)
	} else {
		w.host = forgeserver.GitHub(repository)
	}
	t.Cleanup(w.host.Close)
	w.create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.branch.Namespace, Name: w.ns + "-api"}, StringData: data{"token": w.host.Token}})
	w.branch.Spec.PullRequest = &v1alpha1.PullRequest{Host: host, APIURL: w.host.APIURL, SecretRef: &v1alpha1.LocalReference{Name: w.ns + "-api"}}
	w.commit(data{w.web(): document("web", "a", "one", "b", "one")})
	w.set("web", "a", "one")
	w.set("web", "b", "one")
	return w
}

// newProposed returns a running world whose first request changes web's a to "two".
func newProposed(t *testing.T, direction v1alpha1.Direction, host string) reviewed {
	t.Helper()
	w := newReviewed(t, direction, host)
	w.start()
	w.set("web", "a", "two")
	w.proposed(1, "two")
	return w
}

func (w reviewed) web() string { return w.path("configmaps", "web") }

// proposed waits until a request is open and describes the text, and status links it.
func (w reviewed) proposed(number int, text string) {
	w.Helper()
	w.status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) {
		all := w.host.Requests()
		require.Len(c, all, number)
		assert.Equal(c, "open", all[number-1].State)
		assert.Contains(c, all[number-1].Body, text)
		assert.Equal(c, w.host.Link(number), s.PullRequestURL)
	})
}

func (w reviewed) onProposal(path string) string {
	content, _ := w.repo.File(proposalBranch, path)
	return content
}

// recommit moves a branch to a reviewer's commit that copies the proposal's last message, trailers and all.
func (w reviewed) recommit(branch, parent, tree string) string {
	w.Helper()
	commit := w.git("-c", "user.name=Reviewer", "-c", "user.email=reviewer@example.com",
		"commit-tree", "-p", parent, "-m", w.git("log", "-1", "--format=%B", proposalBranch), tree)
	w.git("update-ref", "refs/heads/"+branch, commit)
	return commit
}

func (w reviewed) squash(number int) {
	w.Helper()
	w.recommit("main", "main", w.git("merge-tree", "--write-tree", "main", proposalBranch))
	w.host.SetState(number, "merged")
}

func (w reviewed) take(side v1alpha1.Side) {
	w.Helper()
	w.reason(w.target, "ProposalClosed")
	w.patch(w.target, `{"metadata":{"annotations":{%q:%q}}}`, v1alpha1.AnnotationResolve, `{"take":{"`+w.target.Status.Conflicts[0].ID+`":"`+string(side)+`"}}`)
}

func TestProposalSurvivesCrashes(t *testing.T) {
	w := newProposed(t, v1alpha1.Both, "GitLab")
	tip := w.repo.Tip(proposalBranch)
	_, writes := w.host.Counts()

	w.stopDaemon()()
	assert.Equal(t, v1alpha1.NothingToCommit, w.request("").Status.Outcome)
	w.settle()
	w.holds("web", data{"a": "two", "b": "one"})
	assert.Equal(t, tip, w.repo.Tip(proposalBranch))
	_, writesNow := w.host.Counts()
	assert.Equal(t, writes, writesNow)

	// Merged by fast-forward and edited again, all while the daemon is down.
	restart := w.stopDaemon()
	w.git("update-ref", "refs/heads/main", tip)
	w.host.SetState(1, "merged")
	w.set("web", "a", "three")
	restart()
	w.proposed(2, "three")

	// Squashed, and then changed in Git.
	restart = w.stopDaemon()
	w.squash(2)
	w.commit(data{w.web(): document("web", "a", "four", "b", "one")})
	restart()
	w.holds("web", data{"a": "four", "b": "one"})

	w.set("web", "b", "two")
	w.proposed(3, "two")
	restart = w.stopDaemon()
	w.host.SetState(3, "closed")
	restart()
	w.reason(w.target, "ProposalClosed")
	w.holds("web", data{"a": "four", "b": "two"})
	assert.Len(t, w.host.Requests(), 3)
}

func TestProposalEncryptsASecretOnce(t *testing.T) {
	key := newAgeKey(t)
	readable := newReviewed(t, v1alpha1.Both, "GitHub", "configmaps", "secrets")
	readable.target.Spec.Encryption = &v1alpha1.Encryption{SecretRef: &v1alpha1.LocalReference{Name: readable.ns}}
	readable.create(&corev1.Secret{ObjectMeta: readable.provider.ObjectMeta, StringData: data{"a.agekey": key.identity.String()}})
	blind := newReviewed(t, v1alpha1.ClusterToGit, "GitHub", "configmaps", "secrets")
	require.NoError(t, json.Unmarshal(fmt.Appendf(nil, `{"encryption":{"ageRecipients":[%q]}}`, key.Recipients()), &blind.target.Spec))
	both, tips := []reviewed{readable, blind}, map[string]string{}
	for _, w := range both {
		w.start().setSecret("db", "-1")
		w.proposed(1, "db")
		tips[w.ns] = w.repo.Tip(proposalBranch)
	}
	readable.stopDaemon()()
	for _, w := range both {
		assert.Equal(t, v1alpha1.NothingToCommit, w.request("").Status.Outcome)
		assert.Equal(t, tips[w.ns], w.repo.Tip(proposalBranch))
		w.squash(1)
		w.setSecret("db", "-2")
		w.proposed(2, "db")
		w.host.SetState(2, "closed")
		w.reason(w.target, "ProposalClosed")
		seen := fmt.Sprint(w.host.Requests(), w.target.Status, w.git("log", "-p", "--all"))
		assert.NotContains(t, seen, secretValue)
		assert.NotContains(t, seen, encoded(""))
		w.take(v1alpha1.SideCluster)
		w.proposed(3, "db")
		w.squash(3)
		w.decrypts(key, w.path("secrets", "db"), encoded("-2"))
	}
}

func TestProposalFollowsBothSides(t *testing.T) {
	t.Parallel()
	w := newProposed(t, v1alpha1.Both, "GitLab")
	assert.Contains(t, w.reason(w.target, status.ReasonSucceeded), w.host.Link(1))

	w.commit(data{w.web(): document("web", "a", "one", "b", "git")})
	w.holds("web", data{"a": "two", "b": "git"})
	w.eventually(func(c *assert.CollectT) { assert.Contains(c, w.onProposal(w.web()), "a: two\n  b: git") })

	// With the edit undone there is nothing to review.
	w.set("web", "a", "one")
	w.eventually(func(c *assert.CollectT) { assert.Equal(c, "closed", w.host.Requests()[0].State) })
	assert.Empty(t, w.git("diff", "main", proposalBranch))
	w.set("web", "a", "two")
	w.proposed(2, "two")

	w.squash(2)
	w.remove(w.configMap("web"))
	w.proposed(3, "Delete")
	w.squash(3)
	w.status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) { assert.Zero(c, s.ProposedCount) })
	w.settle()
	w.gone(w.configMap("web"))
}

func TestProposalKeepsAReviewersCommit(t *testing.T) {
	t.Parallel()
	w := newProposed(t, v1alpha1.Both, "GitLab")
	review, err := w.repo.Commit(proposalBranch, "Explain", data{"NOTES.md": "why\n", w.web(): "# raised\n" + w.onProposal(w.web())})
	require.NoError(t, err)
	w.commit(data{"README.md": "moved on\n"})
	w.set("db", "size", "large")
	w.proposed(1, "db")
	assert.Contains(t, w.onProposal(w.web()), "# raised")

	w.set("web", "a", "three")
	w.proposed(1, review)
	assert.Contains(t, w.event(w.target, "ReviewReplaced"), w.web())
	assert.Contains(t, w.onProposal(w.web()), "a: three")
	assert.Equal(t, "why\n", w.onProposal("NOTES.md"))
	w.git("merge-base", "--is-ancestor", review, proposalBranch)
}

func TestProposalAnnouncesAnAmendmentAndNoRebase(t *testing.T) {
	t.Parallel()
	w := newProposed(t, v1alpha1.Both, "GitLab")
	w.commit(data{"README.md": "moved on\n"})
	rebased := w.recommit(proposalBranch, "main", w.git("merge-tree", "--write-tree", "main", proposalBranch))
	w.set("web", "a", "three")
	w.proposed(1, "three")

	w.git("update-ref", "refs/heads/draft", proposalBranch)
	_, err := w.repo.Commit("draft", "Explain", data{"NOTES.md": "why\n", w.web(): "# raised\n" + w.onProposal(w.web())})
	require.NoError(t, err)
	amended := w.recommit(proposalBranch, proposalBranch+"~", "draft^{tree}")
	w.set("db", "size", "large")
	w.proposed(1, amended)
	assert.NotContains(t, w.host.Requests()[0].Body, rebased)
	assert.Contains(t, w.event(w.target, "ReviewReplaced"), w.web())
	assert.Equal(t, "why\n", w.onProposal("NOTES.md"))
	w.git("merge-base", "--is-ancestor", amended, proposalBranch)
}

func TestProposalClosedIsHeld(t *testing.T) {
	t.Parallel()
	w := newProposed(t, v1alpha1.Both, "GitLab")
	w.host.SetState(1, "closed")
	assert.Contains(t, w.reason(w.target, "ProposalClosed"), w.host.Link(1))
	assert.Equal(t, []v1alpha1.FieldConflict{{Path: "data.a", Base: `"one"`, Git: `"one"`, Cluster: `"two"`}}, w.target.Status.Conflicts[0].Fields)

	w.host.SetState(1, "open")
	w.proposed(1, "two")
	w.host.SetState(1, "closed")
	w.take(v1alpha1.SideCluster)
	w.proposed(2, "two")
	w.host.SetState(2, "closed")
	w.reason(w.target, "ProposalClosed")

	// Neither another object's request nor a commit to another field ends the hold.
	w.set("db", "size", "large")
	w.proposed(3, "db")
	assert.Contains(t, w.onProposal(w.web()), "a: one")
	w.squash(3)
	w.commit(data{w.web(): document("web", "a", "one", "b", "git")})
	w.holds("web", data{"a": "two", "b": "git"})
	w.settle()
	w.take(v1alpha1.SideGit)
	w.holds("web", data{"a": "one", "b": "git"})
	w.reason(w.target, status.ReasonSucceeded)
	assert.Len(t, w.host.Requests(), 3)
}

func TestProposalOfAMirrorCanBeDismissed(t *testing.T) {
	t.Parallel()
	w := newProposed(t, v1alpha1.ClusterToGit, "GitHub")
	w.host.SetState(1, "closed")
	w.take(v1alpha1.SideGit)
	w.status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) { assert.EqualValues(c, 1, s.DriftCount) })
	w.holds("web", data{"a": "two", "b": "one"})
	w.set("web", "a", "three")
	w.proposed(2, "three")
}

func TestProposalArchivesWhatGitOverrules(t *testing.T) {
	t.Parallel()
	w := newReviewed(t, v1alpha1.Both, "GitLab")
	w.target.Spec.OnConflict = "PreferGit"
	w.branch.Spec.CommitWindow.Duration = time.Second
	w.start()
	w.patch(w.configMap("web"), `{"data":{"a":"two","b":"two"}}`)
	w.commit(data{w.web(): document("web", "a", "git", "b", "one")})
	w.holds("web", data{"a": "git", "b": "two"})
	w.proposed(1, "two")
	w.settle()
	assert.Contains(t, w.onProposal(w.web()), "a: git\n  b: two")
	assert.Contains(t, w.git("log", "-p", proposalBranch), "+  a: two")
}

func TestProposalWaitsOutARateLimit(t *testing.T) {
	t.Parallel()
	w := newReviewed(t, v1alpha1.Both, "GitHub")
	w.branch.Spec.CommitWindow.Duration = time.Hour
	w.start()
	w.host.Limit(5 * time.Second)
	w.set("web", "a", "two")
	request := w.submit("Raise a")
	assert.Contains(t, w.reason(w.branch, "PullRequestFailed"), "rate limit")
	w.finished(request)
	assert.Equal(t, v1alpha1.Committed, request.Status.Outcome)
	assert.Equal(t, w.repo.Tip(proposalBranch), request.Status.Commit)
	w.proposed(1, "two")
	w.reason(w.branch, status.ReasonSucceeded)
}

func TestProposalBranchIsGrantedAndClaimed(t *testing.T) {
	t.Parallel()
	w := newReviewed(t, v1alpha1.Both, "GitLab")
	own := v1alpha1.Grantees{Namespaces: []v1alpha1.NamespaceName{v1alpha1.NamespaceName(w.branch.Namespace)}}
	w.provider.Spec.AllowedGitBranches = []v1alpha1.BranchGrant{{Grantees: own, Branches: []string{"main"}}}
	rival := w.branch.DeepCopy()
	rival.Name, rival.Spec.Branch, rival.Spec.PullRequest = w.ns+"-rival", proposalBranch, nil
	w.create(w.provider, w.branch, w.target)
	assert.Contains(t, w.reason(w.branch, "BranchNotAllowed"), proposalBranch)

	w.patch(w.provider, `{"spec":{"allowedGitBranches":null}}`)
	w.reason(w.branch, status.ReasonSucceeded)
	w.create(rival)
	assert.Contains(t, w.reason(rival, "BranchConflict"), w.branch.Name)

	// An edit before the first contact would be a conflict.
	w.reason(w.target, status.ReasonSucceeded)
	w.set("web", "a", "two")
	w.proposed(1, "two")
	w.patch(w.branch, `{"spec":{"pullRequest":null}}`)
	w.reason(rival, status.ReasonSucceeded)
	w.mirrored("web", "a", "two")
}

func TestProposalIsSharedByTargets(t *testing.T) {
	t.Parallel()
	w := newReviewed(t, v1alpha1.Both, "GitHub")
	w.create(&corev1.Secret{ObjectMeta: w.provider.ObjectMeta, Data: w.repo.SSHSecret(gitserver.ReadWrite)})
	w.provider.Spec.URL, w.provider.Spec.SecretRef = w.repo.SSHURL(), &v1alpha1.LocalReference{Name: w.ns}
	w.commit(data{"live/pair.yaml": document("left", "a", "one") + "---\n" + document("right", "a", "one")})
	accounts := w.target.DeepCopy()
	accounts.Name, accounts.Spec.Path, accounts.Spec.Resources[0].Resources = w.ns+"-accounts", "accounts", []string{"serviceaccounts"}
	w.start()
	w.create(accounts, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: "robot"}})
	w.set("left", "a", "two")
	w.proposed(1, "left")
	w.proposed(1, "robot")

	w.patch(accounts, `{"spec":{"suspend":true}}`)
	w.reason(accounts, "Suspended")
	w.commit(data{"README.md": "moved on\n"})
	w.set("right", "a", "three")
	w.proposed(1, "right")
	w.proposed(1, "robot")
	assert.Regexp(t, "(?s)a: two.*a: three", w.onProposal("live/pair.yaml"))
	assert.NotEmpty(t, w.onProposal("accounts/"+w.ns+"/serviceaccounts/robot.yaml"))

	w.set("left", "a", "one")
	w.eventually(func(c *assert.CollectT) {
		assert.Regexp(c, "(?s)a: one.*a: three", w.onProposal("live/pair.yaml"))
		assert.NotContains(c, w.host.Requests()[0].Body, "left")
	})
}

func TestProposalLeavesSomeoneElsesBranchAlone(t *testing.T) {
	t.Parallel()
	w := newReviewed(t, v1alpha1.Both, "GitHub")
	theirs, err := w.repo.Commit(proposalBranch, "Unfinished", data{"draft.txt": "mine\n"})
	require.NoError(t, err)
	w.create(w.provider, w.branch, w.target)
	w.set("db", "size", "large")
	assert.Contains(t, w.reason(w.branch, "PullRequestFailed"), "someone else's work")
	assert.Equal(t, theirs, w.repo.Tip(proposalBranch))

	w.patch(w.branch, `{"spec":{"pullRequest":{"branch":"review"}}}`)
	w.proposed(1, "db")
	assert.Equal(t, "review", w.host.Requests()[0].From)
}
