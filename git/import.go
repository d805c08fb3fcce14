package git

import (
	"io"
	"math"

	"github.com/go-git/go-git/v5/plumbing"
)

// ImportPack adds a pack that came from no remote. With each commit it must have the trees and files that the store lacks.
func (s *Store) ImportPack(pack io.Reader) error { return s.unpack(pack, math.MaxInt64) }

// StoredCommit describes a commit that is in the store.
func (s *Store) StoredCommit(hash Hash) (Commit, error) {
	raw, err := s.objects.read(hash, plumbing.CommitObject, maxParsed)
	if err != nil {
		return Commit{}, err
	}
	c, err := parseCommit(raw)
	c.Hash = hash
	return c, err
}
