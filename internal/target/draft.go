package target

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/backflow-dev/backflow/internal/branch"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/plan"
	"github.com/backflow-dev/backflow/internal/source"
)

// The changes of further authors in one window share a commit, which names them as co-authors.
const maxAuthors = 50

// draft is a set of steps, put into files. It stays good until a step or a file that it read changes.
type draft struct {
	steps map[object.Key]*plan.Step
	// batch has only what depends on the files.
	batch branch.Batch
	// documents are the source's Outcome.
	documents map[object.Key]object.Document
}

// newDraft makes a commit for each author, after one for the versions that lost a conflict.
// A step that no file can take fails, and is left out.
func newDraft(ctx context.Context, s *session, steps map[object.Key]*plan.Step) (*draft, error) {
	files := s.ledger.Source
	archive, edits := files.Draft(), files.Draft()
	d := &draft{steps: steps, batch: branch.Batch{Target: s.Target, Base: files.Snapshot()}}
	for _, group := range byAuthor(s, steps) {
		var archived, changed []branch.Change
		prepare(ctx, edits, group, s.view.Review)
		for _, c := range group {
			credited := c
			if err := put(ctx, s, archive, edits, &c); ctx.Err() != nil {
				return nil, ctx.Err()
			} else if err != nil {
				delete(steps, c.Key)
				continue
			}
			if c.Archive != "" {
				// Its authors made the version that lost. They did not restore Git's.
				archived, c.Credit = append(archived, credited), branch.Credit{Through: c.Credit.Through}
			}
			changed = append(changed, c)
		}
		if err := errors.Join(d.commit(archive, archived, true), d.commit(edits, changed, false)); err != nil {
			return nil, err
		}
	}
	d.batch.Inputs, d.documents = edits.Inputs(), edits.Outcome()
	if len(d.batch.Commits) > 0 && d.batch.Commits[0].Archive {
		d.batch.Inputs = source.AllInputs{d.batch.Inputs, archive.Inputs()}
	}
	s.log.Debug("drafted", "commit", s.ledger.Commit(), "objects", len(steps))
	return d, nil
}

func (d *draft) commit(from source.Draft, changes []branch.Change, archive bool) error {
	if len(changes) == 0 {
		return nil
	}
	files, err := from.Files()
	d.batch.Commits = append(d.batch.Commits, branch.Commit{Files: files, Changes: changes, Archive: archive})
	return err
}

// prepare lets the source check a commit's edits together. One that depends on its archive is left to put.
func prepare(ctx context.Context, d source.Draft, changes []branch.Change, review plan.Review) {
	var edits []source.Edit
	for _, c := range changes {
		if c.Archive == "" && c.File == nil {
			edits = append(edits, editOf(c.Step, c.Want, nil, review))
		}
	}
	source.Prepare(ctx, d, edits)
}

// put makes a change's edits and fills in its Path, or tells plan that it cannot be written.
func put(ctx context.Context, s *session, archive, edits source.Draft, c *branch.Change) (err error) {
	state := s.ledger.Get(c.Key)
	if c.Archive != "" {
		path, err := archive.Put(ctx, editOf(c.Step, c.Archive, c.ArchiveFile, s.view.Review))
		if err != nil && ctx.Err() == nil {
			next, gitWins := state.ArchiveNotWritable(path, err, errors.Is(err, source.ErrInexpressible), s.view.Review)
			s.set(c.Key, next)
			if gitWins {
				s.env.Announce(s.Target, ReasonReverted, "Git wins a conflict, and history cannot hold the cluster's version: "+next.Note.Message)
				s.dirty[c.Key] = true
			}
		}
		if err != nil {
			return err
		}
		c.Path = path
	}
	path, err := edits.Put(ctx, editOf(c.Step, c.Want, c.File, s.view.Review))
	if err != nil && ctx.Err() == nil {
		next := state.NotWritable(path, err)
		if s.set(c.Key, next); next.Undeletable != "" {
			s.dirty[c.Key] = true
		}
	}
	if path != "" {
		c.Path = path
	}
	c.SideEffects = source.SideEffects(edits, c.Key)
	return err
}

// byAuthor puts first what is no one's, which includes every restoring of Git's version.
func byAuthor(s *session, steps map[object.Key]*plan.Step) [][]branch.Change {
	groups, places := [][]branch.Change{nil}, map[branch.Author]int{{}: 0}
	for _, key := range slices.SortedFunc(maps.Keys(steps), object.Key.Compare) {
		c := branch.Change{Step: steps[key], Path: steps[key].Document.Path, Credit: s.inbox.edits.credit(steps[key], s.synced)}
		var author branch.Author
		if c.Archive == "" {
			author = c.Credit.Author
		}
		if _, known := places[author]; !known && len(groups) <= maxAuthors {
			places[author], groups = len(groups), append(groups, nil)
		}
		groups[places[author]] = append(groups[places[author]], c)
	}
	return groups
}

func editOf(step *plan.Step, want object.Content, encrypted []byte, review plan.Review) source.Edit {
	return source.Edit{Key: step.Key, Resource: step.Resource.Resource, Want: want, Schema: step.Sides.Schema, Encrypted: encrypted, Reviewed: review.Required}
}
