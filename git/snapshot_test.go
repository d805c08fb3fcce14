package git

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// oddRepo has an entry of every kind.
func oddRepo(t *testing.T) (*fixture, *Snapshot) {
	f := newFixture(t, schemeHTTP)
	parent := f.person("Seed", files{"live/file": "plain", "live/dir/inner": "inner", "live-other/x": "x"})
	blob := f.git("rev-parse", "main:live/file")
	f.git("read-tree", "main")
	f.git("update-index", "--add", "--cacheinfo", "120000,"+blob+",live/link",
		"--cacheinfo", "160000,"+Hash{7}.String()+",live/module", "--cacheinfo", "100755,"+blob+",live/script")
	f.reset(f.hash(f.git("commit-tree", "-m", "Odd", "-p", parent.String(), f.git("write-tree"))))
	require.NoError(t, os.Remove(filepath.Join(f.repo.Dir, "index")))
	return f, f.fetch()
}

func TestLookup(t *testing.T) {
	_, tip := oddRepo(t)
	for path, kind := range map[string]EntryType{"": Dir, "live/dir": Dir, "live/script": File, "live/link": Symlink, "live/module": Submodule} {
		entry, found, err := tip.Lookup(path)
		require.NoError(t, err)
		assert.True(t, found, path)
		assert.Equal(t, Entry{Path: path, Hash: entry.Hash, Type: kind}, entry)
	}
	for _, path := range []string{"liv", "live/link/x", "live/module/x", "live/file/x", "live/../live", "/live"} {
		_, found, err := tip.Lookup(path)
		require.NoError(t, err)
		assert.False(t, found, path)
	}
}

func TestNothingInTheWayIsReplaced(t *testing.T) {
	_, tip := oddRepo(t)
	for _, path := range []string{
		"live/link", "live/link/x", "live/module", "live/module/x/y", "live/file/x", "live/dir",
		"", "live//x", "live/x/", "./x", "../x", "live/.git/config",
	} {
		require.ErrorIs(t, tip.CheckWritable(path), ErrNotWritable, path)
		_, err := tip.With([]Change{{Path: path}})
		require.ErrorIs(t, err, ErrNotWritable, path)
	}
	for _, path := range []string{"live/file", "live/new", "new/deep/file"} {
		require.NoError(t, tip.CheckWritable(path))
	}
	_, err := tip.With([]Change{{Path: "live/link", Delete: true}})
	require.ErrorIs(t, err, ErrNotWritable)
	_, err = tip.With([]Change{{Path: "new"}, {Path: "new/file"}})
	require.ErrorIs(t, err, ErrNotWritable)
}

func TestWith(t *testing.T) {
	f, tip := oddRepo(t)
	same, err := tip.With([]Change{
		{Path: "live/file", Content: []byte("overruled")}, {Path: "live/file", Content: []byte("plain")},
		{Path: "absent/file", Delete: true}, {Path: "live/link/x", Delete: true}, {Path: "live/dir", Delete: true},
	})
	require.NoError(t, err)
	assert.Equal(t, tip.Tree(), same.Tree())
	assert.Zero(t, same.Commit())

	next := commit(t, tip, files{"live/script": "edited", "live/dir": "a file now", "live/file/x": "a folder now"},
		"live/dir/inner", "live/file", "live-other/x")
	require.NoError(t, f.push(tip, next))
	assert.Equal(t, "040000 live\n100644 live/dir\n040000 live/file\n100644 live/file/x\n120000 live/link\n160000 live/module\n100755 live/script",
		f.git("ls-tree", "-rt", "--format=%(objectmode) %(path)", "main"))

	changed := map[string]bool{}
	require.NoError(t, next.Diff(tip, Path{"live"}, func(path string, _ Entry, exists bool) error {
		changed[path] = exists
		return nil
	}))
	assert.Equal(t, map[string]bool{"live/script": true, "live/dir": true, "live/dir/inner": false, "live/file": false, "live/file/x": true}, changed)
}
