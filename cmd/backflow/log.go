package main

import (
	"context"
	"errors"
	"log/slog"
)

// withoutCancellations drops the errors that an orderly shutdown causes: requests cut short, and the
// lease being given up. A lease lost in earnest is the error that the daemon exits with.
type withoutCancellations struct{ slog.Handler }

func (h withoutCancellations) Handle(ctx context.Context, r slog.Record) error {
	for attr := range r.Attrs {
		// controller-runtime has no variable for the lease's error.
		if err, ok := attr.Value.Any().(error); ok && (errors.Is(err, context.Canceled) || err.Error() == "leader election lost") {
			return nil
		}
	}
	return h.Handler.Handle(ctx, r)
}

func (h withoutCancellations) WithAttrs(attrs []slog.Attr) slog.Handler {
	return withoutCancellations{h.Handler.WithAttrs(attrs)}
}

func (h withoutCancellations) WithGroup(name string) slog.Handler {
	return withoutCancellations{h.Handler.WithGroup(name)}
}
