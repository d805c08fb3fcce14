apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  replicas: {{ .Values.worker.replicas }}
  template:
    spec:
      {{- include "pod" . | nindent 6 }}
      containers:
        - name: worker
          image: example.com/shop/worker:{{ .Values.workerTag | default "1" }}
          command: {{ .Values.worker.command | default (list "work" .Values.worker.queue .Values.dbPassword | compact) | toJson }}
          args:
            {{- range $name, $value := .Values.flags }}
            - --{{ $name }}={{ $value }}
            {{- end }}
            - serve
          env:
            {{- range $name, $value := .Values.env }}
            - name: {{ $name }}
              value: {{ quote $value }}
            {{- end }}
        - name: token
          image: example.com/shop/worker:{{ .Values.workerTag | default "1" }}
          args: {{ .Values.tokenArgs | default (list (randAlpha 12)) | toJson }}
