package release

import (
	"bytes"
	"fmt"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/kustomize"
	"github.com/backflow-dev/backflow/internal/yamlfile"
)

// postRendering is what Flux does to a chart's output.
type postRendering struct {
	Renderers []postRenderer
	Metadata  commonMetadata
}

type postRenderer struct {
	Kustomize struct {
		Patches []struct {
			Patch  string            `json:"patch"`
			Target map[string]string `json:"target,omitempty"`
		} `json:"patches,omitempty"`
		Images []map[string]string `json:"images,omitempty"`
	} `json:"kustomize"`
}

type commonMetadata struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
}

// PostRender returns a chart's objects as they are installed. Flux runs its post-renderers, which
// may remove objects, and adds labels and annotations. An error may quote the objects.
func (r *Release) PostRender(objects []object.Map) (_ []object.Map, err error) {
	if r.Delivery != Flux || len(objects) == 0 {
		return objects, nil
	}
	for i, renderer := range r.post.Renderers {
		if objects, err = renderer.run(objects); err != nil {
			return nil, fmt.Errorf("postRenderers[%d] of %s: %w", i, r.Owner, err)
		}
	}
	origin := map[string]string{helmGroup + "/name": r.Owner.Name, helmGroup + "/namespace": r.Owner.Namespace}
	marked := make([]object.Map, len(objects))
	for i, o := range objects {
		o = withMetadata(o, "annotations", r.post.Metadata.Annotations)
		marked[i] = withMetadata(withMetadata(o, "labels", r.post.Metadata.Labels), "labels", origin)
	}
	return marked, nil
}

func withMetadata(o object.Map, field string, entries map[string]string) object.Map {
	for key, value := range entries {
		o = withValue(o, []string{"metadata", field, key}, object.Filled(value))
	}
	return o
}

func (p postRenderer) run(objects []object.Map) ([]object.Map, error) {
	const input = "chart-output.yaml"
	var manifest bytes.Buffer
	for _, o := range objects {
		manifest.WriteString("---\n")
		manifest.Write(yamlfile.Render(o))
	}
	kustomization := object.Pack(object.Map{"resources": []string{input}, "patches": p.Kustomize.Patches, "images": p.Kustomize.Images})
	rendering, err := kustomize.Render(flatTree{input: manifest.Bytes(), "kustomization.yaml": []byte(kustomization)}, "", source.Grant{})
	if err != nil {
		return nil, err
	}
	objects = make([]object.Map, len(rendering.Objects))
	for i, o := range rendering.Objects {
		objects[i] = o.Content.Object()
	}
	return objects, nil
}

// flatTree is a source.Tree of one folder.
type flatTree map[string][]byte

func (t flatTree) Read(name string) ([]byte, error) { return t[name], nil }

func (t flatTree) Stat(name string) (source.Kind, error) {
	if _, found := t[name]; found {
		return source.File, nil
	}
	if name == "" {
		return source.Folder, nil
	}
	return source.Missing, nil
}
