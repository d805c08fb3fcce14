package render

import (
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
)

// The processes exchange gob messages over the child's standard input and output. The parent sends one setup, and
// then calls. The child answers a call with any number of replies that ask for a lookup, and one that does not.

// childArgument makes the program a child.
const childArgument = "--render-chart-for-parent"

// The child's exit statuses past a limit.
const (
	exitMemory = 70 + iota
	exitTime
)

type setup struct {
	Files  []chart.File
	Limits Limits
}

type call struct {
	// Request has no values, as gob cannot send them.
	Request Request
	Values  object.Content
	// Inspect names the template to outline. If it is empty, the chart is rendered.
	Inspect string
}

type query struct{ APIVersion, Kind, Namespace, Name string }

type answer struct{ Found object.Content }

type reply struct {
	Query   *query
	Failure *failure
	Objects []Object
	Seeded  bool
	Outline *Outline
}

// failure is an Error before the parent has decided what of it may be shown.
type failure struct {
	Template string
	Line     int
	Message  string
	// Safe is set if the message cannot quote a value.
	Safe      bool
	PastLimit bool
	// Required is set if a template called required or fail.
	Required bool
}
