package v1alpha1

import (
	"fmt"
	"path"
)

// GitTargetStatus says how far the two sides agree. Each list is capped, and has a total beside it.
type GitTargetStatus struct {
	CommonStatus `json:",inline"`
	SyncStatus   `json:",inline"`
}

// SyncStatus is the result of comparing the two sides.
type SyncStatus struct {
	// SyncedCommit is the last commit that was compared with the cluster.
	SyncedCommit string `json:"syncedCommit,omitempty"`
	// ObjectCount counts the selected objects in the cluster.
	// +optional
	ObjectCount int32 `json:"objectCount"`
	// PendingCount counts the changes that have yet to reach the other side.
	// +optional
	PendingCount int32 `json:"pendingCount"`
	// ProposedCount counts the changes that await review, in the request at PullRequestURL.
	ProposedCount  int32  `json:"proposedCount,omitempty"`
	PullRequestURL string `json:"pullRequestURL,omitempty"`
	// DriftCount counts the differences that the direction leaves alone.
	// +optional
	DriftCount int32 `json:"driftCount"`
	// HelmCount counts the objects left out because Helm installed them.
	HelmCount int32 `json:"helmCount,omitempty"`
	// MirrorOnlyCount counts the objects that are never applied because Flux or Argo CD applies them.
	MirrorOnlyCount int32 `json:"mirrorOnlyCount,omitempty"`

	ConflictCount int32      `json:"conflictCount,omitempty"`
	Conflicts     []Conflict `json:"conflicts,omitempty"`

	FailureCount int32  `json:"failureCount,omitempty"`
	Failures     []Note `json:"failures,omitempty"`

	HeldDeletionCount int32  `json:"heldDeletionCount,omitempty"`
	HeldDeletions     []Note `json:"heldDeletions,omitempty"`
	// HeldDeletionsID names this very set of held deletions, so that an approval covers no other.
	HeldDeletionsID string `json:"heldDeletionsID,omitempty"`

	// Plan lists what a dry run or a suspended target would do.
	Plan []Note `json:"plan,omitempty"`
	// Drift lists the differences that driftCount counts.
	Drift []Note `json:"drift,omitempty"`

	SkippedCount int32 `json:"skippedCount,omitempty"`
	// Skipped lists what is left alone on purpose, and why.
	Skipped []Note `json:"skipped,omitempty"`
}

// ObjectID identifies a synced object.
type ObjectID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// String reads like "Deployment app/web".
func (id ObjectID) String() string { return id.Kind + " " + path.Join(id.Namespace, id.Name) }

// Note says something about an object, a file or a resource.
type Note struct {
	ObjectID `json:",inline"`
	Path     string `json:"path,omitempty"`
	Line     int32  `json:"line,omitempty"`
	Reason   string `json:"reason"`
	Message  string `json:"message"`
}

// String reads like a compiler's message: file, line, object, text.
func (n Note) String() string {
	text := n.Message
	if n.Name != "" {
		text = n.ObjectID.String() + ": " + text
	}
	switch {
	case n.Line > 0:
		return fmt.Sprintf("%s:%d: %s", n.Path, n.Line, text)
	case n.Path != "":
		return n.Path + ": " + text
	default:
		return text
	}
}

// Conflict is an object that both sides changed.
type Conflict struct {
	ObjectID `json:",inline"`
	Path     string `json:"path,omitempty"`
	// Commit and ResourceVersion are the versions in which the conflict was found.
	Commit          string `json:"commit,omitempty"`
	ResourceVersion string `json:"resourceVersion,omitempty"`
	// ID changes whenever either side's version does, so that a choice covers only what was seen.
	ID         string          `json:"id"`
	FieldCount int32           `json:"fieldCount"`
	Fields     []FieldConflict `json:"fields,omitempty"`
	// ClosedPullRequest is set when the object is held because this request was closed without a merge.
	ClosedPullRequest string `json:"closedPullRequest,omitempty"`
}

// FieldConflict gives the three values of a field as JSON. An absent value is empty.
type FieldConflict struct {
	// Path is "." when one side deleted the object.
	Path    string `json:"path"`
	Base    string `json:"base,omitempty"`
	Git     string `json:"git,omitempty"`
	Cluster string `json:"cluster,omitempty"`
}
