package chart

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"sync"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/yamlfile"
)

// Tree is a repository's files.
type Tree interface {
	source.Tree
	// List returns the path of every file and link under a folder, at any depth.
	List(dir string) ([]string, error)
}

// ErrFileTooLarge matches the error of a Tree for a file past the limit.
var ErrFileTooLarge = errors.New(source.TooLarge())

// GitTree is a Tree of the granted folders of a snapshot. It remembers what was read, and so is a source.Inputs.
type GitTree struct {
	snapshot *git.Snapshot
	allowed  source.Grant

	mu      sync.Mutex
	entries map[string]source.Entry
	folders map[string]git.Hash
}

// NewGitTree returns a tree that refuses every path outside allowed.
func NewGitTree(snapshot *git.Snapshot, allowed source.Grant) *GitTree {
	return &GitTree{snapshot: snapshot, allowed: allowed, entries: map[string]source.Entry{}, folders: map[string]git.Hash{}}
}

// lookup checks the grant before it looks, so that a refusal does not tell what exists.
func (t *GitTree) lookup(name string) (source.Entry, error) {
	if !t.allowed.Allows(name) {
		return source.Entry{}, fmt.Errorf("%s is outside the folders that this target may read; add it to allowedGitTargets of the GitBranch", path.Clean(name))
	}
	entry, err := source.Lookup(t.snapshot, name)
	if err == nil {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.entries[name] = entry
	}
	return entry, err
}

// Stat implements Tree.
func (t *GitTree) Stat(name string) (source.Kind, error) {
	entry, err := t.lookup(name)
	return entry.Kind, err
}

// Read implements Tree.
func (t *GitTree) Read(name string) ([]byte, error) {
	entry, err := t.lookup(name)
	if err != nil {
		return nil, err
	}
	if entry.Kind != source.File {
		return nil, notAFile(name, entry.Kind)
	}
	data, err := t.snapshot.Read(entry.Hash, yamlfile.MaxFileSize)
	if errors.Is(err, git.ErrTooLarge) {
		return nil, fmt.Errorf("%s: %w", name, ErrFileTooLarge)
	}
	return data, err
}

// List implements Tree.
func (t *GitTree) List(dir string) (names []string, err error) {
	if _, err := t.lookup(dir); err != nil {
		return nil, err
	}
	folder, err := git.ParsePath(dir)
	if err != nil {
		return nil, err
	}
	entry, _, err := t.snapshot.Lookup(dir)
	if err != nil {
		return nil, err
	}
	t.mu.Lock()
	t.folders[dir] = entry.Hash
	t.mu.Unlock()
	err = t.snapshot.Diff(nil, folder, func(name string, _ git.Entry, _ bool) error {
		names = append(names, name)
		return nil
	})
	return names, err
}

// UnchangedIn reports whether all that was read so far is the same in another snapshot.
func (t *GitTree) UnchangedIn(snapshot *git.Snapshot) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for dir, was := range t.folders {
		if now, _, err := snapshot.Lookup(dir); err != nil || now.Hash != was {
			return false
		}
	}
	for name, was := range t.entries {
		if now, err := source.Lookup(snapshot, name); err != nil || now != was {
			return false
		}
	}
	return true
}

func notAFile(name string, kind source.Kind) error {
	switch kind {
	case source.Missing:
		return fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	case source.Link:
		return fmt.Errorf("%s is a symlink or a submodule, or lies behind one; these are never followed", name)
	}
	return fmt.Errorf("%s is a folder", name)
}

// Resolve returns the path in the repository of a name that is spelled relative to a folder.
func Resolve(dir, name string) (string, error) {
	resolved, err := git.ParsePath(path.Join(dir, name))
	if err != nil {
		return "", fmt.Errorf("%.200q is not a path inside the repository", name)
	}
	return resolved.String(), nil
}
