{{/* Names are fixed, because a cluster has one backflow: two would not know of each other's claims. */}}

{{- define "backflow.selector" -}}
app.kubernetes.io/name: backflow
{{- end }}

{{- define "backflow.labels" -}}
{{ include "backflow.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The name, namespace and labels of an object. Takes (list $ name). */}}
{{- define "backflow.metadata" -}}
{{- $root := index . 0 -}}
name: {{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "backflow.labels" $root | nindent 2 }}
{{- end }}

{{/* The controllers that are on, with commas between them. */}}
{{- define "backflow.controllers" -}}
{{- $on := list }}
{{- range $name, $enabled := .Values.controllers }}
{{- if $enabled }}{{ $on = append $on $name }}{{ end }}
{{- end }}
{{- required "turn on at least one of controllers" (join "," $on) }}
{{- end }}

{{/* Not empty when the webhook runs. */}}
{{- define "backflow.admission" -}}
{{ if and .Values.admission.enabled .Values.controllers.git }}on{{ end }}
{{- end }}

{{/* "true" for a value that is true or omitted. Helm's default would take false for omitted. */}}
{{- define "backflow.unlessFalse" -}}
{{ ne (toString .) "false" }}
{{- end }}
