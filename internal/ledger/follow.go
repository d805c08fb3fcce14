package ledger

import (
	"context"
	"errors"
	"slices"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/branch"
	"github.com/backflow-dev/backflow/internal/object"
)

// ErrRewritten means that the last synced commit is no longer on the branch, so no base is valid.
var ErrRewritten = errors.New("the branch was rewritten")

func (l *Ledger) touch(key object.Key) {
	l.keepBase(key)
	l.options.Changed(key)
}

// Relocate follows a change of the cluster that bears on the documents.
func (l *Ledger) Relocate(ctx context.Context) error {
	_, err := l.reindex(func(touch func(object.Key)) error { return l.Source.Relocate(ctx, touch) })
	return err
}

// Advance takes in other people's commits, up to head. After ErrRewritten, use StartOver.
func (l *Ledger) Advance(ctx context.Context, head *git.Snapshot) error {
	if head.Commit() == l.head {
		return nil
	}
	if at := l.at(); !at.IsZero() {
		commits, found, err := l.options.History.Since(ctx, head.Commit(), at)
		if err != nil {
			return err
		} else if !found {
			return ErrRewritten
		}
		if err := l.trace(ctx, commits); err != nil {
			return err
		}
	}
	return l.follow(ctx, head)
}

// trace reads the commits one by one, if any of them may be the merge of a proposal.
func (l *Ledger) trace(ctx context.Context, newestFirst []git.Commit) error {
	if !l.HasProposals() {
		return nil
	}
	for i, c := range slices.Backward(newestFirst) {
		if i > 0 && branch.RoundOf(c) != "" && branch.RoundOf(newestFirst[i-1]) != "" {
			// A request's commits count as one: it may carry a closed request's along, and take them back.
			continue
		}
		snapshot, err := l.options.History.At(c.Hash)
		if err != nil {
			return err
		}
		if err := l.follow(ctx, snapshot); err != nil {
			return err
		}
	}
	return nil
}

// HasProposals reports whether the fate of a pull request matters to the target.
func (l *Ledger) HasProposals() bool {
	for _, state := range l.Unsettled() {
		if state.Proposal != nil {
			return true
		}
	}
	return false
}

// reindex has the source change its documents, and tells the proposals of it.
func (l *Ledger) reindex(read func(touch func(object.Key)) error) (changed bool, err error) {
	proposed := map[object.Key]object.Content{}
	err = read(func(key object.Key) {
		if _, seen := proposed[key]; !seen && l.Get(key).Proposal != nil {
			proposed[key] = l.Document(key).Content
		}
		changed = true
		l.touch(key)
	})
	for key, before := range proposed {
		l.Set(key, l.Get(key).DocumentChanged(before, l.Document(key).Content))
	}
	return changed, err
}

func (l *Ledger) follow(ctx context.Context, to *git.Snapshot) error {
	changed, err := l.reindex(func(touch func(object.Key)) error {
		return l.Source.Sync(ctx, to, func(key object.Key) {
			l.noteEdit(key)
			touch(key)
		})
	})
	for key, state := range l.Unsettled() {
		if state.StaleAfterCommit(changed) {
			l.options.Changed(key)
		}
	}
	if changed {
		// A batch is pushed only onto the documents that it was drafted on.
		l.othersCommitted, l.push, l.editedAt = true, nil, to.Commit()
	}
	if err == nil {
		l.head = to.Commit()
	}
	return err
}

// Landed takes a batch that is on the branch, with its last commit. After an error, Recover finds that commit.
func (l *Ledger) Landed(ctx context.Context, batch *branch.Batch, commit *git.Snapshot) error {
	if err := l.Source.Sync(ctx, commit, l.touch); err != nil {
		return err
	}
	for c := range batch.Changes() {
		state := l.Get(c.Key)
		l.Deletions.Count(state, l.options.Clock.Now())
		l.Set(c.Key, state.Committed(c.Step, c.Path))
		// What Git alone changed may now be due in the cluster.
		l.options.Changed(c.Key)
	}
	switch stored := l.stored; {
	case stored == nil || stored.Next == nil:
	case l.push == nil || l.push.Batch != batch:
		// An earlier push has landed late, and the record is about another.
		l.stored = nil
	case stored.Next.Files == l.push.files:
		stored.Bases, stored.Next = Bases{Commit: commit.Commit().String(), Exceptions: stored.Next.Exceptions}, nil
	}
	l.head, l.push = commit.Commit(), nil
	return nil
}

// Forget drops the bases of the objects that match.
func (l *Ledger) Forget(match func(object.Key) bool) {
	for _, key := range slices.Collect(l.Keys()) {
		if match(key) {
			l.Set(key, l.Get(key).WithoutBase())
			l.options.Changed(key)
		}
	}
}
