package inspect

import (
	"fmt"
	"slices"

	"github.com/backflow-dev/backflow/api/v1alpha1"
)

// uncoveredByHelm says that edits of Helm's objects go unseen, and how to change that.
func uncoveredByHelm(t *v1alpha1.GitTarget) []string {
	if t.Status.HelmCount == 0 {
		return nil
	}
	objects := fmt.Sprintf("%d objects", t.Status.HelmCount)
	if t.Status.HelmCount == 1 {
		objects = "1 object"
	}
	lines := []string{"Not covered: " + objects + " that Helm installed. An edit there is neither shown nor committed."}
	if t.Spec.Helm == nil {
		lines = append(lines, "To have it committed as a change of values, set spec.helm: {} on the GitTarget.")
	}
	return append(lines, "A release needs its HelmRelease or Application in the folder, or an entry in spec.helm.releases.")
}

// heldValues returns the values of releases that wait until someone allows them.
func heldValues(s v1alpha1.SyncStatus) []v1alpha1.Note {
	return slices.DeleteFunc(slices.Clone(s.Skipped), func(n v1alpha1.Note) bool { return n.ID == "" })
}

// allowable returns the notes that may have an ID for resolve --allow.
func allowable(t *v1alpha1.GitTarget) []v1alpha1.Note {
	return slices.Concat(t.Status.Failures, heldValues(t.Status.SyncStatus))
}
