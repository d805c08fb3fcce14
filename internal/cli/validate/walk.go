package validate

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/yamlfile"
)

// path checks what the user named: any file, whatever its name, or a folder.
func (r *run) path(ctx context.Context, path string) error {
	folder, err := r.read(ctx, path)
	if err != nil {
		return err
	}
	return r.renderCharts(ctx, folder)
}

// read checks a path's documents, and returns the folder that they are in.
func (r *run) read(ctx context.Context, path string) (folder string, err error) {
	if path == "-" && r.Stdin != nil {
		return ".", r.file(ctx, "<stdin>", r.Stdin)
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.IsDir() {
		// A pipe such as /dev/fd/63 is in no checkout.
		if !info.Mode().IsRegular() {
			return ".", r.open(ctx, path)
		}
		return filepath.Dir(path), r.open(ctx, path)
	}
	if r.ignorer, err = newIgnorer(path, r.IgnoreFiles); err != nil {
		return "", err
	}
	return path, r.folder(ctx, path)
}

func (r *run) folder(ctx context.Context, folder string) error {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return err
	}
	if err := r.ignorer.enter(folder); err != nil {
		return err
	}
	for _, entry := range entries {
		if source.IsKustomization(entry.Name()) && !entry.IsDir() && !r.ignorer.ignores(filepath.Join(folder, entry.Name())) {
			if rendered, err := r.kustomization(ctx, folder, entry.Name()); rendered || err != nil {
				return err
			}
		}
	}
	if slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == source.ChartFile }) {
		if r.ignorer.ignores(filepath.Join(folder, source.ChartFile)) {
			r.skip(folder, "it is ignored")
		} else {
			r.helm.charts = append(r.helm.charts, folder)
		}
		return nil
	}
	for _, entry := range entries {
		switch path := filepath.Join(folder, entry.Name()); {
		case entry.Name() == ".git":
		case entry.IsDir():
			err = r.folder(ctx, path)
		case r.ignorer.ignores(path):
			if yamlfile.IsManifestFile(path) {
				r.skip(path, "it is ignored")
			}
		case entry.Type()&os.ModeSymlink != 0:
			// A pull request could point a link at any file of the machine that checks it.
			r.skip(path, "symbolic links are not followed")
		case entry.Type().IsRegular() && yamlfile.IsManifestFile(path):
			err = r.open(ctx, path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *run) open(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	return r.file(ctx, path, file)
}

func (r *run) skip(path, reason string) {
	r.report.Skipped = append(r.report.Skipped, Skip{Path: path, Reason: reason})
}
