package plan

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/sops"
)

// A Secret that can be decrypted is merged like any object. One that cannot is only mirrored.
// Its base is then the ciphertext that we wrote, with a receipt: a keyed digest of the
// Secret that went into it, which shows whether that has changed since.
const receiptPrefix = "receipt:"

// Encryption is what a target's keys can do.
type Encryption struct {
	// Off is set for a target without keys.
	Off        bool
	CanDecrypt bool
	// Recipients is the set that it encrypts to, and Used lists all the sets that it ever has.
	Recipients string
	Used       []string
}

// Ciphertext is a Secret, encrypted.
type Ciphertext struct {
	File []byte
	// Document is File as it is read without a key.
	Document object.Content
	// Decryptable is set if the target's own key is among the recipients.
	Decryptable bool
	Err         error
}

// outdated is true only for recipients that this target once used: a person's own choice of recipients stays.
func (e Encryption) outdated(recipients string) bool {
	return recipients != e.Recipients && slices.Contains(e.Used, recipients)
}

func (b Base) hasReceipt() bool { return strings.HasPrefix(b.Passed, receiptPrefix) }

func maskedSecret(d *decision) object.Content {
	return object.Pack(object.Mask(d.sides.Cluster.Object(), d.sides.Masked))
}

// receipt is keyed by the Secret's UID, and is kept only in the stored base, which is a Secret too.
func receipt(d *decision) string {
	mac := hmac.New(sha256.New, []byte(d.Live.UID))
	mac.Write([]byte(maskedSecret(d)))
	return fmt.Sprintf("%s%x", receiptPrefix, mac.Sum(nil))
}

// checkCiphertext leaves alone an encrypted document that we cannot read and did not write.
func checkCiphertext(d *decision) verdict {
	s := &d.sides
	if sops.IsCiphertext(s.Base.Git) && (!s.Base.hasReceipt() || s.Git != "" && s.Git != s.Base.Git) {
		s.Base = Base{}
	}
	if !sops.IsCiphertext(s.Git) || s.Base.hasReceipt() {
		return proceed
	}
	why := "encrypted documents in a kustomization are not supported"
	if e := d.doc.Encryption; e != nil && e.Err != nil {
		why = e.Err.Error()
	}
	return reportUnusable(d, ReasonNotDecryptable, "the document is encrypted, and is neither applied nor overwritten: "+why)
}

// mergeSecret is mergePlain, with whatever is committed encrypted.
func mergeSecret(d *decision) verdict {
	s := &d.sides
	readable := d.Encryption.CanDecrypt && !s.Base.hasReceipt()
	switch {
	case readable:
		if mergePlain(d) == stop {
			return stop
		}
		if e := d.doc.Encryption; d.result.Action == Nothing && s.ToGit && e != nil && d.Encryption.outdated(e.Recipients) {
			d.result.Action, d.result.Want = Commit, s.Git
		}
	case s.Git != "" && !s.Base.hasReceipt():
		return d.leave(ReasonNotDecryptable, "without spec.encryption.secretRef, only a file that backflow wrote last is synced")
	default:
		mirrorSecret(d)
	}
	return encrypt(d, readable)
}

// mirrorSecret decides about a Secret whose document cannot be read.
func mirrorSecret(d *decision) {
	switch s := &d.sides; {
	case d.Live == nil && s.Git == "":
		s.Base = Base{}
	case d.Live == nil && s.Prune:
		d.result.Action = Commit
	case d.Live == nil || !s.ToGit:
		d.result.Action = drift
	case s.Base.Passed != receipt(d) || s.Git != "" && d.Encryption.outdated(sops.RecipientsOf(s.Git.Object())):
		d.result.Action, d.result.Want = Commit, maskedSecret(d)
	case s.Git == "":
		d.result.Action = drift
	}
}

// encrypt finds the files for a commit. If the target cannot read Want back, the ciphertext becomes its document.
func encrypt(d *decision, readable bool) verdict {
	r, earlier := &d.result, d.next.Ciphertexts
	d.next.Ciphertexts = nil
	if r.Action != Commit || r.Want == "" && r.Archive == "" {
		return proceed
	}
	ciphertexts := map[object.Content]Ciphertext{}
	for _, plain := range []object.Content{r.Archive, r.Want} {
		c, known := earlier[plain]
		if !known {
			c, known = d.Ciphertexts[plain]
		}
		switch {
		case plain == "":
		case !known:
			return d.ask(AskCiphertexts, plain)
		case c.Err != nil:
			return d.report(Failed, ReasonNotWritable, "encrypting it: "+c.Err.Error())
		default:
			ciphertexts[plain] = c
		}
	}
	d.next.Ciphertexts = ciphertexts
	want := ciphertexts[r.Want]
	d.file, d.archiveFile = want.File, ciphertexts[r.Archive].File
	switch {
	case r.Want == "":
	case readable && want.Decryptable && r.Archive != "" && r.Want == d.sides.Git:
		// Git's version is restored after the archive, so its file stays as it was.
		d.file = nil
	case readable && want.Decryptable:
	case d.Live == nil:
		return d.report(Failed, ReasonNotWritable, "encrypting it: the result does not read back")
	default:
		r.Want, r.Base = want.Document, Base{Git: want.Document, Cluster: want.Document, Passed: receipt(d)}
	}
	return proceed
}

// describeCiphertext returns the subject of a commit whose documents do not show what changed, or "".
func (s *Step) describeCiphertext() string {
	was := s.Sides
	switch {
	case s.File == nil || s.Archive != "":
		return ""
	case s.Want == was.Git || was.Base.hasReceipt() && was.Git != "" && s.base.Passed == was.Base.Passed:
		return "Encrypt " + s.Key.String() + " to new recipients"
	case !sops.IsCiphertext(s.Want) && !sops.IsCiphertext(was.Git):
		return ""
	case was.Git == "":
		return "Create " + s.Key.String()
	default:
		return "Update " + s.Key.String()
	}
}

// secretVersions tells a Secret's versions apart by nothing that its values could be guessed from.
func secretVersions(d *decision) string {
	// A document that is not encrypted is in Git in the clear anyway.
	versions := string(d.sides.Git)
	if d.doc.Encryption != nil {
		versions = d.doc.Encryption.Stamp
	}
	if d.Live != nil {
		versions += string(d.Live.UID) + d.Live.ResourceVersion
	}
	return versions
}
