---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentconfig
rules:
- apiGroups:
  - apps
  resources:
  - daemonsets
  verbs:
  - list
  - watch
- apiGroups:
  - cilium.io
  resources:
  - ciliumnodeconfigs
  verbs:
  - create
  - delete
  - get
  - list
  - update
  - watch
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - network.backflow.dev
  resources:
  - ciliumagentconfigs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - network.backflow.dev
  resources:
  - ciliumagentconfigs/status
  verbs:
  - update
