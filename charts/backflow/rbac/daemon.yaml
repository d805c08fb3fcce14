---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: daemon
  namespace: own
rules:
- apiGroups:
  - ""
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - backflow
  - backflow-notices
  resources:
  - leases
  verbs:
  - get
  - list
  - update
  - watch
