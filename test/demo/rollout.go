package main

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/test/bed"
	"github.com/backflow-dev/backflow/test/forgeserver"
	"github.com/backflow-dev/backflow/test/world"
)

const (
	apiFile   = "api/api.yaml"
	frontFile = "front/front.yaml"
	front     = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: front}\ndata:\n  banner: "
	api       = `apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata: {labels: {app: api}}
    spec:
      containers:
        - name: api
          image: example.com/api:1.0
          imagePullPolicy: IfNotPresent
`
)

// rollout has Kubernetes' own controllers make the pods. Stand-ins play the kubelet and GitHub's API.
func rollout(s *stage) {
	host := forgeserver.GitHub(repository)
	s.closers = append(s.closers, host.Close)
	s.do(func() error { return s.startWorkloads() })
	s.quietly("", "create", "namespace", "store")
	s.commit("Add the API and the storefront", map[string]string{apiFile: api, frontFile: front + "Welcome\n"})
	s.do(func() error {
		token := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: bed.DaemonNamespace, Name: "github"}, StringData: map[string]string{"token": host.Token}}
		return s.Client.Create(s.ctx, token)
	})
	s.quietly("", "-n", bed.DaemonNamespace, "patch", "gitbranch", "main", "--type=merge", "-p",
		fmt.Sprintf(`{"spec":{"commitStatus":{"host":"GitHub","apiURL":%q,"secretRef":{"name":"github"}}}}`, host.APIURL))
	for name, dependsOn := range map[string][]v1alpha1.Reference{"api": nil, "front": {{Name: "api"}}} {
		target := world.NewConnection("store", s.repo.HTTPURL(), v1alpha1.Both).Target
		target.Name, target.Spec.GitBranchRef.Name, target.Spec.Path, target.Spec.ServiceAccountName = name, "main", v1alpha1.Folder(name), "demo"
		target.Spec.Resources, target.Spec.AllowUndo, target.Spec.DependsOn = nil, true, dependsOn
		s.do(func() error { return s.Client.Create(s.ctx, target) })
	}
	s.backflow("wait", "front", "-n", bed.DaemonNamespace, "--commit", s.repo.Tip("main")[:7])

	broken := strings.Replace(api, "api:1.0", "api:missing", 1)
	s.commit("Release 2.0", map[string]string{apiFile: broken, frontFile: front + "New in 2.0\n"})
	bad := s.repo.Tip("main")
	s.showStatus(host, bad, "failure")
	s.kubectl("-n", bed.DaemonNamespace, "get", "gittargets", "api", "front")

	s.commit("Always pull", map[string]string{apiFile: strings.Replace(broken, "IfNotPresent", "Always", 1)})
	s.backflow("undo", "api", bad[:7], "-n", bed.DaemonNamespace)
	s.git("show", "main")
	s.backflow("wait", "front", "-n", bed.DaemonNamespace, "--commit", s.repo.Tip("main")[:7])
	s.backflow("log", "api", "-n", bed.DaemonNamespace)
}

func (s *stage) startWorkloads() error {
	manager, err := s.StartControllerManager("deployment-controller", "replicaset-controller")
	if err != nil {
		return err
	}
	s.closers = append(s.closers, manager.Stop)
	kubelet, err := s.StartKubelet()
	if err == nil {
		s.closers = append(s.closers, kubelet.Stop)
	}
	return err
}

// showStatus waits until the host has that state for the API's target.
func (s *stage) showStatus(host *forgeserver.Server, commit, state string) {
	s.until("the commit's status", func() bool {
		statuses := host.Statuses()
		at := slices.IndexFunc(statuses, func(status forgeserver.Status) bool {
			return status.Commit == commit && status.State == state && strings.HasSuffix(status.Name, "/api")
		})
		if at >= 0 {
			fmt.Printf("(the Git host shows %s on %.7s: %s)\n\n", state, commit, statuses[at].Description)
		}
		return at >= 0
	})
}
