package ledger

import (
	"github.com/backflow-dev/backflow/internal/object"
)

// This file is what the order of applies needs to know of other people's commits.

// noteEdit comes before such a commit changes an object's documents.
func (l *Ledger) noteEdit(key object.Key) {
	if _, noted := l.edits[key]; !noted && l.options.Waves {
		l.edits[key] = l.Document(key).Content
	}
}

// TakeEdits returns the objects whose document such a commit has changed since the last call, under ordering: Waves.
// Until then the record says that there are some, so that a crash cannot keep the hooks from running.
func (l *Ledger) TakeEdits() (keys []object.Key) {
	if len(l.edits) == 0 {
		return nil
	}
	for key, before := range l.edits {
		if before != l.Document(key).Content {
			keys = append(keys, key)
		}
	}
	l.edits = map[object.Key]object.Content{}
	return keys
}

// EditedAt returns a commit that has every change of the documents that others have made.
func (l *Ledger) EditedAt() string { return l.editedAt.String() }

// NewMark returns the value of the applied annotation for a new write.
func (l *Ledger) NewMark() string {
	l.applies++
	return mark{l.options.Target.UID, l.applies, l.at()}.String()
}
