package plan

import "github.com/backflow-dev/backflow/internal/object"

// Unapplied reports whether Git has a change of the object that the cluster lacks and is meant to get. doc is empty if it has none.
func (s State) Unapplied(doc object.Content) bool {
	switch {
	case s.Phase == Writing || s.Phase == Waiting || s.Note != nil && s.Note.Reason == ReasonApplyFailed:
		return true
	case s.Phase == InSync || s.Phase == Skipped || s.Phase == Hook || s.Phase == Proposed && !s.Waits:
		return false
	case s.Phase == Drifted:
		// Another tool is to apply it.
		return doc != "" && s.Base.Git != "" && s.Base.Git != doc
	default:
		return s.Base.Git != doc
	}
}
