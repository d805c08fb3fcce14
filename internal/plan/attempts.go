package plan

import (
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/backflow-dev/backflow/internal/object"
)

// unknown stands for the serial number in a mark, and for the version, of an apply that is only suspected.
const unknown = "?"

// AttemptAt is an apply that a target may have made at a commit, just before a crash.
func AttemptAt(target types.UID, commit string, doc object.Content) Attempt {
	return Attempt{Mark: string(target) + "/" + unknown + "/" + commit, ResourceVersion: unknown, Document: doc}
}

func (a Attempt) matches(mark string) bool {
	target, commit, suspected := strings.Cut(a.Mark, unknown)
	return a.Mark == mark || suspected && strings.HasPrefix(mark, target) && strings.HasSuffix(mark, commit)
}

// checkOwnWrites keeps our own writes from passing for someone's edit: a deletion that
// the watch has yet to show, and an apply whose answer was lost.
func checkOwnWrites(d *decision) verdict {
	live, attempts := d.Live, d.next.Attempts
	if live != nil && live.UID == d.next.Deleted {
		return stop
	}
	d.next.Deleted = ""
	// An attempt can still arrive until the object has moved on from the version that it was conditional on.
	if len(attempts) == 0 || live == nil || live.ResourceVersion == attempts[0].ResourceVersion {
		return proceed
	}
	at := slices.IndexFunc(attempts, func(a Attempt) bool { return a.matches(live.Applied) })
	if at >= 0 && takeBaseFrom(d, attempts[at].Document) == stop {
		return stop
	}
	d.next.Attempts = nil
	for _, a := range attempts {
		// One that named no version can arrive until another write of ours has.
		if at < 0 && a.ResourceVersion == anyVersion {
			d.next.Attempts = append(d.next.Attempts, a)
		}
	}
	return proceed
}

// takeBaseFrom works out the base that an apply of doc gave, though the object may have been edited since.
func takeBaseFrom(d *decision, doc object.Content) verdict {
	if apiVersionOf(doc) != d.Resource.GroupVersion().String() {
		d.sides.Base = Agreed(doc)
		return proceed
	}
	then := d.sides
	if apiVersionOf(then.Base.Git) != apiVersionOf(doc) {
		then.Base = Base{}
	}
	then.Rules, then.Git, then.Cluster = Rules{ToCluster: true}, doc, then.Base.Cluster
	sent := doc
	if r := then.merge(); r.Action == Apply {
		sent = r.Want
	} else if then.Cluster != "" {
		sent = then.Cluster
	}
	if then.read(sent).same(then.read(d.sides.Cluster)) {
		d.sides.Base = then.applied(sent)
		return proceed
	}
	if d.Paused() {
		return d.report(Postponed, ReasonHeld, "the answer to its last apply was lost; it is compared when the target resumes")
	}
	dryRun, known := d.dryRun(sent)
	if !known {
		return stop
	}
	answer := dryRun.Intent
	lacking, _ := errors.AsType[NotInEffect](dryRun.Err)
	if errors.Is(dryRun.Err, ErrNoDryRun) {
		// With no way to ask, what the object lacks is sent again, and not taken out of Git.
		answer = d.sides.Cluster
		lacking = d.Schema.Lacking(then.read(then.Cluster).fields, then.read(sent).fields, then.read(answer).fields)
	}
	d.sides.Base = then.without(then.applied(dryRun.Intent), lacking, answer)
	return proceed
}
