package wire

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func annotated(value string) metav1.Object {
	return &metav1.ObjectMeta{Name: "db", Annotations: map[string]string{AttachmentsAnnotation: value}}
}

func TestAttachments(t *testing.T) {
	for value, want := range map[string][]App{
		``: nil, `[]`: nil, `null`: nil,
		`[{"kind":"Postgres","name":"a"}]`:                  {{"apps.cozystack.io", "Postgres", "a"}},
		`[{"kind":"DaemonSet","name":"a"}]`:                 {{"apps", "DaemonSet", "a"}},
		`[{"apiGroup":"a.b","kind":"CronJob","name":"a"}]`:  {{"a.b", "CronJob", "a"}},
		`[{"kind":"Job","name":"a","addedLater":"ignore"}]`: {{"batch", "Job", "a"}},
	} {
		got, err := Attachments(annotated(value))
		require.NoError(t, err, value)
		assert.Equal(t, want, got, value)
	}
	for _, value := range []string{`[`, `{}`, `["a"]`, `[{}]`, `[null]`, `[{"kind":"Job","name":"a"},{"kind":"Job"}]`} {
		got, err := Attachments(annotated(value))
		require.ErrorContains(t, err, AttachmentsAnnotation, value)
		assert.Empty(t, got, value)
	}
}

func FuzzAttachments(f *testing.F) {
	f.Add(`[{"kind":"ReplicationController","name":"a"},{"kind":"Redis","name":"b"}]`)
	f.Fuzz(func(t *testing.T, value string) {
		apps, _ := Attachments(annotated(value))
		assert.NotContains(t, apps, App{}, "it would match every pod without lineage")
		formatted, err := FormatAttachments(apps)
		require.NoError(t, err)
		again, err := Attachments(annotated(formatted))
		require.NoError(t, err)
		assert.Equal(t, apps, again)
	})
}
