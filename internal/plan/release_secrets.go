package plan

import (
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/object"
)

// The rules of this file are about the fields of a rendered object that Git cannot share: the random and the secret ones.

// maskUnshareable takes them out of the merge.
func maskUnshareable(d *decision) verdict {
	s, r := &d.sides, d.doc.Release
	if r == nil {
		return proceed
	}
	if s.Cluster == "" {
		recallRandom(d)
		return proceed
	}
	git, cluster := s.read(s.Git), s.read(s.Cluster)
	paths := slices.Concat(s.varying(s.Git, r.Variant), s.varying(r.Installed, r.InstalledVariant))
	var random []object.Path
	if r.Applied {
		random = keepRandom(d, paths)
		paths = slices.Clone(random)
	}
	if r.Secrets != nil && !d.Key.IsSecret() {
		agreed := s.read(s.Base.Cluster).fields
		for _, change := range d.Schema.Diff(git.fields, cluster.fields) {
			// A secret that backflow has applied there is Git's to replace.
			ours := r.Applied && slotAt(agreed, change.Path).Equal(slotAt(cluster.fields, change.Path))
			if !ours && slices.ContainsFunc(r.Secrets, func(secret string) bool { return mentions(change.To, secret) && !mentions(change.From, secret) }) {
				paths = append(paths, change.Path)
			}
		}
	}
	for _, path := range paths {
		manager := d.Live.ManagerOf(path)
		edited := manager != "" && manager != "backflow" && !slices.Contains(d.IgnoreManagers, manager) && !d.Live.SetByTool(path)
		// Where backflow made a random value, a person may replace it.
		if edited && !d.Key.IsSecret() && !slices.ContainsFunc(random, path.Overlaps) && differAt(git.fields, cluster.fields, path) {
			d.unshareable = append(d.unshareable, path.String())
		}
	}
	s.Masked = slices.Concat(s.Masked, paths)
	return proceed
}

// varying returns the fields in which a document differs from its variant, which may be empty.
func (in Sides) varying(doc, variant object.Content) []object.Path {
	if variant == "" {
		return nil
	}
	return comparison{Sides: in}.differences(in.read(doc), in.read(variant))
}

// checkUnshareable tells of a change of such a field, once the object's other changes are done.
func checkUnshareable(d *decision) verdict {
	switch {
	case d.result.Action != Nothing && d.result.Action != drift:
		return proceed
	case d.outdated != nil:
		return d.report(Failed, ReasonRandomValueKept, "Git's change of "+strings.Join(d.outdated, ", ")+
			" is not applied, as that would replace a random value; edit the field by hand, or give the chart that value")
	case d.unshareable != nil && d.ToGit:
		slices.Sort(d.unshareable)
		return d.report(Failed, ReasonNotWritable, "the edit of "+strings.Join(slices.Compact(d.unshareable), ", ")+
			" is not committed, as the field has a value that is secret, held or random; change that value where it comes from, or undo the edit")
	default:
		return proceed
	}
}

// mentions reports whether a value has the text in any of its strings.
func mentions(value any, text string) bool {
	switch value := value.(type) {
	case object.Map:
		for _, field := range value {
			if mentions(field, text) {
				return true
			}
		}
		return false
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return mentions(item, text) })
	default:
		scalar, _ := object.ScalarText(value)
		return strings.Contains(scalar, text)
	}
}

// mentionsAny reports whether a value has a secret of the release, which may be nil.
func mentionsAny(value any, r *object.Release) bool {
	return r != nil && slices.ContainsFunc(r.Secrets, func(secret string) bool { return mentions(value, secret) })
}
