// Package claims decides which claimant may write to a branch. It does no I/O.
package claims

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// Key is a branch of a repository, both in normal form.
type Key struct{ Repository, Branch string }

// Claimant is an object that wants a key. ID is its UID, and Name is "namespace/name".
type Claimant struct {
	ID, Name string
	Created  time.Time
}

// byAge breaks ties, as creation times count in seconds.
func byAge(a, b Claimant) int {
	return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
}

// Registry gives each key at most one holder. It is safe for concurrent use.
type Registry struct {
	mu     sync.Mutex
	claims map[Key]*claim
	keys   map[string]Key // by the ID of each holder and waiter
}

type claim struct {
	holder    *Claimant
	withdrawn bool       // the holder starts no new work, but has not finished the old
	waiting   []Claimant // oldest first
}

func (c *claim) heldBy(id string) bool { return c.holder != nil && c.holder.ID == id }

// New returns an empty registry.
func New() *Registry {
	return &Registry{claims: map[Key]*claim{}, keys: map[string]Key{}}
}

// Restore records, before any Acquire, that c held k before a restart. Of two such
// claimants the older stays, and the other has no place until it calls Acquire.
func (r *Registry) Restore(k Key, c Claimant) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.keys[c.ID]; known {
		return
	}
	claim := r.claim(k)
	if claim.holder != nil {
		if byAge(*claim.holder, c) < 0 {
			return
		}
		delete(r.keys, claim.holder.ID)
	}
	claim.holder, claim.withdrawn, r.keys[c.ID] = &c, false, k
}

// Acquire queues c for k, and reports whether c holds k now. If not, blocker is the
// holder, or the older waiter that a free key is kept for.
//
// A claimant has one key. A waiter that asks for another loses its place. A holder that
// asks for another, or has withdrawn, is its own blocker until it calls Release.
func (r *Registry) Acquire(k Key, c Claimant) (blocker Claimant, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	current, known := r.keys[c.ID]
	if known && r.claims[current].heldBy(c.ID) {
		if current != k || r.claims[current].withdrawn {
			return c, false
		}
		return Claimant{}, true
	}
	r.remove(c.ID)
	claim := r.claim(k)
	r.keys[c.ID] = k
	place, _ := slices.BinarySearchFunc(claim.waiting, c, byAge)
	if claim.holder == nil && place == 0 {
		claim.holder = &c
		return Claimant{}, true
	}
	claim.waiting = slices.Insert(claim.waiting, place, c)
	if claim.holder != nil {
		return *claim.holder, false
	}
	return claim.waiting[0], false
}

// Withdraw takes a waiter out of its queue, and returns those who should try again.
// A holder goes on blocking the others until Release.
func (r *Registry) Withdraw(id string) (wake []Claimant) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if k, known := r.keys[id]; known && r.claims[k].heldBy(id) {
		r.claims[k].withdrawn = true
		return nil
	}
	return r.remove(id)
}

// Release forgets a holder or a waiter, and returns those who should try again, oldest first.
func (r *Registry) Release(id string) (wake []Claimant) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.remove(id)
}

// Held returns the key that a claimant holds, even if it has withdrawn.
func (r *Registry) Held(id string) (Key, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if k, known := r.keys[id]; known && r.claims[k].heldBy(id) {
		return k, true
	}
	return Key{}, false
}

// Holder returns who holds a key, even if they have withdrawn.
func (r *Registry) Holder(k Key) (Claimant, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if claim := r.claims[k]; claim != nil && claim.holder != nil {
		return *claim.holder, true
	}
	return Claimant{}, false
}

func (r *Registry) claim(k Key) *claim {
	if r.claims[k] == nil {
		r.claims[k] = &claim{}
	}
	return r.claims[k]
}

// remove forgets a claimant, and returns the waiters if its key is free.
func (r *Registry) remove(id string) []Claimant {
	k, known := r.keys[id]
	if !known {
		return nil
	}
	delete(r.keys, id)
	claim := r.claims[k]
	if claim.heldBy(id) {
		claim.holder, claim.withdrawn = nil, false
	}
	claim.waiting = slices.DeleteFunc(claim.waiting, func(c Claimant) bool { return c.ID == id })
	if claim.holder != nil {
		return nil
	}
	if len(claim.waiting) == 0 {
		delete(r.claims, k)
		return nil
	}
	return slices.Clone(claim.waiting)
}
