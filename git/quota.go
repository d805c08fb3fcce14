package git

import (
	"fmt"
	"sync/atomic"
)

// Quota bounds the disk space of the Stores that share it. Their files are
// unlinked, so a limit that goes by a folder's listing does not see them.
// A nil Quota has no bound.
type Quota struct {
	Limit int64
	used  atomic.Int64
	// refusals tells every store that space is wanted.
	refusals atomic.Int64
}

func (q *Quota) reserve(bytes int64) error {
	if q == nil || q.used.Add(bytes) <= q.Limit || bytes == 0 {
		return nil
	}
	q.used.Add(-bytes)
	q.refusals.Add(1)
	return fmt.Errorf("%w: the objects of all branches together are limited to %d MiB by --max-store-size", ErrStoreFull, q.Limit>>20)
}

// refusedSince reports whether a write was refused after a count of refusals, and moves that count on.
func (q *Quota) refusedSince(seen *int64) bool {
	if q == nil {
		return false
	}
	before := *seen
	*seen = q.refusals.Load()
	return *seen != before
}

func (q *Quota) charge(bytes int64) {
	if q != nil {
		q.used.Add(bytes)
	}
}
