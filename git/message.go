package git

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Trailer is a "Key: value" line in the last paragraph of a commit message.
type Trailer struct{ Key, Value string }

var (
	trailerKey  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]*$`)
	trailerLine = regexp.MustCompile(`^([A-Za-z0-9-]+)[ \t]*:(.*)$`)
	// Git's tools look for trailers above a patch divider or a scissors line.
	messageEnd = regexp.MustCompile(`^(---|\S+ -+ >8 -+)`)
)

func formatMessage(subject, body string, trailers []Trailer) (string, error) {
	var message strings.Builder
	message.WriteString(cmp.Or(oneLine(subject), "Update files") + "\n")
	if body = formatBody(body); body != "" {
		message.WriteString("\n" + body + "\n")
	}
	if len(trailers) > 0 {
		message.WriteString("\n")
	}
	for _, t := range trailers {
		if !trailerKey.MatchString(t.Key) {
			return "", fmt.Errorf("invalid trailer key %.100q", t.Key)
		}
		message.WriteString(t.Key + ": " + oneLine(t.Value) + "\n")
	}
	return message.String(), nil
}

// formatBody indents each line that would otherwise mean something to Git.
func formatBody(body string) string {
	lines := strings.Split(body, "\n")
	for i, line := range lines {
		line = strings.TrimRightFunc(strings.Map(func(r rune) rune {
			if r != '\t' && unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
				return ' '
			}
			return r
		}, line), unicode.IsSpace)
		if trailerLine.MatchString(line) || messageEnd.MatchString(line) {
			line = "  " + line
		}
		lines[i] = line
	}
	return strings.Trim(strings.Join(lines, "\n"), "\n")
}

func parseMessage(message string) (subject string, trailers []Trailer) {
	message = strings.TrimSpace(strings.ReplaceAll(message, "\r\n", "\n"))
	subject, _, _ = strings.Cut(message, "\n")
	subject = strings.Clone(oneLine(subject))
	last := strings.LastIndex(message, "\n\n")
	if last < 0 {
		return subject, nil
	}
	for line := range strings.SplitSeq(message[last+2:], "\n") {
		m := trailerLine.FindStringSubmatch(line)
		switch {
		case m != nil:
			trailers = append(trailers, Trailer{strings.Clone(m[1]), strings.Clone(oneLine(m[2]))})
		case strings.HasPrefix(line, "(cherry picked from commit "):
		case len(trailers) > 0 && (line[0] == ' ' || line[0] == '\t'):
			if folded := &trailers[len(trailers)-1]; len(folded.Value) < maxQuote {
				folded.Value = oneLine(folded.Value + line)
			}
		default:
			return subject, nil
		}
	}
	return subject, trailers
}
