package pullrequest

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/branch"
	"github.com/backflow-dev/backflow/internal/host"
)

// push is the next state of the proposal branch.
type push struct {
	branch.Upstream
	batches []*branch.Batch
	// closed is set if the last request that ended was not merged.
	closed bool
	// round is the one to add to, and last the one at the old tip. They differ after a request has ended.
	round, last round
	// old is the proposal branch's tip, or the head if that has all of it.
	old *git.Snapshot
	// want is the head with all that is proposed.
	want *git.Snapshot
	// fresh are the files that the batches have to commit.
	fresh map[string]bool
	// whole are the batches that commit all their files, because a fresh one is no single object's, such as a kustomization.
	whole map[*branch.Batch]bool
	// earlier are the files in which the old tip has a change that the head has not taken.
	earlier map[string]*git.Snapshot
}

func planPush(ctx context.Context, u branch.Upstream, tip *git.Snapshot, r *requests, batches []*branch.Batch) (*push, error) {
	p := &push{
		Upstream: u, batches: batches, closed: r.ended.State == host.Closed, old: u.Head,
		fresh: map[string]bool{}, whole: map[*branch.Batch]bool{}, earlier: map[string]*git.Snapshot{},
	}
	if err := p.resume(ctx, tip, r); err != nil {
		return nil, err
	}
	return p, p.gather()
}

// resume finds what the next commit builds on.
func (p *push) resume(ctx context.Context, tip *git.Snapshot, r *requests) (err error) {
	merged := tip.Commit().IsZero()
	if !merged && r.open.Number == 0 {
		if merged, err = p.descends(ctx, p.Head, tip); err != nil {
			return err
		}
	}
	if !merged {
		var ours bool
		if p.last, ours, err = lastRound(ctx, p.Upstream, tip.Commit()); err != nil {
			return err
		} else if !ours {
			return branch.PublishError(fmt.Sprintf("the branch %s holds someone else's work; merge or delete it, or name another in pullRequest.branch", p.ProposalBranch))
		}
		if err := p.verify(ctx, tip); err != nil {
			return err
		}
		p.old = tip
	}
	p.round = p.last
	if merged || p.last.after != r.ended.Number {
		p.round = round{after: r.ended.Number, from: p.old.Commit()}
	}
	return nil
}

// verify keeps the daemon from signing a stranger's change, which it would by building on it or by repeating it.
func (p *push) verify(ctx context.Context, tip *git.Snapshot) error {
	// What a round was built on was verified then.
	suspect, err := p.SuspectAfter(ctx, tip.Commit(), cmp.Or(p.last.from, p.Head.Commit()))
	if err != nil || suspect == nil {
		return err
	}
	// A rebase brings in the branch's own commits, which trustFrom may have passed.
	if _, onBranch, err := p.Since(ctx, p.Head.Commit(), suspect.Commit); err != nil || onBranch {
		return err
	}
	return branch.PublishError(fmt.Sprintf("commit %s on %s is not trusted: %s; take it off that branch, or delete the branch", suspect.Commit, p.ProposalBranch, suspect.Why))
}

// descends may say no for a distant ancestor, which costs only a needless merge.
func (p *push) descends(ctx context.Context, tip, ancestor *git.Snapshot) (bool, error) {
	_, found, err := p.History(ctx, p.Remote, tip.Commit(), ancestor.Commit(), branch.RecentCommits)
	return found, err
}

func (p *push) gather() (err error) {
	offered := make([][]git.Change, len(p.batches))
	for i, batch := range p.batches {
		if offered[i], err = branch.Difference(batch.Base, batch.Files(len(batch.Commits))); err != nil {
			return err
		}
	}
	if p.want, err = p.Head.With(slices.Concat(offered...)); err != nil {
		return err
	}
	if p.want, err = p.round.replay(p.want, func(e edit) bool { return !e.ours || e.undoes || !p.covers(e.path) }); err != nil {
		return err
	}
	for i, batch := range p.batches {
		documents := map[string]bool{}
		for c := range batch.Changes() {
			documents[c.Path] = true
			if c.Archive != "" {
				// The losing version needs its commit, though the file ends as it was.
				p.fresh[c.Path] = true
			}
		}
		for _, c := range offered[i] {
			if p.begins() || !branch.SameFile(p.want, p.old, c.Path) {
				p.fresh[c.Path], p.whole[batch] = true, p.whole[batch] || !documents[c.Path]
			}
		}
	}
	if p.closed || !p.begins() {
		for path := range p.last.proposed() {
			p.earlier[path] = p.old
		}
	}
	return nil
}

// begins reports whether the next commit is the first of its round.
func (p *push) begins() bool { return p.round.from == p.old.Commit() }

func (p *push) covers(file string) bool {
	path, err := git.ParsePath(file)
	return err == nil && slices.ContainsFunc(p.batches, func(b *branch.Batch) bool { return b.Target.Path.Contains(path) })
}

// differs is false when the head has moved only in other files: the host merges that.
func (p *push) differs(ctx context.Context) (bool, error) {
	proposed := slices.Collect(maps.Keys(p.round.proposed()))
	if len(p.fresh) > 0 || slices.ContainsFunc(proposed, func(path string) bool { return !branch.SameFile(p.want, p.old, path) }) {
		return true, nil
	}
	// A file that is proposed as before still conflicts at the host, if the head has changed it since the last merge.
	fork, err := p.At(cmp.Or(p.round.merged, p.round.from))
	if err != nil || !slices.ContainsFunc(proposed, func(path string) bool {
		return !branch.SameFile(p.Head, fork, path) && !branch.SameFile(p.Head, p.old, path)
	}) {
		return false, nil
	}
	merged, err := p.descends(ctx, p.old, p.Head)
	return !merged, err
}

// build returns the new tip, and fills in the last commit of each batch that has any.
func (p *push) build(ctx context.Context, commits map[*branch.Batch]*git.Snapshot) (*git.Snapshot, error) {
	tip, err := p.prepare(ctx)
	if err != nil {
		return nil, err
	}
	for _, batch := range p.batches {
		only := func(path string) bool { return p.whole[batch] || p.fresh[path] }
		last, err := batch.Seal(tip, branch.Sealing{Style: p.Style, When: p.Now, Only: only, Round: p.round.String()})
		if err != nil {
			return nil, err
		}
		if last != tip {
			tip, commits[batch] = last, last
		}
	}
	return tip, nil
}

// prepare commits all but the fresh files. A merge takes nothing back,
// because a host that rebases the request leaves merges out.
func (p *push) prepare(ctx context.Context) (*git.Snapshot, error) {
	unstaged := map[string]*git.Snapshot{}
	for path := range p.fresh {
		unstaged[path] = p.Head
		if !p.begins() && p.earlier[path] != nil {
			unstaged[path] = p.old
		}
	}
	ready, err := copyFiles(p.want, unstaged)
	if err != nil {
		return nil, err
	}
	tip := p.old
	if current, err := p.descends(ctx, tip, p.Head); err != nil {
		return nil, err
	} else if !current {
		files, err := copyFiles(ready, p.earlier)
		if err != nil {
			return nil, err
		}
		if tip, err = p.seal(tip, files, fmt.Sprintf("Merge %s into %s", p.Branch, p.ProposalBranch), p.Head.Commit()); err != nil {
			return nil, err
		}
	}
	if tip.Tree() == ready.Tree() {
		return tip, nil
	}
	return p.seal(tip, ready, "Take back what is no longer proposed", git.Hash{})
}

func (p *push) seal(tip, files *git.Snapshot, subject string, merged git.Hash) (*git.Snapshot, error) {
	trailers, err := branch.ProposalTrailers(p.round.String(), tip, files)
	if err != nil {
		return nil, err
	}
	return tip.WithFilesOf(files).Seal(git.CommitInfo{
		Committer: p.Style.Committer, Signer: p.Style.Signer, When: p.Now, Subject: p.Style.SubjectPrefix + subject, Trailers: trailers, Merged: merged,
	})
}

// replaced returns, by file, the reviewers' commits whose change the old tip has and the new one lacks.
func (p *push) replaced(tip *git.Snapshot) map[string]git.Hash {
	commits := map[string]git.Hash{}
	for _, e := range p.last.edits {
		lost := e.reviewed && branch.SameFile(p.old, e.after, e.path) && !branch.SameFile(tip, e.after, e.path)
		// What a merge has taken to the branch may change there.
		if lost && (!p.begins() || p.closed || branch.SameFile(p.Head, e.before, e.path)) {
			commits[e.path] = e.after.Commit()
		}
	}
	return commits
}
