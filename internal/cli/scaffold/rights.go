package scaffold

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const writeVerbs = "get, list, watch, create, patch, delete"

// rule is one of a role's, but for its resources. name, unless empty, is the only object that it covers.
type rule struct{ group, verbs, name string }

// rights has the resources of each rule, by namespace. The empty namespace stands for the cluster.
type rights map[string]map[rule][]string

func (r rights) add(namespace string, u rule, resources ...string) {
	if r[namespace] == nil {
		r[namespace] = map[rule][]string{}
	}
	for _, resource := range resources {
		if !slices.Contains(r[namespace][u], resource) {
			r[namespace][u] = append(r[namespace][u], resource)
		}
	}
}

// addPods lets a target find out why one of its workloads is not healthy.
func (r rights) addPods() {
	for _, namespace := range r.namespaces() {
		has := func(group string, resources ...string) bool {
			for u, granted := range r[namespace] {
				if u.group == group && slices.ContainsFunc(granted, func(name string) bool { return slices.Contains(resources, name) }) {
					return true
				}
			}
			return false
		}
		if has("apps", "deployments", "statefulsets", "daemonsets", "replicasets") || has("batch", "jobs") {
			r.add(namespace, rule{"", "list", ""}, "pods")
		}
		if has("apps", "deployments") {
			r.add(namespace, rule{"apps", "list", ""}, "replicasets")
		}
	}
}

func (r rights) namespaces() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(r)), func(name string) bool { return name == "" })
}

// manifests returns a role and its binding for each namespace.
func (r rights) manifests(o Options) (text string) {
	for _, namespace := range slices.Sorted(maps.Keys(r)) {
		kind, name := "Role", o.Name
		if namespace != o.Namespace {
			// Another namespace's target may have the same name.
			name = "backflow:" + o.Namespace + ":" + o.Name
		}
		if namespace == "" {
			kind = "ClusterRole"
		}
		text += fmt.Sprintf("apiVersion: %s/v1\nkind: %s\n%s\nrules:\n", rbacGroup, kind, metadata(namespace, name))
		for _, u := range slices.SortedFunc(maps.Keys(r[namespace]), func(a, b rule) int {
			return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.verbs, b.verbs), cmp.Compare(a.name, b.name))
		}) {
			text += fmt.Sprintf("  - apiGroups: [%s]\n    resources: %s\n    verbs: [%s]\n", quote(u.group), list(r[namespace][u]), u.verbs)
			if u.name != "" {
				text += fmt.Sprintf("    resourceNames: [%s]\n", quote(u.name))
			}
		}
		text += fmt.Sprintf("---\napiVersion: %[1]s/v1\nkind: %[2]sBinding\n%[3]s\nroleRef: {apiGroup: %[1]s, kind: %[2]s, name: %[4]s}\n"+
			"subjects:\n  - {kind: ServiceAccount, name: %[5]s, namespace: %[6]s}\n---\n",
			rbacGroup, kind, metadata(namespace, name), quote(name), quote(o.Name), quote(o.Namespace))
	}
	return text
}

func quote(text string) string { return strconv.QuoteToASCII(text) }

func list(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func metadata(namespace, name string) string {
	text := "metadata:\n  name: " + quote(name)
	if namespace != "" {
		text += "\n  namespace: " + quote(namespace)
	}
	return text
}
