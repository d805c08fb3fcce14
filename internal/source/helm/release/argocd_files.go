package release

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
)

var errInChart = errors.New("it is a file of a chart that is not in the target's branch")

// resolve returns the path in the repository of a file that the source names, or with errInChart its path in the chart.
func (a application) resolve(name string) (string, error) {
	first, rest, _ := strings.Cut(name, "/")
	ref := slices.IndexFunc(a.spec.Sources, func(other applicationSource) bool { return other.Ref != "" && "$"+other.Ref == first })
	if ref >= 0 {
		name = "/" + rest
	}
	name, err := a.expand(name)
	switch {
	case err != nil:
		return "", err
	case strings.Contains(name, "://"):
		return "", unreachable{errors.New("a values file that is named by a URL is not read")}
	case ref >= 0 && !a.env.isOwn(a.spec.Sources[ref].RepoURL, a.spec.Sources[ref].TargetRevision):
		return "", unreachable{fmt.Errorf("%.200q is not in the target's branch", first+name)}
	case ref < 0 && a.origin().Path == "":
		return path.Join(".", name), unreachable{fmt.Errorf("%.200q: %w", name, errInChart)}
	case path.IsAbs(name):
		return chart.Resolve(".", name)
	}
	return chart.Resolve(path.Clean(a.source.Path), name)
}

// addFiles adds valueFiles. Each file counts once, and one that is named keeps its place even if an earlier pattern matches it.
func (a application) addFiles(r *Release, names []string) {
	var named []string
	for _, name := range names {
		file, err := a.resolve(name)
		switch {
		case errors.Is(err, errInChart) && len(named) == 0 && !isPattern(file):
			// Below every other layer, a file is as good as the chart's defaults.
			r.origin.Overrides = append(r.origin.Overrides, file)
		case err != nil:
			r.fail(err)
		case !slices.Contains(named, file):
			named = append(named, file)
		}
	}
	var files []string
	for _, name := range named {
		if !isPattern(name) {
			files = append(files, name)
			continue
		}
		matches, err := glob(a.env.Tree, name)
		if !errors.Is(err, fs.ErrNotExist) || !r.origin.IgnoreMissing {
			r.fail(err)
		}
		for _, file := range matches {
			if !slices.Contains(named, file) && !slices.Contains(files, file) {
				files = append(files, file)
			}
		}
	}
	for _, file := range files {
		if layer, err := fileLayer(a.env, file); !errors.Is(err, fs.ErrNotExist) || !r.origin.IgnoreMissing {
			r.add(layer, err)
		}
	}
}

func isPattern(name string) bool { return strings.ContainsAny(name, "*?[") }

// glob returns the files that match a pattern in Argo CD's order, which has a folder's own files before its subfolders.
func glob(tree chart.Tree, pattern string) (files []string, err error) {
	if strings.Contains(pattern, "{") {
		return nil, unreachable{fmt.Errorf("%.200q: a pattern with braces is not read", pattern)}
	}
	dir := source.Parent(pattern[:strings.IndexAny(pattern, "*?[")])
	kind, err := tree.Stat(dir)
	if kind == source.Folder {
		files, err = tree.List(dir)
	}
	steps := func(name string) []string { return strings.Split(name, "/") }
	files = slices.DeleteFunc(files, func(file string) bool { return !matches(steps(strings.ReplaceAll(pattern, "[!", "[^")), steps(file)) })
	slices.SortFunc(files, func(a, b string) int {
		return cmp.Or(slices.Compare(steps(source.Parent(a)), steps(source.Parent(b))), strings.Compare(a, b))
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s: %w", pattern, fs.ErrNotExist)
	}
	return files, err
}

// matches is path.Match, in which ** also stands for any number of folders.
func matches(pattern, name []string) bool {
	// ends[i] is whether the pattern so far matches name[:i].
	ends := make([]bool, len(name)+1)
	ends[0] = true
	for _, step := range pattern {
		next := make([]bool, len(ends))
		for i := range next {
			if step == "**" {
				next[i] = slices.Contains(ends[:i+1], true)
			} else if i > 0 && ends[i-1] {
				next[i], _ = path.Match(step, name[i-1]) // A malformed pattern matches nothing.
			}
		}
		ends = next
	}
	return ends[len(name)]
}
