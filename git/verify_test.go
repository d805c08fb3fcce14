package git

import (
	"crypto/ed25519"
	"crypto/sha1"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
)

func randomSigner(t *testing.T) (_ *Signer, public string) {
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	key, err := ssh.NewSignerFromKey(private)
	require.NoError(t, err)
	return &Signer{key}, string(ssh.MarshalAuthorizedKey(key.PublicKey()))
}

func TestAChangedCommitIsNotTrusted(t *testing.T) {
	signer, public := randomSigner(t)
	keys, err := ParseTrustedKeys(map[string][]byte{"key": []byte(public)}, nil)
	require.NoError(t, err)
	store, err := NewStore(nil)
	require.NoError(t, err)
	defer func() { _ = store.Close() }()
	tip, _ := store.At(Hash{})
	for range 2 {
		tip, err = tip.Seal(CommitInfo{Subject: "Signed", Body: "gpgsig is only a word here", Signer: signer})
		require.NoError(t, err)
	}
	require.NoError(t, keys.Verify(tip, time.Now()))
	raw, err := store.objects.read(tip.commit, plumbing.CommitObject, maxParsed)
	require.NoError(t, err)

	const signature = `(gpgsig .*\n(?: .*\n)+)`
	for name, c := range map[string]struct {
		pattern, replacement string
		want                 error
	}{
		"the message":                  {`Signed`, "Forged", errBadSignature},
		"no parent":                    {`parent .*\n`, "", errBadSignature},
		"a header after the signature": {signature, "${1}encoding x\n", errBadSignature},
		"two signatures":               {signature, "$1$1", errBadSignature},
		"half a signature":             {`(gpgsig .*\n) .*\n`, "$1", errBadSignature},
		"a signature above the parent": {`(parent .*\nauthor .*\ncommitter .*\n)` + signature, "$2$1", errUnsigned},
		"a signature in the message":   {signature + `\n`, "\n$1", errUnsigned},
	} {
		hash, err := store.objects.put(plumbing.CommitObject, regexp.MustCompile(c.pattern).ReplaceAll(raw, []byte(c.replacement)))
		require.NoError(t, err)
		assert.Equal(t, c.want, keys.Verify(&Snapshot{store: store, commit: hash}, time.Now()), name)
	}
}

func TestParseTrustedKeys(t *testing.T) {
	_, public := randomSigner(t)
	for text, refusal := range map[string]string{
		"\uFEFF# The team\r\n\r\n" + public: "",
		"ann@example.com " + public:         "",
		"\n":                                "no public key",
		public + "hunter2":                  "neither",
		"cert-authority " + public:          "not supported",
		`valid-before="20200101" ` + public: "not supported",
		`ann@example.com valid-before="20200101" ` + public:                                  "without options",
		"-----BEGIN PGP PUBLIC KEY BLOCK-----\n\nAAAA\n-----END PGP PUBLIC KEY BLOCK-----\n": "cannot be read",
	} {
		_, err := ParseTrustedKeys(map[string][]byte{"team": []byte(text)}, nil)
		if refusal == "" {
			assert.NoError(t, err, text)
		} else if assert.ErrorContains(t, err, refusal, text) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

// No colliding Git objects are known, so this hashes the two published files that the library ships.
func TestCollidingContentsGetDifferentNames(t *testing.T) {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/pjbgf/sha1cd").Output()
	require.NoError(t, err)
	plain, names := map[Hash]bool{}, map[Hash]bool{}
	for _, file := range []string{"sha-mbles-1.bin", "sha-mbles-2.bin"} {
		content, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "test/testdata/files", file))
		require.NoError(t, err)
		h := newSHA1()
		_, _ = h.Write(content)
		plain[sha1.Sum(content)], names[Hash(h.Sum(nil))] = true, true
	}
	require.Len(t, plain, 1)
	assert.Len(t, names, 2)
	for name := range plain {
		assert.NotContains(t, names, name)
	}
}
