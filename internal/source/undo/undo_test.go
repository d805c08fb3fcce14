package undo_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/folder"
	"github.com/backflow-dev/backflow/internal/source/undo"
)

// files has contents by path. The empty content deletes a file.
type files = map[string]string

// takeBack commits the three in turn, undoes the second, and returns the files that this changes.
func takeBack(t *testing.T, first, second, third files) (files, error) {
	store, err := git.NewStore(nil)
	require.NoError(t, err)
	defer func() { assert.NoError(t, store.Close()) }()
	tip, err := store.At(git.Hash{})
	require.NoError(t, err)
	var commits []*git.Snapshot
	for _, write := range []files{first, second, third} {
		var changes []git.Change
		for path, content := range write {
			changes = append(changes, git.Change{Path: path, Content: []byte(content), Delete: content == ""})
		}
		tip, err = tip.With(changes)
		require.NoError(t, err)
		commits = append(commits, tip)
	}
	dir, err := git.ParsePath("live")
	require.NoError(t, err)
	result, err := undo.Folder{
		Path: dir,
		Open: func() source.Source {
			return folder.New(source.Options{Path: dir, Grant: source.NewGrant("base"), Locate: func(key object.Key) object.Key { return key }})
		},
		Kind:      func(key object.Key, _ string) (string, *intent.Schema) { return strings.ToLower(key.Kind) + "s", nil },
		HasValues: func(path string) bool { return path == values },
	}.Draft(t.Context(), undo.Commit{Before: commits[0], After: commits[1]}, tip)
	if err != nil {
		return nil, err
	}
	changed := files{}
	if result.Overrides {
		changed["overrides"] = "yes"
	}
	require.NoError(t, result.Files.Diff(tip, git.Path{}, func(path string, now git.Entry, exists bool) error {
		var data []byte
		if exists {
			data, err = result.Files.Read(now.Hash, 1<<20)
		}
		changed[path] = string(data)
		return err
	}))
	return changed, nil
}

const a, b, values, kustomization = "live/a.yaml", "live/b.yaml", "live/values.yaml", "live/kustomization.yaml"

func document(kind, name string, lines ...string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata:\n  name: %s\n  namespace: app\ndata:\n  %s\n", kind, name, strings.Join(lines, "\n  "))
}

func config(name string, lines ...string) string { return document("ConfigMap", name, lines...) }

func TestUndo(t *testing.T) {
	const overlay = "resources:\n- ../base\npatches:\n- path: a.yaml\n"
	hook := func(image string) string {
		return "apiVersion: batch/v1\nkind: Job\nmetadata:\n  generateName: migrate-\nspec:\n  image: " + image + "\n"
	}
	base := func(more files) files {
		all := files{"base/kustomization.yaml": "resources: [a.yaml]\n", "base/a.yaml": config("a", "k: base", "m: base")}
		maps.Copy(all, more)
		return all
	}
	for name, c := range map[string]struct {
		first, second, third, want files
		refusal                    string
	}{
		"an untouched file gets its old bytes": {
			first: files{a: config("a", "k: one # why")}, second: files{a: config("a", "k: two")}, want: files{a: config("a", "k: one # why")},
		},
		"the next line has changed since": {
			first: files{a: config("a", "k: one", "m: one")}, second: files{a: config("a", "k: two", "m: one")}, third: files{a: config("a", "k: two", "m: two # later")},
			want: files{a: config("a", "k: one", "m: two # later")},
		},
		"the same field has changed since": {
			first: files{a: config("a", "k: one")}, second: files{a: config("a", "k: two")}, third: files{a: config("a", "k: three")},
			refusal: "a later commit has changed data.k of ConfigMap app/a;",
		},
		"it was taken back already": {first: files{a: config("a", "k: one")}, second: files{a: config("a", "k: two")}, third: files{a: config("a", "k: one")}, want: files{}},
		"the document has moved since": {
			first: files{a: config("a", "k: one")}, second: files{a: config("a", "k: two")}, third: files{a: "", b: config("a", "k: two")},
			want: files{b: config("a", "k: one")},
		},
		"the commit moved it too": {
			first: files{a: config("a", "k: one")}, second: files{a: "", b: config("a", "k: two")}, third: files{b: config("a", "k: two", "m: new")},
			want: files{b: config("a", "k: one", "m: new")},
		},
		"a new object goes, and a deleted one returns": {
			first: files{a: config("a", "k: one")}, second: files{a: "", b: config("b", "k: one")}, want: files{a: config("a", "k: one"), b: ""},
		},
		"a new object that has changed since": {
			first: files{a: config("a", "k: one")}, second: files{b: config("b", "k: one")}, third: files{b: config("b", "k: two")}, refusal: "changed ConfigMap app/b;",
		},
		"an object that is deleted since": {
			first: files{a: config("a", "k: one")}, second: files{a: config("a", "k: two")}, third: files{a: ""}, refusal: "ConfigMap app/a, which is deleted",
		},
		"a file that the commit broke": {first: files{a: config("a", "k: one")}, second: files{a: "kind: ["}, want: files{a: config("a", "k: one")}},
		"other files and folders stay": {
			first:  files{a: config("a", "k: one"), "live/CODEOWNERS": "* all", "live/ci.yml": "on: push", "other/a.yaml": config("a", "k: one")},
			second: files{a: config("a", "k: two"), "live/CODEOWNERS": "* few", "live/ci.yml": "on: never", "other/a.yaml": config("a", "k: two")},
			want:   files{a: config("a", "k: one")},
		},
		"a Secret whose file has changed since": {
			first: files{a: document("Secret", "a", "k: b25l")}, second: files{a: document("Secret", "a", "k: dHdv")}, third: files{a: document("Secret", "a", "k: dHdv", "m: dHdv")},
			refusal: "only with its whole file",
		},
		"a new patch goes with its entry": {
			first: base(files{kustomization: "resources:\n- ../base\n"}), second: files{kustomization: overlay, a: config("a", "k: two")},
			want: files{kustomization: "resources:\n- ../base\n", a: ""},
		},
		"a patch that has grown since": {
			first: base(files{kustomization: overlay, a: config("a", "k: one")}), second: files{a: config("a", "k: two")}, third: files{a: config("a", "k: two", "m: two")},
			want: files{a: config("a", "k: one", "m: two")},
		},
		"a change of the base is taken back in this overlay alone": {
			first: base(files{kustomization: overlay, a: config("a", "k: one")}), second: files{"base/a.yaml": config("a", "k: base", "m: newer")},
			want: files{a: config("a", "k: one", "m: base"), "overrides": "yes"},
		},
		"a patch goes though its base has moved on": {
			first: base(files{kustomization: "resources:\n- ../base\n"}), second: files{kustomization: overlay, a: config("a", "k: pinned")},
			third: files{"base/a.yaml": config("a", "k: newer", "m: base")}, want: files{kustomization: "resources:\n- ../base\n", a: ""},
		},
		"a generator's file": {
			first: files{kustomization: "configMapGenerator: [{name: a, envs: [a.env]}]\n", "live/a.env": "k=one\n"}, second: files{"live/a.env": "k=two\n"},
			want: files{"live/a.env": "k=one\n"},
		},
		"a kustomization that the commit broke": {
			first: base(files{kustomization: "resources:\n- ../base\n"}), second: files{kustomization: overlay}, want: files{kustomization: "resources:\n- ../base\n"},
		},
		"one that a later commit broke": {
			first: base(files{kustomization: overlay, a: config("a", "k: one")}), second: files{a: config("a", "k: two")}, third: files{kustomization: "resources: [none]"},
			refusal: "does not mend it",
		},
		"a move whose old file has changed since": {
			first:  files{a: config("a", "k: one") + "---\n" + config("b", "k: one")},
			second: files{a: config("a", "k: one"), b: config("b", "k: one")}, third: files{a: config("a", "k: two")}, want: files{},
		},
		"a resource that has gained an object since": {
			first: files{kustomization: "resources:\n- a.yaml\n", a: config("a", "k: one")}, second: files{kustomization: "resources:\n- a.yaml\n- b.yaml\n", b: config("b", "k: one")},
			third: files{b: config("b", "k: one") + "---\n" + config("c", "k: one")}, want: files{b: config("c", "k: one")},
		},
		"a commit that broke the render goes whole": {
			first: files{kustomization: "resources: [a.yaml]\n", a: config("a", "k: one")}, second: files{kustomization: "resources: [a.yaml, none]\n", a: config("a", "k: two"), "live/ci.yml": "on: push"},
			want: files{kustomization: "resources: [a.yaml]\n", a: config("a", "k: one")},
		},
		"the removal of a second copy": {first: files{a: config("a", "k: one"), b: config("a", "k: one")}, second: files{b: ""}, refusal: "could not be read, or two"},
		"the repair of a file":         {first: files{a: config("a", "k: [")}, second: files{a: config("a", "k: one")}, refusal: "could not be read, or two"},
		"a hook keeps its generated name": {
			first: files{a: hook("v1")}, second: files{a: hook("v2")}, third: files{a: "# Later.\n" + hook("v2")}, want: files{a: "# Later.\n" + hook("v1")},
		},
		"a generator that has changed since": {
			first: files{kustomization: "configMapGenerator: [{name: a, literals: [k=one]}]\n"}, second: files{kustomization: "configMapGenerator: [{name: a, literals: [k=two]}]\n"},
			third: files{kustomization: "# Later.\nconfigMapGenerator: [{name: a, literals: [k=two]}]\n"}, refusal: "the file that generates ConfigMap a-",
		},
		"values": {
			first: files{values: "tag: v1\nreplicas: 1\n"}, second: files{values: "tag: v2\nreplicas: 1\ndebug: true\n"}, third: files{values: "tag: v2\nreplicas: 2 # later\ndebug: true\n"},
			want: files{values: "tag: v1\nreplicas: 2 # later\n"},
		},
		"a value that has changed since": {
			first: files{values: "tag: v1\n"}, second: files{values: "tag: v2\n"}, third: files{values: "tag: v3\n"}, refusal: "changed tag of live/values.yaml",
		},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := takeBack(t, c.first, c.second, c.third)
			if c.refusal != "" {
				require.ErrorAs(t, err, new(undo.Refusal))
				assert.Contains(t, err.Error(), c.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, c.want, got)
		})
	}
}

func TestUndoKeepsEveryLaterChangeOrRefuses(t *testing.T) {
	text := func(fields [5]int) string {
		var lines []string
		for i, n := range fields {
			lines = append(lines, fmt.Sprintf("k%d: v%d", i, n))
		}
		return config("a", lines...)
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var versions [3][5]int
		for v := 1; v < len(versions); v++ {
			versions[v] = versions[v-1]
			for range 2 {
				versions[v][random.IntN(5)] = random.IntN(3)
			}
		}
		want, conflict := versions[2], false
		for i := range want {
			if was, left := versions[0][i], versions[1][i]; was != left {
				conflict, want[i] = conflict || want[i] != left && want[i] != was, was
			}
		}
		got, err := takeBack(t, files{a: text(versions[0])}, files{a: text(versions[1])}, files{a: text(versions[2])})
		switch {
		case conflict:
			require.ErrorAs(t, err, new(undo.Refusal), "%v", versions)
		case want == versions[2]:
			require.Equal(t, files{}, got, "%v", versions)
		default:
			require.Equal(t, files{a: text(want)}, got, "%v", versions)
		}
	}
}
