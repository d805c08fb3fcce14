package plan

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/object"
)

// immutableWords are how the API server, and the usual rules of CRDs, say that a field cannot change.
var immutableWords = regexp.MustCompile(`(?i)immutable|(may not|cannot|can not) (be )?(change|update)|updates to .* are forbidden`)

// ImmutableFields returns the fields whose change the server has refused, each up to its first list index.
func ImmutableFields(err error) (fields []string) {
	refusal, answered := errors.AsType[*apierrors.StatusError](err)
	if !answered || !apierrors.IsInvalid(err) || refusal.ErrStatus.Details == nil {
		return nil
	}
	for _, cause := range refusal.ErrStatus.Details.Causes {
		if field, _, _ := strings.Cut(cause.Field, "["); field != "" && immutableWords.MatchString(cause.Message) {
			fields = append(fields, field)
		}
	}
	return fields
}

// Recreates reports whether a document asks for its object to be replaced where it cannot be changed.
func Recreates(doc object.Content) bool {
	return annotation(doc, v1alpha1.AnnotationRecreate) == "enabled"
}

// mayReplace reports whether the object has a commit's change that it may be deleted for.
func mayReplace(d *decision) bool {
	return d.Live != nil && d.hasBase() && d.sides.Git != d.sides.Base.Git && Recreates(d.sides.Git)
}

// checkRecreate turns an apply into the deletion of the object, if the server refuses a field that a commit
// has changed and would take the document as a new object. With its base gone, the next decision creates it.
func checkRecreate(d *decision) verdict {
	if d.result.Action != Apply || d.next.Waits || !mayReplace(d) {
		return proceed
	}
	dryRun, known := d.dryRun(d.result.Want)
	if !known {
		return stop
	}
	refused, c := ImmutableFields(dryRun.Err), compare(d.sides)
	if len(refused) == 0 || !slices.ContainsFunc(c.differences(c.gitBase, c.git), func(changed object.Path) bool {
		return slices.ContainsFunc(refused, func(field string) bool {
			return strings.HasPrefix(changed.String(), field) || strings.HasPrefix(field, changed.String())
		})
	}) {
		return proceed
	}
	var why error
	switch {
	case irreplaceable(d.Key):
		why = fmt.Errorf("what a %s holds is not in Git", d.Key.Kind)
	case protected(d.sides):
		why = errors.New(v1alpha1.AnnotationPrune + " is disabled")
	case d.result.Partial:
		why = errors.New("it has edits that are not on the branch yet")
	case dryRun.Create == nil:
		return proceed
	case dryRun.Create.Err != nil:
		why = errors.New("the server would refuse the new one: " + explain(d.Key, dryRun.Create.Err))
	default:
		d.replaces = true
		return proceed
	}
	return d.retry(ReasonApplyFailed, fmt.Errorf("%s cannot change, and it is not recreated because %w", refused[0], why))
}
