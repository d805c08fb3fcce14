package chart

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
)

// packedSubchart matches the archives that Helm takes for subcharts, at any depth.
var packedSubchart = regexp.MustCompile(`^(charts/[^/]+/)*charts/[^/_.][^/]*\.tgz$`)

// Unpack reads a chart's archive, as helm package writes it.
func Unpack(packed []byte) (*Chart, error) {
	files, err := newUnpacker().unpack(packed, 0)
	if err == nil {
		_, err = metadataOf(files)
	}
	if err != nil {
		return nil, err
	}
	return New(files), nil
}

// unpacker holds a chart's archives to one limit, however they are nested.
type unpacker struct{ budget *archive.BudgetedReader }

func newUnpacker() unpacker { return unpacker{archive.NewBudgetedReader(maxUnpacked, maxFiles)} }

func (u unpacker) unpack(packed []byte, depth int) ([]File, error) {
	switch {
	case depth > maxDepth:
		return nil, errTooDeep
	case len(packed) > maxPacked:
		return nil, fmt.Errorf("the archive is larger than the limit of %d MiB", maxPacked>>20)
	}
	entries, err := archive.LoadArchiveFilesWithBudget(bytes.NewReader(packed), u.budget)
	if err != nil {
		return nil, fmt.Errorf("the archive cannot be unpacked: %w", err)
	}
	files := make([]File, len(entries))
	for i, entry := range entries {
		files[i] = File{entry.Name, entry.Data}
	}
	return u.unpackSubcharts(files, depth)
}

// unpackSubcharts replaces each subchart's archive with a folder.
func (u unpacker) unpackSubcharts(files []File, depth int) (all []File, err error) {
	for _, f := range files {
		if !packedSubchart.MatchString(f.Name) {
			all = append(all, f)
			continue
		}
		inner, err := u.unpack(f.Data, depth+1)
		if err != nil {
			return nil, fmt.Errorf("%.200q: %w", f.Name, err)
		}
		all = append(all, under(strings.TrimSuffix(f.Name, ".tgz"), inner)...)
	}
	if sizeOf(all) > maxUnpacked {
		return nil, errTooLarge
	}
	return all, nil
}
