package main

import "fmt"

const (
	classFile = "edge/public.yaml"

	edgeTarget = `
apiVersion: backflow.dev/v1alpha1
kind: GitTarget
metadata: {name: edge}
spec:
  gitBranchRef: {name: main}
  path: edge
  direction: Both
  serviceAccountName: demo
  resources: [{apiGroups: [network.backflow.dev], resources: [exposureclasses]}]
`
	publicClass = `apiVersion: network.backflow.dev/v1alpha1
kind: ExposureClass
metadata:
  name: public
spec:
  backend: metallb
  addresses: [%s]
`
	exposedService = `apiVersion: v1
kind: Service
metadata: {name: web, namespace: app}
spec:
  type: LoadBalancer
  selector: {app: web}
  ports: [{port: 80}]
---
apiVersion: network.backflow.dev/v1alpha1
kind: ServiceExposure
metadata: {name: web, namespace: app}
spec:
  serviceRef: {name: web}
  exposureClassName: public
`
)

func exposure(s *stage) {
	s.do(s.InstallBackendCRDs)
	s.quietly("", "create", "namespace", "metallb-system")
	s.quietly(edgeTarget, "-n", "backflow-system", "apply", "-f", "-")
	s.commit("Publish web", map[string]string{classFile: fmt.Sprintf(publicClass, "192.0.2.0/28"), "live/app/publish.yaml": exposedService})
	exposures := []string{"-n", "app", "get", "serviceexposures"}
	pools := []string{"-n", "metallb-system", "get", "ipaddresspools", "-o", "custom-columns=POOL:.metadata.name,ADDRESSES:.spec.addresses,OPEN-TO:..namespaces"}
	s.untilOutput("AddressPending", exposures...)
	s.kubectl(pools...)

	s.do(func() error {
		fmt.Print("(no MetalLB runs here, so the demo assigns 192.0.2.1 in its place)\n\n")
		return nil
	})
	s.quietly("", "-n", "app", "patch", "service", "web", "--subresource=status", "--type=merge", "-p", `{"status":{"loadBalancer":{"ingress":[{"ip":"192.0.2.1"}]}}}`)
	s.untilOutput("Succeeded", exposures...)
	s.kubectl(exposures...)

	s.commit("Grow the pool, with a typo", map[string]string{classFile: fmt.Sprintf(publicClass, "192.0.3.0/27")})
	message := []string{"get", "exposureclass", "public", "-o", `jsonpath={.status.conditions[?(@.type=="Ready")].message}`}
	s.untilOutput("still holds", message...)
	s.kubectl(message...)
	s.kubectl(pools...)

	s.commit("Correct the typo", map[string]string{classFile: fmt.Sprintf(publicClass, "192.0.2.0/27")})
	s.untilOutput("192.0.2.0/27", pools...)
	s.untilOutput("Succeeded", exposures...)
	s.kubectl(pools...)
}
