package git

import (
	"crypto/rand"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// line adds commits to main, and returns them oldest first.
func (f *fixture) line(count int) []Hash {
	commits := make([]Hash, count)
	for i := range commits {
		commits[i] = f.person(fmt.Sprint("Step ", i), files{"step": fmt.Sprint(i)})
	}
	return commits
}

// merge moves main to a commit with the files of treeOf.
func (f *fixture) merge(treeOf Hash, parents ...Hash) Hash {
	args := []string{"commit-tree", "-m", "Merge", treeOf.String() + "^{tree}"}
	for _, parent := range parents {
		args = append(args, "-p", parent.String())
	}
	merge := f.hash(f.git(args...))
	f.reset(merge)
	return merge
}

func (f *fixture) reset(to Hash) { f.git("update-ref", "refs/heads/main", to.String()) }

func (f *fixture) history(tip, since Hash, limit int) (hashes []Hash, found bool) {
	f.Helper()
	commits, found, err := f.store.History(f.Context(), f.remote, tip, since, limit)
	require.NoError(f, err)
	for _, c := range commits {
		hashes = append(hashes, c.Hash)
	}
	return hashes, found
}

func TestFetchIsShallowAndIncremental(t *testing.T) {
	overNetwork(t, func(t *testing.T, f *fixture) {
		f.person("Seed", manyFiles(500, inOneFolder))
		old := f.line(3 * followDepth)
		first := f.fetch()
		assert.Len(t, f.store.commits.nodes, 1)

		size := f.store.objects.fetched.size()
		added := f.line(3)
		tip := f.fetch()
		assert.Less(t, f.store.objects.fetched.size()-size, int64(20<<10), "the 500 files came again")

		requests := f.repo.Counts().All
		_, err := f.store.Fetch(t.Context(), f.remote, tip.Commit())
		require.NoError(t, err)
		commits, found := f.history(tip.Commit(), first.Commit(), 100)
		assert.True(t, found)
		assert.Equal(t, []Hash{added[2], added[1], added[0]}, commits)
		assert.Equal(t, requests, f.repo.Counts().All)

		// The merge of an old branch must not bring all of history.
		f.merge(tip.Commit(), tip.Commit(), old[followDepth+4])
		f.fetch()
		assert.NotContains(t, f.store.commits.nodes, old[0])
	})
}

func TestFetchOfATipThatHasMovedOn(t *testing.T) {
	overNetwork(t, func(t *testing.T, f *fixture) {
		old := f.line(2)
		refs, err := f.remote.Refs(t.Context())
		require.NoError(t, err)
		f.person("Later", files{"later": "x"})
		tip, err := f.store.Fetch(t.Context(), f.remote, refs.Tips[mainBranch])
		require.NoError(t, err)
		assert.Equal(t, old[1], tip.Commit())
		assert.Equal(t, files{"step": "1"}, contents(t, tip))
	})
}

func TestHistory(t *testing.T) {
	overNetwork(t, func(t *testing.T, f *fixture) {
		line := f.line(40)
		tip := line[39]
		for _, c := range []struct {
			name         string
			since        Hash
			limit, count int
			found        bool
		}{
			{"the tip itself", tip, 10, 0, true},
			{"near", line[36], 1000, 3, true},
			{"exactly at the limit", line[9], 30, 30, true},
			{"past the limit", line[8], 30, 30, false},
			{"the root", line[0], 1000, 39, true},
			{"no since", Hash{}, 20, 20, false},
			{"unknown", Hash{1}, 1000, 40, false},
		} {
			f.store = newStore(t)
			commits, found := f.history(tip, c.since, c.limit)
			assert.Equal(t, c.found, found, c.name)
			require.Len(t, commits, c.count, c.name)
			for i, hash := range commits {
				assert.Equal(t, line[39-i], hash, c.name)
			}
			if c.name == "near" {
				assert.Len(t, f.store.commits.nodes, followDepth, "it deepened more than it needed")
			}
			if found {
				_, err := f.store.At(c.since)
				require.NoError(t, err, c.name)
			}
			requests := f.repo.Counts().All
			f.history(tip, c.since, c.limit)
			assert.Equal(t, requests, f.repo.Counts().All, c.name)
		}
	})
}

func TestHistoryAcrossAMergeAndARewrite(t *testing.T) {
	overNetwork(t, func(t *testing.T, f *fixture) {
		fork := f.line(3)[2]
		ours := f.person("Ours", files{"ours": "x"})
		f.fetch()
		f.reset(fork)
		theirs := f.person("Theirs\n\nWhy.\n\nReviewed-by: A\n  B\nTicket: 7", files{"theirs": "x"})

		_, found := f.history(f.fetch().Commit(), ours, 100)
		assert.False(t, found, "rewritten")

		// As after git pull: our commit is the second parent.
		merge := f.merge(theirs, theirs, ours)
		hashes, found := f.history(f.fetch().Commit(), ours, 100)
		assert.True(t, found)
		assert.Equal(t, []Hash{merge}, hashes, "only what descends from ours")

		commits, found, err := f.store.History(t.Context(), f.remote, merge, fork, 100)
		require.NoError(t, err)
		assert.True(t, found)
		require.Len(t, commits, 3)
		assert.Equal(t, ours, commits[1].Hash, "a second parent counts")
		commits = slices.Delete(commits, 1, 2)
		tree := f.hash(f.git("rev-parse", "main^{tree}"))
		assert.Equal(t, []Commit{
			{Hash: merge, Tree: tree, Parents: []Hash{theirs, ours}, Subject: "Merge", Author: "Test Person"},
			{Hash: theirs, Tree: tree, Parents: []Hash{fork}, Subject: "Theirs", Trailers: []Trailer{{"Reviewed-by", "A B"}, {"Ticket", "7"}}, Author: "Test Person"},
		}, commits)
	})
}

func TestHistoryAfterARestartSeesTheLongSideOfAMerge(t *testing.T) {
	f := newFixture(t, schemeHTTP)
	since := f.person("Fork", files{"a": "a"})
	ours := f.line(followDepth + 4)
	f.reset(since)
	theirs := f.person("Theirs", files{"b": "b"})
	merge := f.merge(theirs, theirs, ours[len(ours)-1])

	commits, found := f.history(merge, since, 1000)
	assert.True(t, found)
	assert.ElementsMatch(t, append(ours, theirs, merge), commits)
}

func TestHistoryOfARewrittenBranchStopsEarly(t *testing.T) {
	f := newFixture(t, schemeHTTP)
	f.person("Large", files{"large": strings.Repeat("0", 2<<20)})
	f.person("Drop it", nil, "large")
	line := f.line(2 * followDepth)
	old := f.fetch().Commit()
	f.reset(line[len(line)-2])
	amended := f.person("Amended", files{"a": "a"})

	tip, requests := f.fetch().Commit(), f.repo.Counts().All
	commits, found := f.history(tip, old, 1000)
	assert.False(t, found)
	assert.Equal(t, []Hash{amended}, commits)
	assert.Equal(t, requests, f.repo.Counts().All)

	// After a restart the fork is unknown, and the search ends at the fetch limit.
	f.store, f.remote.fetchLimit = newStore(t), 1<<20
	commits, found = f.history(tip, old, 1000)
	assert.False(t, found)
	assert.Len(t, commits, followDepth)
}

func TestLargeFilesStayOutOfMemory(t *testing.T) {
	const size = 24 << 20
	f := newFixture(t, schemeSSH)
	large := strings.Repeat(rand.Text(), size/26)
	f.person("Large", files{"one.bin": large, "two.bin": large + "more"})
	f.git("repack", "-adf") // makes one a delta of the other

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	tip := f.fetch()
	entry, _, err := tip.Lookup("two.bin")
	require.NoError(t, err)
	_, err = tip.Read(entry.Hash, 16<<20)
	runtime.ReadMemStats(&after)
	require.ErrorIs(t, err, ErrTooLarge)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size/2))

	content, err := tip.Read(entry.Hash, 2*size)
	require.NoError(t, err)
	assert.Equal(t, BlobHash([]byte(large+"more")), BlobHash(content))
}

func TestFetchLimitCountsUnpackedBytes(t *testing.T) {
	overNetwork(t, func(t *testing.T, f *fixture) {
		f.person("Zeros", files{"zeros": strings.Repeat("0", 2<<20)})
		f.remote.fetchLimit = 1 << 20
		_, _, err := f.store.FetchBranch(t.Context(), f.remote, mainBranch)
		require.ErrorIs(t, err, ErrTooLarge)
		assert.Zero(t, f.store.objects.fetched.size())
	})
	assert.ErrorContains(t, fetchTooLarge(maxFetch), "limited to 2 GiB")
}

func TestSHA256RepositoryIsRefusedByName(t *testing.T) {
	f, dir := newFixture(t, schemeFile), t.TempDir()
	f.git("init", "--object-format=sha256", dir)
	f.git("-C", dir, "commit", "--allow-empty", "-m", "Root")
	_, err := newRemote(t, "file://"+dir, nil).Refs(t.Context())
	assert.ErrorContains(t, err, "SHA-256 repositories are not supported")
}
