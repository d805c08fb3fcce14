package branch

import (
	"fmt"
	"strings"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/object"
)

// trailerUndo gives the commit that an undo takes back.
const trailerUndo = "Backflow-Undo"

// Undo describes a commit that takes another back. It has none of a target's trailers, as it says nothing of the base.
type Undo struct {
	Commit git.Commit
	// Author asked for it.
	Author           Author
	Changed, Deleted []object.Key
	// Values are the files of Helm values that it changes.
	Values []string
}

// Undo returns what the batch takes back, or nil. That is always its last commit.
func (b *Batch) Undo() *Undo {
	if len(b.Commits) == 0 {
		return nil
	}
	return b.Commits[len(b.Commits)-1].Undo
}

// IsUndo reports whether a commit was made from an Undo.
func IsUndo(c git.Commit) bool { return trailer(c, trailerUndo) != "" }

func (u *Undo) describe() (subject, body string) {
	var lines []string
	for _, key := range u.Changed {
		lines = append(lines, "Restore "+key.String())
	}
	for _, key := range u.Deleted {
		lines = append(lines, "Delete "+key.String())
	}
	for _, path := range u.Values {
		lines = append(lines, fmt.Sprintf("Restore values in %q", path))
	}
	const maxQuoted = 120
	quoted := []rune(u.Commit.Subject)
	if len(quoted) > maxQuoted {
		quoted = append(quoted[:maxQuoted], '…')
	}
	subject = fmt.Sprintf("Undo %.7s: %s", u.Commit.Hash, string(quoted))
	return strings.TrimSuffix(subject, ": "), bullets(lines, len(lines))
}
