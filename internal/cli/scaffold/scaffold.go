// Package scaffold writes the manifests that connect one namespace to a repository.
package scaffold

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/rest"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/git"
)

// Options are the arguments of backflow init.
type Options struct {
	URL, Namespace, Name    string
	Branch, Path, Direction string
	// Resources read like configmaps or deployments.apps.
	Resources []string
	// Checkout is the root of a local checkout. If it is set, the folder decides and Resources are not used.
	Checkout string
	// Helm has edits of Helm's objects written back as values.
	Helm bool
	// Cluster is only read, and may be nil.
	Cluster *rest.Config
	// Identity is an SSH private key. Without one, a new key is made.
	Identity []byte
	Username string
	Password []byte
}

// Write prints the manifests to out, and what the person must check or do to notes.
func Write(ctx context.Context, o Options, out, notes io.Writer) error {
	address, err := o.check()
	if err != nil {
		return err
	}
	m, site := newManifests(o), newSite(ctx, o, address)
	var folder *survey
	if o.Checkout == "" {
		err = m.selectResources()
	} else {
		store, storeErr := git.NewStore(nil)
		if storeErr != nil {
			return storeErr
		}
		defer func() { _ = store.Close() }()
		if folder, err = newSurvey(ctx, store, o); err != nil {
			return fmt.Errorf("--checkout: %w", err)
		}
		err = m.selectFolder(ctx, folder, site)
	}
	if err != nil {
		return err
	}
	joins, advice := site.join(ctx, o, folder)
	m.advice += advice
	if joins {
		m.join(site.holder)
	} else if err := m.connect(ctx, address); err != nil {
		return err
	}
	if _, err := io.WriteString(out, m.expand(outline)); err != nil {
		return err
	}
	_, err = fmt.Fprintf(notes, "%sThe target starts as a dry run. Read its plan, then let it write:\n\n"+
		"  backflow diff -n %[2]s %[3]s\n"+
		"  kubectl -n %[2]s patch gittarget %[3]s --type=merge -p '{\"spec\":{\"dryRun\":false}}'\n", m.advice, o.Namespace, o.Name)
	return err
}

func (o Options) check() (git.URL, error) {
	address, err := git.ParseURL(o.URL)
	if err != nil {
		return address, err
	}
	if parsed, err := url.Parse(o.URL); err == nil && parsed.User != nil {
		if _, has := parsed.User.Password(); has {
			return address, errors.New("the URL must not hold a password: use --password-file")
		}
	}
	if _, err := git.ParseBranch(o.Branch); err != nil {
		return address, fmt.Errorf("--branch: %w", err)
	}
	if _, err := git.ParsePath(o.Path); err != nil {
		return address, fmt.Errorf("--path: %w", err)
	}
	if faults := validation.IsDNS1123Label(o.Namespace); len(faults) > 0 {
		return address, fmt.Errorf("--namespace: %s", faults[0])
	}
	if faults := validation.IsDNS1123Label(o.Name); len(faults) > 0 {
		return address, fmt.Errorf("--name: %s", faults[0])
	}
	if !slices.Contains([]v1alpha1.Direction{v1alpha1.ClusterToGit, v1alpha1.GitToCluster, v1alpha1.Both}, v1alpha1.Direction(o.Direction)) {
		return address, fmt.Errorf("--direction: %q is not ClusterToGit, GitToCluster or Both", o.Direction)
	}
	return address, nil
}

func isLabel(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }
