package git

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing"
)

// Commit describes a commit in history.
type Commit struct {
	Hash, Tree Hash
	Parents    []Hash
	Subject    string
	Trailers   []Trailer
	// Author is the name that the commit gives for its author.
	Author string
}

// Person is an author or a committer.
type Person struct{ Name, Email string }

// CommitInfo is everything in a commit but its files. An empty Author is the
// Committer, a zero When is now, and a nil Signer leaves it unsigned.
type CommitInfo struct {
	Author, Committer Person
	When              time.Time
	Subject, Body     string
	Trailers          []Trailer
	Signer            *Signer
	// Merged is a second parent, which the remote must have.
	Merged Hash
}

// Seal commits the snapshot on top of the commit that it came from, if any.
func (s *Snapshot) Seal(info CommitInfo) (*Snapshot, error) {
	message, err := formatMessage(info.Subject, info.Body, info.Trailers)
	if err != nil {
		return nil, err
	}
	if info.When.IsZero() {
		info.When = time.Now()
	}
	n := &node{tree: s.tree, unpushed: true}
	header := "tree " + s.tree.String() + "\n"
	if !s.base.IsZero() {
		n.parents = []Hash{s.base}
		header += "parent " + s.base.String() + "\n"
	}
	if !info.Merged.IsZero() {
		n.parents = append(n.parents, info.Merged)
		header += "parent " + info.Merged.String() + "\n"
	}
	header += "author " + cmp.Or(info.Author, info.Committer).at(info.When) + "\n"
	header += "committer " + info.Committer.at(info.When) + "\n"
	if info.Signer != nil {
		signature, err := info.Signer.sign([]byte(header + "\n" + message))
		if err != nil {
			return nil, fmt.Errorf("signing the commit: %w", err)
		}
		header += "gpgsig " + strings.ReplaceAll(signature, "\n", "\n ") + "\n"
	}
	hash, err := s.store.objects.put(plumbing.CommitObject, []byte(header+"\n"+message))
	if err != nil {
		return nil, err
	}
	s.store.commits.addSealed(hash, n)
	return s.store.At(hash)
}

var angleBrackets = strings.NewReplacer("<", "", ">", "")

func (p Person) at(when time.Time) string {
	name, email := oneLine(angleBrackets.Replace(p.Name)), oneLine(angleBrackets.Replace(p.Email))
	return fmt.Sprintf("%s <%s> %d %s", cmp.Or(name, email, "unknown"), email, max(0, when.Unix()), when.Format("-0700"))
}

// parseCommit reads all of a commit but its own hash.
func parseCommit(raw []byte) (Commit, error) {
	var c Commit
	header, message, _ := strings.Cut(string(raw), "\n\n")
	for line := range strings.SplitSeq(header, "\n") {
		key, value, _ := strings.Cut(line, " ")
		if key != "tree" && key != "parent" {
			break
		}
		hash, err := ParseHash(value)
		switch {
		case err != nil:
			return Commit{}, fmt.Errorf("malformed commit: %w", err)
		case key == "parent":
			c.Parents = append(c.Parents, hash)
		case c.Tree.IsZero():
			c.Tree = hash
		}
	}
	if c.Tree.IsZero() {
		return Commit{}, errors.New("malformed commit: it has no tree")
	}
	if _, author, found := strings.Cut(header, "\nauthor "); found {
		author, _, _ = strings.Cut(author, "\n")
		author, _, _ = strings.Cut(author, "<")
		c.Author = strings.TrimSpace(author)
	}
	c.Subject, c.Trailers = parseMessage(message)
	return c, nil
}
