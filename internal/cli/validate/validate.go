// Package validate checks manifest files without a cluster.
package validate

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
	"github.com/backflow-dev/backflow/internal/yamlfile"
)

// Check finds further faults in an object that has passed the standard checks.
// A fault is shown as its field and detail, never with its BadValue.
type Check func(object.Map) field.ErrorList

// Options adjusts a run.
type Options struct {
	Checks []Check
	// IgnoreFiles are a target's, for each folder.
	IgnoreFiles []string
	// Download lets charts be fetched from their repositories, over HTTPS and without credentials.
	Download bool
	// Stdin is read for the path "-".
	Stdin io.Reader
}

// Run checks each file or folder. Each path stands for one target's folder, so
// an object may appear once in each. An error means that the run is incomplete.
func Run(ctx context.Context, paths []string, options Options) (Report, error) {
	kinds, err := newKinds()
	if err != nil {
		return Report{}, err
	}
	r := &run{Options: options, kinds: kinds, charts: chart.Offline(), report: Report{Faults: []Fault{}, Skipped: []Skip{}}}
	if options.Download {
		r.charts = chart.Patient(git.Policy{})
	}
	for _, path := range paths {
		r.seen, r.ignorer, r.helm = map[object.Key]string{}, nil, helmParts{units: map[string]source.Index{}}
		if err := r.path(ctx, path); err != nil {
			return Report{}, err
		}
	}
	return r.report, nil
}

// maxFaults is how many faults are shown for one object.
const maxFaults = 100

type run struct {
	Options
	kinds  *kinds
	report Report
	seen   map[object.Key]string // where each object of the current path is
	// ignorer is nil unless the current path is a folder.
	ignorer *ignorer
	helm    helmParts
	charts  *chart.Store
}

func (r *run) file(ctx context.Context, name string, content io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(content, yamlfile.MaxFileSize+1))
	if err != nil {
		return err
	}
	file := yamlfile.Parse(data)
	r.report.Files++
	r.report.Objects += len(file.Documents)
	r.report.Foreign += file.Foreign
	if len(bytes.TrimSpace(data)) == 0 {
		r.skip(name, "the file is empty")
	}

	var faults []Fault
	for i, fault := range file.Faults {
		if i == 0 && len(file.Documents) == 0 {
			fault.Message += r.ignorer.hint(name, data, fault)
		}
		faults = append(faults, Fault{File: name, Line: fault.Line, Message: fault.Message})
	}
	var lines *yamlfile.Lines
	for _, document := range file.Documents {
		if err := ctx.Err(); err != nil {
			return err
		}
		key := object.KeyOf(document.Object)
		if source.IsLocalConfig(document.Object) {
			r.skip(name, key.String()+" is marked "+source.LocalConfig)
			continue
		}
		fault := Fault{File: name, Line: document.Line, Object: key.String()}
		if first, ok := r.seen[key]; ok {
			fault.Message = "also defined at " + first + ": keep one of the two"
			faults = append(faults, fault)
		} else {
			r.seen[key] = fmt.Sprintf("%s:%d", name, document.Line)
			r.helm.keep("", document.Object, name, document.Line)
		}
		errs, err := r.object(ctx, document.Object)
		if err != nil {
			return err
		}
		if len(errs) > maxFaults {
			slices.SortStableFunc(errs, func(a, b *field.Error) int { return cmp.Compare(a.Field, b.Field) })
			errs = append(errs[:maxFaults], field.Invalid(nil, nil, count(len(errs)-maxFaults, "more fault")+" not shown"))
		}
		for _, problem := range errs {
			if lines == nil {
				lines = yamlfile.NewLines(data)
			}
			fault.Field, fault.Message = describe(problem)
			fault.Line = lines.Field(document.Index, fault.Field)
			faults = append(faults, fault)
		}
	}
	slices.SortFunc(faults, func(a, b Fault) int {
		return cmp.Or(a.Line-b.Line, cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
	r.report.Faults = append(r.report.Faults, slices.Compact(faults)...)
	return nil
}

// rendered checks an object that has no lines of its own, and reports its faults at one place.
func (r *run) rendered(ctx context.Context, o object.Map, at Fault) error {
	r.report.Objects++
	errs, err := r.object(ctx, o)
	var faults []Fault
	for _, problem := range errs {
		at.Field, at.Message = describe(problem)
		faults = append(faults, at)
	}
	slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Compare(a.Field, b.Field) })
	r.report.Faults = append(r.report.Faults, faults[:min(len(faults), maxFaults)]...)
	return err
}

func (r *run) object(ctx context.Context, o object.Map) (field.ErrorList, error) {
	errs, hasSchema, err := r.kinds.check(ctx, o)
	if !hasSchema {
		r.report.Unchecked++
	}
	if len(errs) == 0 && err == nil {
		for _, check := range r.Checks {
			errs = append(errs, check(o)...)
		}
	}
	return errs, err
}
