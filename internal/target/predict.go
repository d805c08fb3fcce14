package target

import (
	"context"
	"slices"

	"github.com/backflow-dev/backflow/internal/source"
)

// predict drafts the commits that a paused target has planned, and throws the draft away. That tells which no file can take.
func predict(ctx context.Context, s *session) {
	var edits []source.Edit
	for _, state := range s.ledger.Unsettled() {
		if state.Untried() {
			edits = append(edits, editOf(state.Step, state.Step.Want, nil, s.view.Review))
		}
	}
	if len(edits) == 0 || s.ledger.Source.Blocker() != nil {
		return
	}
	slices.SortFunc(edits, func(a, b source.Edit) int { return a.Key.Compare(b.Key) })
	d := s.ledger.Source.Draft()
	source.Prepare(ctx, d, edits)
	for _, edit := range edits {
		path, err := d.Put(ctx, edit)
		if ctx.Err() != nil {
			return
		}
		s.set(edit.Key, s.ledger.Get(edit.Key).Tried(path, err))
	}
}
