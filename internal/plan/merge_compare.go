package plan

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
)

// version is an object in the form in which the sides are compared: normalized and masked.
type version struct {
	fields  object.Map
	content object.Content
}

func newVersion(o object.Map) version { return version{o, object.Pack(o)} }

func (v version) same(other version) bool { return v.content == other.content }

func (v version) digest() string { return fmt.Sprintf("%.8x ", sha256.Sum256([]byte(v.content))) }

func (in Sides) read(c object.Content) version {
	if c == "" {
		return version{}
	}
	v := in.canonical(c.Object())
	if v.content == c {
		// A step that waits for its push then keeps no second copy.
		v.content = c
	}
	return v
}

// syncedCluster names the live object's version, whatever its masked fields do.
func (in Sides) syncedCluster() object.Content { return in.read(in.Cluster).content }

// base returns the base of a document and its object. The cluster's half is kept only if it differs.
func (in Sides) base(doc object.Content, cluster version) Base {
	if doc == cluster.content || in.read(doc).same(cluster) {
		return in.withUnsure(Agreed(doc))
	}
	if len(in.undelivered) > 0 {
		// Both halves have the document's masked fields, or one that stops being masked would pass for the cluster's addition.
		cluster = newVersion(object.Restore(cluster.fields, in.Schema.Normalize(doc.Object()), in.undelivered))
	}
	return in.withUnsure(Base{Git: doc, Cluster: cluster.content})
}

// spell returns doc changed to mean want, with its spelling and its masked fields kept.
func (in Sides) spell(doc object.Content, want version) object.Content {
	if doc == "" {
		return want.content
	}
	raw := doc.Object()
	unmasked := object.Restore(want.fields, in.Schema.Normalize(raw), in.Masked)
	return object.Pack(in.Schema.Respell(raw, unmasked))
}

type comparison struct {
	Sides
	git, cluster, gitBase, clusterBase version
	// doubts are the differences that the base cannot put down to either side. They count as changes of both.
	doubts []object.Path
}

func compare(in Sides) comparison {
	c := comparison{Sides: in, git: in.read(in.Git), cluster: in.read(in.Cluster)}
	c.gitBase = c.git
	if in.Base.Git != in.Git {
		c.gitBase = in.read(in.Base.Git)
	}
	c.clusterBase = c.gitBase
	if in.Base.Cluster != in.Base.Git {
		c.clusterBase = in.read(in.Base.Cluster)
	}
	c.doubts = c.unsureDifferences()
	c.contested = slices.Concat(c.contested, c.doubts)
	return c
}

func (c comparison) hasBase() bool        { return c.Base.Git != "" }
func (c comparison) gitChanged() bool     { return !c.git.same(c.gitBase) || c.doubts != nil }
func (c comparison) clusterChanged() bool { return !c.cluster.same(c.clusterBase) || c.doubts != nil }

// winner is the side that a conflict goes to. In a one-way target that is the side it reads.
func (c comparison) winner() Preference {
	switch {
	case !c.ToGit:
		return PreferGit
	case c.picked:
		return c.OnConflict
	case c.delivered:
		// A commit of values may wait for days to be installed, and is not undone meanwhile.
		return Hold
	case c.doubts != nil && (!c.ToCluster || c.OnConflict == PreferCluster):
		// The cluster's value may be older than the commit that it would undo.
		return Hold
	case !c.ToCluster:
		return PreferCluster
	default:
		return c.OnConflict
	}
}

func (c comparison) withClusterChanges(onto version) version {
	return c.withContested(c.carry(onto, c.clusterBase, c.cluster), c.cluster)
}

func (c comparison) withGitChanges(onto version) version {
	return c.withContested(c.carry(onto, c.gitBase, c.git), c.git)
}

func (c comparison) withContested(onto, winner version) version {
	if len(c.contested) == 0 {
		return onto
	}
	return c.canonical(object.Restore(onto.fields, winner.fields, c.contested))
}

func (in Sides) matcher() *intent.Schema { return cmp.Or(in.rematched, in.Schema) }

func (in Sides) canonical(o object.Map) version {
	return newVersion(object.Mask(in.Schema.Normalize(o), in.Masked))
}

func (c comparison) carry(onto, from, to version) version {
	if onto.same(from) {
		return to
	}
	return c.canonical(c.matcher().Carry(onto.fields, from.fields, to.fields))
}

func (c comparison) valuesAt(paths []object.Path) []field {
	sides := [3]object.Map{}
	for i, v := range []version{c.gitBase, c.git, c.cluster} {
		if v.fields != nil {
			sides[i] = c.Schema.Complete(v.fields)
		}
	}
	fields := make([]field, len(paths))
	for i, path := range paths {
		fields[i].Path, fields[i].Unsure = path, slices.ContainsFunc(c.doubts, path.Overlaps)
		fields[i].Base, _ = object.Lookup(sides[0], path)
		fields[i].Git, _ = object.Lookup(sides[1], path)
		fields[i].Cluster, _ = object.Lookup(sides[2], path)
	}
	return fields
}

func (c comparison) differences(from, to version) []object.Path {
	var paths []object.Path
	for _, change := range c.Schema.Diff(from.fields, to.fields) {
		paths = append(paths, change.Path)
	}
	return paths
}

const maxPassed = 8

// passing returns the base with the current document added to Passed.
func (c comparison) passing() Base {
	b, digest := c.Base, c.git.digest()
	if !strings.Contains(b.Passed, digest) {
		b.Passed += digest
		b.Passed = b.Passed[max(0, len(b.Passed)-maxPassed*len(digest)):]
	}
	return b
}
