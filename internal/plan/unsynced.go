package plan

import (
	"fmt"
	"slices"

	"github.com/backflow-dev/backflow/api/v1alpha1"
)

// unsyncedReasons leave a document without effect, though nothing in Git asks for that. Sources give those in quotes.
var unsyncedReasons = []string{
	ReasonNotSelected, ReasonManagedElsewhere, ReasonSecretsSkipped, ReasonNotDecryptable, ReasonKindNotServed, ReasonNamespaceMissing,
	"Symlink", "LocalConfig", "ReleaseSecrets", "ReleaseNotInstalled", "ReleaseNotApplied",
}

// IsUnsynced reports whether a note of status.skipped is about a document that the target does not sync.
func IsUnsynced(n v1alpha1.Note) bool {
	return n.Path != "" && slices.Contains(unsyncedReasons, n.Reason)
}

// Unsynced returns those notes.
func Unsynced(s v1alpha1.SyncStatus) []v1alpha1.Note {
	return slices.DeleteFunc(slices.Clone(s.Skipped), func(n v1alpha1.Note) bool { return !IsUnsynced(n) })
}

// UnsyncedSummary names the first of them, or is empty.
func UnsyncedSummary(s v1alpha1.SyncStatus) string {
	notes := Unsynced(s)
	switch more := len(notes) - 1; {
	case more < 0:
		return ""
	case int(s.SkippedCount) > len(s.Skipped):
		return notes[0].String() + " (see status.skipped for more)"
	case more > 0:
		return fmt.Sprintf("%s (and %d more)", notes[0], more)
	default:
		return notes[0].String()
	}
}
