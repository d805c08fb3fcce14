package git

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	branchPrefix = "refs/heads/"
	maxBranch    = 1024
)

// Branch is a valid branch name, without "refs/heads/".
type Branch struct{ name string }

// ParseBranch accepts the names that git does, less those that only look like a branch.
func ParseBranch(name string) (Branch, error) {
	if fault := branchFault(name); fault != "" {
		return Branch{}, fmt.Errorf("invalid branch name %.100q: %s", name, fault)
	}
	return Branch{name}, nil
}

func branchFault(name string) string {
	switch {
	case name == "":
		return "it is empty"
	case len(name) > maxBranch:
		return fmt.Sprintf("it is longer than %d bytes", maxBranch)
	case name == "HEAD" || name == "@":
		return "Git reserves it"
	case strings.HasPrefix(name, "refs/"):
		return `leave out "refs/heads/"`
	case name[0] == '-' || strings.HasSuffix(name, "."):
		return "it starts with a dash or ends with a dot"
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return "it has a control character"
	case strings.ContainsAny(name, ` ~^:?*[\`) || strings.Contains(name, "..") || strings.Contains(name, "@{"):
		return `it has a space or one of ~ ^ : ? * [ \ .. @{`
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "" || part[0] == '.' || strings.HasSuffix(part, ".lock") {
			return `a part is empty, starts with a dot or ends with ".lock"`
		}
	}
	return ""
}

func (b Branch) String() string { return b.name }

// IsZero reports whether b names no branch.
func (b Branch) IsZero() bool { return b.name == "" }

func (b Branch) ref() string { return branchPrefix + b.name }

func branchOfRef(ref string) (Branch, bool) {
	name, ok := strings.CutPrefix(ref, branchPrefix)
	if !ok || branchFault(name) != "" {
		return Branch{}, false
	}
	return Branch{name}, true
}
