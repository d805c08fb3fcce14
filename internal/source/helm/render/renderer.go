package render

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
)

// turns bounds the renders that run at once, and so the memory that they take together.
var turns = make(chan struct{}, 2)

// Renderer renders one chart, which its child process loads once. It belongs to one goroutine.
type Renderer struct {
	chart   *chart.Chart
	options Options
	// child is nil after a failure that ended it. The next call starts another.
	child   *process
	lookups *lookups
}

// Start starts a child process, which lives until Close.
func Start(ctx context.Context, c *chart.Chart, options Options) (*Renderer, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if options.Limits == (Limits{}) {
		options.Limits = DefaultLimits
	}
	var size int64
	for _, file := range c.Files {
		size += int64(len(file.Data))
	}
	if size > options.Limits.Unpacked {
		return nil, pastLimit("the chart is larger than the limit of %d MiB", options.Limits.Unpacked>>20)
	}
	child, err := startProcess(setup{Files: c.Files, Limits: options.Limits})
	if err != nil {
		return nil, err
	}
	return &Renderer{chart: c, options: options, child: child, lookups: newLookups(options.Lookup)}, nil
}

// Close ends the child process.
func (r *Renderer) Close() {
	if r.child != nil {
		r.child.stop()
		r.child = nil
	}
}

// Render renders the chart. A fault of the chart or of the values is an *Error.
func (r *Renderer) Render(ctx context.Context, request Request) (*Result, error) {
	before := r.lookups.asked
	last, err := r.call(ctx, request, "")
	if err != nil {
		return nil, err
	}
	if r.options.Locate != nil {
		for i := range last.Objects {
			last.Objects[i].Key = r.options.Locate(last.Objects[i].Key)
		}
	}
	return &Result{Objects: last.Objects, Seeded: last.Seeded, LookedUp: r.lookups.asked > before, Secrets: slices.Clone(r.lookups.secrets)}, nil
}

// Inspect returns the outline of one template, which it does not run.
func (r *Renderer) Inspect(ctx context.Context, request Request, template string) (*Outline, error) {
	last, err := r.call(ctx, request, template)
	return last.Outline, err
}

func (r *Renderer) call(ctx context.Context, request Request, inspect string) (reply, error) {
	select {
	case turns <- struct{}{}:
		defer func() { <-turns }()
	case <-ctx.Done():
		return reply{}, ctx.Err()
	}
	if r.child == nil {
		child, err := startProcess(setup{Files: r.chart.Files, Limits: r.options.Limits})
		if err != nil {
			return reply{}, err
		}
		r.child = child
	}
	limited, cancel := context.WithTimeout(ctx, r.options.Limits.Time)
	defer cancel()
	keepAlive := context.AfterFunc(limited, r.child.kill)
	last, err := r.exchange(limited, request, inspect)
	if killed := !keepAlive(); killed || err != nil {
		end := r.child.stop()
		r.child = nil
		if err != nil {
			return reply{}, r.explain(ctx, err, end, killed)
		}
	}
	if last.Failure != nil {
		return reply{}, r.discretion(request, last.Seeded).show(last.Failure)
	}
	return last, nil
}

// exchange sends a call, answers its lookups, and returns the last reply.
func (r *Renderer) exchange(ctx context.Context, request Request, inspect string) (reply, error) {
	c := call{Request: request, Values: object.Pack(request.Values), Inspect: inspect}
	c.Request.Values, c.Request.SecretValues = nil, nil
	last, err := r.child.ask(c)
	for err == nil && last.Query != nil {
		found, failed := r.lookups.answer(ctx, *last.Query)
		if failed != nil {
			return reply{}, r.discretion(request, true).showLookup(*last.Query, failed)
		}
		last, err = r.child.ask(answer{Found: found})
	}
	return last, err
}

// explain says why an exchange broke off.
func (r *Renderer) explain(ctx context.Context, err error, end ending, timedOut bool) error {
	limits := r.options.Limits
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if timedOut || end.status == exitTime {
		return pastLimit("the chart takes longer to render than the limit of %s", limits.Time)
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	if end.outOfMemory {
		return pastLimit("the chart needs more memory than the limit of %d MiB", limits.Memory>>20)
	}
	// What a crash prints may quote a value, so only the status is told.
	return &Error{Message: fmt.Sprintf("the process that renders the chart ended with status %d", end.status)}
}
