package solve

import (
	"regexp"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/helm/render"
)

// judge compares a render with the edited release.
type judge struct {
	differ
	// want has every object as it should be.
	want      map[object.Key]object.Content
	edits     map[object.Key]object.Content
	normalize func(object.Map) object.Map
	// asked are the gaps of the base.
	asked []gap
}

var namespacePath = object.FieldPath("metadata", "namespace")

func newJudge(problem Problem) *judge {
	j := &judge{want: contents(problem.Base), edits: problem.Edits, normalize: problem.Normalize, differ: differ{added: map[string]bool{}}}
	for _, key := range sortedKeys(problem.Edits) {
		base := j.want[key].Object()
		// Restoring an item by its index would take back every edit of its list.
		ignored := slices.DeleteFunc(append(slices.Clone(problem.Volatile[key]), namespacePath), func(p object.Path) bool {
			return len(p) > 0 && p[len(p)-1].Kind == object.StepIndex
		})
		want := withEndingsOf(base, object.Restore(problem.Edits[key].Object(), base, ignored))
		j.want[key] = object.Pack(want)
		j.asked = append(j.asked, j.gaps(key, base, want)...)
	}
	slices.SortStableFunc(j.asked, itemsLast)
	for _, g := range j.asked {
		if g.kind == missingItem {
			j.added[identity(g.item)] = true
		}
	}
	return j
}

// withEndingsOf takes off each edited text the empty lines that some versions of Helm add to the last text of a manifest.
func withEndingsOf(base, edited object.Map) object.Map {
	tree := object.SlotOf(edited)
	eachNode(nil, tree, func(key object.Path, value object.Slot) {
		have, want := textOf(get(object.SlotOf(base), key)), textOf(value)
		if body := strings.TrimRight(want, "\n"); strings.HasSuffix(have, "\n") && strings.HasSuffix(want, "\n\n") && body != strings.TrimRight(have, "\n") {
			tree = put(tree, key, object.Filled(body+have[len(strings.TrimRight(have, "\n")):]))
		}
	})
	return tree.Map()
}

// contents leaves out tests, which no install or upgrade makes.
func contents(result *render.Result) map[object.Key]object.Content {
	all := map[object.Key]object.Content{}
	for _, o := range result.Objects {
		// Hooks with generated names share a key, and Helm allows an object twice. The first gets the key.
		key := o.Key
		for all[key] != "" {
			key.Name += " (again)"
		}
		if o.Role != render.Test {
			all[key] = o.Content
		}
	}
	return all
}

// gaps returns the differences that count, in the template's spelling where it can: a normalized
// object lacks the defaults that tell which value a field came from.
func (j *judge) gaps(key object.Key, have, want object.Map) (gaps []gap) {
	normalize := j.normalize
	if _, edited := j.edits[key]; !edited || normalize == nil {
		normalize = (*intent.Schema)(nil).Normalize
	}
	spelled := j.objects(key, have, want)
	if have == nil || want == nil || len(spelled) == 0 {
		return spelled
	}
	counting := j.objects(key, normalize(have), normalize(want))
	if len(spelled) > maxFields || len(counting) > maxFields {
		// That is too many to match, and to solve.
		return counting[:min(len(counting), maxFields+1)]
	}
	same := func(a gap) func(gap) bool {
		return func(b gap) bool {
			if a.isOfList() || b.isOfList() {
				return a.kind == b.kind && a.path().String() == b.path().String()
			}
			return a.overlaps(b)
		}
	}
	gaps = slices.DeleteFunc(spelled, func(g gap) bool { return !slices.ContainsFunc(counting, same(g)) })
	for _, g := range counting {
		if !slices.ContainsFunc(gaps, same(g)) {
			gaps = append(gaps, g)
		}
	}
	return gaps
}

// compare returns the gaps in what was edited, and those elsewhere.
func (j *judge) compare(result *render.Result) (open, effects []gap) {
	have := contents(result)
	for key := range j.want {
		have[key] += ""
	}
	for _, key := range sortedKeys(have) {
		if have[key] == j.want[key] {
			continue
		}
		for _, g := range j.gaps(key, have[key].Object(), j.want[key].Object()) {
			switch {
			case g.kind == itemOrder && !slices.ContainsFunc(j.asked, func(edit gap) bool { return edit.id() == g.id() }):
				effects = append(effects, g)
			case slices.ContainsFunc(j.asked, g.overlaps):
				open = append(open, g)
			case !IsChecksum(g.path(), g.have().Value, g.want().Value) && !j.isVersionLabel(g):
				effects = append(effects, g)
			}
		}
	}
	slices.SortStableFunc(open, itemsLast)
	return open, effects
}

var (
	checksumName  = regexp.MustCompile(`(?i)checksum|hash|sha\d|digest`)
	checksumValue = regexp.MustCompile(`^[0-9a-f]{8,}$`)
)

// metadataKey returns the name of a label or an annotation. A selector is not metadata.
func metadataKey(path object.Path) (string, bool) {
	fields := names(path)
	return last(fields), len(fields) >= 3 && fields[len(fields)-3] == "metadata"
}

// IsChecksum reports whether a field with these two values is a checksum, which is there to restart pods.
func IsChecksum(path object.Path, from, to any) bool {
	name, ok := metadataKey(path)
	a, b := textOf(object.Filled(from)), textOf(object.Filled(to))
	return ok && checksumValue.MatchString(a) && checksumValue.MatchString(b) && (checksumName.MatchString(name) || len(a) >= 32 && len(a) == len(b))
}

// isVersionLabel reports whether a label follows an edited image's tag.
func (j *judge) isVersionLabel(g gap) bool {
	name, ok := metadataKey(g.path())
	version := strings.TrimPrefix(textOf(g.have()), "v")
	return ok && isScalar(g.want()) && (name == "version" || strings.HasSuffix(name, "/version")) && version != "" &&
		slices.ContainsFunc(j.asked, func(edit gap) bool {
			return last(names(edit.path())) == "image" && strings.Contains(textOf(edit.want()), version)
		})
}
