package main

import (
	"fmt"
	"strings"
)

const (
	webFile = "live/app/deployments.apps/web.yaml"

	connection = `
apiVersion: backflow.dev/v1alpha1
kind: GitProvider
metadata: {name: origin}
spec: {url: %q}
---
apiVersion: backflow.dev/v1alpha1
kind: GitBranch
metadata: {name: main}
spec: {gitProviderRef: {name: origin}, branch: main, commitWindow: 0s, interval: 1s}
---
apiVersion: backflow.dev/v1alpha1
kind: GitTarget
metadata: {name: live}
spec:
  gitBranchRef: {name: main}
  path: live
  direction: Both
  serviceAccountName: demo
  namespaces: [app]
  resources: [{resources: ["*"]}]
`
)

func mirror(s *stage) {
	s.quietly("", "create", "namespace", "app")
	s.quietly("", "-n", "backflow-system", "create", "serviceaccount", "demo")
	s.quietly("", "create", "clusterrolebinding", "demo", "--clusterrole=cluster-admin", "--serviceaccount=backflow-system:demo")
	s.quietly(fmt.Sprintf(connection, s.repo.HTTPURL()), "-n", "backflow-system", "apply", "-f", "-")
	s.quietly("", "-n", "backflow-system", "wait", "--for=condition=Ready", "--timeout=2m", "gittarget/live")

	s.kubectl("-n", "app", "create", "deployment", "web", "--image=nginx:1.27", "--replicas=2")
	s.untilFile(webFile, "replicas: 2")
	s.git("show", "main:"+webFile)
	s.kubectl("-n", "app", "scale", "deployment", "web", "--replicas=5")
	s.untilFile(webFile, "replicas: 5")
	s.git("show", "main")
}

func twoWay(s *stage) {
	file, _ := s.repo.File("main", webFile)
	s.commit("Upgrade nginx", map[string]string{webFile: strings.Replace(file, "nginx:1.27", "nginx:1.29 # fixes the slow reload", 1)})
	s.kubectl("-n", "app", "scale", "deployment", "web", "--replicas=8")
	s.untilFile(webFile, "replicas: 8")
	columns := []string{"-n", "app", "get", "deployment", "web", "-o", "custom-columns=REPLICAS:.spec.replicas,IMAGE:..image"}
	s.untilOutput("nginx:1.29", columns...)
	s.kubectl(columns...)
	s.git("log", "--format=%h %an: %s", "main")
	s.until("the status to follow", func() bool {
		out, _ := s.Kubectl("", "get", "gitbranches", "-A", "-o", "jsonpath={..remote.commit}")
		return out == s.repo.Tip("main")
	})
	s.backflow("status", "-A")
}
