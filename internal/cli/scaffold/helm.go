package scaffold

import (
	"cmp"
	"context"
	"slices"

	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
	"github.com/backflow-dev/backflow/internal/source/helm/release"
)

const readVerbs = "get, list, watch"

// chartResources are those that most charts render, by group.
var chartResources = map[string][]string{
	"":                  {"configmaps", "services", "serviceaccounts", "persistentvolumeclaims"},
	"apps":              {"deployments", "statefulsets", "daemonsets"},
	"autoscaling":       {"horizontalpodautoscalers"},
	"batch":             {"cronjobs", "jobs"},
	"networking.k8s.io": {"ingresses", "networkpolicies"},
	"policy":            {"poddisruptionbudgets"},
	rbacGroup:           {"roles", "rolebindings"},
}

// releases returns those that the folder's HelmReleases and Applications describe.
func (s *survey) releases(ctx context.Context, o Options) []*release.Release {
	return release.Describe(ctx, release.Env{
		Tree: chart.NewGitTree(s.snapshot, source.NewGrant("")), Dir: s.path.String(), Namespace: o.Namespace, Documents: s.index,
		IsOwn: func(string, string) bool { return true },
	}, nil)
}

// addHelm turns spec.helm on, with the rights to read each release's objects, its record, and where its chart is.
func (m *manifests) addHelm(needed rights, releases []*release.Release) {
	read := func(namespace, group string, resources ...string) {
		if namespace = cmp.Or(namespace, m.Namespace); isLabel(namespace) {
			needed.add(namespace, rule{group, readVerbs, ""}, resources...)
		}
	}
	if len(releases) == 0 {
		releases = []*release.Release{{}}
	}
	for _, r := range releases {
		if m.Checkout != "" {
			for group, resources := range chartResources {
				read(r.Namespace, group, resources...)
			}
		}
		if r.Delivery != release.ArgoCD {
			read(r.StorageNamespace, "", "secrets")
		}
		if r.Delivery == release.Flux {
			read(r.Owner.Namespace, r.Owner.Group, "helmreleases")
			read(r.Owner.Namespace, "source.toolkit.fluxcd.io", "gitrepositories", "helmcharts", "helmrepositories", "ocirepositories")
		}
		for _, key := range r.Reads {
			if key.IsSecret() {
				read(key.Namespace, "", "secrets")
			} else if key.Group == "" {
				read(key.Namespace, "", "configmaps")
			}
		}
	}
	m.values["helm"] = `  helm:
    # Those that a pipeline installs, such as {name: web, chart: {path: charts/web}, valuesFiles: [values.yaml]}.
    releases: []
`
	m.advice += "Edits of Helm's objects are committed as values. Add each release that has no HelmRelease or Application in the folder\n" +
		"to spec.helm.releases. The ServiceAccount needs list and watch on each further kind that a chart renders.\n"
	if slices.ContainsFunc(releases, func(r *release.Release) bool { return r.Delivery != release.ArgoCD }) {
		m.advice += "It may read every Secret of a namespace in which Helm keeps a release's record. None is committed.\n"
	}
	m.advice += "\n"
}
