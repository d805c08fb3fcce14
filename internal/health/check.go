package health

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/ext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/object"
)

// costLimit is the API server's own for one rule. It keeps an expression to about a tenth of a second.
const costLimit = 1_000_000

// Check is a compiled HealthCheck.
type Check struct {
	current, failed cel.Program
	err             error
}

// NewCheck returns nil for the zero HealthCheck. One that does not compile fails every object that it judges.
func NewCheck(spec v1alpha1.HealthCheck) *Check {
	if spec.Current == "" {
		return nil
	}
	c := &Check{}
	if c.current, c.err = compile(spec.Current); c.err == nil && spec.Failed != "" {
		c.failed, c.err = compile(spec.Failed)
	}
	return c
}

// Vet returns what is wrong with an expression.
func Vet(expression string) error {
	_, err := compile(expression)
	return err
}

// typeNames are taken by the language.
var typeNames = []string{"bool", "bytes", "double", "int", "list", "map", "null_type", "optional_type", "string", "type", "uint"}

func compile(expression string) (cel.Program, error) {
	env, err := cel.NewEnv(cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true), ext.Strings())
	if err != nil {
		return nil, err
	}
	parsed, issues := env.Parse(expression)
	if issues.Err() != nil {
		return nil, errors.New(issues.Errors()[0].Message)
	}
	// Any name may be a top-level field of the object.
	var variables []cel.EnvOption
	for _, name := range ast.MatchDescendants(ast.NavigateAST(parsed.NativeRep()), ast.KindMatcher(ast.IdentKind)) {
		if !slices.Contains(typeNames, name.AsIdent()) {
			variables = append(variables, cel.Variable(name.AsIdent(), cel.DynType))
		}
	}
	if env, err = env.Extend(variables...); err != nil {
		return nil, err
	}
	checked, issues := env.Check(parsed)
	if issues.Err() != nil {
		return nil, errors.New(issues.Errors()[0].Message)
	}
	if !checked.OutputType().IsAssignableType(cel.BoolType) {
		return nil, errNoBool
	}
	return env.Program(checked, cel.CostLimit(costLimit))
}

var errNoBool = errors.New("the result must be true or false")

func (c *Check) evaluate(u *unstructured.Unstructured) *Verdict {
	if c.err != nil {
		return &Verdict{Failed: true, Reason: ReasonInvalidCheck, Message: "correct its entry in spec.healthChecks: " + c.err.Error()}
	}
	secret := object.KeyOf(u.Object).IsSecret()
	said := ""
	if message := text(condition(u.Object, "Ready"), "message"); message != "" && !secret {
		said = ": " + message
	}
	if c.failed != nil {
		// A field that is missing is no sign of failure.
		switch bad, err := holds(c.failed, u); {
		case bad:
			return failed("its health check says that it has failed" + said)
		case err != nil && !strings.HasPrefix(err.Error(), "no such key") && !strings.HasPrefix(err.Error(), "no such attribute"):
			return Progressing("the expression under failed in its health check gives an error; check its types")
		}
	}
	switch good, err := holds(c.current, u); {
	case good:
		return nil
	case err != nil && !secret:
		return Progressing(fmt.Sprintf("its health check has no answer yet: %v", err))
	default:
		return Progressing("its health check does not pass yet" + said)
	}
}

func holds(program cel.Program, u *unstructured.Unstructured) (bool, error) {
	value, _, err := program.Eval(u.Object)
	if err != nil {
		return false, err
	}
	result, ok := value.Value().(bool)
	if !ok {
		return false, errNoBool
	}
	return result, nil
}
