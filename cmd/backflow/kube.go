package main

import (
	"github.com/spf13/cobra"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // OIDC kubeconfigs
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

// kubeFlags are kubectl's flags for choosing a cluster and a namespace.
type kubeFlags struct {
	kubeconfig, context, namespace string
}

func (k *kubeFlags) addCluster(cmd *cobra.Command) {
	cmd.Flags().StringVar(&k.kubeconfig, "kubeconfig", "", "path of the kubeconfig file")
	cmd.Flags().StringVar(&k.context, "context", "", "kubeconfig context to use")
}

func (k *kubeFlags) add(cmd *cobra.Command) {
	k.addCluster(cmd)
	cmd.Flags().StringVarP(&k.namespace, "namespace", "n", "", "namespace; the context's unless set")
}

// load returns the connection and the namespace that kubectl would use.
func (k *kubeFlags) load() (*rest.Config, string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = k.kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: k.context}
	overrides.Context.Namespace = k.namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, "", err
	}
	// The server's priority and fairness does the throttling.
	config.QPS = -1
	config.UserAgent = "backflow"
	config.WarningHandler = rest.NoWarnings{}
	namespace, _, err := loader.Namespace()
	return config, namespace, err
}
