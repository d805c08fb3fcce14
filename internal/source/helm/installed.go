package helm

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/helm/release"
	"github.com/backflow-dev/backflow/internal/source/helm/render"
	"github.com/backflow-dev/backflow/internal/source/helm/solve"
)

// rollback starts Helm's description of one.
const rollback = "Rollback to "

// installation is the revision of a release that is in effect, as Git's values see it.
type installation struct {
	*release.Installed
	// secret is the one that records it.
	secret   metav1.ObjectMeta
	manifest []object.Map
	// secrets are the values of the manifest's Secrets.
	secrets []string
	// known are the installed keys that Git has had since this revision was first read, and public those that it has had with the installed value.
	known, public [][]string
	// unknown are the installed keys that it has not, and withheld adds those whose installed value may be secret.
	unknown, withheld [][]string
	// changed are the other keys whose installed value is not Git's, and feedsSecret says of each whether a Secret depends on it.
	changed     [][]string
	feedsSecret map[string]bool
	// failed are the later revisions. What they applied before they failed may still be there.
	failed []*installation
}

// record is nil for no installation.
func (in *installation) record() *release.Installed {
	if in == nil {
		return nil
	}
	return in.Installed
}

// readInstallation returns nil for a release that Helm does not install. last may be nil.
func readInstallation(ctx context.Context, cluster source.Cluster, r *release.Release, last *installation) (*installation, error) {
	if r.Delivery == release.ArgoCD {
		return nil, nil
	}
	namespace := cmp.Or(r.StorageNamespace, r.Namespace)
	revisions, err := cluster.Revisions(ctx, namespace, r.Name)
	if err != nil {
		return nil, fmt.Errorf("reading Helm's record of it, which takes the rights to get, list and watch Secrets in %s: %w", namespace, err)
	}
	secret, err := inEffect(revisions, r.Delivery == release.Applied)
	if err != nil || secret == nil {
		return nil, err
	}
	in, err := readRevision(ctx, cluster, secret, last)
	for _, later := range revisions {
		if err == nil && numberOf(later) > numberOf(*secret) {
			var failed *installation
			failed, err = readRevision(ctx, cluster, &later, last)
			in.failed = append(in.failed, failed)
		}
	}
	if err != nil {
		return nil, err
	}
	for _, each := range in.revisions() {
		each.sortValues(r.Values())
	}
	return in, nil
}

// revisions returns the one in effect and those that failed since. in may be nil.
func (in *installation) revisions() []*installation {
	if in == nil {
		return nil
	}
	return append([]*installation{in}, in.failed...)
}

// readRevision reads one of Helm's Secrets, unless last has it.
func readRevision(ctx context.Context, cluster source.Cluster, secret *metav1.PartialObjectMetadata, last *installation) (*installation, error) {
	in := &installation{secret: metav1.ObjectMeta{UID: secret.UID, Name: secret.Name, CreationTimestamp: secret.CreationTimestamp}, feedsSecret: map[string]bool{}}
	for _, was := range last.revisions() {
		if was.secret.UID == secret.UID {
			in.Installed, in.manifest, in.secrets = was.Installed, was.manifest, was.secrets
			in.known, in.public, in.feedsSecret = was.known, was.public, was.feedsSecret
			return in, nil
		}
	}
	if err := in.read(ctx, cluster, secret.Namespace); err != nil {
		return nil, fmt.Errorf("reading the Secret %s/%s: %w", secret.Namespace, secret.Name, err)
	}
	return in, nil
}

func numberOf(revision metav1.PartialObjectMetadata) int {
	n, _ := strconv.Atoi(revision.Labels["version"])
	return n
}

// inEffect picks the last revision that succeeded, or else the last. There must be none of a release that backflow applies.
func inEffect(revisions []metav1.PartialObjectMetadata, applied bool) (*metav1.PartialObjectMetadata, error) {
	revisions = slices.SortedFunc(slices.Values(revisions), func(a, b metav1.PartialObjectMetadata) int { return numberOf(b) - numberOf(a) })
	status := "uninstalled"
	if len(revisions) > 0 {
		status = revisions[0].Labels["status"]
	}
	switch {
	case applied && status == "uninstalled":
		return nil, nil
	case applied:
		return nil, &problem{reason: ReasonConflict, message: "Helm has installed a release of this name, so backflow does not apply it; " +
			"unset apply, or delete Helm's Secrets of it and set includeManaged to take its objects over"}
	case status == "uninstalled":
		return nil, &problem{reason: ReasonNotInstalled, skipped: true, message: "Helm has not installed it"}
	case strings.HasPrefix(status, "pending") || status == "uninstalling":
		return nil, &problem{reason: ReasonNotInstalled, skipped: true, message: "Helm is at work on it (" + status + "); edits of its objects wait until that has ended"}
	}
	return &revisions[max(0, slices.IndexFunc(revisions, func(secret metav1.PartialObjectMetadata) bool { return secret.Labels["status"] == "deployed" }))], nil
}

func (in *installation) read(ctx context.Context, cluster source.Cluster, namespace string) error {
	secret, err := cluster.Get(ctx, object.Key{Kind: "Secret", Namespace: namespace, Name: in.secret.Name}, "")
	if err != nil {
		return err
	}
	if in.Installed, err = release.Decode(secret); err != nil {
		return err
	}
	if in.manifest, err = render.Parse(in.Manifest); err != nil {
		return err
	}
	for _, o := range in.manifest {
		if object.KeyOf(o).IsSecret() {
			in.secrets = append(in.secrets, render.SecretTexts(o)...)
		}
	}
	return nil
}

// renderedAs returns the revision that the templates saw. A rollback renders nothing, and copies an earlier one.
func (in *installation) renderedAs() int {
	if earlier, err := strconv.Atoi(strings.TrimPrefix(in.Description, rollback)); err == nil {
		return earlier
	}
	return in.Revision
}

// compare returns a problem unless the chart, with the installed values, renders the installed manifest.
func (in *installation) compare(r *rendering, e *engine) error {
	if r.matched == in.Installed {
		return nil
	}
	var anyKind *intent.Schema
	mismatch := func(key object.Key, how string) error {
		return &problem{reason: ReasonMismatch, message: fmt.Sprintf(
			"no edit of it is committed, as its chart does not render what Helm installed in revision %d (chart %s %s): %s %s; install Git's version, or name the installed chart",
			in.Revision, in.ChartName, in.ChartVersion, key, how)}
	}
	manifest := map[object.Key]object.Map{}
	for _, o := range in.manifest {
		key, content := e.place(o)
		manifest[key] = content.Object()
	}
	randomKinds := map[string]bool{}
	for _, key := range slices.SortedFunc(maps.Keys(r.objects), object.Key.Compare) {
		installed := manifest[key]
		delete(manifest, key)
		view := func(o object.Map) object.Map { return anyKind.Normalize(object.Mask(o, r.volatile[key])) }
		switch {
		case key.IsSecret():
		case r.hasRandomName(key):
			randomKinds[key.Kind] = true
		case installed == nil:
			return mismatch(key, "was not installed")
		default:
			for _, change := range anyKind.Diff(view(r.objects[key].Object()), view(installed)) {
				// A first install's checksum may be of a random password, which the chart looks up from then on.
				if !solve.IsChecksum(change.Path, change.From, change.To) {
					return mismatch(key, "differs at "+change.Path.String())
				}
			}
		}
	}
	for _, key := range slices.SortedFunc(maps.Keys(manifest), object.Key.Compare) {
		if !key.IsSecret() && !randomKinds[key.Kind] {
			return mismatch(key, "is not rendered")
		}
	}
	r.matched = in.Installed
	return nil
}
