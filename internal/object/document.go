package object

// Document is one object's text in the repository.
type Document struct {
	Path string
	Line int
	// Version is the API version that it is written in.
	Version string
	// Content is the document as written, but with the namespace that it belongs in.
	Content Content
	// Encryption is nil unless it is in SOPS format.
	Encryption *Encryption
	// SpelledNamespace is the one that the file gives, if any.
	SpelledNamespace string
	// Release is nil unless a Helm chart gives the document.
	Release *Release
}

// Encryption describes a document in SOPS format.
type Encryption struct {
	// Stamp changes each time that it is encrypted.
	Stamp      string
	Recipients string
	// Err is why the document's Content is still the ciphertext.
	Err error
}
