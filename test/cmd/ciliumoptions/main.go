// Command ciliumoptions writes the names and types of cilium-agent's options,
// one table for each given Cilium release, from that release's Go module.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/test/bed"
)

var (
	release = regexp.MustCompile(`^v(\d+\.\d+)\.\d+$`)
	// flagLine matches "  -D, --name type[=default]   description"; a bool has no type.
	flagLine = regexp.MustCompile(`(?m)^ +(?:-\w, )?--([\w-]+)(?: (\w+))?(?:\[=\S*\])?(?:  |$)`)
	sized    = regexp.MustCompile(`^(u?int(8|16|32|64)?|duration)$`)
)

func main() {
	dir := flag.String("dir", ".", "folder for the tables")
	flag.Parse()
	for _, version := range flag.Args() {
		if err := write(*dir, version); err != nil {
			fmt.Fprintf(os.Stderr, "Cilium %s: %v\n", version, err)
			os.Exit(1)
		}
	}
}

func write(dir, version string) error {
	minor := release.FindStringSubmatch(version)
	if minor == nil {
		return errors.New("name a release in full, such as v1.20.5")
	}
	module, err := bed.ModuleDir("github.com/cilium/cilium@" + version)
	if err != nil {
		return err
	}
	reference, err := os.ReadFile(filepath.Join(module, "Documentation", "cmdref", "cilium-agent.md"))
	if err != nil {
		return err
	}
	var rows []string
	for _, match := range flagLine.FindAllStringSubmatch(string(reference), -1) {
		if match[1] != "help" && match[1] != "version" {
			rows = append(rows, match[1]+" "+valueType(match[2]))
		}
	}
	if len(rows) == 0 {
		return errors.New("its command reference lists no options in the known layout")
	}
	slices.Sort(rows)
	table := fmt.Sprintf("# Generated from Cilium %s by make cilium-options. DO NOT EDIT.\n%s\n", version, strings.Join(rows, "\n"))
	return os.WriteFile(filepath.Join(dir, minor[1]+".txt"), []byte(table), 0o644)
}

func valueType(placeholder string) string {
	switch {
	case placeholder == "":
		return "bool"
	case sized.MatchString(placeholder):
		return placeholder
	case strings.HasPrefix(placeholder, "float"):
		return "float"
	case placeholder == "map", placeholder == "stringToString":
		return "map"
	}
	// Lists take any text too, and a word quoted in a description can stand in for the type.
	return "string"
}
