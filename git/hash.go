package git

import (
	"encoding/hex"
	"fmt"
	"hash"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/pjbgf/sha1cd"
)

// Hash names a Git object.
type Hash [sha1cd.Size]byte

// ParseHash reads 40 hexadecimal digits.
func ParseHash(s string) (Hash, error) {
	raw, err := hex.DecodeString(s)
	if err != nil || len(raw) != sha1cd.Size {
		return Hash{}, fmt.Errorf("%.80q is not a Git hash of 40 hexadecimal digits", s)
	}
	return Hash(raw), nil
}

// BlobHash returns the name that a file with this content has.
func BlobHash(content []byte) Hash { return objectHash(plumbing.BlobObject, content) }

func (h Hash) String() string { return hex.EncodeToString(h[:]) }

// IsZero reports whether h names nothing.
func (h Hash) IsZero() bool { return h == Hash{} }

func objectHash(kind plumbing.ObjectType, content []byte) Hash {
	h := objectHasher(kind, int64(len(content)))
	_, _ = h.Write(content)
	return Hash(h.Sum(nil))
}

func objectHasher(kind plumbing.ObjectType, size int64) hash.Hash {
	h := newSHA1()
	_, _ = fmt.Fprintf(h, "%s %d\x00", kind, size)
	return h
}

// newSHA1 detects collisions, as Git does. An object that was crafted for one gets another name than
// its plain SHA-1, so it cannot stand in for an object that a signature covers.
func newSHA1() hash.Hash { return sha1cd.New() }
