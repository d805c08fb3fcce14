package object

import (
	"strings"
	"time"
)

// Release is what a document that a Helm chart gives has to do with its release. It never changes.
type Release struct {
	// Name reads like "shop/web".
	Name string
	// Applied is set if backflow delivers the release.
	Applied bool
	// Revision is the one that Helm has installed, or 0 if Helm keeps no record of the release.
	Revision int
	// RolledBack is set if helm rollback made that revision.
	RolledBack bool
	// Since is when Helm began to install it, by the server's clock.
	Since time.Time
	// Installed is the object as that revision has it, if it does.
	Installed Content
	// Variant and InstalledVariant are the document and Installed once more, with other random numbers and other
	// secret values. Each is empty if that makes no difference.
	Variant, InstalledVariant Content
	// Secrets are the texts that must be neither committed nor shown, longest first.
	Secrets []string
	// Withheld is set only for the document of ValuesKey. It lists the installed values that may be secret.
	Withheld []Path
}

// ValuesKey names the object that stands for a release's values. The API server knows nothing of it.
func ValuesKey(namespace, name string) Key {
	return Key{Group: "helm.sh", Kind: "Release", Namespace: namespace, Name: name}
}

// IsValues reports whether the key is a ValuesKey.
func (k Key) IsValues() bool { return k == ValuesKey(k.Namespace, k.Name) }

// Hide takes the secrets out of a text. The release may be nil.
func (r *Release) Hide(text string) string {
	if r != nil {
		for _, secret := range r.Secrets {
			text = strings.ReplaceAll(text, secret, "(redacted)")
		}
	}
	return text
}
