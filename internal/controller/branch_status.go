package controller

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/branch"
	"github.com/backflow-dev/backflow/internal/status"
	"github.com/backflow-dev/backflow/internal/target"
)

// remoteStatusGap is the least time between two updates of status.remote, and of status.lastPushNoticeAt.
const remoteStatusGap = 3 * time.Second

func branchReadyMessage(b *v1alpha1.GitBranch, frozen string) string {
	switch {
	case frozen != "":
		return withFrozen("holding "+string(b.Spec.Branch), frozen)
	case b.Spec.ReadOnly:
		return "reading " + string(b.Spec.Branch)
	case b.Status.Remote == nil:
		return "holding " + string(b.Spec.Branch) + ", which the first commit will create"
	default:
		return "holding " + string(b.Spec.Branch)
	}
}

// showRemote copies what the group knows of the remote into status.
func (run *branchRun) showRemote(group *target.Group) {
	if group == nil || group.Stopping() {
		return
	}
	state, s := group.State(), &run.branch.Status
	run.frozen = state.Frozen
	if request := state.PullRequest; request.Number != 0 {
		s.PullRequest = &v1alpha1.PullRequestStatus{URL: request.URL, Number: int64(request.Number), State: string(request.State)}
	}
	// An update that comes too soon is put off to a later reconcile.
	throttle := func(last metav1.Time) (tooSoon bool) {
		run.againAt(last.Add(remoteStatusGap))
		return time.Since(last.Time) < remoteStatusGap
	}
	switch {
	case !state.Fetched || state.ParentMissing:
	case state.Tip.IsZero():
		s.Remote = nil
	case s.Remote == nil || s.Remote.Commit != state.Tip.String() && !throttle(s.Remote.ChangedAt):
		s.Remote = &v1alpha1.RemoteStatus{Commit: state.Tip.String(), ChangedAt: metav1.Now().Rfc3339Copy()}
	}
	// Trust moves with the tip, and so is written no more often, but for its start and for a refusal.
	if caughtUp := s.Remote == nil || s.Remote.Commit == state.Tip.String(); state.Fetched && (caughtUp || s.Trust == nil || state.Untrusted != "" || s.Trust.UntrustedCommit != "") {
		s.Trust = trustStatus(state.Trust)
	}
	noticed := metav1.NewTime(state.NoticedAt.Truncate(time.Second))
	if last := s.LastPushNoticeAt; !state.NoticedAt.IsZero() && (last == nil || last.Before(&noticed) && !throttle(*last)) {
		s.LastPushNoticeAt = &noticed
	}
}

// remoteProblem returns why a running branch is not Ready.
func remoteProblem(spec v1alpha1.GitBranchSpec, s branch.State) error {
	switch reason, message := s.Failure(); {
	case s.Untrusted != "":
		return status.Stalled(reason, "%s", message)
	case s.ParentMissing && spec.ParentBranch == "":
		return status.Stalled(branch.ReasonParentBranchNotFound, "the remote has no branch %s; push it, or set parentBranch", spec.Branch)
	case s.ParentMissing:
		return status.Stalled(branch.ReasonParentBranchNotFound, "the remote has neither %s nor its parent %s; push one, or change parentBranch. Changes are kept meanwhile", spec.Branch, spec.ParentBranch)
	case s.Recovering && (s.Err == nil || reason == branch.ReasonRemoteUnavailable):
		return status.Waiting(ReasonRecoveringParentBranch, "the parent branch is back, and held changes are being pushed")
	case reason != "":
		return status.Waiting(reason, "%s", message)
	case !s.Fetched:
		return undecided("fetching the branch")
	default:
		return nil
	}
}
