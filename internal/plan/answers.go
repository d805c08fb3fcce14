package plan

import (
	"errors"
	"strings"

	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
)

// This file is what the server's answer to a write, or to a dry run of one, proves.

var (
	// ErrStale means that the object changed after it was planned.
	ErrStale = errors.New("the object changed in the cluster meanwhile")
	// ErrNoDryRun means that none was sent, because a server might have carried it out.
	ErrNoDryRun = errors.New("no dry run may be sent")
)

// NotInEffect lists the fields that the server's answer lacks, for no known reason.
type NotInEffect []object.Path

func (e NotInEffect) Error() string {
	fields := make([]string, len(e))
	for i, path := range e {
		fields[i] = path.String()
	}
	return "the server accepted the write but dropped the change of " + strings.Join(fields, ", ") +
		"; a field may be immutable, need a feature gate, or not go with the others. Correct the document, or add the field to ignoreFields"
}

// DryRun is what the server would make of a document. Where it gave no answer, Intent is the document itself.
type DryRun struct {
	Intent object.Content
	Err    error
	// Create is set if a field is immutable and the document asks to be recreated.
	Create *TrialCreate
}

// TrialCreate is what the server would say to the document as a new object.
type TrialCreate struct{ Err error }

// dryRun returns false if the decision must stop, to ask or to start again.
func (d *decision) dryRun(want object.Content) (DryRun, bool) {
	if d.Paused() {
		return DryRun{Intent: want, Err: ErrNoDryRun}, true
	}
	answer, asked := d.DryRuns[want]
	if !asked {
		d.ask(AskDryRuns, want)
	}
	stale := errors.Is(answer.Err, ErrStale)
	d.again = d.again || stale
	return answer, asked && !stale
}

// PartlyWritten follows an Apply that ended in a NotInEffect. Those fields are still Git's changes, and never the cluster's.
func (s State) PartlyWritten(live *intent.Live, err error) State {
	lacking, _ := errors.AsType[NotInEffect](err)
	written, _ := s.Written(live)
	s.Memory, s.Coverage = written.Memory, written.Coverage
	s.Base = s.Step.Sides.without(s.Base, lacking, live.Intent)
	s = s.noted(Failed, ReasonApplyFailed, err.Error())
	s.Recheck = Retry
	return s
}

// without returns the base of an apply whose answer lacked some fields. Both halves have the answer's values there.
func (in Sides) without(b Base, lacking []object.Path, answer object.Content) Base {
	if len(lacking) == 0 {
		return b
	}
	actual := in.read(answer).fields
	half := func(c object.Content) object.Content {
		return object.Pack(object.Restore(in.Schema.Normalize(c.Object()), actual, lacking))
	}
	b.Git, b.Cluster = half(b.Git), half(b.Cluster)
	if in.read(b.Git).same(in.read(in.Git)) {
		// The fields are defaults, which the document does not spell. It must still differ from its base.
		b.Git = b.Cluster
	}
	return b
}
