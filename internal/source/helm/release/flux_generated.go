package release

import (
	"crypto/sha256"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source"
)

// isBorrowed reports whether a ConfigMap's text is in no file that the target may write.
// The document of a generated ConfigMap names only its first generator, so the file is looked for by its content.
func (e Env) isBorrowed(document object.Document, text string) bool {
	inside := source.Within(e.Dir, document.Path)
	switch {
	case e.Get == nil:
		// Without a cluster nothing is written.
		return false
	case inside && (!source.IsKustomization(document.Path) || e.hasFile(source.Parent(document.Path), text)):
		return false
	}
	return !e.hasFile(e.Dir, text)
}

// contents has the hashes of a folder's files, apart from those of charts.
type contents map[[sha256.Size]byte]bool

// hasFile takes a file that cannot be read for another one, which only moves an edit to a later layer.
func (e Env) hasFile(dir, text string) bool {
	if e.contents[dir] == nil {
		e.contents[dir] = contents{}
		names, _ := e.Tree.List(dir)
		for _, name := range names {
			if inChart, _ := e.isInChart(name); inChart {
				continue
			}
			if data, err := e.Tree.Read(name); err == nil {
				e.contents[dir][sha256.Sum256(data)] = true
			}
		}
	}
	return e.contents[dir][sha256.Sum256([]byte(text))]
}
