package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/branch"
	"github.com/backflow-dev/backflow/internal/cluster"
	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/undo"
)

// An undo is a commit like a person's: the target reads it from the branch, and applies it by the usual merge.

// undo offers the commit that the first request asks for, once the target has committed all else.
func (l *loop) undo(ctx context.Context) {
	s, r := l.session, l.requests.answering()
	if r == nil || r.Revert == "" || !l.requests.idle(s) || !l.view.Open || s.outbox.outdated() || l.Paused() {
		return
	}
	// The commit may have been pushed a moment ago.
	if r.unfetched == nil {
		r.unfetched = new(l.view.NoticedAt)
		l.link.Refetch()
	}
	if r.unfetched.Equal(l.view.NoticedAt) {
		return
	}
	d, err := l.draftUndo(ctx, r.Request)
	switch refusal, refused := errors.AsType[undo.Refusal](err); {
	case refused:
		l.requests.settle(v1alpha1.Refused, refusal.Error())
	case err != nil:
		r.err = err
	case d == nil:
		l.requests.settle(v1alpha1.NothingToCommit, "that commit changed none of the target's documents and values, or has been taken back")
	default:
		d.batch.Review, d.batch.Since, d.batch.Request, d.batch.Message = l.view.Review, l.env.Clock.Now(), string(r.UID), r.Message
		s.outbox.draft = d
		s.outbox.send(ctx, &d.batch)
	}
}

// draftUndo returns nil if there is nothing to take back.
func (l *loop) draftUndo(ctx context.Context, r Request) (*draft, error) {
	head := l.view.Head
	commit, err := l.findCommit(ctx, r.Revert)
	if err != nil {
		return nil, err
	}
	var around undo.Commit
	if around.Before, around.After, err = branch.Around(l.link, commit); err != nil {
		return nil, err
	}
	result, err := l.undoFolder().Draft(ctx, around, head)
	if err != nil || result.Files.Tree() == head.Tree() {
		return nil, err
	}
	for _, key := range result.Deleted {
		// The first commit of a mirror only wrote down what was there.
		if live := l.cluster.Get(key, "").Live; live != nil && l.Prune && live.Created.Before(l.Created) {
			return nil, undo.Refusal(key.String() + " is older than the target, and would be deleted; if you mean that, remove its document yourself")
		}
	}
	d, files := &draft{batch: branch.Batch{Target: l.Target, Base: head}}, result.Files
	if l.view.Review.Required {
		if d, files, err = l.afterProposals(ctx, files); err != nil {
			return nil, err
		}
	}
	if d.batch.Inputs == nil {
		d.batch.Inputs = result.Inputs
	} else {
		d.batch.Inputs = source.AllInputs{d.batch.Inputs, result.Inputs}
	}
	d.batch.Commits = append(d.batch.Commits, branch.Commit{Files: files, Undo: &branch.Undo{
		Commit: commit, Author: r.Author, Changed: result.Changed, Deleted: result.Deleted, Values: result.Values, Restored: result.Restored, Overrides: result.Overrides,
	}})
	return d, nil
}

func (l *loop) findCommit(ctx context.Context, prefix string) (git.Commit, error) {
	commits, _, err := l.link.Since(ctx, l.view.Head.Commit(), git.Hash{})
	matches := func(c git.Commit) bool { return strings.HasPrefix(c.Hash.String(), prefix) }
	at := slices.IndexFunc(commits, matches)
	switch {
	case err != nil:
		return git.Commit{}, err
	case at < 0:
		return git.Commit{}, undo.Refusal(fmt.Sprintf("%s is not among the branch's last %d commits; if a merge brought it, give the merge", prefix, branch.RecentCommits))
	case slices.ContainsFunc(commits[at+1:], matches):
		return git.Commit{}, undo.Refusal(prefix + " is the start of several commits; give more digits")
	}
	if trusted, err := l.link.TrustsBefore(commits[:at+1]); err != nil || !trusted {
		return git.Commit{}, cmp.Or(err, error(undo.Refusal("what was before that commit is not trusted, so the daemon does not sign it; revert it yourself")))
	}
	return commits[at], nil
}

func (l *loop) undoFolder() undo.Folder {
	return undo.Folder{
		Path: l.Path,
		Open: func() source.Source { return l.env.NewSource(l.sourceOptions(l.Reading)) },
		Kind: func(key object.Key, version string) (string, *intent.Schema) {
			seen := l.cluster.Get(key, version)
			if seen.Resource.Plural == "" {
				seen.Resource = cluster.GuessResource(key.Group, key.Kind)
			}
			return seen.Resource.Plural, seen.Schema
		},
		HasValues: func(path string) bool { return source.HasValues(l.session.ledger.Source, path) },
	}
}

// afterProposals puts an undo on top of all that the target proposes, as a batch under review must have that.
func (l *loop) afterProposals(ctx context.Context, undone *git.Snapshot) (*draft, *git.Snapshot, error) {
	s, head := l.session, l.view.Head
	d, steps := &draft{batch: branch.Batch{Target: l.Target, Base: head}}, s.outbox.steps()
	if len(steps) > 0 {
		if s.ledger.Source.Blocker() != nil {
			return nil, nil, undo.Refusal("the folder cannot be read, and changes await review; merge or close their request first")
		}
		var err error
		if d, err = newDraft(ctx, s, steps); err != nil {
			return nil, nil, err
		}
	}
	proposed := d.batch.Files(len(d.batch.Commits))
	taken, err := branch.Difference(head, proposed)
	changes, otherErr := branch.Difference(head, undone)
	if err := errors.Join(err, otherErr); err != nil {
		return nil, nil, err
	}
	open, err := l.proposalIsOpen(ctx)
	if err != nil {
		return nil, nil, err
	}
	for _, c := range changes {
		// An earlier undo or a reviewer may have changed it there.
		others := open && !branch.SameFile(l.view.Written, head, c.Path) && !branch.SameFile(l.view.Written, undone, c.Path)
		if others || slices.ContainsFunc(taken, func(other git.Change) bool { return other.Path == c.Path }) {
			return nil, nil, undo.Refusal(fmt.Sprintf("a change of %s awaits review; merge or close its request first", c.Path))
		}
	}
	files, err := proposed.With(changes)
	return d, files, err
}

// proposalIsOpen is true too while the request for the last push has yet to be opened.
func (l *loop) proposalIsOpen(ctx context.Context) (bool, error) {
	if l.view.Review.OpenURL != "" || l.view.Written == l.view.Head {
		return l.view.Review.OpenURL != "", nil
	}
	last, err := l.link.Last(ctx, l.view.Written.Commit(), 1)
	return len(last) > 0 && strings.HasPrefix(branch.RoundOf(last[0]), fmt.Sprint(l.view.Review.Round, " ")), err
}
