package worker

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/syncer"
)

// maxReviewed is the largest file of a reviewer's that is carried along.
const maxReviewed = 64 << 20

// round is the commits on the proposal branch that belong to one request. Each of ours names it in a trailer.
type round struct {
	// after is the number of the request that ended before it, and from the commit that it was built on.
	after int
	from  git.Hash
	// edits are oldest first.
	edits []edit
}

// edit is one commit's change to one file.
type edit struct {
	path          string
	before, after *git.Snapshot
	// ours is false for a reviewer's edit, and takesBack is set for one of ours that no target made.
	ours, takesBack bool
	// reviewed is set for a reviewer's edit, and for one of ours whose commit was amended.
	reviewed bool
}

func (r round) label() string { return fmt.Sprintf("%d %s", r.after, r.from) }

func roundOf(c git.Commit) (r round, ours bool) {
	var from string
	_, err := fmt.Sscanf(syncer.ProposalLabel(c), "%d %s", &r.after, &from)
	if err == nil {
		r.from, err = git.ParseHash(from)
	}
	return r, err == nil
}

// lastRound reads the round at the tip of the proposal branch. It returns false if we never committed there.
func (u *upstream) lastRound(ctx context.Context) (last round, found bool, err error) {
	tip := u.review.tip.Commit()
	var commits []git.Commit
	for limit := 1; !found && limit <= 16*16; limit *= 16 {
		if commits, _, err = u.store.History(ctx, u.config.Remote, tip, git.Hash{}, limit); err != nil {
			return last, false, err
		}
		for i := 0; i < len(commits) && !found; i++ {
			last, found = roundOf(commits[i])
		}
	}
	if !found {
		return round{}, false, nil
	}
	commits, reached, err := u.Since(ctx, tip, last.from)
	if err != nil || !reached {
		// Someone rewrote the branch, so a new round begins.
		return round{after: -1}, true, err
	}
	for _, c := range commits {
		if c.Hash != tip || len(c.Parents) == 0 {
			continue
		}
		// A merge brings only what the branch has anyway, and a rebase puts the branch's commits beneath ours.
		if tip = c.Parents[0]; len(c.Parents) == 1 {
			edits, err := u.editsOf(c)
			if err != nil {
				return last, false, err
			}
			last.edits = append(last.edits, edits...)
		}
	}
	slices.Reverse(last.edits)
	return last, true, nil
}

func (u *upstream) editsOf(c git.Commit) (edits []edit, err error) {
	ours := syncer.ProposalLabel(c) != ""
	e := edit{ours: ours, takesBack: ours && !syncer.NamesTarget(c), reviewed: !ours}
	if e.before, err = u.store.At(c.Parents[0]); err != nil {
		return nil, err
	}
	if e.after, err = u.store.At(c.Hash); err != nil {
		return nil, err
	}
	if ours {
		if e.reviewed, err = syncer.Amended(c, e.before, e.after); err != nil {
			return nil, err
		}
	}
	err = e.after.Diff(e.before, git.Path{}, func(path string, _ git.Entry, _ bool) error {
		e.path = path
		edits = append(edits, e)
		return nil
	})
	return edits, err
}

// replay repeats the edits that keep accepts, each unless its file has become something else.
func (r round) replay(onto *git.Snapshot, keep func(edit) bool) (*git.Snapshot, error) {
	sources := map[string]*git.Snapshot{}
	for _, e := range r.edits {
		current := sources[e.path]
		if current == nil {
			current = onto
		}
		if !keep(e) {
			// It replaced whatever a reviewer had done before.
			delete(sources, e.path)
		} else if sameFile(current, e.before, e.path) {
			sources[e.path] = e.after
		}
	}
	return copyFiles(onto, sources)
}

// proposed returns the files that the round has changed and not taken back.
func (r round) proposed() map[string]bool {
	files := map[string]bool{}
	for _, e := range r.edits {
		if e.takesBack {
			delete(files, e.path)
		} else if e.ours {
			files[e.path] = true
		}
	}
	return files
}

// displaced returns the reviewers' edits that the old tip has and the new one lacks.
func (r round) displaced(old, tip *git.Snapshot) []edit {
	return slices.DeleteFunc(slices.Clone(r.edits), func(e edit) bool {
		return !e.reviewed || !sameFile(old, e.after, e.path) || sameFile(tip, e.after, e.path)
	})
}

func sameFile(a, b *git.Snapshot, path string) bool {
	first, _, err1 := a.Lookup(path)
	second, _, err2 := b.Lookup(path)
	return first == second && err1 == nil && err2 == nil
}

// copyFiles makes each path as it is in its source. It passes over what is no plain file.
func copyFiles(onto *git.Snapshot, sources map[string]*git.Snapshot) (*git.Snapshot, error) {
	var changes []git.Change
	for _, path := range slices.Sorted(maps.Keys(sources)) {
		entry, exists, err := sources[path].Lookup(path)
		if err != nil {
			return nil, err
		}
		if entry.Type != git.File || onto.CheckWritable(path) != nil {
			continue
		}
		change := git.Change{Path: path, Delete: !exists}
		if exists {
			if change.Content, err = sources[path].Read(entry.Hash, maxReviewed); err != nil {
				return nil, fmt.Errorf("reading %s on the proposal branch: %w", path, err)
			}
		}
		changes = append(changes, change)
	}
	return onto.With(changes)
}
