package plan

import (
	"errors"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/backflow-dev/backflow/internal/intent"
)

// idle ends a step. What is left to do is for the next decision.
func (s State) idle() State { return State{Coverage: s.Coverage, Memory: s.unlaunched().Memory} }

// took ends a step that succeeded.
func (s State) took(step *Step) State {
	if step.pace != nil {
		s.Pace = *step.pace
	}
	return s.idle()
}

func (s State) noted(phase Phase, reason, message string) State {
	note, missing := newNote(s.Step.Key, s.Step.Document, reason, s.Credentials.hide(message)), s.Missing
	s = s.idle()
	s.Phase, s.Note, s.Missing = phase, note, missing
	return s
}

// AboutToWrite returns the state to store before a Writing object's step is taken.
func (s State) AboutToWrite(now time.Time) State {
	if s.Step.Launches() {
		s.Base = s.Step.launching(now)
	}
	if s.Step.Action == Delete || s.Step.Replaces {
		s.Deleting = s.Step.Live.UID
	}
	return s
}

// Written follows a write to the cluster. For an Apply, live is the server's answer.
// It reports whether the object is to be decided on again, as the cluster has changes of its own left.
func (s State) Written(live *intent.Live) (_ State, again bool) {
	step := s.Step
	s = s.took(step)
	if step.Action == Delete || step.Replaces {
		s.Replacing = step.Replaces
		s.Base, s.Deleting, s.Deleted, s.Approved = Base{}, "", step.Live.UID, false
		return s, false
	}
	s.Coverage, s.Attempts, s.Base, s.Seen = Covered, nil, step.base, live
	if !step.partial {
		s.Base = step.Sides.applied(live.Intent)
	}
	return s, step.partial
}

// Stale follows a write that was refused because the object had changed meanwhile.
func (s State) Stale() State {
	next := s.idle()
	next.Overtaken, next.Losses = s.Overtaken, s.Losses+1
	return next
}

// WriteFailed follows any other error. Unless the server said that it refused an apply, that may have happened.
func (s State) WriteFailed(attempt Attempt, err error) State {
	reason := ReasonDeleteFailed
	if s.Step.Action == Apply {
		reason = ReasonApplyFailed
		var status apierrors.APIStatus
		refused := errors.As(err, &status) && status.Status().Code < http.StatusInternalServerError
		if !refused && !s.Step.Replaces && !slices.Contains(s.Attempts, attempt) {
			s.Attempts = append(slices.Clone(s.Attempts), attempt)
		}
	}
	ahead := s.Base
	s = s.noted(Failed, reason, withoutCredentials(explain(s.Step.Key, err), s.Step.Sides))
	if mayHaveLaunched(err) {
		s.Base = ahead
	}
	s.Recheck = Retry
	return s
}

// NotWritable follows a commit that cannot be put into a file, which may be unknown.
func (s State) NotWritable(file string, err error) State {
	step := s.Step
	s = s.noted(Failed, ReasonNotWritable, step.Describe().Subject+": "+err.Error())
	if s.Origin.Applied && step.Deletes() && step.Sides.ToCluster {
		s.Undeletable = err.Error()
	}
	if s.Origin != (Origin{}) {
		// An edit that no value expresses is over once the next upgrade has wiped it out.
		s.Hotfix = Hotfix{}
	}
	if file != "" {
		s.Note.Path = file
	}
	return s
}

// Untried reports whether a paused target has yet to learn if the planned commit can be put into files.
func (s State) Untried() bool { return s.Phase == Planned && s.Step != nil }

// Tried follows that trial.
func (s State) Tried(file string, err error) State {
	if err != nil {
		return s.NotWritable(file, err)
	}
	s.Step = nil
	return s
}

// ArchiveNotWritable is NotWritable for the cluster's losing version. It reports whether Git wins all
// the same: that is where no file could ever express that version, and no reviewer is waiting to see it.
func (s State) ArchiveNotWritable(file string, err error, inexpressible bool, review Review) (_ State, gitWins bool) {
	step := s.Step
	s = s.NotWritable(file, err)
	gitWins = !review.Required && (inexpressible || step.Key.IsSecret())
	if gitWins {
		s.Archived = step.conflictID
	}
	return s, gitWins
}

// Committed follows a step's commit onto the branch. The object may have been decided on again since.
func (s State) Committed(step *Step, file string) State {
	s = s.took(step)
	s.Overtaken = step.Want != "" && step.base.Git != step.Want
	s.Base, s.File, s.Deleting, s.Approved = step.base, file, "", false
	s.Credentials, s.Refusal, s.Hotfix = nil, nil, Hotfix{}
	return s
}

// SentForReview follows a step's commit onto the proposal branch.
func (s State) SentForReview(step *Step) State {
	s = s.took(step)
	s.Approved, s.Refusal = false, nil
	if step.Archive != "" {
		s.Archived = step.conflictID
	} else {
		s.Phase, s.Step, s.Sent = Proposed, step, true
	}
	return s
}

// DeletionRefused follows Deletions.Admit's refusal.
func (s State) DeletionRefused(why string, emptying bool) State {
	if emptying {
		why = whyEmptying(s.Step)
	}
	return s.noted(DeletionHeld, s.Step.verb(), why)
}

// DeletionAnswered follows a person's answer to a held deletion. Without a base, the other side is copied back.
func (s State) DeletionAnswered(keep bool) State {
	if keep {
		return s.WithoutBase()
	}
	s = s.idle()
	s.Approved = true
	return s
}

// WithoutBase takes the object back to first contact.
func (s State) WithoutBase() State {
	s = s.idle()
	s.Base, s.Deleting = Base{}, ""
	return s
}

// Unreadable follows a commit that makes the whole folder unusable. The first pass after its repair decides anew.
func (s State) Unreadable() State {
	if s.Phase == Proposed {
		s.Next, s.Until = nil, time.Time{}
		return s
	}
	return s.idle()
}
