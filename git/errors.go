package git

import (
	"errors"
	"net/http"
	"strings"
	"time"
	"unicode"
)

var (
	// ErrInsecureTransport means that the Policy does not allow the URL's scheme.
	ErrInsecureTransport = errors.New("insecure transport")
	// ErrStale means that the branch is no longer where the caller saw it.
	ErrStale = errors.New("the branch has moved")
	// ErrTooLarge means that a file or a fetch is past its limit.
	ErrTooLarge = errors.New("too large")
	// ErrStoreFull means that the Quota is used up, which may pass.
	ErrStoreFull = errors.New("the object store is full")
	// ErrNotWritable means that a path is invalid, or that something is in its way.
	ErrNotWritable = errors.New("not writable")
)

// RejectedError is a push that the server understood and refused.
type RejectedError struct {
	Reason string // the server's verdict, such as "pre-receive hook declined"
	Output string // what its hooks printed
}

func (e *RejectedError) Error() string {
	if e.Output == "" {
		return "push rejected: " + e.Reason
	}
	return "push rejected: " + e.Reason + ": " + e.Output
}

// HTTPError is an answer other than 200.
type HTTPError struct {
	Code int
	// RetryAfter is how long the server asks to be left alone, or zero.
	RetryAfter time.Duration
	text       string
}

func (e *HTTPError) Error() string { return e.text }

// IsLoginFailure reports whether the server did not accept the credential at all.
func IsLoginFailure(err error) bool {
	if refusal, ok := errors.AsType[*HTTPError](err); ok {
		return refusal.Code == http.StatusUnauthorized
	}
	// The ssh package has no type for it.
	return err != nil && strings.Contains(err.Error(), "ssh: unable to authenticate")
}

// oneLine turns every run of spaces, control characters and direction overrides into one space.
func oneLine(text string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "\uFFFD"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)
	}), " ")
}
