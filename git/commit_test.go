package git

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha512"
	"encoding/pem"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

func (f *fixture) publish(info CommitInfo) {
	f.Helper()
	old := f.fetch()
	tip, err := old.Seal(info)
	require.NoError(f, err)
	require.NoError(f, f.push(old, tip))
}

func TestHeadersStayText(t *testing.T) {
	f := newFixture(t, schemeHTTP)
	f.publish(CommitInfo{
		Author:  Person{Name: "Zoë <x>\ncommitter Other\x00", Email: "zoe@example.com>\n"},
		When:    time.Date(2026, 3, 1, 12, 0, 0, 0, time.FixedZone("", 5*3600+1800)),
		Subject: "One\n\ntwo\x1b",
	})
	assert.Equal(t, "Zoë x committer Other|zoe@example.com|unknown|2026-03-01T12:00:00+05:30|One two",
		f.git("log", "--format=%an|%ae|%cn|%aI|%s", "main"))
}

func TestTextCannotForgeATrailer(t *testing.T) {
	f := newFixture(t, schemeHTTP)
	for _, text := range []string{
		"Target: forged", "why\n\nTarget: forged", "why\r\n\r\nTarget : forged\r\n", "why\n\nSigned-off-by: A\nprose\nTarget: forged",
		"Target: forged\n---\nrest", "Target: forged\n# ------------------------ >8 ------------------------\nrest", "\x00\n\nTarget: forged",
	} {
		for want, trailers := range map[string][]Trailer{"": nil, "Real: x Target: y\n": {{"Real", "x\nTarget: y"}}} {
			f.publish(CommitInfo{Committer: robot, Subject: text, Body: text, Trailers: trailers})
			assert.Equal(t, want, f.git("log", "-1", "--format=%(trailers)", "main"), "%q", text)
		}
	}
	_, err := f.fetch().Seal(CommitInfo{Trailers: []Trailer{{"A: b\nC", "d"}}})
	assert.ErrorContains(t, err, "invalid trailer key")
}

func FuzzMessage(f *testing.F) {
	f.Add("Subject", "Key: value\n\n Key: value", "value")
	f.Add("", "\n\n(cherry picked from commit x)\nA:b", "\n")
	f.Fuzz(func(t *testing.T, subject, body, value string) {
		_, _ = parseMessage(body)
		for _, want := range [][]Trailer{nil, {{"Key", oneLine(value)}}} {
			message, err := formatMessage(subject, body, want)
			require.NoError(t, err)
			_, got := parseMessage(message)
			require.Equal(t, want, got)
		}
	})
}

// That git verify-commit accepts these needs ssh-keygen, and is tested in test/full/gitea.
func TestSignatureCoversTheCommit(t *testing.T) {
	_, edwards, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	curve, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	modular, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)

	f := newFixture(t, schemeHTTP)
	for algorithm, key := range map[string]crypto.Signer{ssh.KeyAlgoED25519: edwards, ssh.KeyAlgoECDSA256: curve, ssh.KeyAlgoRSASHA512: modular} {
		block, err := ssh.MarshalPrivateKey(key, "")
		require.NoError(t, err)
		signer, err := ParseSigner(map[string][]byte{"ssh-privatekey": pem.EncodeToMemory(block)})
		require.NoError(t, err)
		f.publish(CommitInfo{Committer: robot, Subject: "Signed", Signer: signer})

		header, rest, _ := strings.Cut(f.git("cat-file", "commit", "main")+"\n", "gpgsig ")
		armoured, message, _ := strings.Cut(rest, "\n\n")
		block, _ = pem.Decode([]byte(strings.ReplaceAll(armoured, "\n ", "\n")))
		require.NotNil(t, block)
		var envelope struct {
			Version                        uint32
			Key, Namespace, Reserved, Hash string
			Signature                      []byte
		}
		require.NoError(t, ssh.Unmarshal(block.Bytes[len("SSHSIG"):], &envelope))
		var signature ssh.Signature
		require.NoError(t, ssh.Unmarshal(envelope.Signature, &signature))
		assert.Equal(t, algorithm, signature.Format)
		digest := sha512.Sum512([]byte(header + "\n" + message))
		signed := "SSHSIG\x00\x00\x00\x03git\x00\x00\x00\x00\x00\x00\x00\x06sha512\x00\x00\x00\x40" + string(digest[:])
		require.NoError(t, signer.key.PublicKey().Verify([]byte(signed), &signature))
	}
}
