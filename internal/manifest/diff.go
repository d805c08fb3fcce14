package manifest

import (
	"slices"
	"strings"
)

// Change is one field, or one list item, that differs between two objects.
type Change struct {
	Path           Path
	From, To       any
	Added, Removed bool
}

// Diff returns the changes between two objects, sorted by path. Lists are compared item by item
// where the schema gives them keys; a new order of the same items is a change of the list.
func (s *Schema) Diff(from, to Object) []Change {
	changes := s.top(from, to).diff(nil, objectSlot(from), objectSlot(to))
	slices.SortStableFunc(changes, func(a, b Change) int { return comparePaths(a.Path, b.Path) })
	return changes
}

func comparePaths(a, b Path) int { return strings.Compare(a.String(), b.String()) }

func (p place) diff(path Path, from, to slot) []Change {
	if from.same(to) {
		return nil
	}
	whole := Change{Path: path, From: from.value, To: to.value, Added: !from.present, Removed: !to.present}
	var changes []Change
	if allMaps(from, to) {
		for _, name := range fieldNames(from.object(), to.object()) {
			changes = append(changes, p.field(name).diff(path.fields(name), slotAt(from.object(), name), slotAt(to.object(), name))...)
		}
	} else if lists := p.published.keyed(from, to); lists != nil {
		if lists[0].reorders(lists[1]) {
			changes = append(changes, whole)
		}
		for _, id := range fieldNames(lists[0].items, lists[1].items) {
			itemPath, before, after := p.itemPath(path, id, lists), slotAt(lists[0].items, id), slotAt(lists[1].items, id)
			if before.present && after.present {
				changes = append(changes, p.item().diff(itemPath, before, after)...)
			} else {
				changes = append(changes, Change{Path: itemPath, From: before.value, To: after.value, Added: after.present, Removed: before.present})
			}
		}
	}
	if changes == nil {
		return []Change{whole}
	}
	return changes
}

// Conflicts returns the fields that both sides changed since their own half of the base, to different values.
// Removing a list item or a struct conflicts with any change inside it.
func (s *Schema) Conflicts(gitBase, git, clusterBase, cluster Object) []Path {
	top := s.top(git, cluster, gitBase, clusterBase)
	paths := top.conflicts(nil, objectSlot(gitBase), objectSlot(git), objectSlot(clusterBase), objectSlot(cluster))
	slices.SortStableFunc(paths, comparePaths)
	return paths
}

func (p place) conflicts(path Path, gitBase, git, clusterBase, cluster slot) []Path {
	if gitBase.same(git) || clusterBase.same(cluster) || git.same(cluster) {
		return nil
	}
	var paths []Path
	if allMaps(gitBase, git, clusterBase, cluster) {
		if !git.present && p.isUnit(gitBase.object()) || !cluster.present && p.isUnit(clusterBase.object()) {
			return []Path{path}
		}
		for _, name := range fieldNames(git.object(), cluster.object()) {
			at := func(s slot) slot { return slotAt(s.object(), name) }
			paths = append(paths, p.field(name).conflicts(path.fields(name), at(gitBase), at(git), at(clusterBase), at(cluster))...)
		}
		return paths
	}
	lists := p.published.keyed(gitBase, git, clusterBase, cluster)
	if lists == nil {
		return []Path{path}
	}
	if lists[0].reorders(lists[1]) && lists[2].reorders(lists[3]) && lists[1].reorders(lists[3]) {
		paths = append(paths, path)
	}
	for _, id := range fieldNames(lists[1].items, lists[3].items) {
		at := func(list int) slot { return slotAt(lists[list].items, id) }
		paths = append(paths, p.item().conflicts(p.itemPath(path, id, lists), at(0), at(1), at(2), at(3))...)
	}
	return paths
}
