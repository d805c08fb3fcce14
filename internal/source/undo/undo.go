// Package undo takes one commit's changes out of a folder, field by field, and keeps all later ones.
package undo

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source"
)

// Refusal says why a commit cannot be taken back. It quotes no value.
type Refusal string

func (r Refusal) Error() string { return string(r) }

func refuse(format string, args ...any) error { return Refusal(fmt.Sprintf(format, args...)) }

// Folder is a target's.
type Folder struct {
	Path git.Path
	// Open returns an empty index.
	Open func() source.Source
	// Kind returns the plural and the schema of an object's kind, as far as they are known.
	Kind func(key object.Key, version string) (resource string, schema *intent.Schema)
	// HasValues reports whether a file has the values of a Helm release.
	HasValues func(path string) bool
}

// Commit is the files around the commit to take back.
type Commit struct{ Before, After *git.Snapshot }

// Result is the head without a commit's changes.
type Result struct {
	// Files is uncommitted, and has the head's tree if there was nothing to take back.
	Files *git.Snapshot
	// Overrides is set if the commit changed a base outside the folder, which the result now hides.
	Overrides bool
	// Inputs are what it was drafted from.
	Inputs source.Inputs
	// Restored are the documents that it brings back.
	Restored []object.Content
	// Changed and Deleted are the objects whose documents it changes, and Values the files of values.
	Changed, Deleted []object.Key
	Values           []string
}

// indexes are the folder before the commit, after it, and at the head.
type indexes struct{ before, after, now source.Source }

// Draft takes a commit back. A file that is as the commit left it gets its old bytes; any other is edited in place.
func (f Folder) Draft(ctx context.Context, c Commit, head *git.Snapshot) (*Result, error) {
	var x indexes
	var errs [3]error
	x.before, errs[0] = f.read(ctx, c.Before)
	x.after, errs[1] = f.read(ctx, c.After)
	x.now, errs[2] = f.read(ctx, head)
	if err := errors.Join(errs[:]...); err != nil {
		return nil, err
	}
	if b := x.before.Blocker(); b != nil {
		return nil, refuse("the folder could not be read before that commit: %s: %s", b.Path, b.Message)
	}
	files, err := f.changedFiles(c, head)
	if err != nil {
		return nil, err
	}
	var everyFile []git.Change
	for _, each := range files {
		everyFile = append(everyFile, each.restored())
	}
	files = slices.DeleteFunc(files, func(c file) bool { return c.now == c.before })
	result := &Result{Inputs: source.AllInputs{unchangedFolder{f.Path, head}, x.now.Inputs()}}
	if head, result.Values, err = f.undoValues(c, files, head); err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(c file) bool { return f.HasValues(c.path) })
	if x.now.Blocker() != nil {
		result.Files, err = f.mend(ctx, c, files, head, x)
		return result, err
	}
	wanted, err := f.wanted(x)
	if err != nil {
		return nil, err
	}
	index, restored, err := f.restore(ctx, files, head, x, wanted)
	if err != nil {
		return nil, err
	}
	whole, err := f.explains(ctx, restored, c, x)
	if err != nil {
		return nil, err
	}
	// Where the old files are all of the commit, what they give now is right, even if a base has moved on beneath them.
	if result.Files = index.Snapshot(); !whole {
		if result.Files, err = f.edit(ctx, index, wanted); err != nil {
			return nil, err
		}
		own, err := f.explains(ctx, everyFile, c, x)
		if err != nil {
			return nil, err
		}
		result.Overrides = !own
	}
	return result, f.check(ctx, result, x.now, wanted)
}

// unchangedFolder is the Inputs of all files in a folder.
type unchangedFolder struct {
	path git.Path
	was  *git.Snapshot
}

func (u unchangedFolder) UnchangedIn(s *git.Snapshot) bool {
	was, _, err := u.was.Lookup(u.path.String())
	is, _, otherErr := s.Lookup(u.path.String())
	return was == is && err == nil && otherErr == nil
}

func (f Folder) read(ctx context.Context, at *git.Snapshot) (source.Source, error) {
	index := f.Open()
	return index, index.Sync(ctx, at, func(object.Key) {})
}

func contentOf(index source.Source, key object.Key) object.Content {
	return source.Only(index.Documents(key)).Content
}

// changedObjects leaves out documents that have only moved.
func changedObjects(from, to source.Source) []object.Key {
	keys := slices.DeleteFunc(source.Differing(from, to), func(key object.Key) bool { return contentOf(from, key) == contentOf(to, key) })
	slices.SortFunc(keys, object.Key.Compare)
	return keys
}

// wanted returns each document that the commit changed, as it is to be. An empty one is to go.
func (f Folder) wanted(x indexes) (map[object.Key]object.Content, error) {
	before, after, now := x.before, x.after, x.now
	if b := after.Blocker(); b != nil {
		return nil, refuse("the folder could not be read after that commit, so what it changed is unknown: %s: %s", b.Path, b.Message)
	}
	wanted := map[object.Key]object.Content{}
	var conflicts []string
	for _, key := range changedObjects(before, after) {
		was, left, is := contentOf(before, key), contentOf(after, key), contentOf(now, key)
		switch {
		case was == "" && (len(before.Documents(key)) > 1 || failures(before) > failures(after) || before.Obscured(key, source.Only(after.Documents(key)).Path) != ""):
			return nil, refuse("before that commit, %s had a document that could not be read, or two", key)
		case is == left || is == was:
			wanted[key] = was
		case is == "":
			conflicts = append(conflicts, key.String()+", which is deleted")
		case was == "" || left == "" || source.Only(now.Documents(key)).Encryption != nil:
			conflicts = append(conflicts, key.String())
		default:
			_, schema := f.Kind(key, source.Only(now.Documents(key)).Version)
			want, paths := takeBack(schema, was.Object(), left.Object(), is.Object())
			wanted[key], conflicts = object.Pack(want), append(conflicts, named(paths, key.String())...)
		}
	}
	return wanted, changedSince(conflicts)
}

// takeBack returns now without the changes from before to after, and the fields among them that have changed since.
func takeBack(schema *intent.Schema, before, after, now object.Map) (object.Map, []object.Path) {
	return schema.Carry(now, after, before), schema.Conflicts(after, before, after, now)
}

func named(paths []object.Path, of string) (names []string) {
	for _, path := range paths {
		names = append(names, path.String()+" of "+of)
	}
	return names
}

func changedSince(conflicts []string) error {
	const maxNamed = 5
	if len(conflicts) == 0 {
		return nil
	} else if more := len(conflicts) - maxNamed; more > 0 {
		conflicts = append(conflicts[:maxNamed], fmt.Sprintf("and %d more", more))
	}
	return refuse("a later commit has changed %s; take that back first, or make the change by hand", strings.Join(conflicts, "; "))
}

// edit writes the wanted documents that an index does not have yet.
func (f Folder) edit(ctx context.Context, index source.Source, wanted map[object.Key]object.Content) (*git.Snapshot, error) {
	var edits []source.Edit
	for _, key := range slices.SortedFunc(maps.Keys(wanted), object.Key.Compare) {
		want := wanted[key]
		if contentOf(index, key) == want {
			continue
		}
		if key.IsSecret() && want != "" {
			return nil, refuse("a later commit has changed the file of %s, and a Secret is taken back only with its whole file", key)
		}
		if index.Generates(key) {
			return nil, refuse("a later commit has changed the file that generates %s; make the change by hand", key)
		}
		_, version := object.GroupVersion(want.Object())
		resource, schema := f.Kind(key, version)
		edits = append(edits, source.Edit{Key: key, Resource: resource, Want: want, Schema: schema})
	}
	draft := index.Draft()
	source.Prepare(ctx, draft, edits)
	for _, edit := range edits {
		if _, err := draft.Put(ctx, edit); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			return nil, refuse("%s cannot be written: %v", edit.Key, err)
		}
	}
	return draft.Files()
}

// check reads the result, and lists what it changes. That must be nothing that the commit left alone.
func (f Folder) check(ctx context.Context, r *Result, now source.Source, wanted map[object.Key]object.Content) error {
	then, err := f.read(ctx, r.Files)
	if err != nil {
		return err
	}
	if !isSound(then, now, wanted) {
		return refuse("taking that commit back would also change or break what it left alone; make the change by hand")
	}
	for _, key := range changedObjects(now, then) {
		content := contentOf(then, key)
		if content == "" {
			r.Deleted = append(r.Deleted, key)
			continue
		}
		if r.Changed = append(r.Changed, key); !key.IsSecret() {
			r.Restored = append(r.Restored, content)
		}
	}
	return nil
}
