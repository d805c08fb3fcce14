package git

import (
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxPath = 4096

// Path is a place inside a repository. The zero Path is the root.
type Path struct{ clean string }

// ParsePath refuses whatever could leave the repository or reach its .git folder in a checkout.
func ParsePath(s string) (Path, error) {
	if fault := pathFault(s); fault != "" {
		return Path{}, fmt.Errorf("invalid path %.200q: %s", s, fault)
	}
	if s = path.Clean(s); s == "." {
		return Path{}, nil
	}
	return Path{s}, nil
}

func pathFault(s string) string {
	switch {
	case len(s) > maxPath:
		return fmt.Sprintf("it is longer than %d bytes", maxPath)
	case strings.HasPrefix(s, "/"):
		return "it is absolute"
	case strings.Contains(s, `\`):
		return "it has a backslash"
	case !utf8.ValidString(s) || strings.ContainsFunc(s, unicode.IsControl):
		return "it has a control character"
	}
	for part := range strings.SplitSeq(s, "/") {
		if part == ".." {
			return `it has ".."`
		}
		if isDotGit(part) {
			return `it names ".git"`
		}
	}
	return ""
}

// isDotGit knows the spellings that some file system takes for ".git": HFS+ skips
// invisible characters; NTFS has short names and streams, and drops trailing dots and spaces.
func isDotGit(name string) bool {
	name = strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, name)
	name, _, _ = strings.Cut(name, ":")
	name = strings.TrimRight(name, ". ")
	return strings.EqualFold(name, ".git") || strings.EqualFold(name, "git~1")
}

// String returns the path without leading or trailing slash, and "" for the root.
func (p Path) String() string { return p.clean }

// Contains reports whether other is p or lies under it.
func (p Path) Contains(other Path) bool {
	return p.clean == "" || p == other || strings.HasPrefix(other.clean, p.clean+"/")
}
