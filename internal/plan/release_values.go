package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/object"
)

// The values of a release that a pipeline installs are synced like an object: Git's side is what the values files
// give, and the cluster's what Helm has on record. That is how helm upgrade --set and helm rollback are committed.

var valuesRules = []func(*decision) verdict{
	checkVisibility,
	holdValues,
	mergeValues,
	checkRefusal,
}

// holdValues leaves out each value that may be secret.
func holdValues(d *decision) verdict {
	for _, path := range d.doc.Release.Withheld {
		holdValue(d, path, "was passed to Helm, and may be secret, so it is not committed; allow it")
	}
	return proceed
}

// holdDropped keeps the keys that an upgrade went without. Someone has more likely forgotten -f than meant to empty the files.
func holdDropped(d *decision) {
	c := compare(d.sides)
	for _, path := range c.differences(c.gitBase, c.cluster) {
		if !d.doc.Release.RolledBack && !has(c.cluster.fields, path) && !differAt(c.gitBase.fields, c.git.fields, path) {
			holdValue(d, path, "was left out of Helm's last upgrade, and its removal is not committed; upgrade with the values files, or allow it")
		}
	}
}

// holdValue keeps a key as Git has it, until a person allows the change.
func holdValue(d *decision, path object.Path, why string) {
	// The ID stands for this revision's value, without being a digest of it.
	id := fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendln(nil, d.Key, d.doc.Release.Revision, path)))
	switch s := &d.sides; {
	case slices.Contains(d.Allowed, id):
		// The annotation must stay until the commit is in.
		d.chosen = true
	case d.next.Proposal != nil && !differAt(d.next.Proposal.last().Want.Object(), s.Cluster.Object(), path):
	default:
		note := newNote(d.Key, d.doc, ReasonValuesHeld, cmp.Or(path[1:].String(), "every value")+" "+why)
		note.ID = id
		note.Message += fmt.Sprintf(" with: backflow resolve %s -n %s --allow %s", d.Target.Name, d.Target.Namespace, id)
		d.next.HeldValues, s.Masked = append(d.next.HeldValues, *note), append(slices.Clip(s.Masked), path)
	}
}

func mergeValues(d *decision) verdict {
	s, r := &d.sides, d.doc.Release
	s.ToCluster, s.Prune, s.delivered = false, false, true
	upgraded, passed := r.Revision != d.next.Origin.Revision, s.Base.Passed
	if r.Revision < d.next.Origin.Revision || d.next.Restored {
		// The release was installed anew, or came from a backup.
		s.Base, passed = Base{}, ""
	}
	d.next.Origin, d.next.Restored = Origin{Release: r.Name, Revision: r.Revision}, false

	// At first a difference is taken for a commit that is not installed yet. So is what a pipeline installs of an earlier commit.
	_, later, late := strings.Cut(passed, s.read(s.Cluster).digest())
	if !d.hasBase() || upgraded && late {
		s.Base, passed = Agreed(object.Pack(object.Restore(s.Cluster.Object(), s.Git.Object(), r.Withheld))), later
	}
	s.Base.Passed = ""
	holdDropped(d)
	if d.result = s.merge(); d.result.Action == conflict && choice(d) != Hold {
		s.OnConflict, s.picked, d.chosen = choice(d), true, true
		// Values that lose are in Helm's history, and need no place in Git's.
		d.result = s.merge()
		if d.result.Archive = ""; s.read(d.result.Want).same(s.read(s.Git)) {
			d.result = compare(*s).from(d.result.Base)
		}
	}
	if d.result.Action == Nothing || d.result.Action == drift {
		s.Base = d.result.Base
		// A held value is in neither half, so both get Git's. Once it is allowed it is the cluster's change.
		half := func(doc object.Content) object.Content {
			return object.Pack(object.Restore(doc.Object(), s.Git.Object(), s.Masked))
		}
		s.Base.Git, s.Base.Cluster = half(s.Base.Git), half(s.Base.Cluster)
	}
	// A commit and its revert leave the sides agreed, and the pipeline may yet install the first.
	if s.Base.Passed = passed; d.result.Action == drift {
		s.Base = compare(*s).passing()
	} else if d.result.Action == Nothing && upgraded {
		s.Base.Passed = ""
	}
	return proceed
}
