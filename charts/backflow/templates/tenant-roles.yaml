{{- range $role, $verbs := dict "view" "get, list, watch" "edit" "get, list, watch, create, update, patch, delete, deletecollection" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: backflow-{{ $role }}
  labels:
    {{- include "backflow.labels" $ | nindent 4 }}
    {{- if $.Values.rbac.aggregate }}
    rbac.authorization.k8s.io/aggregate-to-{{ $role }}: "true"
    {{- end }}
rules:
  - apiGroups: [backflow.dev]
    resources: [gitproviders, gitbranches, gittargets, commitrequests]
    verbs: [{{ $verbs }}]
  - apiGroups: [network.backflow.dev]
    resources: [securitygroups, serviceexposures]
    verbs: [{{ $verbs }}]
{{- end }}
