package cluster

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
)

// Scope is a parsed selection. It never changes.
type Scope struct {
	// Namespaces is sorted.
	Namespaces []string
	// DefaultNamespace is that of documents that name none. It is set when the target names just one.
	DefaultNamespace string
	// Secrets is set when some may be synced: they can be encrypted, or a chart that the target applies may render them.
	Secrets bool
	// IgnoreManagers are those of the spec.
	IgnoreManagers []string

	// FolderDecides is set when the spec has no resources: any object that has a document or a base is selected.
	FolderDecides bool
	// CreateNamespaces is that of the spec.
	CreateNamespaces bool

	// open is set when a namespace is the target's even before it exists.
	open             bool
	include, exclude []rule
	ignore           []ignoreRule
	checks           []v1alpha1.HealthCheck
}

type rule struct {
	v1alpha1.Kinds
	names    []string
	selector labels.Selector
}

type ignoreRule struct {
	v1alpha1.Kinds
	paths []object.Path
}

// NewScope parses a target's spec. namespaces are those that it names or selects.
func NewScope(spec v1alpha1.GitTargetSpec, namespaces []string) (*Scope, error) {
	s := &Scope{Namespaces: slices.Compact(slices.Sorted(slices.Values(namespaces))), Secrets: spec.Encryption != nil}
	s.Secrets = s.Secrets || spec.Helm != nil && slices.ContainsFunc(spec.Helm.Releases, func(r v1alpha1.HelmRelease) bool { return r.Apply })
	s.IgnoreManagers, s.checks = slices.Clone(spec.IgnoreManagers), slices.Clone(spec.HealthChecks)
	if spec.NamespaceSelector == nil && len(s.Namespaces) == 1 {
		s.DefaultNamespace = s.Namespaces[0]
	}
	s.FolderDecides, s.CreateNamespaces = spec.FolderDecides(), spec.CreateNamespaces
	if selector := spec.NamespaceSelector; selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		s.open = s.FolderDecides || s.CreateNamespaces
	}
	var err error
	if s.include, err = parseRules("resources", spec.Resources); err != nil {
		return nil, err
	}
	if s.exclude, err = parseRules("exclude", spec.Exclude); err != nil {
		return nil, err
	}
	for i, r := range spec.IgnoreFields {
		parsed := ignoreRule{Kinds: r.Kinds}
		for _, text := range r.Paths {
			path, err := object.ParsePath(text)
			if err != nil {
				return nil, fmt.Errorf("ignoreFields[%d]: %w", i, err)
			}
			if slices.Contains([]string{"apiVersion", "kind", "metadata", "metadata.name", "metadata.namespace"}, path.String()) {
				return nil, fmt.Errorf("ignoreFields[%d]: %s identifies the object and cannot be ignored", i, path)
			}
			parsed.paths = append(parsed.paths, path)
		}
		s.ignore = append(s.ignore, parsed)
	}
	return s, nil
}

func parseRules(field string, rules []v1alpha1.ResourceRule) ([]rule, error) {
	parsed := make([]rule, len(rules))
	for i, r := range rules {
		parsed[i] = rule{Kinds: r.Kinds, names: r.Names, selector: labels.Everything()}
		if r.LabelSelector == nil {
			continue
		}
		var err error
		if parsed[i].selector, err = metav1.LabelSelectorAsSelector(r.LabelSelector); err != nil {
			return nil, fmt.Errorf("%s[%d].labelSelector: %w", field, i, err)
		}
	}
	return parsed, nil
}

func inGroups(k v1alpha1.Kinds, group string) bool {
	return len(k.APIGroups) == 0 || slices.Contains(k.APIGroups, "*") || slices.Contains(k.APIGroups, group)
}

func covers(k v1alpha1.Kinds, r Resource) bool {
	return inGroups(k, r.Group) && (slices.Contains(k.Resources, r.Plural) || slices.Contains(k.Resources, "*"))
}

// includes is narrower than covers: a cluster-scoped or generated kind must be named.
func (u rule) includes(r Resource) bool {
	return covers(u.Kinds, r) && (slices.Contains(u.Resources, r.Plural) || r.Namespaced && !intent.GeneratedKind(r.Group, r.Kind))
}

func (u rule) matches(name string, set labels.Set) bool {
	return (len(u.names) == 0 || slices.Contains(u.names, name)) && u.selector.Matches(set)
}

// Watches reports whether any object of the resource could be selected.
func (s *Scope) Watches(r Resource) bool {
	return (s.FolderDecides || slices.ContainsFunc(s.include, func(u rule) bool { return u.includes(r) })) &&
		!slices.ContainsFunc(s.exclude, func(u rule) bool { return covers(u.Kinds, r) && len(u.names) == 0 && u.selector.Empty() })
}

// HasNamespace reports whether the namespace is one of the target's.
func (s *Scope) HasNamespace(namespace string) bool {
	_, found := slices.BinarySearch(s.Namespaces, namespace)
	// A name from a document could be any text, which must reach neither a request nor the webhook's rules.
	return found || s.open && len(validation.IsDNS1123Label(namespace)) == 0
}

// leavesOut reports whether an object would be outside even if the server served its kind, or that version of it.
// Only an exclusion or a namespace can tell: a kind that no rule includes may be a misspelling of one that is.
func (s *Scope) leavesOut(api *API, key object.Key) bool {
	r, known := api.Find(key.Group, "", key.Kind)
	if !known {
		r = GuessResource(key.Group, key.Kind)
	}
	return key.Namespace != "" && !s.HasNamespace(key.Namespace) || known && !s.Watches(r) ||
		slices.ContainsFunc(s.exclude, func(u rule) bool { return covers(u.Kinds, r) && u.selector.Empty() && u.matches(key.Name, nil) })
}

// GuessResource names the resource of a kind that is not served, as nearly every CRD does.
func GuessResource(group, kind string) Resource {
	plural := strings.ToLower(kind)
	endsIn := func(endings ...string) bool {
		return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(plural, ending) })
	}
	switch {
	case endsIn("ss", "us", "as", "x", "ch", "sh"):
		plural += "es"
	case endsIn("y") && !endsIn("ay", "ey", "oy"):
		plural = strings.TrimSuffix(plural, "y") + "ies"
	case !endsIn("s"):
		plural += "s"
	}
	return Resource{Group: group, Kind: kind, Plural: plural}
}

// GuessDefinition names the CRD that an object's kind most likely has.
func GuessDefinition(key object.Key) object.Key {
	return object.Key{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition", Name: GuessResource(key.Group, key.Kind).Plural + "." + key.Group}
}

// Selects reports whether an object with these labels is selected.
func (s *Scope) Selects(r Resource, key object.Key, set labels.Set) bool {
	return (!r.Namespaced || s.HasNamespace(key.Namespace)) &&
		(s.FolderDecides || slices.ContainsFunc(s.include, func(u rule) bool { return u.includes(r) && u.matches(key.Name, set) })) &&
		!slices.ContainsFunc(s.exclude, func(u rule) bool { return covers(u.Kinds, r) && u.matches(key.Name, set) })
}

// Named reports whether a rule selects the object by its resource or its name, and not just by a wildcard.
func (s *Scope) Named(r Resource, key object.Key, set labels.Set) bool {
	return slices.ContainsFunc(s.include, func(u rule) bool {
		return u.includes(r) && u.matches(key.Name, set) && (len(u.names) > 0 || slices.Contains(u.Resources, r.Plural))
	})
}

// Ignored returns the ignored fields of a resource.
func (s *Scope) Ignored(r Resource) []object.Path {
	var paths []object.Path
	for _, u := range s.ignore {
		if covers(u.Kinds, r) {
			paths = append(paths, u.paths...)
		}
	}
	return paths
}

// healthCheck returns the first for a resource's kind, or the zero one.
func (s *Scope) healthCheck(r Resource) v1alpha1.HealthCheck {
	for _, check := range s.checks {
		if check.APIGroup == r.Group && check.Kind == r.Kind {
			return check
		}
	}
	return v1alpha1.HealthCheck{}
}

// Unmatched returns the resource names in the rules that none of served answers to.
func (s *Scope) Unmatched(served []Resource) []string {
	var names []string
	for _, u := range s.include {
		for _, name := range u.Resources {
			if name != "*" && !slices.ContainsFunc(served, func(r Resource) bool { return r.Plural == name && inGroups(u.Kinds, r.Group) }) {
				names = append(names, name)
			}
		}
	}
	return names
}
