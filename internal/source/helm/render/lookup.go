package render

import (
	"context"
	"encoding/base64"

	"github.com/backflow-dev/backflow/internal/object"
)

// The most that a chart may ask of the cluster in a Renderer's life.
const (
	maxLookups     = 1000
	maxLookupBytes = 16 << 20
)

// lookups keeps the cluster's answers, so that all renders see the same cluster.
type lookups struct {
	lookup  Lookup
	answers map[query]object.Content
	size    int
	asked   int
	secrets []string
}

func newLookups(lookup Lookup) *lookups {
	return &lookups{lookup: lookup, answers: map[query]object.Content{}}
}

func (l *lookups) answer(ctx context.Context, q query) (object.Content, error) {
	l.asked++
	if found, known := l.answers[q]; known || l.lookup == nil {
		return found, nil
	}
	if len(l.answers) == maxLookups || l.size > maxLookupBytes {
		return "", pastLimit("the chart passes the limit of %d lookups, or of %d MiB looked up", maxLookups, maxLookupBytes>>20)
	}
	found, err := l.lookup(ctx, q.APIVersion, q.Kind, q.Namespace, q.Name)
	if err != nil {
		return "", err
	}
	group, _ := object.GroupVersion(object.Map{"apiVersion": q.APIVersion})
	if (object.Key{Group: group, Kind: q.Kind}).IsSecret() {
		for _, secret := range append(object.SlotAt(found, "items").Items(), found) {
			l.secrets = append(l.secrets, SecretTexts(object.Filled(secret).Map())...)
		}
	}
	content := object.Pack(found)
	l.answers[q] = content
	l.size += len(content) + len(q.APIVersion) + len(q.Kind) + len(q.Namespace) + len(q.Name)
	return content, nil
}

// SecretTexts returns the values of a Secret, decoded.
func SecretTexts(secret object.Map) (texts []string) {
	for _, value := range object.SlotAt(secret, "stringData").Map() {
		if text, ok := object.ScalarText(value); ok {
			texts = append(texts, text)
		}
	}
	for _, value := range object.SlotAt(secret, "data").Map() {
		text, _ := value.(string)
		if decoded, err := base64.StdEncoding.DecodeString(text); err == nil {
			text = string(decoded)
		}
		texts = append(texts, text)
	}
	return texts
}
