package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
)

// excuseControllers takes out of the merge the fields whose live value no person chose. They
// are masked, unless a commit changes one: that is a person's, and is applied like any other.
func excuseControllers(d *decision) verdict {
	s := &d.sides
	if s.Cluster == "" {
		return proceed
	}
	excuses := slices.DeleteFunc(d.Schema.Excuses(d.Live, grounds(d, d.IgnoreManagers)), func(e intent.Excuse) bool { return d.isKept(e.Path) })
	followIgnored(d, excuses)
	if len(excuses) == 0 {
		return proceed
	}
	git, gitBase, cluster := s.read(s.Git).fields, s.read(s.Base.Git).fields, s.read(s.Cluster).fields
	var masked, accepted []object.Path
	for _, e := range excuses {
		spelled, now := slotAt(git, e.Path), slotAt(cluster, e.Path)
		switch {
		case s.Base.hasReceipt() && (spelled.Present || e.Evidence == intent.OmittedByTool):
			// The file cannot be read, so it could be rewritten only without this key.
			continue
		case e.Evidence == intent.PlatformKey && !spelled.Present:
			// Taking one out of a file must not take it off the object.
			masked = append(masked, e.Path)
		case e.Evidence == intent.OmittedByTool, d.hasBase() && !spelled.Equal(slotAt(gitBase, e.Path)):
			accepted = append(accepted, e.Path)
		default:
			masked = append(masked, e.Path)
		}
		if e.Evidence == intent.SetByTool {
			noteUnmatched(d, e.Path, now, spelled, slotAt(gitBase, e.Path))
		}
		if !spelled.Equal(now) && (spelled.Present || e.Evidence == intent.IgnoredManager || e.Evidence == intent.AddedByController) {
			d.excused = append(d.excused, e.Path.String()+" ("+describeExcuse(e, d.Live.Tool)+")")
		}
	}
	s.Masked = slices.Concat(s.Masked, masked)
	if len(accepted) > 0 {
		s.Base = s.accepting(accepted)
	}
	return proceed
}

func grounds(d *decision, ignored []string) intent.Grounds {
	s := d.sides
	return intent.Grounds{
		Document: s.Git, BaseDocument: s.Base.Git, BaseIntent: s.Base.Cluster,
		IgnoreManagers: ignored, Delivered: d.next.Coverage == MirrorOnly, Enforced: !d.ToGit,
	}
}

// followIgnored keeps on record whose values are left alone. When one of those managers is no longer
// ignored, its values are no edits that came after the last commit, so the base is unsure of them.
func followIgnored(d *decision, excuses []intent.Excuse) {
	s := &d.sides
	if s.Base.hasReceipt() {
		return
	}
	var managers []string
	for _, e := range excuses {
		if e.Evidence == intent.IgnoredManager {
			managers = append(managers, e.Manager)
		}
	}
	slices.Sort(managers)
	s.ignoring = strings.Join(slices.Compact(managers), "\n")
	if !d.hasBase() || s.Base.Ignoring == s.ignoring {
		return
	}
	unsure := s.Base.unsure()
	for _, e := range d.Schema.Excuses(d.Live, grounds(d, strings.Split(s.Base.Ignoring, "\n"))) {
		if e.Evidence == intent.IgnoredManager && !slices.Contains(d.IgnoreManagers, e.Manager) {
			unsure = append(unsure, e.Path)
		}
	}
	s.Base.Unsure, s.Base.Ignoring = listPaths(unsure), s.ignoring
}

// accepting returns the base with the live values of these fields in its cluster half, where they are no one's edit.
func (in Sides) accepting(paths []object.Path) Base {
	b := cmp.Or(in.Base, Agreed(in.Git))
	b.Cluster = object.Pack(object.Restore(in.Schema.Normalize(b.Cluster.Object()), in.Cluster.Object(), paths))
	return b.sureOf(paths)
}

func slotAt(o object.Map, path object.Path) object.Slot {
	value, present := object.Lookup(o, path)
	return object.Slot{Value: value, Present: present}
}

func describeExcuse(e intent.Excuse, tool intent.Tool) string {
	switch e.Evidence {
	case intent.IgnoredManager:
		return e.Manager + ", in ignoreManagers"
	case intent.SetByTool:
		if tool == intent.Helm {
			return "set by Helm"
		}
		return e.Manager + ", for " + string(tool)
	case intent.OmittedByTool:
		return "left out by " + string(tool)
	default:
		return cmp.Or(e.Manager, "the platform")
	}
}

// noteExcused names what the merge left out, so that a misjudged edit cannot vanish unseen.
func noteExcused(d *decision) {
	if len(d.excused) > 0 {
		d.report(Skipped, ReasonSetByController, "neither committed nor reverted: "+strings.Join(d.excused, ", "))
	}
}

// LeftToControllers reports whether an entry of status.skipped is a difference that no person made.
func LeftToControllers(n v1alpha1.Note) bool {
	return n.Reason == ReasonSetByController || n.Reason == ReasonExpired
}
