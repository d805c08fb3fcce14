package release

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
	"github.com/backflow-dev/backflow/internal/source/kustomize"
)

func snapshotOf(t *testing.T, content files) *git.Snapshot {
	store, err := git.NewStore(nil)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, store.Close()) })
	empty, err := store.At(git.Hash{})
	require.NoError(t, err)
	var changes []git.Change
	for name, data := range content {
		changes = append(changes, git.Change{Path: name, Content: []byte(data)})
	}
	snapshot, err := empty.With(changes)
	require.NoError(t, err)
	return snapshot
}

func TestAValuesFileBehindAGenerator(t *testing.T) {
	generating := func(dir, spec string) files {
		return files{
			dir + "/web.yaml":    flux("valuesFrom: [{kind: ConfigMap, name: values}]\n" + spec),
			dir + "/values.yaml": "x: 1 # enough\n",
			dir + "/names.yaml":  "nameReference: [{kind: ConfigMap, version: v1, fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}]",
			dir + "/kustomization.yaml": "namespace: shop\nresources: [web.yaml]\nconfigurations: [names.yaml]\n" +
				"configMapGenerator: [{name: values, files: [values.yaml]}]\n",
		}
	}
	overlay := generating("base", "")
	overlay["live/kustomization.yaml"] = "resources: [../base]\n"
	replacing := generating("base", "")
	replacing["live/values.yaml"] = "x: 3 # more\n"
	replacing["live/kustomization.yaml"] = "resources: [../base]\nconfigMapGenerator: [{name: values, namespace: shop, behavior: merge, files: [values.yaml]}]\n"
	reading := func(file string) files {
		content := generating("live", "")
		content["live/kustomization.yaml"] = strings.Replace(content["live/kustomization.yaml"], "[values.yaml]", "[../"+file+"]", 1)
		content[file], content["live/chart/Chart.yaml"] = "x: 0\n", ""
		return content
	}
	for name, row := range map[string]struct {
		files files
		want  string
		// changed has a part of each file that changes.
		changed files
	}{
		"in the folder": {generating("live", ""), "{x: 2, z: 1}", files{"live/values.yaml": "x: 2 # enough\nz: 1\n"}},
		"with an inline value": {
			generating("live", "values: {z: 1}"), "{x: 2, z: 2}", files{"live/values.yaml": "x: 2 # enough\n", "live/web.yaml": "name: values}]\n  values: {z: 2}"}},
		"in an overlay":    {replacing, "x: 2", files{"live/values.yaml": "x: 2 # more\n"}},
		"outside the path": {reading("common/values.yaml"), "x: 2", files{"live/web.yaml": "values:\n    x: 2\n"}},
		"in a chart":       {reading("live/chart/values.yaml"), "x: 2", files{"live/web.yaml": "values:\n    x: 2\n"}},
		"in a base":        {overlay, "x: 2", files{"live/kustomization.yaml": "patches:", "live/patches/helmrelease-web.yaml": "spec:\n  values:\n    x: 2\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir, err := git.ParsePath("live")
			require.NoError(t, err)
			folder := kustomize.New(source.Options{Path: dir, Grant: source.NewGrant(""), Locate: func(key object.Key) object.Key { return key }})
			describe := func(snapshot *git.Snapshot) *Release {
				require.NoError(t, folder.Sync(t.Context(), snapshot, func(object.Key) {}))
				env := site{}.env(t)
				env.Tree, env.Documents = chart.NewGitTree(snapshot, source.NewGrant("")), folder
				r := Describe(t.Context(), env, nil)[0]
				require.NoError(t, r.Err)
				return r
			}
			before, want := snapshotOf(t, row.files), parse(t, row.want)
			_, edits, err := describe(before).Write(want)
			require.NoError(t, err)
			draft := folder.Draft()
			for _, key := range slices.SortedFunc(maps.Keys(edits.Documents), object.Key.Compare) {
				_, err := draft.Put(t.Context(), source.Edit{Key: key, Want: edits.Documents[key]})
				require.NoError(t, err)
			}
			after, err := draft.Files()
			require.NoError(t, err)
			assert.Equal(t, want, describe(after).Values())

			tree := chart.NewGitTree(after, source.NewGrant(""))
			names, err := tree.List("")
			require.NoError(t, err)
			for _, name := range names {
				data, err := tree.Read(name)
				require.NoError(t, err)
				if part, changes := row.changed[name]; changes {
					assert.Contains(t, string(data), part, name)
				} else {
					assert.Equal(t, row.files[name], string(data), name)
				}
			}
		})
	}
}
