package render

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/backflow-dev/backflow/internal/source/helm/chart"
)

// discretion decides what an error may quote. A template can change a value in any way before it fails with it,
// so no search for the value would do: once a render has seen a secret, only the chart's own words are shown.
type discretion struct {
	chart     *chart.Chart
	namespace string
	sawSecret bool
}

func (r *Renderer) discretion(request Request, seeded bool) discretion {
	sawSecret := len(request.SecretValues) > 0 || len(r.lookups.secrets) > 0 || seeded && request.Seed.Key != Seed{}.Key
	return discretion{chart: r.chart, namespace: request.Namespace, sawSecret: sawSecret}
}

func (d discretion) mayQuote(text string) bool {
	return !d.sawSecret || text == d.namespace ||
		slices.ContainsFunc(d.chart.Files, func(f chart.File) bool { return bytes.Contains(f.Data, []byte(text)) })
}

var missingField = regexp.MustCompile(`^nil pointer evaluating interface \{\}(\.\w+)$`)

func (d discretion) show(f *failure) *Error {
	shown := &Error{Template: f.Template, Line: f.Line, Message: f.Message}
	if f.PastLimit {
		shown.cause = ErrLimit
	} else if f.Required {
		shown.cause = ErrRequired
	}
	if !f.Safe && !d.mayQuote(missingField.ReplaceAllString(f.Message, "$1")) {
		shown.Message = "the chart fails with a message that is not shown, as it may quote a Secret; helm template shows it"
	}
	return shown
}

func (d discretion) showLookup(q query, err error) *Error {
	if errors.Is(err, ErrLimit) {
		return &Error{Message: err.Error(), cause: ErrLimit}
	}
	words := []string{q.APIVersion, q.Kind, q.Namespace, q.Name}
	reason := err.Error()
	for i, word := range words {
		if !d.mayQuote(word) {
			// The server's message may repeat the word, in a spelling of its own.
			words[i], reason = "***", "it failed; check that the target may get or list this"
		}
	}
	return &Error{Message: fmt.Sprintf("lookup %q %q %q %q: %s", words[0], words[1], words[2], words[3], reason), cause: err}
}

// printable makes a chart's text one short line that is safe for a terminal.
func printable(text string) string {
	const most = 500
	runes := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " "))
	if len(runes) > most {
		return string(runes[:most]) + "…"
	}
	return string(runes)
}
