package target

import (
	"reflect"
	"slices"
	"strings"
	"sync"
)

// Dependency is how a target stands that another one waits for.
type Dependency struct {
	// Name reads like "the GitTarget infra/crds".
	Name string
	// Lacks says what it has yet to do, like "become healthy". It is empty if it is Ready and Healthy.
	Lacks string
	// Commits has those that it has reached, or their first digits. It is nil if it is on another branch.
	Commits []string
}

// Dependencies change without a new Config, which would cut short the pass and the push that are under way.
type Dependencies struct {
	mu   sync.Mutex
	list []Dependency
}

// Set reports whether anything has changed, so that the target must be woken.
func (d *Dependencies) Set(list []Dependency) (changed bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	changed, d.list = !reflect.DeepEqual(d.list, list), list
	return changed
}

// unmet says what to wait for, or "". A dependency on the same branch must have reached one of the commits.
func (d *Dependencies) unmet(commits ...string) string {
	if d == nil {
		return ""
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	reached := func(prefix string) bool {
		return prefix != "" && slices.ContainsFunc(commits, func(commit string) bool { return strings.HasPrefix(commit, prefix) })
	}
	for _, dependency := range d.list {
		switch {
		case dependency.Lacks != "":
			return dependency.Name + " to " + dependency.Lacks
		case dependency.Commits != nil && !slices.ContainsFunc(dependency.Commits, reached):
			return dependency.Name + " to reach the same commit"
		}
	}
	return ""
}
