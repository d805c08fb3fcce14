package trace

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

const helpers = `{{ define "image" }}{{ .image.repository }}:{{ .image.tag }}{{ end }}
{{ define "pod" }}
priority: {{ .Values.priority }}
{{ end }}
{{ define "indented" }}
  c: {{ .Values.c }}
{{ end }}
{{ define "loop" }}{{ include "loop" . }}{{ .Values.once }}{{ end }}`

func TestUses(t *testing.T) {
	for template, want := range map[string][]string{
		"a:\n  b: {{ .Values.x.y | quote }}\nc: {{ $.Values.z }}":                         {"x.y at a.b", "z at c"},
		"{{ with .Values.x }}\na: {{ .y }}\n{{ else }}\nb: {{ .Values.z }}\n{{ end }}":    {"x.y at a", "z at b"},
		"env:\n{{ range $k, $v := .Values.env }}\n- value: {{ $v }}\n{{ end }}":           {"env.* at env.value"},
		"a:\n  env:\n  - name: A\n    value: b\n  {{- toYaml .Values.more | nindent 2 }}": {"more at a.env"},
		"a:\n  b: c\n  {{- toYaml .Values.more | nindent 2 }}":                            {"more at a"},
		`image: {{ include "image" (dict "image" .Values.web) }}`:                         {"web.repository at image", "web.tag at image"},
		"spec:\n  {{- include \"pod\" . | nindent 2 }}":                                   {"priority at spec.priority"},
		`a: {{ index .Values "my-db" "port" | default (dig "x" "y" 1 .Values) }}`:         {"x.y at a", "my-db.port at a"},
		"{{ $m := dict }}{{ $_ := merge $m .Values.x .Values.y }}\na: {{ toYaml $m }}":    {"x at a", "y at a"},
		"a:\n  b:\n    x: y\n{{- template \"indented\" . }}":                              {"c at a.c"},
		`a: {{ include "loop" . }}`:                                                       {"once at a"},
		"a: {{ .Values.x ":                                                                nil,
	} {
		uses, _ := Template("main", map[string]string{"main": template, "_helpers": helpers})
		var got []string
		for _, use := range uses {
			if use.Fields != nil {
				got = append(got, strings.Join(use.Key, ".")+" at "+strings.Join(use.Fields, "."))
			}
		}
		assert.Equal(t, want, got, template)
	}
}

func TestAConditionIsAUseWithoutFields(t *testing.T) {
	uses, _ := Template("main", map[string]string{"main": "{{ if not .Values.off }}a: b{{ end }}"})
	assert.Equal(t, []Use{{Key: []string{"off"}}}, uses)
}

func TestLinesAreFollowedIntoHelpers(t *testing.T) {
	_, lines := Template("main", map[string]string{"main": "# note\nspec:\n  {{- include \"pod\" . | nindent 2 }}", "_helpers": helpers})
	assert.Equal(t, []Line{
		{Template: "main", Number: 2, Text: "spec:", Fields: []string{"spec"}},
		{Template: "_helpers", Number: 3, Text: "priority: ", Fields: []string{"spec", "priority"}},
	}, lines)
}
