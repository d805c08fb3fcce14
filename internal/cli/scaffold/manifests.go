package scaffold

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/git"
)

//go:embed manifests.txt
var outline string

const connection = `apiVersion: backflow.dev/v1alpha1
kind: GitProvider
${metadata}
spec:
  url: ${url}${secretRef}
---
apiVersion: backflow.dev/v1alpha1
kind: GitBranch
${metadata}
spec:
  gitProviderRef: {name: ${name}}
  branch: ${branch}${readOnly}
---
`

// manifests gathers the values that fill in the outline, and what the person must check or do.
type manifests struct {
	Options
	values map[string]string
	advice string
}

func newManifests(o Options) *manifests {
	return &manifests{Options: o, values: map[string]string{
		"name": quote(o.Name), "branch": quote(o.Branch), "path": quote(o.Path), "direction": o.Direction, "metadata": metadata(o.Namespace, o.Name),
	}}
}

func (m *manifests) expand(text string) string {
	return os.Expand(text, func(name string) string { return m.values[name] })
}

// selectResources has the target choose its objects by rules.
func (m *manifests) selectResources() error {
	groups, err := byGroup(m.Resources)
	if err != nil {
		return err
	}
	needed, verbs, selection := rights{}, writeVerbs, "  resources:\n"
	if m.Direction == string(v1alpha1.ClusterToGit) {
		verbs = readVerbs
	}
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		needed.add(m.Namespace, rule{group, verbs, ""}, groups[group]...)
		selection += fmt.Sprintf("    - {apiGroups: [%s], resources: %s}\n", quote(group), list(groups[group]))
	}
	if m.Helm {
		m.addHelm(needed, nil)
	}
	needed.addPods()
	m.values["rights"] = needed.manifests(m.Options)
	m.values["selection"] = selection + fmt.Sprintf("  exclude:\n    - {resources: [serviceaccounts], names: [%s]}\n", quote(m.Name))
	m.advice += offerCheckout(m.Options)
	return nil
}

// selectFolder lets the folder decide.
func (m *manifests) selectFolder(ctx context.Context, folder *survey, s *site) error {
	needed, advice := folder.rights(m.Options, s.api(ctx))
	m.advice += advice
	switch releases := folder.releases(ctx, m.Options); {
	case m.Helm:
		m.addHelm(needed, releases)
	case len(releases) > 0:
		m.advice += "The folder describes Helm releases. To have edits of their objects committed as values, run this again with --helm.\n\n"
	}
	needed.addPods()
	m.values["rights"] = needed.manifests(m.Options)
	namespaces := needed.namespaces()
	if len(namespaces) > 0 && !slices.Equal(namespaces, []string{m.Namespace}) {
		m.values["selection"] = "  namespaces: " + list(namespaces) + "\n"
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(namespaces, m.Namespace)))) {
		if _, missing := s.namespace(ctx, name); !missing {
			continue
		}
		manifest, err := folder.namespace(name)
		if err != nil {
			return err
		}
		m.values["namespaces"] += manifest
		m.advice += "The manifests create the namespace " + name + ", as the target's rights need it.\n\n"
	}
	return nil
}

func (m *manifests) join(b *v1alpha1.GitBranch) {
	m.values["branchRef"] = fmt.Sprintf("{name: %s, namespace: %s}", quote(b.Name), quote(b.Namespace))
}

// connect gives the target a credential, a GitProvider and a GitBranch of its own.
func (m *manifests) connect(ctx context.Context, address git.URL) error {
	c, err := newCredential(ctx, address, m.Options)
	if err != nil {
		return err
	}
	secret, err := c.yaml()
	if err != nil {
		return err
	}
	if secret != "" {
		m.values["secret"] = fmt.Sprintf("apiVersion: v1\nkind: Secret\n%s\nstringData:\n%s---\n", m.values["metadata"], secret)
	}
	if c.needed {
		m.values["secretRef"] = fmt.Sprintf("\n  secretRef: {name: %s}", quote(m.Name))
	}
	if m.Direction == string(v1alpha1.GitToCluster) {
		m.values["readOnly"] = "\n  readOnly: true"
	}
	m.values["url"], m.values["branchRef"] = quote(address.String()), fmt.Sprintf("{name: %s}", quote(m.Name))
	m.values["connection"], m.advice = m.expand(connection), m.advice+c.advice
	return nil
}
