package chart

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/source"
)

func snapshotOf(t *testing.T, content files) *git.Snapshot {
	store, err := git.NewStore(nil)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	empty, err := store.At(git.Hash{})
	require.NoError(t, err)
	var changes []git.Change
	for name, data := range content {
		blob, err := empty.Stash([]byte(data))
		require.NoError(t, err)
		changes = append(changes, git.Change{Path: name, Blob: blob})
	}
	snapshot, err := empty.With(changes)
	require.NoError(t, err)
	return snapshot
}

func TestLoadGathersEveryKindOfDependency(t *testing.T) {
	remote := newRepository(t, httptest.NewServer, "1.0.0", "1.1.0", "1.2.0")
	content := files{
		"app/Chart.yaml": "\uFEFF" + strings.ReplaceAll(chartFile("app", "1.0.0")+"dependencies:\n"+
			"- {name: packed, repository: 'https://unused.invalid'}\n- {name: folder}\n- {name: lib, repository: 'file://../lib'}\n"+
			"- {name: web, version: 1.x, repository: '"+remote.URL+"'}\n- {name: web, alias: again, version: 1.x, repository: '"+remote.URL+"'}\n", "\n", "\r\n"),
		"app/Chart.lock":  "dependencies: [{name: web, version: 1.1.0, repository: '" + remote.URL + "'}]",
		"app/.helmignore": "# notes\r\n*.md\r\nci/\r\n", "app/README.md": "", "app/ci/deep/a.yaml": "", "app/templates/.swap": "", "app/templates/a.yaml": "",
		"app/charts/packed-1.tgz":      pack(t, files{"Chart.yaml": chartFile("packed", "1"), "charts/inner.tgz": pack(t, files{"Chart.yaml": chartFile("inner", "1")})}),
		"app/charts/folder/Chart.yaml": chartFile("folder", "1"),
		"lib/Chart.yaml":               chartFile("lib", "1"),
	}
	store := Patient(git.Policy{AllowInsecureHTTP: true})
	c, err := store.Load(t.Context(), NewGitTree(snapshotOf(t, content), source.NewGrant("")), "app")
	require.NoError(t, err)
	assert.Equal(t, []string{
		".helmignore", "Chart.lock", "Chart.yaml", "charts/folder/Chart.yaml", "charts/lib-0/Chart.yaml",
		"charts/packed-1/Chart.yaml", "charts/packed-1/charts/inner/Chart.yaml", "charts/web-1/Chart.yaml", "templates/a.yaml",
	}, names(c))
	web, _ := c.File("charts/web-1/Chart.yaml")
	assert.Contains(t, string(web), "1.1.0", "the lock decides")

	fromDisk, err := store.Load(t.Context(), onDisk(t, content), "app")
	require.NoError(t, err)
	assert.Equal(t, c.Digest, fromDisk.Digest)
	_, err = Offline().Load(t.Context(), onDisk(t, content), "app")
	assert.ErrorIs(t, err, ErrOffline)
}

func TestLoadRefuses(t *testing.T) {
	needs := func(repository string) files {
		return files{"a/Chart.yaml": chartFile("a", "1") + "dependencies: [{name: b, repository: '" + repository + "'}]", "b/Chart.yaml": chartFile("b", "1")}
	}
	big, nested := strings.Repeat("0", maxUnpacked/2+1), pack(t, files{"Chart.yaml": ""})
	for range maxDepth + 1 {
		nested = pack(t, files{"Chart.yaml": "", "charts/a.tgz": nested})
	}
	half := pack(t, files{"Chart.yaml": "", "big": big})
	for want, content := range map[string]files{
		"does not exist":                 {"b/Chart.yaml": ""},
		"it has no Chart.yaml":           {"a/values.yaml": ""},
		"Chart.yaml: error":              {"a/Chart.yaml": "["},
		".helmignore: double-star":       {"a/Chart.yaml": "", "a/.helmignore": "**"},
		"b is outside the folders":       needs("file://../b"),
		"not a path inside":              needs("file://../../b"),
		"must be a relative path":        needs("file:///b"),
		"depend on each other":           needs("file://."),
		"its repository is not a URL":    needs("@stable"),
		"--allow-insecure-http":          needs("http://127.0.0.1:1"),
		"may hold no user or password":   needs("https://me:secret@127.0.0.1:1"),
		"cannot be unpacked":             {"a/Chart.yaml": "", "a/charts/b.tgz": "text"},
		"references parent directory":    {"a/Chart.yaml": "", "a/charts/b.tgz": pack(t, files{"../../x": ""})},
		"exceeds maximum decompressed":   {"a/Chart.yaml": "", "a/charts/b.tgz": half, "a/charts/c.tgz": half},
		"nested deeper than the limit o": {"a": nested},
	} {
		t.Run(want, func(t *testing.T) {
			_, err := Patient(git.Policy{}).Load(t.Context(), NewGitTree(snapshotOf(t, content), source.NewGrant("a")), "a")
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "secret")
		})
	}
}

func TestALinkInAChartIsNotFollowed(t *testing.T) {
	dir := onDisk(t, files{"a/Chart.yaml": "", "outside": ""})
	require.NoError(t, os.Symlink("../outside", filepath.Join(string(dir), "a/link")))
	_, err := Offline().Load(t.Context(), dir, "a")
	assert.ErrorContains(t, err, "a/link is a symlink")
}

func TestAGitTreeKnowsWhatItRead(t *testing.T) {
	with := func(name string) *git.Snapshot {
		return snapshotOf(t, files{"a/Chart.yaml": "", "values.yaml": "", name: "new: 1"})
	}
	tree := NewGitTree(with("other"), source.NewGrant(""))
	_, err := Offline().Load(t.Context(), tree, "a")
	require.NoError(t, err)
	_, err = tree.Read("values.yaml")
	require.NoError(t, err)
	_, err = tree.Read("optional.yaml")
	require.ErrorIs(t, err, os.ErrNotExist)
	for name, unchanged := range map[string]bool{"elsewhere": true, "a/templates/new.yaml": false, "values.yaml": false, "optional.yaml": false} {
		assert.Equal(t, unchanged, tree.UnchangedIn(with(name)), name)
	}
}
