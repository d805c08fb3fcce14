package plan

import (
	"slices"
	"strconv"
	"strings"

	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
)

// The rules of this file are about the objects that a Helm chart renders. Their document is the render of Git's values.
// Unless backflow applies the release, they are only mirrored, and whatever Helm, Flux or Argo CD has set is no one's edit.

// Origin is the release that gave an object its base. A render depends on more than the commit, so such a base is always stored.
// It is stored as JSON, so the names of its fields are fixed.
type Origin struct {
	Release string `json:"release"`
	Applied bool   `json:"applied,omitempty"`
	// Revision is the last installed one that the base has taken in.
	Revision int `json:"revision,omitempty"`
	// Random has a line for each field that keeps its random value; see keepRandom.
	Random string `json:"random,omitempty"`
}

// ReleaseStanding says what a source knows of a release.
type ReleaseStanding struct {
	// Described is false once neither the folder nor the spec names it.
	Described bool
	// Current is false while it does not render, or does not match what is installed.
	Current bool
}

// ReleaseOf names the release that gives an object its document, or that last did. It is empty if there is none.
func ReleaseOf(docs []object.Document, s State) string {
	switch {
	case len(docs) == 0:
		return s.Origin.Release
	case docs[0].Release != nil:
		return docs[0].Release.Name
	default:
		return ""
	}
}

// withRelease returns the facts as the object's release bears on what can be seen.
func (f Facts) withRelease(s State) Facts {
	name := ReleaseOf(f.Documents, s)
	switch {
	case f.Release.Described && !f.Release.Current:
		// The source says why. Nothing is written or pruned, and the base stays.
		f.Visibility, f.Denied = Unknown, false
	case name != "" && f.Key.IsValues() && len(f.Documents) == 1:
		r := f.Documents[0].Release
		f.Visibility, f.Live = Known, &intent.Live{Intent: r.Installed, ResourceVersion: strconv.Itoa(r.Revision), Tool: intent.Helm}
	case f.Visibility == Known && f.Key.IsSecret() && f.Encryption.Off && !f.Release.Described:
		// Secrets are watched only for the sake of the rendered ones.
		f.Visibility = Secret
	}
	return f
}

func (d *decision) rendered() bool { return d.next.Origin != Origin{} }

// checkRendered says who delivers a rendered object, and gives no file to any other that a chart made.
func checkRendered(d *decision) verdict {
	s, r, was := &d.sides, d.doc.Release, d.next.Origin
	switch {
	case r != nil:
		if !d.rendered() || was.Applied != r.Applied {
			s.Base, was = Base{}, Origin{}
		}
		d.next.Origin = Origin{Release: r.Name, Applied: r.Applied, Revision: was.Revision, Random: was.Random}
	case d.rendered() && (s.Git != "" || !d.Release.Described):
		// Neither a file that takes the object over nor a release that left the spec makes for a deletion.
		s.Base, d.next.Origin = Base{}, Origin{}
	}
	switch {
	case !d.rendered():
		return leaveUnrendered(d)
	case d.next.Origin.Applied:
		s.Prune = s.Prune && annotation(s.Cluster, "helm.sh/resource-policy") != "keep"
		return leaveUnrendered(d)
	case s.Git == "" && d.Live != nil:
		d.next.Coverage = MirrorOnly
		return d.report(Drifted, ReasonDrift, "its release no longer renders it, which is not installed yet")
	}
	// A missing object may be on its way in or out with its release, so no value is changed for it.
	s.ToCluster, s.Prune, s.delivered = false, false, true
	if d.Live != nil {
		d.next.Coverage = MirrorOnly
	}
	return proceed
}

// leaveUnrendered keeps a chart's object from getting a plain file, which would be a second document once its release is known.
func leaveUnrendered(d *decision) verdict {
	live := d.Live
	if !d.Helm || live == nil || d.sides.Git != "" || d.hasBase() || d.next.Attempts != nil {
		return proceed
	}
	if live.Tool != intent.Helm && live.Labels["app.kubernetes.io/managed-by"] != "Helm" {
		return proceed
	}
	d.next.Coverage = HelmInstalled
	return stop
}

// forgetOrigin follows the rules.
func forgetOrigin(d *decision) {
	switch {
	case !d.rendered():
	case d.doc.Release == nil && !d.hasBase() && d.next.Attempts == nil:
		d.next.Origin = Origin{}
	case d.doc.Release == nil && d.Visibility == Unknown:
		// If its release renders again without it, no change of a document says so.
		d.next.Recheck = AfterAnyChange
	}
}

// followRelease takes into the base what has been installed since the last decision.
func followRelease(d *decision) verdict {
	s, r := &d.sides, d.doc.Release
	if !s.delivered || s.Git == "" || s.Cluster == "" {
		return proceed
	}
	upgraded := r.Revision != d.next.Origin.Revision || !d.hasBase()
	if d.next.Origin.Revision = r.Revision; !d.hasBase() {
		// So an edit from before backflow's time is committed, and a commit that is not installed yet stays.
		if s.Base = Agreed(r.Installed); !d.hasBase() {
			return proceed
		}
	}
	c, installed := compare(*s), s.read(r.Installed).fields
	var arrived, unowned []object.Path
	for _, path := range c.differences(c.gitBase, c.git) {
		// An upgrade sets every field that it has, but removes only those that Helm had set.
		value := slotAt(c.git.fields, path)
		if value.Equal(slotAt(c.cluster.fields, path)) || upgraded && value.Present && value.Equal(slotAt(installed, path)) {
			arrived = append(arrived, path)
		}
	}
	if arrived != nil {
		half := func(doc object.Content) object.Content {
			return object.Pack(object.Restore(d.Schema.Normalize(doc.Object()), c.git.fields, arrived))
		}
		s.Base.Git, s.Base.Cluster = half(s.Base.Git), half(s.Base.Cluster)
	}
	if !upgraded {
		return proceed
	}
	// What has no manager after an upgrade was added or dropped by the server.
	for _, path := range c.differences(s.read(s.Base.Cluster), c.cluster) {
		if d.Live.ManagerOf(path) == "" && !d.isKept(path) {
			unowned = append(unowned, path)
		}
	}
	if unowned != nil {
		s.Base = s.accepting(unowned)
	}
	return proceed
}

// holdUndeletable makes a conflict of a deletion that no value gives, as a person cannot undo that by hand.
func holdUndeletable(d *decision) verdict {
	switch {
	case d.result.Action != Commit || d.result.Want != "":
		d.next.Undeletable = ""
	case d.next.Undeletable == "":
	case choice(d) == PreferGit:
		d.result, d.chosen = letGitWin(d.sides), true
	default:
		d.result = result{Action: conflict, Why: "its deletion cannot be committed: " + d.next.Undeletable + "; --take git creates it again"}
	}
	return proceed
}

// noteUnmatched looks at a field that Argo CD has set. There is no record of what it rendered, so the objects have to tell.
func noteUnmatched(d *decision, path object.Path, live, git, base object.Slot) {
	tracking := object.FieldPath("metadata", "labels", "app.kubernetes.io/instance")
	if !d.sides.delivered || d.doc.Release.Revision != 0 || path.Overlaps(tracking) {
		return
	}
	if !d.hasBase() {
		base = git
	}
	if base.Present && !live.Equal(base) && !live.Equal(git) {
		d.unmatched = append(d.unmatched, path.String())
	}
}

// checkRenderMatches writes no value for a chart that may not be the one in use.
func checkRenderMatches(d *decision) verdict {
	if d.result.Action != Commit || d.unmatched == nil {
		return proceed
	}
	slices.Sort(d.unmatched)
	return d.report(Failed, ReasonReleaseMismatch, "its edit is not committed, as the chart with Git's values does not render what "+
		string(d.Live.Tool)+" applied at "+strings.Join(d.unmatched, ", ")+"; sync the Application, or correct its chart and values")
}
