package git

import (
	"fmt"
	"io"

	"github.com/go-git/go-git/v5/plumbing"
)

// maxParsed bounds the trees and commits, which unlike files must be read into memory.
const maxParsed = 64 << 20

var emptyTree = objectHash(plumbing.TreeObject, nil)

// Store holds the objects of one branch. It is disposable, and it and its
// Snapshots belong to one goroutine.
//
// A commit or tree is only ever held together with every tree and file under it.
type Store struct {
	spool   *spool
	objects map[Hash]object
	commits map[Hash]*node
	trees   treeCache

	remoteTip Hash     // the last commit seen at the tip of the remote branch
	branches  []Branch // where it was seen

	sweptSize    int64
	sweptObjects int
	refusalsSeen int64
}

// object is the place of an object's uncompressed content in the spool.
type object struct {
	offset, size int64
	kind         plumbing.ObjectType
}

// node is a commit's place in history.
type node struct {
	tree     Hash
	parents  []Hash
	unpushed bool
}

// NewStore returns an empty store in the system's temporary folder.
func NewStore(quota *Quota) (*Store, error) {
	file, err := newSpool(quota)
	if err != nil {
		return nil, err
	}
	objects := map[Hash]object{emptyTree: {kind: plumbing.TreeObject}}
	return &Store{spool: file, objects: objects, commits: map[Hash]*node{}}, nil
}

// Close frees the store's disk space.
func (s *Store) Close() error { return s.spool.close() }

// At returns the snapshot of a commit that the store holds. The zero Hash gives the empty snapshot.
func (s *Store) At(commit Hash) (*Snapshot, error) {
	if commit.IsZero() {
		return &Snapshot{store: s, tree: emptyTree}, nil
	}
	n := s.commits[commit]
	if n == nil {
		return nil, fmt.Errorf("commit %s has not been fetched", commit)
	}
	return &Snapshot{store: s, commit: commit, base: commit, tree: n.tree}, nil
}

// sawTip notes that the remote has a held commit, and so all of its ancestors.
func (s *Store) sawTip(tip Hash) {
	s.remoteTip = tip
	for n := s.commits[tip]; n != nil && n.unpushed; n = s.commits[n.firstParent()] {
		n.unpushed = false
	}
}

func (n *node) firstParent() Hash {
	if len(n.parents) == 0 {
		return Hash{}
	}
	return n.parents[0]
}

func (s *Store) put(kind plumbing.ObjectType, content []byte) (Hash, error) {
	hash := objectHash(kind, content)
	if _, held := s.objects[hash]; held {
		return hash, nil
	}
	o := object{offset: s.spool.size(), size: int64(len(content)), kind: kind}
	if _, err := s.spool.Write(content); err != nil {
		return Hash{}, err
	}
	s.objects[hash] = o
	return hash, nil
}

func (s *Store) read(hash Hash, kind plumbing.ObjectType, limit int64) ([]byte, error) {
	o, held := s.objects[hash]
	if !held || o.kind != kind {
		return nil, fmt.Errorf("%s %s is not in the local store", kind, hash)
	}
	return s.load(o, limit)
}

func (s *Store) load(o object, limit int64) ([]byte, error) {
	if o.size > limit {
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, o.size, limit)
	}
	content := make([]byte, o.size)
	if _, err := s.spool.ReadAt(content, o.offset); err != nil {
		return nil, err
	}
	return content, nil
}

func (s *Store) open(o object) *io.SectionReader {
	return io.NewSectionReader(s.spool, o.offset, o.size)
}

func (s *Store) tree(hash Hash) (*tree, error) {
	if t := s.trees.get(hash); t != nil {
		return t, nil
	}
	raw, err := s.read(hash, plumbing.TreeObject, maxParsed)
	if err != nil {
		return nil, err
	}
	t, err := parseTree(raw)
	if err == nil {
		err = t.checkNames()
	}
	if err != nil {
		return nil, fmt.Errorf("tree %s: %w", hash, err)
	}
	s.trees.add(hash, t)
	return t, nil
}
