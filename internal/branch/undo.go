package branch

import (
	"fmt"
	"slices"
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
	// Overrides is set if it hides a change of a base.
	Overrides bool
	// Restored are the documents that it brings back, but for Secrets.
	Restored []object.Content
}

// Undo returns what the batch takes back, or nil. That is always its last commit.
func (b *Batch) Undo() *Undo {
	if len(b.Commits) == 0 {
		return nil
	}
	return b.Commits[len(b.Commits)-1].Undo
}

// TrustsBefore reports whether the files before the last of these commits, which lead back from the head, may be signed again.
// Without that check, the undo of a revert would bring back what a stranger pushed.
func (l *Link) TrustsBefore(newestFirst []git.Commit) (bool, error) {
	u, parent := l.upstream(), firstParent(newestFirst[len(newestFirst)-1])
	switch {
	case u.TrustedKeys == nil:
		return true, nil
	case parent.IsZero() || slices.ContainsFunc(newestFirst, func(c git.Commit) bool { return c.Hash == u.TrustFrom }):
		return false, nil
	case parent == u.TrustFrom:
		return true, nil
	}
	u.Now = l.branch.Clock.Now()
	suspect, err := u.inspect(parent)
	return suspect == nil && err == nil, err
}

// Undone returns the hash of the commit that one takes back, or "".
func Undone(c git.Commit) string { return trailer(c, trailerUndo) }

// Warning says what a person must do later, if anything. u may be nil.
func (u *Undo) Warning() string {
	if u == nil || !u.Overrides {
		return ""
	}
	return "It patches this overlay, and so hides later changes of those fields in the base. Undo it once the base is mended."
}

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
	return strings.TrimSuffix(subject, ": "), strings.TrimSpace(bullets(lines, len(lines)) + "\n\n" + u.Warning())
}
