package chart

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"syscall"

	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/yamlfile"
)

// Dir is the Tree of a folder on disk. As in a commit, links are not followed, and .git is not seen.
type Dir string

// Stat implements Tree.
func (d Dir) Stat(name string) (source.Kind, error) {
	if name == "" {
		return source.Folder, nil
	}
	if path.Base(name) == ".git" {
		return source.Link, nil
	}
	if parent, err := d.Stat(source.Parent(name)); err != nil || parent == source.Link {
		return parent, err
	}
	switch info, err := os.Lstat(filepath.Join(string(d), name)); {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENOTDIR), errors.Is(err, syscall.ENAMETOOLONG):
		return source.Missing, nil
	case err != nil:
		return source.Missing, err
	case info.IsDir():
		return source.Folder, nil
	case info.Mode().IsRegular():
		return source.File, nil
	default:
		return source.Link, nil
	}
}

// Read implements Tree.
func (d Dir) Read(name string) ([]byte, error) {
	kind, err := d.Stat(name)
	if err != nil {
		return nil, err
	}
	if kind != source.File {
		return nil, notAFile(name, kind)
	}
	file, err := os.Open(filepath.Join(string(d), name))
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, yamlfile.MaxFileSize+1))
	if len(data) > yamlfile.MaxFileSize {
		return nil, fmt.Errorf("%s: %w", name, ErrFileTooLarge)
	}
	return data, err
}

// List implements Tree.
func (d Dir) List(dir string) (names []string, err error) {
	err = fs.WalkDir(os.DirFS(string(d)), path.Clean(dir), func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() != ".git" && !entry.IsDir():
			names = append(names, name)
		}
		return nil
	})
	return names, err
}
