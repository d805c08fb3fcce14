package solve

import (
	"regexp"
	"strings"
)

// hunk replaces a part of a text.
type hunk struct {
	start    int
	old, new string
	// part is the word for it in an image's reference, or "".
	part string
}

func (h hunk) end() int { return h.start + len(h.old) }

func (h hunk) applyTo(text string) string { return text[:h.start] + h.new + text[h.end():] }

var imageSyntax = regexp.MustCompile(`^([^/\s]*[.:][^/\s]*/)?([^:@\s]+)(:[^:@/\s]+)?(@\S+)?$`)

// hunks cuts the change of a text into whole lines, or into the parts of an image's reference.
func hunks(from, to string, isImage bool) (all []hunk) {
	a, b := strings.SplitAfter(from, "\n"), strings.SplitAfter(to, "\n")
	parts := make([]string, len(a))
	if x, y := imageSyntax.FindStringSubmatch(from), imageSyntax.FindStringSubmatch(to); isImage && x != nil && y != nil {
		a, b, parts = x[1:], y[1:], []string{"registry", "repository", "tag", "digest"}
		if (a[0] == "") != (b[0] == "") {
			a[0], a[1], b[0], b[1] = "", a[0]+a[1], "", b[0]+b[1]
		}
	}
	start := 0
	if len(a) == len(b) {
		for i := range a {
			if a[i] != b[i] {
				all = append(all, hunk{start: start, old: a[i], new: b[i], part: parts[i]})
			}
			start += len(a[i])
		}
		return all
	}
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		start, a, b = start+len(a[0]), a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && last(a) == last(b) {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return []hunk{{start: start, old: strings.Join(a, ""), new: strings.Join(b, "")}}
}

// narrowed returns the hunk without the bytes that both sides start and end with.
func (h hunk) narrowed() hunk {
	for h.old != "" && h.new != "" && h.old[0] == h.new[0] {
		h.start, h.old, h.new = h.start+1, h.old[1:], h.new[1:]
	}
	for h.old != "" && h.new != "" && h.old[len(h.old)-1] == h.new[len(h.new)-1] {
		h.old, h.new = h.old[:len(h.old)-1], h.new[:len(h.new)-1]
	}
	return h
}

// word returns the new text of the hunk, widened to the nearest separators.
func (h hunk) word(text string) string {
	const separators = " \t\n=:@,;\"'"
	h = h.narrowed()
	before, after := text[:h.start], text[h.end():]
	if end := strings.IndexAny(after, separators); end >= 0 {
		after = after[:end]
	}
	return strings.Trim(before[strings.LastIndexAny(before, separators)+1:]+h.new+after, separators)
}

// substitute returns value as it must be, if the hunk changes only a copy of it in text.
func (h hunk) substitute(text, value string) (string, bool) {
	h = h.narrowed()
	for start := max(0, h.end()-len(value)); value != "" && start <= h.start; start++ {
		end := start + len(value)
		if strings.HasPrefix(text[start:], value) && !splitsWord(text, start) && !splitsWord(text, end) {
			return text[start:h.start] + h.new + text[h.end():end], true
		}
	}
	return "", false
}

// splitsWord allows for a number with a unit or a v, as in 30s and v1.2.
func splitsWord(text string, at int) bool {
	if at == 0 || at == len(text) {
		return false
	}
	isDigit := func(c byte) bool { return c >= '0' && c <= '9' }
	isLetter := func(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
	return isDigit(text[at-1]) && isDigit(text[at]) || isLetter(text[at-1]) && isLetter(text[at])
}

// patch makes the change in a value that text was only derived from, by tpl or by indenting.
func (h hunk) patch(text, value string) (string, bool) {
	narrow := h.narrowed()
	// The most context that the value has, and has once.
	for _, reach := range []int{80, 24, 8} {
		before, after := text[max(0, narrow.start-reach):narrow.start], text[narrow.end():min(len(text), narrow.end()+reach)]
		for _, around := range [][2]string{{before, after}, {before, ""}, {"", after}} {
			if old := around[0] + narrow.old + around[1]; len(old) >= 8 && strings.Count(value, old) == 1 {
				return strings.Replace(value, old, around[0]+narrow.new+around[1], 1), true
			}
		}
	}
	if old := strings.TrimSpace(h.old); len(old) >= 3 && strings.Count(value, old) == 1 {
		return strings.Replace(value, old, strings.TrimSpace(h.new), 1), true
	}
	return "", false
}
