package git

import (
	"crypto/rand"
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

// sign returns an armoured signature in OpenSSH's SSHSIG format.
func (s *Signer) sign(message []byte) (string, error) {
	const magic, namespace, hashName = "SSHSIG", "git", "sha512"
	digest := sha512.Sum512(message)
	signed := append([]byte(magic), ssh.Marshal(struct {
		Namespace, Reserved, HashName string
		Digest                        []byte
	}{namespace, "", hashName, digest[:]})...)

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
	blob := append([]byte(magic), ssh.Marshal(struct {
		Version                       uint32
		PublicKey                     []byte
		Namespace, Reserved, HashName string
		Signature                     []byte
	}{1, s.key.PublicKey().Marshal(), namespace, "", hashName, ssh.Marshal(signature)})...)
	return strings.TrimSpace(string(pem.EncodeToMemory(&pem.Block{Type: "SSH SIGNATURE", Bytes: blob}))), nil
}
