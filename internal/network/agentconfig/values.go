package agentconfig

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// valueType is a type as the tables spell it.
type valueType string

// check reports whether the agent can read value, and describes the values that it can.
func (t valueType) check(value string) (want string, ok bool) {
	switch t {
	case "bool":
		_, err := strconv.ParseBool(value)
		return `"true" or "false"`, err == nil
	case "duration":
		// The agent would read a bare number as nanoseconds, which nobody means.
		_, err := time.ParseDuration(value)
		return `a number with a unit, such as "30s"`, err == nil
	case "float":
		_, err := strconv.ParseFloat(value, 64)
		return "a number", err == nil
	case "map":
		return "key=value pairs joined by commas, or a JSON object of strings", isMap(value)
	}
	if size, signed := strings.CutPrefix(string(t), "int"); signed {
		_, err := strconv.ParseInt(value, 0, bits(size))
		return "a whole number", err == nil
	}
	if size, unsigned := strings.CutPrefix(string(t), "uint"); unsigned {
		_, err := strconv.ParseUint(value, 0, bits(size))
		return fmt.Sprintf("a whole number from 0 to %d", uint64(math.MaxUint64)>>(64-bits(size))), err == nil
	}
	return "any text", true
}

func bits(size string) int {
	if n, err := strconv.Atoi(size); err == nil {
		return n
	}
	return 64
}

func isMap(value string) bool {
	if strings.HasPrefix(strings.TrimSpace(value), "{") {
		return json.Unmarshal([]byte(value), new(map[string]string)) == nil
	}
	// A value may itself contain commas, so only the first pair is certain.
	key, _, paired := strings.Cut(value, "=")
	return value == "" || paired && key != "" && !strings.ContainsAny(key, ",[")
}
