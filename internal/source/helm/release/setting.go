package release

import (
	"errors"
	"os"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/strvals"

	"github.com/backflow-dev/backflow/internal/object"
)

// setting is one value under a key in the syntax of helm --set: a parameter of Argo CD, or a targetPath of Flux.
type setting struct {
	key, value string
	syntax     syntax
	// forced is set if the value is a string whatever it looks like.
	forced bool
	// variables are those that Argo CD expands in a parameter.
	variables map[string]string
}

// syntax says how a setting's value is read.
type syntax int

const (
	parameter syntax = iota
	targetPath
	literal
)

// strvals quotes the value in its errors.
var errSetting = errors.New("it cannot be read as an argument of helm --set")

func (c setting) parseInto(values object.Map) error {
	value, forced := c.value, c.forced
	switch c.syntax {
	case parameter:
		value = os.Expand(value, func(name string) string { return c.variables[name] })
		if !strings.HasPrefix(value, "{") || !strings.HasSuffix(value, "}") {
			value = strings.NewReplacer(`\,`, `\,`, ",", `\,`).Replace(value)
		}
	case targetPath:
		if value != "" && value[0] == value[len(value)-1] && strings.ContainsAny(value[:1], `'"`) {
			value, forced = strings.Trim(value, `'"`), true
		}
	case literal:
		value, forced = escapes.Replace(value), true
	}
	parse := strvals.ParseInto
	if forced {
		parse = strvals.ParseIntoString
	}
	if parse(c.key+"="+value, values) != nil {
		return errSetting
	}
	return nil
}

var escapes = strings.NewReplacer(`\`, `\\`, ",", `\,`, "{", `\{`)

// applyTo ignores an error: addSetting has reported it, and Write checks its result.
func (c setting) applyTo(values object.Map) { _ = c.parseInto(values) }

func (c setting) store(document object.Map, at Field) {
	at.set(document, c.value)
	if c.syntax == parameter && c.forced {
		at[:len(at)-1].then("forceString").set(document, true)
	}
}

// addSetting adds a layer, if its setting fits those below.
func (r *Release) addSetting(layer Layer, c setting) {
	layer.content = c
	r.add(layer, c.parseInto(r.Values()))
}

// field returns where in the values the setting puts its own.
func (c setting) field() (field Field) {
	var value any = valuesOf(setting{key: c.key, value: "x", syntax: literal})
	for {
		switch inner := value.(type) {
		case object.Map:
			value = nil
			for key := range inner {
				field, value = append(field, key), inner[key]
			}
		case []any:
			if len(inner) == 0 {
				return field
			}
			field, value = append(field, len(inner)-1), inner[len(inner)-1]
		default:
			return field
		}
	}
}

// spelling returns the setting that gives a value, in the plainest form that does.
func (c setting) spelling(want any) (setting, bool) {
	plain, spelled := spell(want)
	escaped := escapes.Replace(plain)
	if c.syntax == parameter {
		plain, escaped = strings.ReplaceAll(plain, "$", "$$"), strings.ReplaceAll(escaped, "$", "$$")
	}
	candidates := []setting{c, c, c}
	candidates[0].value, candidates[1].value, candidates[2].value = plain, escaped, `"`+escaped+`"`
	if c.syntax == parameter {
		candidates[2].value, candidates[2].forced = escaped, true
	}
	at := slices.IndexFunc(candidates, func(s setting) bool { return c.field().in(valuesOf(s)).Equal(object.Filled(want)) })
	if !spelled || at < 0 {
		return c, false
	}
	return candidates[at], true
}

// spell writes a scalar, or a list of them, as helm --set reads it.
func spell(value any) (string, bool) {
	items, isList := value.([]any)
	switch {
	case value == nil:
		return "null", true
	case !isList:
		return object.ScalarText(value)
	}
	texts := make([]string, len(items))
	for i, item := range items {
		plain, isScalar := object.ScalarText(item)
		if !isScalar {
			return "", false
		}
		texts[i] = escapes.Replace(plain)
	}
	return "{" + strings.Join(texts, ",") + "}", true
}
