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
}

// resize accounts for a file that goes from one size to another. Only growth can fail.
func (q *Quota) resize(from, to int64) error {
	if q == nil || q.used.Add(to-from) <= q.Limit || to <= from {
		return nil
	}
	q.used.Add(from - to)
	return fmt.Errorf("%w: the objects of all branches together are limited to %d MiB by --max-store-size", ErrTooLarge, q.Limit>>20)
}
