package chart

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/ignore"

	"github.com/backflow-dev/backflow/internal/source"
)

// Load reads the chart whose folder or archive is at a path. Dependencies that are not under
// charts/ are added as helm dependency build adds them, without credentials.
func (s *Store) Load(ctx context.Context, tree Tree, name string) (*Chart, error) {
	l := &loader{store: s, tree: tree, unpacker: newUnpacker()}
	files, err := l.load(ctx, name, 0)
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", path.Clean(name), err)
	}
	return New(files), nil
}

// loader reads one chart from a tree.
type loader struct {
	store    *Store
	tree     Tree
	unpacker unpacker
	// size and count are of the files so far.
	size, count int
}

func (l *loader) load(ctx context.Context, dir string, depth int) ([]File, error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	files, err := l.read(dir)
	if err == nil {
		err = l.charge(files)
	}
	if err != nil {
		return nil, err
	}
	missing, err := missingDependencies(files)
	if err != nil {
		return nil, err
	}
	for i, dependency := range missing {
		inner, err := l.dependency(ctx, dir, dependency, depth)
		if errors.Is(err, errTooDeep) {
			return nil, err
		} else if err != nil {
			return nil, fmt.Errorf("dependency %.100q: %w", dependency.Name, err)
		}
		// Helm knows a subchart by its Chart.yaml, whatever its folder is called.
		files = append(files, under(fmt.Sprintf("charts/%s-%d", dependency.Name, i), inner)...)
	}
	return files, nil
}

func (l *loader) charge(files []File) error {
	l.size, l.count = l.size+sizeOf(files), l.count+len(files)
	if l.size > maxUnpacked || l.count > maxFiles {
		return errTooLarge
	}
	return nil
}

func (l *loader) dependency(ctx context.Context, dir string, d Dependency, depth int) ([]File, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	switch folder, local := strings.CutPrefix(d.Repository, "file://"); {
	case !chartName.MatchString(d.Name):
		return nil, errors.New("that is not a chart's name")
	case local && path.IsAbs(folder):
		return nil, errors.New("a file:// repository must be a relative path")
	case local:
		folder, err := Resolve(dir, folder)
		if err != nil {
			return nil, err
		}
		return l.load(ctx, folder, depth+1)
	case !strings.Contains(d.Repository, "://"):
		return nil, errors.New("it is not under charts/, and its repository is not a URL")
	}
	c, err := l.store.Pull(ctx, Ref{Repository: d.Repository, Name: d.Name, Version: d.Version})
	if err != nil {
		return nil, err
	}
	return c.Files, l.charge(c.Files)
}

// read returns the files of a folder or an archive.
func (l *loader) read(name string) ([]File, error) {
	kind, err := l.tree.Stat(name)
	if err != nil {
		return nil, err
	}
	if kind == source.Folder {
		return l.readFolder(name)
	}
	packed, err := l.tree.Read(name)
	if err != nil {
		return nil, err
	}
	return l.unpacker.unpack(packed, 0)
}

func (l *loader) readFolder(dir string) (files []File, err error) {
	rules, err := l.ignoreRules(dir)
	if err != nil {
		return nil, err
	}
	names, err := l.tree.List(dir)
	if err != nil {
		return nil, err
	}
	size := 0
	for _, name := range names {
		relative := strings.TrimPrefix(name, dir+"/")
		if isIgnored(rules, relative) {
			continue
		}
		data, err := l.tree.Read(name)
		if err != nil {
			return nil, err
		}
		files, size = append(files, File{relative, bytes.TrimPrefix(data, []byte("\uFEFF"))}), size+len(data)
		if size > maxUnpacked || len(files) > maxFiles {
			return nil, errTooLarge
		}
	}
	return l.unpacker.unpackSubcharts(files, 0)
}

func (l *loader) ignoreRules(dir string) (*ignore.Rules, error) {
	data, err := l.tree.Read(path.Join(dir, ignore.HelmIgnore))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if len(data) > maxIgnoreFile {
		return nil, fmt.Errorf("%s is larger than the limit of %d KiB", ignore.HelmIgnore, maxIgnoreFile>>10)
	}
	rules, err := ignore.Parse(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", ignore.HelmIgnore, err)
	}
	rules.AddDefaults()
	return rules, nil
}

// Each rule is tried on each file.
const maxIgnoreFile = 16 << 10

// isIgnored reports whether a file is left out by its own name, or by that of a folder that it is in.
func isIgnored(rules *ignore.Rules, file string) bool {
	for name := file; name != ""; name = source.Parent(name) {
		if rules.Ignore(name, entryInfo{isDir: name != file}) {
			return true
		}
	}
	return false
}

// entryInfo answers the one question that Helm's rules ask.
type entryInfo struct {
	fs.FileInfo
	isDir bool
}

func (e entryInfo) IsDir() bool { return e.isDir }

// missingDependencies returns those that are not under charts/, each at the version that the lock file gives it.
func missingDependencies(files []File) (missing []Dependency, err error) {
	metadata, err := metadataOf(files)
	if err != nil {
		return nil, err
	}
	var lock Metadata
	if err := errors.Join(decode(files, "requirements.lock", &lock), decode(files, "Chart.lock", &lock)); err != nil {
		return nil, err
	}
	vendored := map[string]bool{}
	for _, f := range files {
		if matched, _ := path.Match("charts/*/"+source.ChartFile, f.Name); matched {
			var sub Metadata
			if err := decode([]File{f}, f.Name, &sub); err != nil {
				return nil, err
			}
			vendored[sub.Name] = true
		}
	}
	for _, d := range metadata.Dependencies {
		if at := slices.IndexFunc(lock.Dependencies, func(locked Dependency) bool {
			return locked.Name == d.Name && locked.Repository == d.Repository && Admits(d.Version, locked.Version)
		}); at >= 0 {
			d = lock.Dependencies[at]
		}
		if !vendored[d.Name] && !slices.Contains(missing, d) {
			missing = append(missing, d)
		}
	}
	return missing, nil
}
