package controller

import (
	"context"
	"reflect"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/helm"
	"github.com/backflow-dev/backflow/internal/source/helm/release"
)

// helmInputs are what a target's helm.Config is made from.
type helmInputs struct {
	spec        v1alpha1.Helm
	writesBack  bool
	url, branch string
}

// wrapper returns nil for a target without spec.helm, and the same Wrapper for as long as its inputs are the same.
func (r *targetReconciler) wrapper(ctx context.Context, t *v1alpha1.GitTarget, b *v1alpha1.GitBranch, m *targetMemory) (source.Wrapper, error) {
	if t.Spec.Helm == nil {
		return nil, nil
	}
	provider := &v1alpha1.GitProvider{}
	if err := r.client.Get(ctx, providerOf(b), provider); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	in := helmInputs{spec: *t.Spec.Helm.DeepCopy(), writesBack: t.Spec.Direction != v1alpha1.GitToCluster, url: provider.Spec.URL, branch: string(b.Spec.Branch)}
	if m.helm == nil || !reflect.DeepEqual(in, m.helmInputs) {
		m.helmInputs = in
		m.helm = &helm.Config{Releases: releaseSpecs(in.spec), Namespace: t.Namespace, WritesBack: in.writesBack, IsOwn: in.isOwn, Charts: r.charts}
	}
	return m.helm, nil
}

// isOwn reports whether an Application's source is the target's own branch.
func (in helmInputs) isOwn(url, revision string) bool {
	own, err := git.ParseURL(in.url)
	other, otherErr := git.ParseURL(url)
	return err == nil && otherErr == nil && own.Identity() == other.Identity() && slices.Contains([]string{"", "HEAD", in.branch, "refs/heads/" + in.branch}, revision)
}

func releaseSpecs(h v1alpha1.Helm) (specs []release.Spec) {
	for _, r := range h.Releases {
		spec := release.Spec{Name: r.Name, Namespace: string(r.Namespace), ValuesFiles: r.ValuesFiles, Apply: r.Apply}
		if c := r.Chart; c != nil {
			spec.Chart = release.ChartSpec{Path: string(c.Path), Repository: c.Repository, Name: c.Name, Version: c.Version}
			if c.SecretRef != nil {
				spec.Chart.SecretName = c.SecretRef.Name
			}
		}
		specs = append(specs, spec)
	}
	return specs
}
