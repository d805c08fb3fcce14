package validate

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/backflow-dev/backflow/internal/health"
	"github.com/backflow-dev/backflow/internal/object"
)

// checkHealthChecks compiles a GitTarget's expressions, which the API server takes as mere text.
func checkHealthChecks(o object.Map) (errs field.ErrorList) {
	checks, _, _ := unstructured.NestedSlice(o, "spec", "healthChecks")
	for i, item := range checks {
		check, _ := item.(object.Map)
		for _, name := range []string{"current", "failed"} {
			if expression, _ := check[name].(string); expression != "" {
				if err := health.Vet(expression); err != nil {
					errs = append(errs, field.Invalid(field.NewPath("spec", "healthChecks").Index(i).Child(name), nil, err.Error()))
				}
			}
		}
	}
	return errs
}
