package controller

import (
	"context"
	"reflect"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/helm"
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
		m.helm = &helm.Config{Releases: in.spec.Releases, Namespace: t.Namespace, WritesBack: in.writesBack, URL: in.url, Branch: in.branch, Charts: r.charts}
	}
	return m.helm, nil
}
