package render

import (
	"crypto/tls"
	"crypto/x509"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/backflow-dev/backflow/internal/object"
)

func TestASeedFixesEveryChangingFunction(t *testing.T) {
	first, second := start(t, evaluator, Options{}), start(t, evaluator, Options{})
	request := Request{Name: "app", Seed: NewSeed()}
	for _, call := range []string{
		"randAlphaNum 20", "randAlpha 20", "randAscii 20", "randNumeric 20", "randBytes 20", "randInt 0 1000000000", "uuidv4",
		`shuffle "abcdefghijklmnopqrstuvwxyz"`, `htpasswd "a" "b"`, `encryptAES "a" "b"`, "now", "ago 0",
		`genPrivateKey "ecdsa"`, `genPrivateKey "ed25519"`, `genCA "a" 1`, `genSelfSignedCertWithKey "a" nil nil 1 (genPrivateKey "ecdsa")`,
	} {
		var results []string
		for _, run := range []struct {
			r    *Renderer
			seed Seed
		}{{first, request.Seed}, {second, request.Seed}, {first, request.Seed.Other()}} {
			text, err := evaluate(t, run.r, Request{Seed: run.seed}, "{{ "+call+" }}")
			require.NoError(t, err, call)
			results = append(results, text)
		}
		assert.Equal(t, results[0], results[1], call)
		assert.NotEqual(t, results[0], results[2], call)
	}
}

func TestAPasswordStays(t *testing.T) {
	r := start(t, map[string]string{
		"templates/a.yaml": configMap("a", "one: {{ randAlpha 20 }}", "two: {{ randAlpha 20 }}"),
		"templates/b.yaml": configMap("b", "fixed: text", "{{ if .Values.more }}one: {{ randAlpha 20 }}{{ end }}"),
	}, Options{})
	passwords := func(request Request) object.Map {
		result, err := r.Render(t.Context(), request)
		require.NoError(t, err)
		return data(result, 0)
	}
	seed := NewSeed()
	made := passwords(Request{Name: "app", Seed: seed})
	assert.NotEqual(t, made["one"], made["two"])
	assert.Equal(t, made, passwords(Request{Name: "app", Seed: seed, Revision: 2, Values: object.Map{"more": true}}))
	assert.NotEqual(t, made, passwords(Request{Name: "other", Seed: seed}))
	assert.NotEqual(t, made, passwords(Request{Name: "app", Seed: Seed{Key: NewSeed().Key, Time: seed.Time}}))
}

func TestCertificatesAndHashesAreReal(t *testing.T) {
	text, err := evaluate(t, start(t, evaluator, Options{}), Request{Seed: NewSeed()}, `{{ $made := genCA "ca" 30 -}}
{{ $ca := buildCustomCert (b64enc $made.Cert) (b64enc $made.Key) -}}
{{ $leaf := genSignedCert "web" (list "10.0.0.1") (list "web.shop") 30 $ca -}}
{{ $ca.Cert }}|{{ $leaf.Cert }}|{{ $leaf.Key }}|{{ bcrypt "word" }}`)
	require.NoError(t, err)
	parts := strings.Split(text, "|")
	pair, err := tls.X509KeyPair([]byte(parts[1]), []byte(parts[2]))
	require.NoError(t, err)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM([]byte(parts[0])))
	for _, host := range []string{"web.shop", "10.0.0.1"} {
		_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host})
		require.NoError(t, err)
	}
	assert.Contains(t, parts[2], "RSA PRIVATE KEY")
	assert.NoError(t, bcrypt.CompareHashAndPassword([]byte(parts[3]), []byte("word")))
}

func TestVolatileFields(t *testing.T) {
	r := start(t, map[string]string{"templates/a.yaml": `kind: Pod
metadata: {name: a, labels: {year: "{{ now | date "2006" }}", fixed: text}}
env: [{name: A, value: a}, {name: B, value: {{ randAlpha 9 }} }]
---
kind: Pod
metadata: {name: b{{ randAlpha 9 }} }
---
kind: Pod
metadata: {name: c}`}, Options{})
	result, err := r.Render(t.Context(), Request{})
	require.NoError(t, err)
	volatile, err := r.Volatile(t.Context(), Request{}, result)
	require.NoError(t, err)
	named, err := object.ParsePath("env[name=B].value")
	require.NoError(t, err)
	assert.Equal(t, map[object.Key][]object.Path{
		result.Objects[0].Key: {named, object.FieldPath("metadata", "labels", "year")},
		result.Objects[1].Key: {{}},
	}, volatile)
}
