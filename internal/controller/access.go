package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/status"
	"github.com/backflow-dev/backflow/internal/syncer"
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
	// version names the provider's generation and each Secret's version.
	version     string
	credential  *credential
	style       syncer.Style
	noticeToken []byte
}

// credential is one version of one provider's Secret, with its proofs.
type credential struct {
	version     string
	remote      *git.Remote
	push, fetch proof
}

// accesses reads a Secret only when its metadata shows a new version, so that
// no Secret's data is cached that no provider names.
type accesses struct {
	git *Git

	mu     sync.Mutex
	byName map[types.NamespacedName]access
}

func newAccesses(g *Git) *accesses {
	return &accesses{git: g, byName: map[types.NamespacedName]access{}}
}

type providerSecrets struct{ credential, signing, notices string }

func secretsOf(p *v1alpha1.GitProvider) (s providerSecrets) {
	if p.Spec.SecretRef != nil {
		s.credential = p.Spec.SecretRef.Name
	}
	if p.Spec.Commit != nil && p.Spec.Commit.Signing != nil {
		s.signing = p.Spec.Commit.Signing.SecretRef.Name
	}
	if p.Spec.PushNotices != nil {
		s.notices = p.Spec.PushNotices.SecretRef.Name
	}
	return s
}

func (a *accesses) of(ctx context.Context, p *v1alpha1.GitProvider) (access, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	secrets, name := secretsOf(p), client.ObjectKeyFromObject(p)
	credentialVersion := string(p.UID) + a.secretVersion(ctx, p, secrets.credential)
	version := fmt.Sprint(credentialVersion, p.Generation, a.secretVersion(ctx, p, secrets.signing), a.secretVersion(ctx, p, secrets.notices))
	old := a.byName[name]
	if old.version == version {
		return old, nil
	}
	fresh := access{version: version, credential: old.credential}
	var err error
	if fresh.style, err = a.style(ctx, p, secrets.signing); err != nil {
		return access{}, err
	}
	var missing *status.Problem
	notices, err := a.data(ctx, p, secrets.notices)
	if err != nil && !errors.As(err, &missing) {
		return access{}, err
	}
	fresh.noticeToken = notices["token"]
	if old.credential == nil || old.credential.version != credentialVersion {
		fresh.credential = &credential{version: credentialVersion}
		if fresh.credential.remote, err = a.remote(ctx, p, secrets.credential); err != nil {
			return access{}, err
		}
		old.close()
	}
	a.byName[name] = fresh
	return fresh, nil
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

func (a *accesses) secretVersion(ctx context.Context, p *v1alpha1.GitProvider, name string) string {
	secret := coreMetadata("Secret")
	if name != "" {
		// A missing Secret has no version, and reading its data says why.
		_ = a.git.cache.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: name}, secret)
	}
	return "/" + name + "@" + secret.ResourceVersion + "/"
}

func (a *accesses) data(ctx context.Context, p *v1alpha1.GitProvider, name string) (map[string][]byte, error) {
	var secret corev1.Secret
	if name == "" {
		return nil, nil
	}
	err := a.git.server.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: name}, &secret)
	if apierrors.IsNotFound(err) {
		return nil, status.Stalled(ReasonSecretNotFound, "create the Secret %s/%s", p.Namespace, name)
	}
	return secret.Data, err
}

func (a *accesses) remote(ctx context.Context, p *v1alpha1.GitProvider, secret string) (*git.Remote, error) {
	url, err := git.ParseURL(p.Spec.URL)
	if err != nil {
		return nil, status.Stalled(ReasonURLInvalid, "spec.url: %v", err)
	}
	data, err := a.data(ctx, p, secret)
	if err != nil {
		return nil, err
	}
	switch remote, err := git.NewRemote(url, data, a.git.Policy); {
	case errors.Is(err, git.ErrInsecureTransport):
		return nil, status.Stalled(ReasonInsecureTransport, "%v", err)
	case err != nil && secret == "":
		return nil, status.Stalled(ReasonCredentialInvalid, "set spec.secretRef: %v", err)
	case err != nil:
		return nil, status.Stalled(ReasonCredentialInvalid, "Secret %s: %v", secret, err)
	default:
		return remote, nil
	}
}

func (a *accesses) style(ctx context.Context, p *v1alpha1.GitProvider, signing string) (syncer.Style, error) {
	var committer v1alpha1.Committer
	var style syncer.Style
	if commit := p.Spec.Commit; commit != nil {
		if style.SubjectPrefix = commit.SubjectPrefix; commit.Committer != nil {
			committer = *commit.Committer
		}
	}
	style.Committer = git.Person{Name: cmp.Or(committer.Name, "backflow"), Email: cmp.Or(committer.Email, "backflow@noreply.invalid")}
	key, err := a.data(ctx, p, signing)
	if err != nil || signing == "" {
		return style, err
	}
	if style.Signer, err = git.ParseSigner(key); err != nil {
		return style, status.Stalled(ReasonCredentialInvalid, "signing Secret %s: %v", signing, err)
	}
	return style, nil
}
