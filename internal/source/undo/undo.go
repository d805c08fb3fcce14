// Package undo takes one commit's changes out of a folder, field by field, and keeps all later ones.
package undo

import (
	"context"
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
	// Changed and Deleted are the objects whose documents it changes, and Values the files of values.
	Changed, Deleted []object.Key
	Values           []string
}

// Draft takes a commit back. A file that is as the commit left it gets its old bytes; any other is edited in place.
func (f Folder) Draft(ctx context.Context, c Commit, head *git.Snapshot) (*Result, error) {
	var before, after, now source.Source
	var err error
	for _, each := range []struct {
		index *source.Source
		at    *git.Snapshot
	}{{&before, c.Before}, {&after, c.After}, {&now, head}} {
		if *each.index, err = f.read(ctx, each.at); err != nil {
			return nil, err
		}
	}
	files, err := f.changedFiles(c, head)
	if err != nil {
		return nil, err
	}
	result := &Result{}
	if head, result.Values, err = f.undoValues(c, files, head); err != nil {
		return nil, err
	}
	if b := before.Blocker(); b != nil {
		return nil, refuse("the folder could not be read before that commit: %s: %s", b.Path, b.Message)
	}
	// What a folder that does not render would have given is unknown, so there only whole files go back.
	var wanted map[object.Key]object.Content
	if after.Blocker() == nil && now.Blocker() == nil {
		if wanted, err = f.wanted(before, after, now); err != nil {
			return nil, err
		}
	}
	index, err := f.restore(ctx, files, head, now, wanted, before, after)
	if err != nil {
		return nil, err
	}
	if b := index.Blocker(); b != nil {
		return nil, refuse("the folder cannot be read, and taking that commit back does not mend it: %s: %s", b.Path, b.Message)
	}
	if wanted == nil && slices.ContainsFunc(files, func(c file) bool { return !c.untouched && !f.HasValues(c.path) }) {
		return nil, refuse("the folder could not be read after that commit, and one of its files has changed since")
	}
	if result.Files, err = f.edit(ctx, index, wanted); err != nil {
		return nil, err
	}
	return result, f.summarize(ctx, result, now)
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
func (f Folder) wanted(before, after, now source.Source) (map[object.Key]object.Content, error) {
	wanted := map[object.Key]object.Content{}
	var conflicts []string
	for _, key := range changedObjects(before, after) {
		was, left, is := contentOf(before, key), contentOf(after, key), contentOf(now, key)
		switch {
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

func (f Folder) summarize(ctx context.Context, r *Result, now source.Source) error {
	then, err := f.read(ctx, r.Files)
	if err != nil || now.Blocker() != nil {
		return err
	}
	for _, key := range changedObjects(now, then) {
		if contentOf(then, key) == "" {
			r.Deleted = append(r.Deleted, key)
		} else {
			r.Changed = append(r.Changed, key)
		}
	}
	return nil
}
