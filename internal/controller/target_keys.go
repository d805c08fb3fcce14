package controller

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/sops"
	"github.com/backflow-dev/backflow/internal/status"
)

// ReasonEncryptionInvalid means that a target's age keys do not parse.
const ReasonEncryptionInvalid = "EncryptionInvalid"

func keySecret(t *v1alpha1.GitTarget) string {
	if e := t.Spec.Encryption; e != nil && e.SecretRef != nil {
		return e.SecretRef.Name
	}
	return ""
}

func (g *Git) keys(ctx context.Context, t *v1alpha1.GitTarget, m *targetMemory) (*sops.Keys, error) {
	if t.Spec.Encryption == nil {
		return nil, nil
	}
	recipients := t.Spec.Encryption.AgeRecipients
	version := fmt.Sprint(recipients, g.accesses.secretVersion(ctx, t, keySecret(t)))
	if version == m.keysVersion {
		return m.keys, nil
	}
	data, err := g.accesses.data(ctx, t, keySecret(t))
	if err != nil {
		return nil, err
	}
	keys, err := sops.ParseKeys(recipients, data)
	if err != nil {
		return nil, status.Stalled(ReasonEncryptionInvalid, "spec.encryption: %v", err)
	}
	m.keys, m.keysVersion = keys, version
	return keys, nil
}

func (g *Git) targetsWithKeysIn(ctx context.Context, secret client.Object) []types.NamespacedName {
	return names(g.targetsWhere(ctx, func(t *v1alpha1.GitTarget) bool {
		return t.Namespace == secret.GetNamespace() && keySecret(t) == secret.GetName()
	}))
}
