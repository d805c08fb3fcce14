package agentconfig

import (
	"embed"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// tables has a file for each minor version, with a line "name type" for each option.
//
//go:embed options/*.txt
var tables embed.FS

var minorVersion = regexp.MustCompile(`^v?(\d+\.\d+)($|[.+-])`)

// Schema is the options of one minor version of Cilium's agent.
type Schema struct {
	minor string
	types map[string]valueType
}

// SchemaFor returns the schema of a version such as 1.20 or v1.20.5. The error says that there is none.
func SchemaFor(version string) (*Schema, error) {
	if match := minorVersion.FindStringSubmatch(version); match != nil {
		if table, err := tables.ReadFile("options/" + match[1] + ".txt"); err == nil {
			return parseTable(match[1], string(table)), nil
		}
	}
	return nil, fmt.Errorf("the options of Cilium version %q are unchecked: there are schemas for %s only", version, strings.Join(knownVersions(), ", "))
}

func parseTable(minor, table string) *Schema {
	s := &Schema{minor: minor, types: map[string]valueType{}}
	for line := range strings.Lines(table) {
		if name, kind, _ := strings.Cut(strings.TrimSpace(line), " "); name != "#" {
			s.types[name] = valueType(kind)
		}
	}
	return s
}

func knownVersions() []string {
	files, _ := tables.ReadDir("options") // Embedded, so it exists.
	versions := make([]string, len(files))
	for i, file := range files {
		versions[i] = strings.TrimSuffix(file.Name(), ".txt")
	}
	return versions
}

// Faults has an entry for every unknown option and every value of the wrong type.
func (s *Schema) Faults(options map[string]string) field.ErrorList {
	var faults field.ErrorList
	for _, name := range slices.Sorted(maps.Keys(options)) {
		path, value := field.NewPath("spec", "options").Key(name), options[name]
		if kind, known := s.types[name]; !known {
			faults = append(faults, field.Invalid(path, value, fmt.Sprintf("Cilium %s has no option %q (the nearest is %q)", s.minor, name, s.nearest(name))))
		} else if want, ok := kind.check(value); !ok {
			faults = append(faults, field.Invalid(path, value, fmt.Sprintf("option %q has type %s and takes %s, not %q", name, kind, want, value)))
		}
	}
	return faults
}

// check joins the faults into one error.
func (s *Schema) check(options map[string]string) error {
	var details []string
	for _, fault := range s.Faults(options) {
		details = append(details, fault.Detail)
	}
	if len(details) == 0 {
		return nil
	}
	return errors.New(strings.Join(details, "; "))
}

func (s *Schema) nearest(name string) string {
	name = strings.ToLower(name)
	best, least := "", -1
	for known := range s.types {
		if d := editDistance(name, known); least < 0 || d < least || d == least && known < best {
			best, least = known, d
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			replace := diagonal
			if a[i] != b[j] {
				replace++
			}
			diagonal = row[j+1]
			row[j+1] = min(replace, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
