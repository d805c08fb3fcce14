package source

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/internal/object"
)

// Wrapper adds to a folder's documents those of the Helm releases that it describes.
type Wrapper interface {
	Wrap(folder Source, options Options) Source
}

// Cluster is what a Wrapper may ask of the cluster, with the target's rights. It is safe for concurrent use.
type Cluster interface {
	// Get returns an object at an API version, or at the preferred one if that is empty. It is nil if the object or its kind is missing.
	Get(ctx context.Context, key object.Key, version string) (object.Map, error)
	// List is Get for all objects of the key's kind in its namespace, or in all if it has none.
	List(ctx context.Context, key object.Key, version string) (object.Map, error)
	// Capabilities returns the server's version, and each "group/version" and "group/version/Kind" that it serves.
	Capabilities(ctx context.Context) (version string, apis []string, err error)
	// Revisions returns the metadata of the Secrets in which Helm records a release. From then on, a change of them leads to a Relocate.
	Revisions(ctx context.Context, namespace, release string) ([]metav1.PartialObjectMetadata, error)
	// Changed asks for a Relocate.
	Changed()
}

// Releases is a Source that renders Helm releases.
type Releases interface {
	// Release reports whether a release is described, and whether its documents are up to date.
	Release(name string) (described, current bool)
	// HasValues reports whether a release takes values from a file.
	HasValues(path string) bool
}

// HasValues is Releases.HasValues for any source.
func HasValues(s Source, path string) bool {
	r, ok := s.(Releases)
	return ok && r.HasValues(path)
}

// ReleaseIn is Releases.Release for any source.
func ReleaseIn(s Source, name string) (described, current bool) {
	if r, ok := s.(Releases); ok {
		return r.Release(name)
	}
	return false, false
}

// Explainer is a Draft in which a reviewed edit may change more than was asked for.
type Explainer interface {
	// SideEffects names what else the object's edit changes. It quotes no value.
	SideEffects(key object.Key) []string
}

// SideEffects is Explainer.SideEffects for any draft.
func SideEffects(d Draft, key object.Key) []string {
	if e, ok := d.(Explainer); ok {
		return e.SideEffects(key)
	}
	return nil
}
