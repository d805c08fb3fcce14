package trace

import (
	"maps"
	"slices"
	"strings"
)

// value is what is known of an expression: where it may come from. It never changes.
type value struct {
	flows []flow
	// entries are those of a dictionary or a list that the template built.
	entries map[string]value
	// text is set for a constant.
	text string
	// lines are those of an included template.
	lines []Line
}

// flow says that a part of the top context is in a value, under the given YAML keys.
type flow struct{ path, fields []string }

// field returns the part of v with that name.
func (v value) field(name string) value {
	part := v.entries[name]
	if name == Any {
		for _, key := range slices.Sorted(maps.Keys(v.entries)) {
			part = part.or(v.entries[key])
		}
	}
	var flows []flow
	for _, f := range v.flows {
		switch {
		case len(f.fields) == 0:
			flows = append(flows, flow{path: append(slices.Clip(f.path), name)})
		case f.fields[0] == name || name == Any:
			flows = append(flows, flow{path: f.path, fields: f.fields[1:]})
		}
	}
	return part.or(value{flows: flows})
}

// or returns a value that may be either.
func (v value) or(other value) value {
	either := value{flows: distinct(slices.Concat(v.flows, other.flows)), entries: v.entries, lines: v.lines, text: v.text}
	if len(other.flows) > 0 || other.text != "" {
		either.text = ""
	}
	if either.lines == nil {
		either.lines = other.lines
	}
	if len(other.entries) > 0 {
		either.entries = maps.Clone(other.entries)
		for name, entry := range v.entries {
			either.entries[name] = entry.or(other.entries[name])
		}
	}
	return either
}

// under returns v as it is printed below the given YAML keys.
func (v value) under(fields []string) (printed value) {
	for _, f := range v.flows {
		printed.flows = append(printed.flows, flow{path: f.path, fields: slices.Concat(fields, f.fields)})
	}
	for _, line := range v.lines {
		line.Fields = slices.Concat(fields, line.Fields)
		printed.lines = append(printed.lines, line)
	}
	for _, name := range slices.Sorted(maps.Keys(v.entries)) {
		inner := fields
		if strings.Trim(name, "0123456789") != "" {
			inner = append(slices.Clip(fields), name)
		}
		printed.flows = append(printed.flows, v.entries[name].under(inner).flows...)
	}
	return printed
}

func distinct(flows []flow) []flow {
	if len(flows) < 2 {
		return flows
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(flows, func(f flow) bool {
		id := strings.Join(f.path, "\x00") + "\x01" + strings.Join(f.fields, "\x00")
		again := seen[id]
		seen[id] = true
		return again
	})
}
