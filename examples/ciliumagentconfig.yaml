# Sets an option of the Cilium agent on some nodes.
apiVersion: network.backflow.dev/v1alpha1
kind: CiliumAgentConfig
metadata: {name: edge}
spec:
  nodeSelector:
    matchLabels: {role: edge}
  options:
    bpf-lb-sock: "true"
