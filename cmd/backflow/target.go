package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/restmapper"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/scheme"
)

func (k *kubeFlags) client() (client.Client, string, error) {
	config, namespace, err := k.load()
	if err != nil {
		return nil, "", err
	}
	c, err := client.New(config, client.Options{Scheme: scheme.New()})
	return c, namespace, err
}

// kinds returns a mapper that also knows kubectl's short names.
func (k *kubeFlags) kinds(c client.Client) (meta.RESTMapper, error) {
	config, _, err := k.load()
	if err != nil {
		return nil, err
	}
	server, err := discovery.NewDiscoveryClientForConfig(config)
	return restmapper.NewShortcutExpander(c.RESTMapper(), server, nil), err
}

// target returns the GitTarget that args names, or the namespace's only one.
func (k *kubeFlags) target(ctx context.Context, args []string) (client.Client, *v1alpha1.GitTarget, error) {
	c, namespace, err := k.client()
	if err != nil {
		return nil, nil, err
	}
	if len(args) == 0 {
		if args, err = targetNames(ctx, c, namespace); err != nil {
			return nil, nil, err
		}
	}
	switch len(args) {
	case 0:
		return nil, nil, fmt.Errorf("the namespace %s has no GitTarget; see backflow status -A", namespace)
	case 1:
		target := &v1alpha1.GitTarget{}
		if err = c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: args[0]}, target); apierrors.IsNotFound(err) {
			err = fmt.Errorf("the namespace %s has no GitTarget %q; -n is the target's own namespace, which backflow status -A shows", namespace, args[0])
		}
		return c, target, err
	default:
		return nil, nil, fmt.Errorf("name one of the GitTargets in %s: %s", namespace, strings.Join(args, ", "))
	}
}

func targetNames(ctx context.Context, c client.Reader, namespace string) ([]string, error) {
	var list v1alpha1.GitTargetList
	err := c.List(ctx, &list, client.InNamespace(namespace))
	var names []string
	for _, target := range list.Items {
		names = append(names, target.Name)
	}
	return names, err
}

func (k *kubeFlags) completeTarget(cmd *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	var names []string
	if c, namespace, err := k.client(); err == nil && len(args) == 0 {
		names, _ = targetNames(cmd.Context(), c, namespace)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
