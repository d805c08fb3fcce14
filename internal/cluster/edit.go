package cluster

import (
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
)

// Past this many changed fields, an edit counts as touching all of them.
const maxEditFields = 32

// Author is who made a write. The zero Author is no one.
type Author struct {
	// User is the name by which the API server knows them.
	User        string
	Name, Email string
}

// PastWrite is a write that has happened.
type PastWrite struct {
	UID types.UID
	// From is the resourceVersion that it replaced; empty for a create.
	From string
	// Result is nil for a deletion.
	Result object.Map
	// Replicas is set if it changed just one number, as a write to the scale subresource does.
	Replicas *int64
}

// AuthorLog knows who made writes. Its methods must return quickly.
type AuthorLog interface {
	// Author reports whether the write was noted. A noted write may still be no one's.
	Author(PastWrite) (author Author, noted bool)
	// Disown says that backflow is about to delete this version of an object.
	Disown(uid types.UID, version string)
}

// Edit is one change of an object's intent.
type Edit struct {
	// Version is the resourceVersion that it made.
	Version          string
	Created, Deleted bool
	// Fields are the paths that it changed; nil stands for all.
	Fields []string
	Author Author
	Noted  bool
	// Release is the ValuesKey of the release whose upgrade or rollback made it, at the time Upgraded. Otherwise both are zero.
	Release  object.Key
	Upgraded time.Time
}

// After reports whether the edit came after the given resourceVersion.
func (e Edit) After(version string) bool { return e.Version != version && newer(e.Version, version) }

// EditListener is a Listener that also hears of each edit, while Cluster.Authors is set.
type EditListener interface {
	Edited(key object.Key, edit Edit)
}

// Disown keeps backflow's own deletion of an object from being credited to anyone.
func (s *Stream) Disown(o *intent.Live) {
	if s.authors != nil {
		s.authors.Disown(o.UID, o.ResourceVersion)
	}
}

// reportPut reports the write that turned old, which may be nil, into o.
func (s *Stream) reportPut(key object.Key, old, o *intent.Live, u *unstructured.Unstructured) {
	edit, write := Edit{Version: o.ResourceVersion}, PastWrite{UID: o.UID, Result: u.Object}
	switch {
	case o.Intent == "":
		return
	case old == nil || old.UID != o.UID:
		edit.Created = true
	case o.Terminating:
		// Whoever asked for the deletion made it, not whoever removes the last finalizer.
		s.reportDeletion(key, old, o.ResourceVersion)
		return
	case old.Intent == o.Intent:
		return
	default:
		write.From = old.ResourceVersion
		if at := o.DeliveredAt(); o.Tool == intent.Helm && !at.IsZero() {
			marks := u.GetAnnotations()
			edit.Release, edit.Upgraded = object.ValuesKey(marks["meta.helm.sh/release-namespace"], marks["meta.helm.sh/release-name"]), at
		}
		from, to := old.Intent.Object(), o.Intent.Object()
		if changes := s.schema.Diff(from, to); len(changes) <= maxEditFields {
			for _, c := range changes {
				edit.Fields = append(edit.Fields, c.Path.String())
			}
		}
		if len(edit.Fields) == 1 {
			write.Replicas = onlyNumber(s.schema.Diff(s.schema.Complete(from), s.schema.Complete(to)))
		}
	}
	s.announce(key, edit, write)
}

func onlyNumber(changes []intent.Change) *int64 {
	if len(changes) == 1 {
		if number, ok := changes[0].To.(int64); ok {
			return &number
		}
	}
	return nil
}

func (s *Stream) reportDeletion(key object.Key, old *intent.Live, version string) {
	if old.Intent != "" && !old.Terminating {
		s.announce(key, Edit{Version: version, Deleted: true}, PastWrite{UID: old.UID, From: old.ResourceVersion})
	}
}

func (s *Stream) announce(key object.Key, edit Edit, write PastWrite) {
	// Writes are noted at the preferred version, which is watched whenever another is.
	if preferred, _ := s.catalog.API().Find(key.Group, "", key.Kind); preferred != s.Resource {
		return
	}
	edit.Author, edit.Noted = s.authors.Author(write)
	if edit.Created && edit.Version != s.version {
		// We read this object before the watch delivered it, so it may include later edits than its creator's.
		edit.Author = Author{}
	}
	for l := range s.listeners {
		if l, ok := l.(EditListener); ok {
			l.Edited(key, edit)
		}
	}
}
