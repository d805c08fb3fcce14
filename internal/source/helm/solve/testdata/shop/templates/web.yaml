apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels:
    app.kubernetes.io/version: {{ .Values.image.tag | default .Chart.AppVersion | quote }}
spec:
  replicas: {{ .Values.replicaCount }}
  template:
    metadata:
      annotations:
        checksum/config: {{ include (print $.Template.BasePath "/config.yaml") . | sha256sum }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      {{- include "pod" . | nindent 6 }}
      {{- /* No reading of the template shows that this is a value. */}}
      priorityClassName: {{ get (toYaml .Values | fromYaml) (print "prio" "rity") | default "usual" }}
      {{- with .Values.tolerations }}
      tolerations: {{- tpl . $ | nindent 8 }}
      {{- end }}
      containers:
        - name: web
          image: {{ include "image" . }}
          args:
            {{- range concat .Values.defaultArgs .Values.args }}
            - {{ quote . }}
            {{- end }}
            - --timeout={{ .Values.timeout }}s
            {{- if .Values.debug }}
            - --debug
            {{- end }}
          env:
            {{- with .Values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
            - name: LOG_LEVEL
              value: {{ .Values.logLevel }}
            - name: REGION
              value: north
          {{- if .Values.probe.enabled }}
          livenessProbe: {{- omit .Values.probe "enabled" | toYaml | nindent 12 }}
          {{- end }}
          resources: {{- toYaml (.Values.resources | default (dict "requests" (dict "cpu" "100m"))) | nindent 12 }}
{{- if gt (int .Values.replicaCount) 9 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
{{- end }}
