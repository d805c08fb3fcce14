package controller

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/branch"
	"github.com/backflow-dev/backflow/internal/status"
)

// ReasonSigningRequired refuses a target whose commits its own branch would not trust.
const ReasonSigningRequired = "SigningRequired"

func lacksSigning(p *v1alpha1.GitProvider) bool {
	return p.Spec.Verify != nil && secretsOf(p)[signingSecret] == ""
}

// isUntrusted reports whether a branch's targets must stand still. Ready may have a more pressing reason.
func isUntrusted(b *v1alpha1.GitBranch) bool {
	return readyCondition(b).Reason == branch.ReasonUntrustedCommit || b.Status.Trust != nil && b.Status.Trust.UntrustedCommit != ""
}

func parseVerify(spec *v1alpha1.Verify, secret corev1.Secret, own *git.Signer) (_ *git.TrustedKeys, trustFrom git.Hash, _ error) {
	if spec == nil {
		return nil, git.Hash{}, nil
	}
	keys, err := git.ParseTrustedKeys(secret.Data, own)
	if err != nil {
		return nil, git.Hash{}, status.Stalled(ReasonCredentialInvalid, "verify Secret %s: %v", secret.Name, err)
	}
	return keys, hashOrZero(spec.TrustFrom), nil
}

func recordedTrust(b *v1alpha1.GitBranch) branch.Trust {
	s := b.Status.Trust
	if s == nil {
		return branch.Trust{}
	}
	return branch.Trust{Commit: hashOrZero(s.Commit), Refused: hashOrZero(s.UntrustedCommit), Used: hashOrZero(s.TrustFrom)}
}

func trustStatus(t branch.Trust) *v1alpha1.TrustStatus {
	if t == (branch.Trust{}) {
		return nil
	}
	return &v1alpha1.TrustStatus{Commit: hashOrEmpty(t.Commit), UntrustedCommit: hashOrEmpty(t.Refused), TrustFrom: hashOrEmpty(t.Used)}
}

func hashOrZero(text string) git.Hash {
	hash, _ := git.ParseHash(text)
	return hash
}

func hashOrEmpty(hash git.Hash) string {
	if hash.IsZero() {
		return ""
	}
	return hash.String()
}
