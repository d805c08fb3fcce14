package git

import (
	"bytes"
	"crypto"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/go-git/go-git/v5/plumbing"
	"golang.org/x/crypto/ssh"
)

// clockSkew is how far a signer's clock may be ahead of ours.
const clockSkew = 5 * time.Minute

// SignatureError says why a commit is not trusted.
type SignatureError string

func (e SignatureError) Error() string { return string(e) }

const (
	errUnsigned     SignatureError = "it is not signed"
	errBadSignature SignatureError = "its signature is not valid"
	errWeakHash     SignatureError = "its signature uses a weak hash, such as SHA-1"
)

// Verify returns a SignatureError unless one of the keys has signed the snapshot's commit.
// A PGP key must be valid now: whoever has the key can choose the signature's date.
func (k *TrustedKeys) Verify(s *Snapshot, now time.Time) error {
	raw, err := s.store.objects.read(s.commit, plumbing.CommitObject, maxParsed)
	if err != nil {
		return err
	}
	switch signed, signature := splitSignature(raw); {
	case signature == nil:
		return errUnsigned
	case bytes.HasPrefix(signature, []byte("-----BEGIN "+sshArmor+"-----")):
		return k.verifySSH(signed, signature)
	case bytes.HasPrefix(signature, []byte("-----BEGIN "+openpgp.SignatureType+"-----")):
		return k.verifyPGP(signed, signature, now)
	default:
		return SignatureError("its signature is neither SSH nor PGP")
	}
}

// splitSignature takes the first gpgsig header after the committer out of a commit. One further up could
// hide a parent from parseCommit; like a second one, it stays in what must have been signed.
func splitSignature(raw []byte) (signed, signature []byte) {
	header, _, _ := bytes.Cut(raw, []byte("\n\n"))
	committer := bytes.Index(header, []byte("\ncommitter "))
	if committer < 0 {
		return raw, nil
	}
	const key = "\ngpgsig "
	start := bytes.Index(header[committer:], []byte(key))
	if start < 0 {
		return raw, nil
	}
	start += committer
	end := start + len(key)
	for line := range bytes.SplitSeq(header[end:], []byte("\n")) {
		if signature != nil {
			if !bytes.HasPrefix(line, []byte(" ")) {
				break
			}
			line, end = line[1:], end+len("\n ")
		}
		signature, end = append(append(signature, line...), '\n'), end+len(line)
	}
	return slices.Concat(raw[:start], raw[end:]), signature
}

func (k *TrustedKeys) verifySSH(message, armored []byte) error {
	block, _ := pem.Decode(armored)
	if block == nil {
		return errBadSignature
	}
	var envelope sshSignature
	var signature ssh.Signature
	blob, found := bytes.CutPrefix(block.Bytes, []byte(sshMagic))
	if !found || ssh.Unmarshal(blob, &envelope) != nil || envelope.Version != 1 || ssh.Unmarshal(envelope.Signature, &signature) != nil {
		return errBadSignature
	}
	key := k.ssh[string(envelope.PublicKey)]
	if key == nil {
		stranger, err := ssh.ParsePublicKey(envelope.PublicKey)
		if err != nil {
			return errBadSignature
		}
		return SignatureError("it is signed by the unknown SSH key " + ssh.FingerprintSHA256(stranger))
	}
	switch signed := sshSigned(envelope.HashName, message); {
	case envelope.Namespace != sshNamespace:
		return SignatureError("its signature was not made for Git")
	case signed == nil || signature.Format == ssh.KeyAlgoRSA || signature.Format == "ssh-dss":
		return errWeakHash
	case key.Verify(signed, &signature) != nil:
		return errBadSignature
	default:
		return nil
	}
}

func (k *TrustedKeys) verifyPGP(message, armored []byte, now time.Time) error {
	block, err := armor.Decode(bytes.NewReader(armored))
	if err != nil {
		return errBadSignature
	}
	// Only the first packet is looked at, so that the one that is judged is the one that is verified.
	var first bytes.Buffer
	read, err := packet.Read(io.TeeReader(block.Body, &first))
	signature, ok := read.(*packet.Signature)
	if err != nil || !ok || signature.IssuerKeyId == nil || signature.SigType != packet.SigTypeBinary {
		return errBadSignature
	}
	if !slices.Contains([]crypto.Hash{crypto.SHA224, crypto.SHA256, crypto.SHA384, crypto.SHA512, crypto.SHA3_256, crypto.SHA3_512}, signature.Hash) {
		return errWeakHash
	}
	if ahead := signature.CreationTime.Sub(now); ahead > 0 && ahead <= clockSkew {
		now = signature.CreationTime
	}
	_, err = openpgp.CheckDetachedSignature(k.pgp, bytes.NewReader(message), &first, &packet.Config{Time: func() time.Time { return now }})
	switch id := fmt.Sprintf("PGP key %016X", *signature.IssuerKeyId); {
	case err == nil:
		return nil
	case errors.Is(err, pgperrors.ErrUnknownIssuer):
		return SignatureError("it is signed by the unknown " + id)
	case errors.Is(err, pgperrors.ErrKeyRevoked):
		return SignatureError("it is signed by the revoked " + id)
	case errors.Is(err, pgperrors.ErrKeyExpired):
		return SignatureError("it is signed by the expired " + id)
	case errors.Is(err, pgperrors.ErrSignatureExpired):
		return SignatureError("its signature has expired, or is dated in the future")
	default:
		return errBadSignature
	}
}
