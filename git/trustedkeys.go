package git

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"golang.org/x/crypto/ssh"
)

var pgpKeyBlock = regexp.MustCompile(`(?s)-----BEGIN PGP PUBLIC KEY BLOCK-----.*?-----END PGP PUBLIC KEY BLOCK-----`)

// TrustedKeys are the public keys whose signatures count. They are safe for concurrent use.
type TrustedKeys struct {
	// ssh is by the key's wire format.
	ssh map[string]ssh.PublicKey
	pgp openpgp.EntityList
}

// ParseTrustedKeys reads every value of a Secret's data: lines with SSH public keys, and armoured
// PGP public keys. The key of own, unless that is nil, is trusted too.
func ParseTrustedKeys(secret map[string][]byte, own *Signer) (*TrustedKeys, error) {
	keys := &TrustedKeys{ssh: map[string]ssh.PublicKey{}}
	for _, name := range slices.Sorted(maps.Keys(secret)) {
		_, value := secretData(secret).pem(name)
		if err := keys.add(string(value)); err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
	}
	if own != nil {
		keys.ssh[string(own.key.PublicKey().Marshal())] = own.key.PublicKey()
	}
	if len(keys.ssh)+len(keys.pgp) == 0 {
		return nil, errors.New("it holds no public key")
	}
	return keys, nil
}

func (k *TrustedKeys) add(text string) error {
	for _, block := range pgpKeyBlock.FindAllString(text, -1) {
		entities, err := openpgp.ReadArmoredKeyRing(strings.NewReader(block))
		if err != nil {
			return fmt.Errorf("a PGP key cannot be read: %w", err)
		}
		for _, entity := range entities {
			// An older copy would hide that a key has been revoked.
			if len(k.pgp.KeysById(entity.PrimaryKey.KeyId)) > 0 {
				return fmt.Errorf("the PGP key %s is given twice: keep the newer copy", entity.PrimaryKey.KeyIdString())
			}
			k.pgp = append(k.pgp, entity)
		}
	}
	for line := range strings.Lines(pgpKeyBlock.ReplaceAllString(text, "")) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		// The principal of an allowed signers line parses as an option.
		key, _, options, _, err := ssh.ParseAuthorizedKey([]byte(line))
		if err != nil {
			return errors.New("a line is neither an SSH public key without options, nor part of an armored PGP public key")
		}
		_, certificate := key.(*ssh.Certificate)
		if certificate || slices.ContainsFunc(options, func(o string) bool { return strings.Contains(o, "=") || strings.EqualFold(o, "cert-authority") }) {
			return errors.New("SSH certificates and options of keys are not supported")
		}
		k.ssh[string(key.Marshal())] = key
	}
	return nil
}
