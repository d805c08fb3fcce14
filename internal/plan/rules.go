package plan

import "strings"

func (c comparison) onlyInCluster() Step {
	write := Step{Action: Commit, Want: c.cluster.content, Base: Agreed(c.cluster.content)}
	leave := Step{Action: Drift, Base: c.Base}
	prune := c.ToCluster && c.Prune
	switch {
	case !c.hasBase() && c.ToGit:
		return write
	case !c.hasBase():
		return leave
	case !c.ToGit || !c.clusterChanged():
		if prune {
			return Step{Action: Delete}
		}
		return leave
	case !prune || c.OnConflict == PreferCluster:
		return write
	case c.OnConflict == PreferGit:
		return Step{Action: Commit, Archive: write.Want, Base: write.Base}
	default:
		return Step{Action: Conflict, Base: c.Base}
	}
}

func (c comparison) onlyInGit() Step {
	create := Step{Action: Apply, Want: c.Git}
	leave := Step{Action: Drift, Base: c.Base}
	remove := Step{Action: Commit}
	switch {
	case !c.ToGit, !c.hasBase() && c.ToCluster:
		return create
	case !c.hasBase():
		return leave
	case !c.ToCluster || !c.gitChanged():
		if c.Prune {
			return remove
		}
		return leave
	case !c.Prune || c.OnConflict == PreferGit:
		return create
	case c.OnConflict == PreferCluster:
		return remove
	default:
		return Step{Action: Conflict, Base: c.Base}
	}
}

// firstContact has no base to say who changed what, so the object is taken whole or held.
func (c comparison) firstContact() Step {
	if !c.ToGit {
		return Step{Action: Apply, Want: c.git.content}
	}
	doc := c.spell(c.Git, c.cluster)
	switch c.winner() {
	case PreferCluster:
		return Step{Action: Commit, Want: doc, Base: c.base(doc, c.cluster)}
	case PreferGit:
		return Step{Action: Commit, Archive: doc, Want: c.Git, Base: c.base(doc, c.cluster)}
	default:
		return Step{Action: Conflict, Conflicts: c.fields(c.differences(c.git, c.cluster))}
	}
}

func (c comparison) onBothSides() Step {
	switch {
	case !c.clusterChanged() && !c.gitChanged():
		return Step{Base: c.base(c.Git, c.cluster)}
	case !c.clusterChanged() && !c.ToCluster:
		return Step{Action: Drift, Base: c.passing()}
	case !c.clusterChanged() || !c.ToGit:
		return c.apply()
	case !c.ToCluster && c.gitChanged() && strings.Contains(c.Base.Passed, c.cluster.digest()):
		// Another tool has applied an earlier commit and will get to this one.
		_, later, _ := strings.Cut(c.Base.Passed, c.cluster.digest())
		return c.from(Base{Git: c.cluster.content, Cluster: c.cluster.content, Passed: later})
	default:
		return c.commit()
	}
}

func (c comparison) apply() Step {
	want := c.withGitChanges(c.clusterBase)
	if want.same(c.cluster) {
		return Step{Base: c.base(c.Git, c.cluster)}
	}
	step := Step{Action: Apply, Want: want.content}
	if c.clusterChanged() {
		step.Reverted = c.differences(c.clusterBase, c.cluster)
	}
	return step
}

// commit carries the cluster's changes to the document and to the base. What
// only Git changed is then still ahead of the base, for the next step to apply.
func (c comparison) commit() Step {
	merged := c.withClusterChanges(c.git)
	step := Step{Action: Commit, Want: c.spell(c.Git, merged)}
	if !c.gitChanged() {
		step.Base = c.base(step.Want, c.cluster)
	} else {
		step.Base = c.base(c.spell(c.Base.Git, c.withClusterChanges(c.gitBase)), c.cluster)
		paths := c.Schema.Conflicts(c.gitBase.object, c.git.object, c.clusterBase.object, c.cluster.object)
		switch {
		case len(paths) == 0 || c.winner() == PreferCluster:
		case c.winner() == PreferGit:
			step.Archive, step.Want = step.Want, c.spell(c.Git, c.withGitChanges(merged))
		default:
			return Step{Action: Conflict, Base: c.Base, Conflicts: c.fields(paths)}
		}
	}
	if merged.same(c.git) {
		return c.from(step.Base)
	}
	return step
}

// from decides again with a base whose cluster half is the live object.
func (c comparison) from(base Base) Step {
	in := c.Input
	in.Base = base
	return Decide(in)
}
