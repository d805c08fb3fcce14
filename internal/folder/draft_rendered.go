package folder

import (
	"maps"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/manifest"
	"github.com/backflow-dev/backflow/internal/overlay"
)

// overlayDraft is the part of a Draft that edits a kustomization.
type overlayDraft struct {
	*overlay.Editor
	tree tree
}

func (d *Draft) putRendered(key manifest.Key, resource string, want manifest.Content) (string, error) {
	f := d.folder
	if d.overlay == nil {
		files := tree{f.snapshot, maps.Clone(f.rendering.inputs)}
		d.overlay = &overlayDraft{overlay.NewEditor(files, f.rendering.rendering, f.isLive), files}
	}
	if doc := f.Document(key); doc.Path != "" {
		object := want.Object()
		setNamespace(object, doc.namespace)
		key.Namespace, want = doc.namespace, manifest.Pack(object)
	}
	path, err := d.overlay.Put(key, resource, want)
	if err != nil {
		return path, err
	}
	// The render that proved the edit serves the Sync after the push.
	f.latest = &outcome{inputs: maps.Clone(d.overlay.tree.seen), rendering: d.overlay.Rendering()}
	d.files = maps.Clone(d.overlay.Changes())
	for name, data := range d.files {
		if f.latest.inputs[name] = (input{}); data != nil {
			f.latest.inputs[name] = input{overlay.File, git.BlobHash(data)}
		}
	}
	return path, nil
}

func (f *Folder) isLive(o overlay.Object) bool {
	key, object := f.locate(o.Key), o.Content.Object()
	setNamespace(object, key.Namespace)
	_, version := manifest.GroupVersion(object)
	return f.live != nil && overlay.Equivalent(manifest.Pack(object), f.live(key, version))
}
