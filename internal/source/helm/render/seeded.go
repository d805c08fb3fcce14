package render

import (
	"crypto/hmac"
	cryptorand "crypto/rand"
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/Masterminds/sprig/v3"
	"github.com/google/uuid"

	"github.com/backflow-dev/backflow/internal/object"
)

// The functions that frameTemplates calls.
const (
	enterFunction = "backflowEnter"
	leaveFunction = "backflowLeave"
)

// seeded has the template functions whose results would differ from one render to the next.
//
// Each call draws from a stream of its own, which depends on the seed, the release, the template file, the
// function, its arguments, and how many such calls that file has made. So a value that turns one password on
// leaves the others as they were.
type seeded struct {
	request Request
	used    bool
	// running has the templates that are under way, the outermost first.
	running []string
	calls   map[string]int
	stream  *rand.ChaCha8
	// results saves making a key or a bcrypt hash again for every render.
	results map[[sha256.Size]byte][]reflect.Value
}

func newSeeded() *seeded { return &seeded{results: map[[sha256.Size]byte][]reflect.Value{}} }

func (s *seeded) begin(request Request) {
	s.request, s.used, s.running, s.calls = request, false, nil, map[string]int{}
}

func (s *seeded) functions() map[string]any {
	drawing := s.certificateFunctions()
	drawing["uuidv4"] = func() string { return uuid.Must(uuid.NewRandomFromReader(s.stream)).String() }
	drawing["randInt"] = func(low, high int) int { return low + rand.New(s.stream).IntN(high-low) }
	drawing["shuffle"] = func(text string) string {
		runes := []rune(text)
		rand.New(s.stream).Shuffle(len(runes), reflect.Swapper(runes))
		return string(runes)
	}
	// These read crypto/rand's Reader.
	usual := sprig.GenericFuncMap()
	for _, name := range []string{"randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes", "bcrypt", "htpasswd", "encryptAES"} {
		drawing[name] = usual[name]
	}
	functions := map[string]any{
		enterFunction:     func(name string) string { s.running = append(s.running, name); return "" },
		leaveFunction:     func() string { s.running = s.running[:max(0, len(s.running)-1)]; return "" },
		"now":             s.now,
		"ago":             s.ago,
		"buildCustomCert": buildCertificate,
		// Sprig gives these in an order that changes.
		"keys":   sortedKeys,
		"values": sortedValues,
	}
	for name, function := range drawing {
		functions[name] = s.withStream(name, reflect.ValueOf(function))
	}
	return functions
}

func (s *seeded) withStream(name string, function reflect.Value) any {
	return reflect.MakeFunc(function.Type(), func(arguments []reflect.Value) []reflect.Value {
		s.used = true
		call := fmt.Sprintf("%q %s", s.running[:min(1, len(s.running))], name)
		for _, argument := range arguments {
			call += fmt.Sprintf(" %#v", argument.Interface())
		}
		s.calls[call]++
		mac := hmac.New(sha256.New, s.request.Seed.Key[:])
		_, _ = fmt.Fprintf(mac, "%d %q %q %d %s", s.request.Seed.now().Unix(), s.request.Namespace, s.request.Name, s.calls[call], call)
		key := [sha256.Size]byte(mac.Sum(nil))
		if s.results[key] == nil {
			s.stream = rand.NewChaCha8(key)
			// Nothing else in this process needs random numbers.
			cryptorand.Reader = s.stream
			s.results[key] = function.Call(arguments)
		}
		return s.results[key]
	}).Interface()
}

func (s *seeded) now() time.Time {
	s.used = true
	return s.request.Seed.now()
}

func (s *seeded) ago(date any) string {
	then := s.now()
	switch date := date.(type) {
	case time.Time:
		then = date
	case int64:
		then = time.Unix(date, 0)
	case int:
		then = time.Unix(int64(date), 0)
	}
	return s.now().Sub(then).Round(time.Second).String()
}

func sortedKeys(dictionaries ...object.Map) []string {
	keys := []string{}
	for _, dictionary := range dictionaries {
		keys = append(keys, slices.Sorted(maps.Keys(dictionary))...)
	}
	return keys
}

func sortedValues(dictionary object.Map) []any {
	values := []any{}
	for _, key := range sortedKeys(dictionary) {
		values = append(values, dictionary[key])
	}
	return values
}
