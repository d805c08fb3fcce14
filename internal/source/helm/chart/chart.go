// Package chart gets a Helm chart's files: from a tree, an archive, a chart repository or a registry. It renders nothing.
package chart

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/backflow-dev/backflow/internal/source"
)

// The limits of one chart with its subcharts.
const (
	maxPacked   = 20 << 20
	maxUnpacked = 64 << 20
	maxFiles    = 20_000
	maxDepth    = 16
	maxMetadata = 1 << 20
)

var (
	errTooLarge = fmt.Errorf("the chart is larger than the limit of %d MiB and %d files, unpacked", maxUnpacked>>20, maxFiles)
	errTooDeep  = fmt.Errorf("subcharts are nested deeper than the limit of %d, or depend on each other", maxDepth)
)

// Chart is a chart's files. It never changes.
type Chart struct {
	// Digest is equal for charts with equal files.
	Digest string
	// Files are sorted by name. Subcharts are unpacked, each in a folder under charts/.
	Files []File
}

// File is a file of a chart. Its name starts at the chart's folder.
type File struct {
	Name string
	Data []byte
}

// New returns the chart with these files.
func New(files []File) *Chart {
	files = slices.Clone(files)
	slices.SortStableFunc(files, func(a, b File) int { return strings.Compare(a.Name, b.Name) })
	hash := sha256.New()
	for _, f := range files {
		_, _ = fmt.Fprintf(hash, "%q %d\n", f.Name, len(f.Data))
		hash.Write(f.Data)
	}
	return &Chart{Digest: fmt.Sprintf("sha256:%x", hash.Sum(nil)), Files: files}
}

// File returns a file's content.
func (c *Chart) File(name string) ([]byte, bool) { return find(c.Files, name) }

// With returns the chart with one file added or replaced.
func (c *Chart) With(name string, data []byte) *Chart {
	others := slices.DeleteFunc(slices.Clone(c.Files), func(f File) bool { return f.Name == name })
	return New(append(others, File{name, data}))
}

// WithVersion returns the chart under another version.
func (c *Chart) WithVersion(version string) (*Chart, error) {
	var fields map[string]any
	if err := decode(c.Files, source.ChartFile, &fields); err != nil || fields == nil || fields["version"] == version {
		return c, err
	}
	// YAML reads an unquoted appVersion such as 1.10 as a number, and Helm as text.
	var text struct {
		AppVersion string `json:"appVersion"`
	}
	if err := decode(c.Files, source.ChartFile, &text); err != nil {
		return nil, err
	}
	fields["version"], fields["appVersion"] = version, text.AppVersion
	data, err := yaml.Marshal(fields)
	return c.With(source.ChartFile, data), err
}

// Metadata is the part of Chart.yaml that says which chart it is and what it needs.
type Metadata struct {
	Name         string       `json:"name"`
	Version      string       `json:"version"`
	Type         string       `json:"type"`
	Dependencies []Dependency `json:"dependencies"`
}

// Dependency names a subchart.
type Dependency struct {
	Name       string `json:"name"`
	Version    string `json:"version"`
	Repository string `json:"repository"`
}

// Metadata reads Chart.yaml, and the requirements.yaml of older charts.
func (c *Chart) Metadata() (Metadata, error) { return metadataOf(c.Files) }

func metadataOf(files []File) (m Metadata, err error) {
	if _, found := find(files, source.ChartFile); !found {
		return m, errors.New("it has no " + source.ChartFile)
	}
	return m, errors.Join(decode(files, source.ChartFile, &m), decode(files, "requirements.yaml", &m))
}

// decode reads a YAML file, if there is one of that name.
func decode(files []File, name string, into any) error {
	data, _ := find(files, name)
	if len(data) > maxMetadata {
		return fmt.Errorf("%s is larger than the limit of %d MiB", name, maxMetadata>>20)
	}
	if err := yaml.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func find(files []File, name string) ([]byte, bool) {
	at := slices.IndexFunc(files, func(f File) bool { return f.Name == name })
	if at < 0 {
		return nil, false
	}
	return files[at].Data, true
}

func sizeOf(files []File) (size int) {
	for _, f := range files {
		size += len(f.Name) + len(f.Data)
	}
	return size
}

// under returns the files moved into a folder.
func under(folder string, files []File) []File {
	moved := make([]File, len(files))
	for i, f := range files {
		moved[i] = File{folder + "/" + f.Name, f.Data}
	}
	return moved
}
