package pullrequest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/branch"
)

// round is the commits on the proposal branch that belong to one pull request. Each of ours names it in a trailer.
type round struct {
	// after is the number of the request that ended before it, and from the commit that it was built on.
	after int
	from  git.Hash
	// merged is the last commit of the branch that it merged, or zero.
	merged git.Hash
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
	// undoes is set for one of ours that takes back a commit of the branch. No later batch repeats it, so it stays like a reviewer's.
	undoes bool
}

func (r round) String() string { return fmt.Sprintf("%d %s", r.after, r.from) }

func roundOf(c git.Commit) (r round, ours bool) {
	var from string
	_, err := fmt.Sscanf(branch.RoundOf(c), "%d %s", &r.after, &from)
	if err == nil {
		r.from, err = git.ParseHash(from)
	}
	return r, err == nil
}

// lastRound reads the round at the tip of the proposal branch. It returns false if we never committed there.
func lastRound(ctx context.Context, u branch.Upstream, tip git.Hash) (last round, found bool, err error) {
	var commits []git.Commit
	for limit := 1; !found && limit <= 16*16; limit *= 16 {
		if commits, _, err = u.History(ctx, u.Remote, tip, git.Hash{}, limit); err != nil {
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
	// Only first parents count: a merge brings just what the branch has anyway.
	for _, c := range commits {
		if c.Hash != tip || len(c.Parents) == 0 {
			continue
		}
		tip = c.Parents[0]
		if len(c.Parents) > 1 {
			last.merged = cmp.Or(last.merged, c.Parents[1])
			continue
		}
		edits, err := editsOf(u, c)
		if err != nil {
			return last, false, err
		}
		last.edits = append(last.edits, edits...)
	}
	slices.Reverse(last.edits)
	return last, true, nil
}

func editsOf(h branch.History, c git.Commit) (edits []edit, err error) {
	before, after, err := branch.Around(h, c)
	if err != nil {
		return nil, err
	}
	changes, err := branch.Difference(before, after)
	ours := branch.RoundOf(c) != ""
	e := edit{before: before, after: after, ours: ours, undoes: ours && branch.Undone(c) != ""}
	e.takesBack, e.reviewed = ours && !e.undoes && !branch.NamesTarget(c), !ours || e.undoes || branch.Amended(c, changes)
	for _, change := range changes {
		e.path = change.Path
		edits = append(edits, e)
	}
	return edits, err
}

// replay repeats the edits that keep accepts, each unless its file has become something else.
func (r round) replay(onto *git.Snapshot, keep func(edit) bool) (*git.Snapshot, error) {
	sources, stale := map[string]*git.Snapshot{}, map[*git.Snapshot]bool{}
	for _, e := range r.edits {
		// Half an undo may not even render.
		if e.undoes && !branch.SameFile(onto, e.before, e.path) && !branch.SameFile(onto, e.after, e.path) {
			stale[e.after] = true
		}
	}
	for _, e := range r.edits {
		current := sources[e.path]
		if current == nil {
			current = onto
		}
		if !keep(e) || stale[e.after] {
			// It replaced whatever a reviewer had done before.
			delete(sources, e.path)
		} else if branch.SameFile(current, e.before, e.path) {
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

// copyFiles makes each path as it is in its source. It passes over what is no plain file.
func copyFiles(onto *git.Snapshot, sources map[string]*git.Snapshot) (*git.Snapshot, error) {
	var changes []git.Change
	for path, source := range sources {
		entry, exists, err := source.Lookup(path)
		if err != nil {
			return nil, err
		}
		if entry.Type == git.File && onto.CheckWritable(path) == nil {
			changes = append(changes, git.Change{Path: path, Blob: entry.Hash, Delete: !exists})
		}
	}
	return onto.With(changes)
}
