// Package status turns the outcome of a reconcile into conditions, an Event,
// a metric and a requeue. Every controller reports through it.
package status

import (
	"fmt"
	"time"
)

// Problem is an error that explains why an object is not Ready.
type Problem struct {
	Reason  string
	Message string
	// Stalled means that someone must act; otherwise backflow is still trying.
	Stalled bool
	// RetryAfter asks for another reconcile. Zero leaves that to a watch.
	RetryAfter time.Duration
}

// Stalled returns a problem that lasts until someone acts.
func Stalled(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...), Stalled: true}
}

// Waiting returns a problem that may pass by itself.
func Waiting(reason, format string, args ...any) *Problem {
	return &Problem{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Retry returns the problem with a request to reconcile again after d.
func (p *Problem) Retry(d time.Duration) *Problem {
	again := *p
	again.RetryAfter = d
	return &again
}

func (p *Problem) Error() string { return p.Message }
