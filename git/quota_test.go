package git

import (
	"bytes"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/require"
)

func TestStoresShareTheirQuota(t *testing.T) {
	quota, file := &Quota{Limit: 3 << 20}, bytes.Repeat([]byte("x"), 2<<20)
	first, err := NewStore(quota)
	require.NoError(t, err)
	second, err := NewStore(quota)
	require.NoError(t, err)

	_, err = first.put(plumbing.BlobObject, file)
	require.NoError(t, err)
	_, err = second.put(plumbing.BlobObject, file)
	require.ErrorIs(t, err, ErrTooLarge)

	require.NoError(t, first.Close())
	_, err = second.put(plumbing.BlobObject, file)
	require.NoError(t, err)
	second.spool.truncate(0)
	require.Zero(t, quota.used.Load())
	require.NoError(t, second.Close())
}
