package solve

import (
	"strconv"
	"strings"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/yamlfile"
)

// change turns a key's value into the next one.
type change func(object.Slot) object.Slot

// Helm prints a number from here on like 1e+06, so it is written as a string.
const firstExponent = 1_000_000

// setText keeps the type that the key has, where the text can be of it.
func setText(text string) change {
	return func(old object.Slot) object.Slot {
		switch old.Value.(type) {
		case int64, float64:
			if n, err := strconv.ParseInt(text, 10, 64); err == nil && n < firstExponent && strconv.FormatInt(n, 10) == text {
				return object.Filled(n)
			}
			if f, err := strconv.ParseFloat(text, 64); err == nil && f < firstExponent && strconv.FormatFloat(f, 'f', -1, 64) == text {
				return object.Filled(f)
			}
		case bool:
			if text == "true" || text == "false" {
				return object.Filled(text == "true")
			}
		}
		return object.Filled(text)
	}
}

// setLike sets a value, or removes it, and keeps the type of a scalar.
func setLike(want object.Slot) change {
	return func(old object.Slot) object.Slot {
		if _, isString := want.Value.(string); isString || isScalar(want) && isText(old) {
			return setText(textOf(want))(old)
		}
		return want
	}
}

// setEntry removes the entry if value is nil.
func setEntry(name string, value any) change {
	return func(old object.Slot) object.Slot {
		return put(old, object.FieldPath(name), object.Slot{Value: value, Present: value != nil})
	}
}

func appendLine(line string) change {
	return func(old object.Slot) object.Slot {
		text := textOf(old)
		if text == "" {
			return object.Filled(line)
		}
		body := strings.TrimRight(text, "\n")
		return object.Filled(body + "\n" + line + text[len(body):])
	}
}

// appendYAML is for a key that holds YAML as text.
func appendYAML(value any) change {
	return func(old object.Slot) object.Slot {
		text, err := yamlfile.RenderValue(value)
		if err != nil {
			return old
		}
		return appendLine(strings.TrimRight(string(text), "\n"))(old)
	}
}
