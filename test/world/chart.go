package world

import (
	"path"
	"regexp"
	"strings"
)

// Chart returns the files of a small chart, each under dir. It renders a Deployment, a ConfigMap and a Secret with a random password.
func Chart(dir string) map[string]string {
	files := map[string]string{}
	for name, text := range chartFiles {
		files[path.Join(dir, name)] = text
	}
	return files
}

var chartFiles = map[string]string{
	"Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
	"values.yaml": `replicaCount: 1
image:
  repository: example.com/shop
  tag: v1
colour: red
token: ""
motd: ""
podAnnotations: {}
`,
	"templates/_labels.tpl": `{{- define "labels" -}}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}
`,
	"templates/deployment.yaml": `apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicaCount }}
  minReadySeconds: 5
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
      annotations:
        checksum/config: {{ include (print $.Template.BasePath "/configmap.yaml") . | sha256sum }}
        {{- if .Values.restartWithSecret }}
        checksum/secret: {{ include (print $.Template.BasePath "/secret.yaml") . | sha256sum }}
        {{- end }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      containers:
        - name: shop
          image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
          {{- with .Values.token }}
          env:
            - {name: UPSTREAM, value: {{ . | quote }}}
          {{- end }}
`,
	"templates/configmap.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "labels" . | nindent 4 }}
data:
  colour: {{ .Values.colour | quote }}
`,
	"templates/motd.yaml": `{{- with .Values.motd }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-motd
  labels: {{- include "labels" $ | nindent 4 }}
data:
  motd: {{ . | quote }}
{{- end }}
`,
	"templates/budget.yaml": `{{- if gt (int .Values.replicaCount) 9 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: {{ .Release.Name }}}
{{- end }}
`,
	"templates/secret.yaml": `apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
  labels: {{- include "labels" . | nindent 4 }}
data:
  password: {{ randAlphaNum 24 | b64enc }}
  repository: {{ .Values.image.repository | b64enc }}
`,
}

// Checkout writes the branch's files into a new folder.
func (w *World) Checkout() string {
	w.Helper()
	dir := w.TempDir()
	w.Git("clone", "--quiet", "--branch", string(w.Branch.Spec.Branch), w.Repo.Dir, dir)
	return dir
}

// LastChange returns the lines that the branch's last commit added and removed, as git diff marks them.
func (w *World) LastChange() (lines []string) {
	w.Helper()
	for line := range strings.Lines(w.Git("show", "--format=", "--unified=0", string(w.Branch.Spec.Branch))) {
		if changed.MatchString(line) {
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}

var changed = regexp.MustCompile(`^(\+[^+]|-[^-])`)

// Said returns all that the daemon has told of the world: its history, its target's status, its Events and the log.
func (w *World) Said() string {
	w.Helper()
	return w.Git("log", "--all", "--patch") + w.Kubectl("-n", w.Target.Namespace, "get", "gittargets,events", "-o", "yaml") + w.Stack.Daemon.Log()
}
