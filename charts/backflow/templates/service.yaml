apiVersion: v1
kind: Service
metadata:
  {{- include "backflow.metadata" (list . "backflow") | nindent 2 }}
spec:
  selector:
    {{- include "backflow.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 8080, targetPort: metrics}
    {{- if .Values.controllers.git }}
    - {name: receiver, port: 80, targetPort: receiver}
    {{- end }}
    {{- if include "backflow.admission" . }}
    - {name: admission, port: 443, targetPort: admission}
    {{- end }}
{{- with .Values.ingress }}
{{- if .enabled }}
{{- if not $.Values.controllers.git }}{{ fail "ingress.enabled needs controllers.git" }}{{ end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "backflow.metadata" (list $ "backflow") | nindent 2 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- if .tlsSecretName }}
  tls:
    - hosts: [{{ quote .host }}]
      secretName: {{ quote .tlsSecretName }}
  {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /hooks
            pathType: Prefix
            backend:
              service: {name: backflow, port: {name: receiver}}
{{- end }}
{{- end }}
