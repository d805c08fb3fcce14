package plan

import (
	"bytes"
	"slices"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/sops"
)

// maxVersions bounds how far behind the proposal branch a merge can be and still be recognized.
const maxVersions = 4

// Review is where a branch's pull requests stand. It must be no newer than the documents.
type Review struct {
	// Required is false where a commit goes straight to the branch.
	Required bool
	// Known is false until the host has answered.
	Known bool
	// Round names the current round, by the number of the last request that ended. ClosedURL links that one unless it was merged.
	Round     int
	ClosedURL string
	// OpenURL links the open request.
	OpenURL string
}

// Proposal is what was offered for review of one object, and has not reached the branch.
// It is stored as JSON, so the names of its fields, and of ProposedVersion's and Base's, are fixed.
type Proposal struct {
	// Versions are oldest first. A request may be merged just as a newer one is pushed.
	Versions []ProposedVersion `json:"versions"`
	// Edit is the digest of the last version's change, or empty if that takes the others back.
	Edit string `json:"edit,omitempty"`
	// File is the last version of a Secret, as encrypted to Recipients.
	File       []byte `json:"file,omitempty"`
	Recipients string `json:"recipients,omitempty"`
	// Round is the one in which it was offered.
	Round int `json:"round,omitempty"`
	// ClosedURL links the request that was closed with it.
	ClosedURL string `json:"closedURL,omitempty"`
	// Dismissed is set when a person then chose Git's side, and the cluster may not be written.
	Dismissed bool `json:"dismissed,omitempty"`
	// Seen are the documents that the branch has had in turn since the versions were last looked for.
	Seen []object.Content `json:"seen,omitempty"`
}

// ProposedVersion is one version of a proposal.
type ProposedVersion struct {
	// From is the document that the branch had, and Want the one offered.
	From, Want object.Content
	// Base is the base once it reaches the branch.
	Base Base
}

func (p *Proposal) last() ProposedVersion { return p.Versions[len(p.Versions)-1] }

// adoptMerged notes that a proposal's request was closed or reopened, and makes
// a version the base once it has reached the branch.
func adoptMerged(d *decision) {
	if d.next.Proposal == nil {
		return
	}
	p, review := *d.next.Proposal, d.Review
	if review.Known && p.ClosedURL == "" && p.Round < review.Round {
		p.ClosedURL = review.ClosedURL
	} else if p.ClosedURL != "" && p.ClosedURL == review.OpenURL {
		p.ClosedURL, p.Dismissed = "", false
	}
	if len(p.Seen) > 0 && p.ClosedURL != "" {
		// A later request carries the closed one's commits along and takes them back, so the steps between mean nothing.
		p.Seen = []object.Content{p.Seen[0], d.sides.Git}
	}
	// A version that takes others back is recognized only by them, so they stay until the end.
	done := 0
	for i := 1; i < len(p.Seen); i++ {
		at := d.sides.reached(p.Versions, p.Seen[i-1], p.Seen[i])
		if at > 0 && done == 0 && p.Versions[at].From == "" && p.Versions[at].Want == "" {
			// The new file that it takes back never reached the branch, so a person has deleted another.
			continue
		}
		if at >= done {
			d.sides.Base, done = p.Versions[at].Base, at+1
		}
	}
	p.Versions, p.Seen = p.Versions[done:], nil
	d.next.Proposal = &p
	if len(p.Versions) == 0 {
		d.next.Proposal = nil
	}
}

// applyBeforeReview applies Git's changes before the cluster's are committed, and not after as usual,
// because under review that commit may wait for days or be turned down. See also gitGoesFirst.
func applyBeforeReview(d *decision) {
	if d.result.Action != Commit || d.result.Archive != "" || d.next.Waits || !d.Review.Required && !gitGoesFirst(d) {
		return
	}
	switch r, changed := d.sides.applyFirst(PreferCluster); {
	case r.Action == Apply:
		d.result = r
		return
	case changed:
		d.sides.Base = r.Base
	case d.chosen:
		// The choice must outlast its annotation.
		d.sides.Base = Agreed(d.sides.Git)
	default:
		return
	}
	d.result = d.sides.merge()
}

// checkReview stops where nothing was merged, and at a commit that is on the proposal branch already.
func checkReview(d *decision, last State, merged bool) verdict {
	d.next.Sent = false
	if merged && d.result.Action == Commit && d.result.Archive == "" && d.next.Proposal != nil {
		reuseCiphertext(d)
		holdIfClosed(d)
	}
	p, sent := d.next.Proposal, last.Sent
	switch {
	case last.Phase == Proposed && d.Visibility == Unknown && last.Step.Sides.Git == d.sides.Git:
		// While a watch is down, a proposal is not taken back.
		d.next.Phase, d.next.Step, d.next.Sent = Proposed, last.Step, sent
		return stop
	case p == nil:
	case merged && d.result.Action == Commit && p.last() == (ProposedVersion{d.sides.Git, d.result.Want, d.result.Base}) && bytes.Equal(p.File, d.file):
		if sent && p.Round == d.Review.Round {
			d.next.Phase, d.next.Step, d.next.Sent = Proposed, new(d.step()), true
			return stop
		}
		// If it is a deletion, it was admitted when it was first proposed.
		d.next.Approved = true
	case (merged && d.result.Action == Nothing || d.Visibility == Outside) && d.Review.Known && p.Round != d.Review.Round:
		d.next.Proposal = nil
	}
	return verdict(merged)
}

// reuseCiphertext keeps an unchanged Secret's proposed file across a restart.
func reuseCiphertext(d *decision) {
	p, r := d.next.Proposal, &d.result
	if d.file == nil || p.File == nil || p.Recipients != d.Encryption.Recipients || p.last().From != d.sides.Git {
		return
	}
	if sops.IsCiphertext(r.Want) && p.last().Base.Passed == r.Base.Passed {
		r.Want, r.Base = p.last().Want, p.last().Base
	}
	if p.last().Want == r.Want {
		d.file = p.File
	}
}

// holdIfClosed keeps a change that was turned down out of later requests, until it is edited again or resolved.
func holdIfClosed(d *decision) {
	p := *d.next.Proposal
	if p.ClosedURL == "" {
		return
	}
	d.closedURL = p.ClosedURL
	fields, edit := d.sides.edit(d.result.Want)
	switch winner := choice(d); {
	case edit != p.Edit || winner == PreferCluster:
		d.next.Proposal, d.chosen = nil, winner != Hold
	case p.Dismissed:
		d.result = result{Action: drift}
	case winner == PreferGit:
		d.sides.ToCluster = d.sides.ToCluster && !sops.IsCiphertext(d.sides.Git)
		d.result = d.sides.revert()
		p.Dismissed = d.result.Action == drift
		d.next.Proposal = &p
	default:
		d.result = result{Action: conflict, Fields: fields}
	}
}

// AboutToPush returns the state to store before a draft is pushed, so that no crash hides what its merge means.
func (s State) AboutToPush(c Circumstances, doc object.Content) State {
	p := s.Proposal
	switch {
	case !c.Review.Required || s.Phase == Proposed:
	case s.Phase == Pending && s.Step.Archive == "":
		step := s.Step
		_, edit := step.Sides.edit(step.Want)
		s.Proposal = p.with(ProposedVersion{step.Sides.Git, step.Want, step.base}, edit, c.Review.Round)
		if !bytes.Equal(s.Proposal.File, step.File) {
			s.Proposal.File, s.Proposal.Recipients = step.File, c.Encryption.Recipients
		}
	case (s.Phase != Pending || s.Step.Want == doc) && p != nil && p.Edit != "" && p.Round == c.Review.Round:
		// The draft takes the proposal back.
		s.Proposal = p.with(ProposedVersion{doc, doc, s.Base}, "", c.Review.Round)
	}
	return s
}

// LeftOutOfPush is AboutToPush for a Pending object that the draft lacks, and whose earlier proposal it so takes back.
func (s State) LeftOutOfPush(c Circumstances, doc object.Content) State {
	s.Proposal = s.idle().AboutToPush(c, doc).Proposal
	return s
}

// with returns a copy of a proposal, which may be nil, that ends in this version.
func (p *Proposal) with(proposed ProposedVersion, edit string, round int) *Proposal {
	var versions []ProposedVersion
	if p != nil && p.ClosedURL == "" {
		if p.last() == proposed && p.Round == round {
			return new(*p)
		}
		versions = p.Versions
	}
	versions = slices.Compact(append(slices.Clone(versions), proposed))
	return &Proposal{Versions: versions[max(0, len(versions)-maxVersions):], Edit: edit, Round: round}
}

// DocumentChanged records one commit's change to a document that has a proposal.
// Every commit counts, because a merged value may have been changed again since.
func (s State) DocumentChanged(from, to object.Content) State {
	p := *s.Proposal
	if len(p.Seen) == 0 {
		p.Seen = []object.Content{from}
	}
	p.Seen = slices.Compact(append(slices.Clone(p.Seen), to))
	s.Proposal = &p
	return s
}
