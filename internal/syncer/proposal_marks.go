package syncer

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/backflow-dev/backflow/git"
)

const (
	// trailerProposal marks a commit made for review. Even once merged, it says nothing of the base.
	trailerProposal = "Backflow-Proposal"
	// trailerFiles is a digest of the files that such a commit writes. It survives a rebase, and no amendment.
	trailerFiles = "Backflow-Files"
)

// ProposalTrailers returns the marks of a commit on the proposal branch.
func ProposalTrailers(label string, before, after *git.Snapshot) ([]git.Trailer, error) {
	files, err := filesTrailer(before, after)
	return []git.Trailer{{Key: trailerProposal, Value: label}, files}, err
}

// ProposalLabel returns the label that a commit was given by ProposalTrailers, or "".
func ProposalLabel(c git.Commit) string {
	for _, trailer := range c.Trailers {
		if trailer.Key == trailerProposal {
			return trailer.Value
		}
	}
	return ""
}

// Amended reports whether a commit with ProposalTrailers writes other files than it was made with.
func Amended(c git.Commit, before, after *git.Snapshot) (bool, error) {
	files, err := filesTrailer(before, after)
	return !slices.Contains(c.Trailers, files), err
}

// NamesTarget reports whether a commit has some target's trailers.
func NamesTarget(c git.Commit) bool {
	return slices.ContainsFunc(c.Trailers, func(trailer git.Trailer) bool { return trailer.Key == trailerTarget })
}

func filesTrailer(before, after *git.Snapshot) (git.Trailer, error) {
	digest := sha256.New()
	err := after.Diff(before, git.Path{}, func(path string, now git.Entry, _ bool) error {
		_, err := fmt.Fprintf(digest, "%s %s\x00", now.Hash, path)
		return err
	})
	return git.Trailer{Key: trailerFiles, Value: fmt.Sprintf("%.6x", digest.Sum(nil))}, err
}
