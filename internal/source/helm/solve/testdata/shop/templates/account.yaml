{{- if .Values.account.create }}
apiVersion: v1
kind: ServiceAccount
metadata: {name: web}
{{- end }}
---
apiVersion: v1
kind: Secret
metadata: {name: web}
stringData: {token: {{ print "made-" "by-the-chart" }} }
