apiVersion: v1
kind: ConfigMap
metadata:
  name: config
binaryData:
  logo: {{ b64enc .Values.logo }}
data:
  settings.yaml: |
    {{- toYaml .Values.settings | nindent 4 }}
  app.ini: |
    mode = fixed
    {{- range $name, $value := .Values.ini }}
    {{ $name }} = {{ $value }}
    {{- end }}
  edition: basic
  {{- with .Values.extraData }}{{ toYaml . | nindent 2 }}{{ end }}
  motd: |
    {{- tpl .Values.motd . | trim | nindent 4 -}}
