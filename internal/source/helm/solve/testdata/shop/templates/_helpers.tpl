{{- define "image" -}}
{{- if .Values.image.override }}{{ .Values.image.override }}{{ else -}}
{{ .Values.image.registry }}/{{ .Values.image.repository }}:v{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}
{{- end }}

{{- define "pod" -}}
nodeSelector: {{- toYaml (.Values.nodeSelector | default .Values.global.nodeSelector) | nindent 2 }}
terminationGracePeriodSeconds: 45
{{- end }}
