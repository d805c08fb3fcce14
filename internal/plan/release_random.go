package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/object"
)

// keepRandom returns those of an applied object's random fields that keep their live value. One that the object lacks is made.
//
// The variant is rendered with fixed random numbers, so it changes only when Git has changed another part of the field.
// Origin.Random has a digest of it and of the live value, as they were when that value was first seen.
func keepRandom(d *decision, random []object.Path) (kept []object.Path) {
	s, recorded := &d.sides, map[string]string{}
	for line := range strings.Lines(d.next.Origin.Random) {
		digests, path, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		recorded[path] = digests
	}
	cluster, variant := s.read(s.Cluster).fields, s.read(d.doc.Release.Variant).fields
	var renewed []object.Path
	var lines strings.Builder
	for _, path := range random {
		if !has(cluster, path) {
			continue
		}
		live, was := digestAt(cluster, path), recorded[path.String()]
		switch now := live + digestAt(variant, path); {
		case was == now || !strings.HasPrefix(was, live):
			kept, was = append(kept, path), now
		case isPodAnnotation(path):
			// It is a checksum, which is there to restart the pods.
			renewed = append(renewed, path)
		default:
			kept, d.outdated = append(kept, path), append(d.outdated, path.String())
		}
		lines.WriteString(was + " " + path.String() + "\n")
	}
	d.next.Origin.Random = lines.String()

	// The base gets the live values, so that a value which Git gives later is a change of Git's alone.
	withLive := func(doc object.Content, paths []object.Path) object.Content {
		return object.Pack(object.Restore(d.Schema.Normalize(doc.Object()), cluster, paths))
	}
	if renewed != nil && d.hasBase() {
		s.Base.Git, s.Base.Cluster = withLive(s.Base.Git, renewed), withLive(s.Base.Cluster, renewed)
	}
	if kept != nil && d.Key.IsSecret() {
		s.Git = withLive(s.Git, kept)
	}
	return kept
}

// recallRandom gives a deleted Secret its last random values, so that it comes back with the password that is in use.
func recallRandom(d *decision) {
	if s, r := &d.sides, d.doc.Release; r.Applied && d.Key.IsSecret() && d.hasBase() {
		last := s.read(s.Base.Cluster).fields
		random := slices.DeleteFunc(s.varying(s.Git, r.Variant), func(path object.Path) bool { return !has(last, path) })
		s.Git = object.Pack(object.Restore(d.Schema.Normalize(s.Git.Object()), last, random))
	}
}

func digestAt(o object.Map, path object.Path) string {
	return fmt.Sprintf("%.6x", sha256.Sum256([]byte(object.Pack(object.Map{"": slotAt(o, path).Value}))))
}

func isPodAnnotation(path object.Path) bool {
	var names []string
	for _, step := range path[max(0, len(path)-4) : len(path)-1] {
		names = append(names, step.Name)
	}
	return slices.Equal(names, []string{"template", "metadata", "annotations"})
}
