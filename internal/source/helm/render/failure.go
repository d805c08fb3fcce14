package render

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// ErrRequired is the cause if a chart refuses its values.
var ErrRequired = errors.New("the chart needs other values")

func (f *failure) Error() string { return f.Message }

var (
	location = regexp.MustCompile(`(?m)(?:^|\(|: )([^\s:(]+):(\d+)`)
	// Helm's words for a template that does not parse, or that calls fail or required.
	shortError = regexp.MustCompile(`(?s)^(parse|execution) error at \(.*?\): (.*)`)
)

// templateFailure takes the innermost place and the cause out of an error of Helm's engine.
func templateFailure(err error, templates []string) *failure {
	text := strings.TrimSpace(err.Error())
	f := &failure{Message: strings.TrimSpace(text[strings.LastIndex(text, "\n")+1:])}
	for _, m := range location.FindAllStringSubmatch(text, -1) {
		if slices.Contains(templates, m[1]) {
			f.Template = m[1]
			f.Line, _ = strconv.Atoi(m[2])
		}
	}
	if m := shortError.FindStringSubmatch(text); m != nil {
		// Parsing sees no values.
		f.Message, f.Safe, f.Required = m[2], m[1] == "parse", m[1] == "execution"
	}
	return f
}
