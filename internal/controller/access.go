package controller

import (
	"cmp"
	"context"
	"errors"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/branch"
	"github.com/backflow-dev/backflow/internal/status"
)

// The reasons for which a GitProvider is not Ready.
const (
	ReasonSecretNotFound    = "SecretNotFound"
	ReasonCredentialInvalid = "CredentialInvalid"
	ReasonInsecureTransport = "InsecureTransport"
	ReasonURLInvalid        = "URLInvalid"
)

// access is a provider with its Secrets parsed.
type access struct {
	credential  *credential
	style       branch.Style
	noticeToken []byte
	// trustedKeys is nil without spec.verify.
	trustedKeys *git.TrustedKeys
	trustFrom   git.Hash
}

// credential is one version of one provider's Secret, with its proofs.
type credential struct {
	remote      *git.Remote
	push, fetch proof
}

// The Secrets that a provider can name.
const (
	credentialSecret = iota
	signingSecret
	noticeSecret
	verifySecret
	secretsPerProvider
)

func secretsOf(p *v1alpha1.GitProvider) (names [secretsPerProvider]string) {
	if p.Spec.SecretRef != nil {
		names[credentialSecret] = p.Spec.SecretRef.Name
	}
	if p.Spec.Commit != nil && p.Spec.Commit.Signing != nil {
		names[signingSecret] = p.Spec.Commit.Signing.SecretRef.Name
	}
	if p.Spec.PushNotices != nil {
		names[noticeSecret] = p.Spec.PushNotices.SecretRef.Name
	}
	if p.Spec.Verify != nil {
		names[verifySecret] = p.Spec.Verify.SecretRef.Name
	}
	return names
}

type accessVersion struct {
	uid        types.UID
	generation int64
	// secrets are resource versions. No two Secrets have the same, so the names are not needed.
	secrets [secretsPerProvider]string
}

func (v accessVersion) sameCredential(other accessVersion) bool {
	return v.uid == other.uid && v.secrets[credentialSecret] == other.secrets[credentialSecret]
}

type parsed struct {
	access
	problem error
	version accessVersion
}

// accesses reads a Secret only when its metadata shows a new version, so that
// no Secret's data is cached that no provider names.
type accesses struct {
	// cache has only the metadata of Secrets.
	cache, server client.Reader
	policy        git.Policy
	// reading keeps an older read from replacing a newer one.
	reading sync.Mutex

	mu     sync.Mutex
	byName map[types.NamespacedName]parsed
}

func newAccesses(cache, server client.Reader, policy git.Policy) *accesses {
	return &accesses{cache: cache, server: server, policy: policy, byName: map[types.NamespacedName]parsed{}}
}

// of returns a provider's access. Anyone who can reach the receiver can cause a call, so while
// nothing changes it answers from memory, even if the answer is a Problem.
func (a *accesses) of(ctx context.Context, p *v1alpha1.GitProvider) (access, error) {
	name, wanted := client.ObjectKeyFromObject(p), a.cachedVersion(ctx, p)
	a.mu.Lock()
	known := a.byName[name]
	a.mu.Unlock()
	if known.version == wanted {
		return known.access, known.problem
	}

	a.reading.Lock()
	defer a.reading.Unlock()
	var secrets [secretsPerProvider]corev1.Secret
	fresh := parsed{version: accessVersion{uid: p.UID, generation: p.Generation}}
	for i, secret := range secretsOf(p) {
		if secret == "" {
			continue
		}
		if err := a.server.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: secret}, &secrets[i]); client.IgnoreNotFound(err) != nil {
			return access{}, err
		}
		fresh.version.secrets[i] = secrets[i].ResourceVersion
	}
	fresh.access, fresh.problem = parseAccess(p, secrets, a.policy)

	a.mu.Lock()
	defer a.mu.Unlock()
	old := a.byName[name]
	if old.credential != nil && fresh.credential != nil && old.version.sameCredential(fresh.version) {
		fresh.credential = old.credential
	} else {
		old.close()
	}
	a.byName[name] = fresh
	return fresh.access, fresh.problem
}

func (a *accesses) cachedVersion(ctx context.Context, p *v1alpha1.GitProvider) accessVersion {
	version := accessVersion{uid: p.UID, generation: p.Generation}
	for i, name := range secretsOf(p) {
		secret := coreMetadata("Secret")
		if name != "" && a.cache.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: name}, secret) == nil {
			version.secrets[i] = secret.ResourceVersion
		}
	}
	return version
}

func (a *accesses) forget(name types.NamespacedName) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.byName[name].close()
	delete(a.byName, name)
}

func (a access) close() {
	if a.credential != nil {
		a.credential.remote.Close()
	}
}

// parseAccess takes an empty Secret for one that does not exist. Its error is a Problem.
func parseAccess(p *v1alpha1.GitProvider, secrets [secretsPerProvider]corev1.Secret, policy git.Policy) (access, error) {
	names := secretsOf(p)
	for _, i := range []int{credentialSecret, signingSecret, verifySecret} {
		if names[i] != "" && secrets[i].Name == "" {
			return access{}, status.Stalled(ReasonSecretNotFound, "create the Secret %s/%s", p.Namespace, names[i])
		}
	}
	style, err := parseStyle(p.Spec.Commit, secrets[signingSecret])
	if err != nil {
		return access{}, err
	}
	keys, trustFrom, err := parseVerify(p.Spec.Verify, secrets[verifySecret], style.Signer)
	if err != nil {
		return access{}, err
	}
	remote, err := parseRemote(p.Spec.URL, secrets[credentialSecret], policy)
	if err != nil {
		return access{}, err
	}
	return access{credential: &credential{remote: remote}, style: style, noticeToken: secrets[noticeSecret].Data["token"], trustedKeys: keys, trustFrom: trustFrom}, nil
}

func parseRemote(rawURL string, secret corev1.Secret, policy git.Policy) (*git.Remote, error) {
	url, err := git.ParseURL(rawURL)
	if err != nil {
		return nil, status.Stalled(ReasonURLInvalid, "spec.url: %v", err)
	}
	switch remote, err := git.NewRemote(url, secret.Data, policy); {
	case errors.Is(err, git.ErrInsecureTransport):
		return nil, status.Stalled(ReasonInsecureTransport, "%v", err)
	case err != nil && secret.Name == "":
		return nil, status.Stalled(ReasonCredentialInvalid, "set spec.secretRef: %v", err)
	case err != nil:
		return nil, status.Stalled(ReasonCredentialInvalid, "Secret %s: %v", secret.Name, err)
	default:
		return remote, nil
	}
}

func parseStyle(commit *v1alpha1.CommitOptions, signing corev1.Secret) (style branch.Style, err error) {
	var committer v1alpha1.Committer
	if commit != nil {
		style.SubjectPrefix = commit.SubjectPrefix
		if commit.Committer != nil {
			committer = *commit.Committer
		}
	}
	style.Committer = git.Person{Name: cmp.Or(committer.Name, "backflow"), Email: cmp.Or(committer.Email, "backflow@noreply.invalid")}
	if signing.Name == "" {
		return style, nil
	}
	style.Signer, err = git.ParseSigner(signing.Data)
	if err != nil {
		return style, status.Stalled(ReasonCredentialInvalid, "signing Secret %s: %v", signing.Name, err)
	}
	return style, nil
}
