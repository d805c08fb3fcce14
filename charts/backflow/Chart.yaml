apiVersion: v2
name: backflow
description: Keeps a Kubernetes cluster and a Git branch in agreement, in both directions
type: application
version: 0.1.0
appVersion: v0.1.0
# The CRDs validate addresses with CEL functions that came with this release.
kubeVersion: ">=1.32.0-0"
keywords: [gitops, git, cilium, metallb]
