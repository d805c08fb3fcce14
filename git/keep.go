package git

import (
	"io"

	"github.com/go-git/go-git/v5/plumbing"
)

// A sweep costs as much as what is live, so it waits until the store has doubled, and grown by this much.
const (
	sweepBytes   = 32 << 20
	sweepObjects = 4096
)

// Keep lets the store forget whatever the live snapshots and the remote's last tip do
// not need. Any other snapshot or commit may be gone afterwards. Nil snapshots are ignored.
func (s *Store) Keep(live ...*Snapshot) {
	s.trees.age()
	cramped := s.spool.quota.refusedSince(&s.refusalsSeen)
	if cramped || s.spool.size() > 2*s.sweptSize+sweepBytes || len(s.objects) > 2*s.sweptObjects+sweepObjects {
		// A sweep that fails has forgotten nothing that is live, and a later one tries again.
		_ = s.sweep(live, cramped)
		s.sweptSize, s.sweptObjects = s.spool.size(), len(s.objects)
	}
}

func (s *Store) sweep(live []*Snapshot, cramped bool) error {
	commits, roots := map[Hash]*node{}, []Hash{emptyTree}
	// An unpushed commit is packed as its difference from its parent.
	keepCommit := func(hash Hash) {
		for n := s.commits[hash]; n != nil && commits[hash] == nil; n = s.commits[hash] {
			commits[hash], roots = n, append(roots, hash, n.tree)
			if n.unpushed {
				hash = n.firstParent()
			}
		}
	}
	keepCommit(s.remoteTip)
	for _, snapshot := range live {
		if snapshot != nil && snapshot.store == s {
			keepCommit(snapshot.base)
			roots = append(roots, snapshot.tree)
		}
	}
	objects, size, err := s.reachable(roots)
	if err != nil {
		return err
	}
	s.objects, s.commits, s.trees = objects, commits, treeCache{}
	if garbage := s.spool.size() - size; garbage < size && (!cramped || garbage < size/8) {
		return nil
	}
	return s.compact()
}

func (s *Store) reachable(pending []Hash) (objects map[Hash]object, size int64, err error) {
	objects = make(map[Hash]object, s.sweptObjects)
	for len(pending) > 0 {
		hash := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		o, held := s.objects[hash]
		if _, seen := objects[hash]; seen || !held {
			continue
		}
		objects[hash], size = o, size+o.size
		if o.kind != plumbing.TreeObject {
			continue
		}
		raw, err := s.load(o, maxParsed)
		if err != nil {
			return nil, 0, err
		}
		t, err := parseTree(raw)
		if err != nil {
			return nil, 0, err
		}
		for i := range t.len() {
			if e := t.entry(i); e.kind() != Submodule {
				pending = append(pending, e.hash())
			}
		}
	}
	return objects, size, nil
}

// compact moves the objects to a new spool.
func (s *Store) compact() error {
	// The copy is charged only once it has replaced the larger original, or a full quota could never be freed.
	fresh, err := newSpool(nil)
	if err != nil {
		return err
	}
	moved := make(map[Hash]object, len(s.objects))
	buffer := make([]byte, spoolBuffer)
	for hash, o := range s.objects {
		moved[hash] = object{offset: fresh.size(), size: o.size, kind: o.kind}
		if _, err := io.CopyBuffer(fresh, s.open(o), buffer); err != nil {
			_ = fresh.close()
			return err
		}
	}
	old := s.spool
	s.spool, s.objects = fresh, moved
	fresh.quota, old.quota = old.quota, nil
	fresh.quota.charge(fresh.flushed - old.flushed)
	return old.close()
}
