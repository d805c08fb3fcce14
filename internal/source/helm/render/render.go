// Package render runs Helm's template engine on a chart that is not trusted. The engine runs in a child process,
// which is this program started again, because a template can be neither cancelled nor capped in memory.
package render

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/backflow-dev/backflow/internal/object"
)

// Options are fixed for the life of a Renderer.
type Options struct {
	// Lookup answers the template function of that name. If it is nil, nothing is found.
	Lookup Lookup
	// Locate gives the key of an object that may lack its namespace, or have one too many. It may be nil.
	Locate func(spelled object.Key) object.Key
	// Limits are DefaultLimits if they are zero.
	Limits Limits
}

// Lookup returns a live object, or a list of them if name is empty. What does not exist is nil, and no error.
type Lookup func(ctx context.Context, apiVersion, kind, namespace, name string) (object.Map, error)

// Limits bound what a chart may cost. Sizes are in bytes.
type Limits struct {
	// Time is for one render, with its lookups.
	Time                     time.Duration
	Memory, Output, Unpacked int64
}

// DefaultLimits are the limits that the manual states.
var DefaultLimits = Limits{Time: 30 * time.Second, Memory: 384 << 20, Output: 16 << 20, Unpacked: 64 << 20}

// Request describes one render.
type Request struct {
	Name, Namespace string
	// Revision is 1 if it is zero.
	Revision int
	Upgrade  bool
	// Values are the user's, merged. Templates see every number as a float64, as they do from a values file.
	Values object.Map
	// SecretValues is the part of Values that came from Secrets.
	SecretValues object.Map
	Capabilities Capabilities
	Seed         Seed
	SkipSchema   bool
	// CRDs asks for the objects under crds/ too.
	CRDs bool
	// Only, unless empty, names the one template whose objects are wanted. Checksums of other templates are then wrong.
	Only string
}

// Capabilities describe a cluster. What is left out is as in helm template.
type Capabilities struct {
	KubeVersion string
	// APIVersions has entries like apps/v1 and apps/v1/Deployment.
	APIVersions []string
	// Template adds them to those that helm template has built in, some of which no cluster serves any more.
	Template bool
}

// Seed fixes the random, time and certificate functions. Anyone can compute what the zero Seed gives.
type Seed struct {
	Key  [32]byte  `json:"key"`
	Time time.Time `json:"time"`
}

// NewSeed returns a secret seed, whose passwords cannot be guessed and whose certificates are valid from now on.
func NewSeed() Seed {
	seed := Seed{Time: time.Now().UTC().Truncate(time.Second)}
	_, _ = rand.Read(seed.Key[:]) // It never fails.
	return seed
}

func (s Seed) now() time.Time {
	if s.Time.IsZero() {
		return time.Date(2020, time.February, 2, 2, 2, 2, 0, time.UTC)
	}
	return s.Time.UTC()
}

// Other returns a seed with another key, whose time differs in every unit.
func (s Seed) Other() Seed {
	s.Key[0]++
	s.Time = s.now().AddDate(1, 1, 1).Add(time.Hour + time.Minute + time.Second + time.Millisecond)
	return s
}

// Result is what a chart renders.
type Result struct {
	// Objects are in the order of their templates' names. Each item of a List is one.
	Objects []Object
	// Seeded is set if a random, time or certificate function ran, and LookedUp if lookup did.
	Seeded, LookedUp bool
	// Secrets has the values of the Secrets that lookup has returned.
	Secrets []string
}

// Object is one rendered object.
type Object struct {
	Key object.Key
	// Content is as the template spells it, so it may lack the namespace.
	Content object.Content
	// Template reads like web/charts/db/templates/service.yaml.
	Template string
	Role     Role
	// RepeatsKey is set if its template gives a key twice. Helm takes the last, and Flux fails.
	RepeatsKey bool
}

// Role says what Helm does with an object.
type Role uint8

// The roles.
const (
	Manifest Role = iota // a part of the release
	Hook                 // made around an install, an upgrade or the like
	Test                 // a hook that only helm test makes
	CRD                  // from crds/: installed once, and never upgraded
)

// ErrLimit matches an Error which says that a chart passed one of the Limits.
var ErrLimit = errors.New("the chart passed a limit")

// Error is why a chart cannot be rendered. It is one line, and quotes nothing that may be a Secret's.
type Error struct {
	// Template and Line are zero where they are not known.
	Template string
	Line     int
	Message  string

	cause error
}

func (e *Error) Error() string {
	switch {
	case e.Line > 0:
		return fmt.Sprintf("%s:%d: %s", printable(e.Template), e.Line, printable(e.Message))
	case e.Template != "":
		return printable(e.Template) + ": " + printable(e.Message)
	}
	return printable(e.Message)
}

func (e *Error) Unwrap() error { return e.cause }

func pastLimit(format string, args ...any) *Error {
	return &Error{Message: fmt.Sprintf(format, args...), cause: ErrLimit}
}
