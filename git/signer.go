package git

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/pem"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Signer signs commits with an SSH key.
type Signer struct{ key ssh.Signer }

// ParseSigner reads the private key, and its passphrase if any, from a Secret's data.
func ParseSigner(secret map[string][]byte) (*Signer, error) {
	key, err := secretData(secret).sshKey()
	if err != nil {
		return nil, err
	}
	return &Signer{key}, nil
}

// The constants of OpenSSH's SSHSIG format, as Git uses it.
const (
	sshMagic     = "SSHSIG"
	sshArmor     = "SSH SIGNATURE"
	sshNamespace = "git"
)

// sshSignature is what follows sshMagic in a signature.
type sshSignature struct {
	Version                       uint32
	PublicKey                     []byte
	Namespace, Reserved, HashName string
	Signature                     []byte
}

// sshSigned returns what the key signs for a message, or nil for an unknown hash.
func sshSigned(hashName string, message []byte) []byte {
	var digest []byte
	switch hashName {
	case "sha256":
		digest = new(sha256.Sum256(message))[:]
	case "sha512":
		digest = new(sha512.Sum512(message))[:]
	default:
		return nil
	}
	return append([]byte(sshMagic), ssh.Marshal(struct {
		Namespace, Reserved, HashName string
		Digest                        []byte
	}{sshNamespace, "", hashName, digest})...)
}

// sign returns an armoured signature.
func (s *Signer) sign(message []byte) (string, error) {
	const hashName = "sha512"
	signed := sshSigned(hashName, message)

	var signature *ssh.Signature
	var err error
	if key, ok := s.key.(ssh.AlgorithmSigner); ok && key.PublicKey().Type() == ssh.KeyAlgoRSA {
		signature, err = key.SignWithAlgorithm(rand.Reader, signed, ssh.KeyAlgoRSASHA512)
	} else {
		signature, err = s.key.Sign(rand.Reader, signed)
	}
	if err != nil {
		return "", err
	}
	blob := append([]byte(sshMagic), ssh.Marshal(sshSignature{1, s.key.PublicKey().Marshal(), sshNamespace, "", hashName, ssh.Marshal(signature)})...)
	return strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: sshArmor, Bytes: blob}))), nil
}
