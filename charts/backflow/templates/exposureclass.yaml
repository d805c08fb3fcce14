{{- with .Values.exposureClass }}
{{- if .name }}
{{- if not $.Values.controllers.exposure }}{{ fail "exposureClass.name needs controllers.exposure" }}{{ end }}
apiVersion: network.backflow.dev/v1alpha1
kind: ExposureClass
metadata:
  name: {{ quote .name }}
  labels:
    {{- include "backflow.labels" $ | nindent 4 }}
  annotations:
    network.backflow.dev/is-default-class: {{ include "backflow.unlessFalse" .isDefault | quote }}
spec:
  l2: {{ include "backflow.unlessFalse" .l2 }}
  {{- omit . "name" "isDefault" "l2" | toYaml | nindent 2 }}
{{- end }}
{{- end }}
