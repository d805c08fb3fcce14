package git

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

const benchFiles = 10_000

var layouts = map[string]func(int) string{
	"one-folder":  inOneFolder,
	"100-folders": func(i int) string { return fmt.Sprintf("live/namespace-%d/configmaps/object-%d.yaml", i%100, i) },
}

// BenchmarkPush times edit, commit and push, beside git's push of a ready commit to the same server.
func BenchmarkPush(b *testing.B) {
	for name, path := range layouts {
		f := newFixture(b, schemeHTTP)
		f.person("Seed", manyFiles(benchFiles, path))
		edits := 0
		edit := func() files {
			edits++
			return files{path(edits % benchFiles): fmt.Sprint("edit ", edits)}
		}
		b.Run(name+"/backflow", func(b *testing.B) {
			tip := f.fetch()
			for b.Loop() {
				next := commit(b, tip, edit())
				require.NoError(b, f.push(tip, next))
				tip = next
				f.store.Keep(tip)
			}
		})
		b.Run(name+"/git", func(b *testing.B) {
			clone := &fixture{TB: b, repo: newRepo(b)}
			clone.git("fetch", f.repo.HTTPURL(), "main:main")
			for b.Loop() {
				b.StopTimer()
				clone.person("Edit", edit())
				b.StartTimer()
				clone.git("push", f.repo.HTTPURL(), "main")
			}
		})
	}
}

// BenchmarkFirstFetch times a fetch into an empty store and the reading of every file.
func BenchmarkFirstFetch(b *testing.B) {
	f := newFixture(b, schemeHTTP)
	f.person("Seed", manyFiles(benchFiles, layouts["100-folders"]))
	for b.Loop() {
		f.store = newStore(b)
		require.Len(b, contents(b, f.fetch()), benchFiles)
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	b.ReportMetric(float64(memory.HeapAlloc)/float64(b.N)/(1<<20), "MiB/store")
}

// BenchmarkFollow times the fetch of one new commit, beside git's.
func BenchmarkFollow(b *testing.B) {
	f := newFixture(b, schemeHTTP)
	path := layouts["100-folders"]
	f.person("Seed", manyFiles(benchFiles, path))
	clone := &fixture{TB: b, repo: newRepo(b)}
	edits := 0
	for name, fetch := range map[string]func(){
		"backflow": func() { f.fetch() },
		"git":      func() { clone.git("fetch", f.repo.HTTPURL(), "main:main") },
	} {
		b.Run(name, func(b *testing.B) {
			fetch()
			for b.Loop() {
				b.StopTimer()
				edits++
				f.person("Edit", files{path(edits % benchFiles): fmt.Sprint(edits)})
				b.StartTimer()
				fetch()
			}
		})
	}
}
