package solve

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/helm/render"
)

// secrets keeps what came from a Secret out of a solution, which goes to Git.
type secrets struct {
	keys  [][]string
	texts []string
}

func newSecrets(problem Problem, defaults object.Slot) secrets {
	var s secrets
	texts := slices.Clone(problem.Base.Secrets)
	eachNode(nil, object.SlotOf(problem.Request.SecretValues), func(key object.Path, value object.Slot) {
		if value.Map() == nil {
			s.keys, texts = append(s.keys, names(key)), append(texts, textOf(value))
		}
	})
	for _, o := range problem.Base.Objects {
		if o.Key.IsSecret() {
			texts = append(texts, render.SecretTexts(o.Content.Object())...)
		}
	}
	// What the chart or Git already shows, such as a default user's name, is no secret.
	public := map[string]bool{"": true, "true": true, "false": true, problem.Request.Name: true, problem.Request.Namespace: true}
	eachNode(nil, defaults, func(_ object.Path, value object.Slot) { public[textOf(value)] = true })
	eachNode(nil, object.SlotOf(problem.Request.Values), func(key object.Path, value object.Slot) {
		public[textOf(value)] = public[textOf(value)] || !s.covers(names(key))
	})
	for _, text := range texts {
		if !public[text] && strings.TrimSpace(text) != "" {
			s.texts = append(s.texts, strings.TrimSpace(text), base64.StdEncoding.EncodeToString([]byte(text)))
		}
	}
	return s
}

// covers reports whether a key has a value from a Secret, in it or around it.
func (s secrets) covers(key []string) bool {
	return slices.ContainsFunc(s.keys, func(secret []string) bool { return hasPrefix(key, secret) || hasPrefix(secret, key) })
}

// objection says why the changes may not be written, or is empty.
func (s secrets) objection(changes []Change) (reason string) {
	for _, c := range changes {
		key := object.FieldPath(c.Key...)
		if s.covers(c.Key) {
			return fmt.Sprintf("the value %s comes from a Secret; change it there", key)
		}
		eachNode(key, object.Filled(c.Value), func(inner object.Path, value object.Slot) {
			if s.isIn(textOf(value)) || slices.ContainsFunc(names(inner), s.isIn) {
				reason = "its value would put a Secret's value into Git"
			}
		})
	}
	return reason
}

// shortSecret is the length below which a text turns up inside other words by chance.
const shortSecret = 6

func (s secrets) isIn(text string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.ContainsFunc(s.texts, func(secret string) bool {
		if len(secret) < shortSecret && !strings.ContainsFunc(secret, unicode.IsPunct) {
			return text == secret || slices.Contains(words, secret)
		}
		return strings.Contains(text, secret)
	})
}
