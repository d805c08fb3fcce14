package branch

import (
	"cmp"
	"context"
	"fmt"

	"github.com/backflow-dev/backflow/git"
)

// SigningRequired is a View's Problem while its Config cannot sign.
const SigningRequired = "the GitProvider has verify, so nothing is pushed until it has commit.signing too"

// CannotSign reports whether the branch would not trust its own commits.
func (c Config) CannotSign() bool { return c.TrustedKeys != nil && c.Style.Signer == nil }

// Trust is how far a branch is verified. It must outlast a restart, or a signed commit would excuse an unsigned one before it.
type Trust struct {
	// Commit is the last trusted tip. While it is zero, trust starts at TrustFrom, or else at any signed tip.
	Commit git.Hash
	// Refused is the commit that stops the branch.
	Refused git.Hash
	// Used is the TrustFrom under which Commit was trusted. If it still excused a rewritten
	// branch, anyone who can force a push could go back to it.
	Used git.Hash
}

// UntrustedError names the commit that stops a branch, and the fix.
type UntrustedError string

func (e UntrustedError) Error() string { return string(e) }

// verifier judges each fetched head.
type verifier struct {
	Trust
	refusal UntrustedError
	// judged is what refusal is about. Judging again might fetch a long history.
	judged question
}

type question struct {
	head, trustFrom git.Hash
	keys            *git.TrustedKeys
}

// follow moves the trust to the head, or sets refusal. An error decides nothing.
func (v *verifier) follow(ctx context.Context, u Upstream) error {
	if u.TrustedKeys == nil {
		*v = verifier{}
		return nil
	}
	if u.Head == nil {
		return nil
	}
	q := question{u.Head.Commit(), u.TrustFrom, u.TrustedKeys}
	if q == v.judged {
		return nil
	}
	if v.Used != u.TrustFrom {
		v.Used = git.Hash{}
	}
	bad, refusal, err := v.judge(ctx, u)
	if err != nil {
		return err
	}
	v.judged, v.refusal, v.Refused = q, refusal, bad
	if refusal == "" && !q.head.IsZero() {
		v.Commit, v.Used = q.head, u.TrustFrom
	}
	return nil
}

// pushed follows the daemon's own commits on top of a trusted head.
func (v *verifier) pushed(c Config, tip git.Hash) {
	if c.TrustedKeys != nil {
		v.Trust, v.judged.head = Trust{Commit: tip, Used: c.TrustFrom}, tip
	}
}

func (v *verifier) judge(ctx context.Context, u Upstream) (bad git.Hash, _ UntrustedError, _ error) {
	head := u.Head.Commit()
	since, found, err := v.start(ctx, u)
	if err != nil {
		return git.Hash{}, "", err
	}
	var suspect *Suspect
	fix := fmt.Sprintf("Take it off the branch, add its key, or review all since %.12s and set the GitProvider's verify.trustFrom to it", since)
	switch {
	case found:
		// Once TrustFrom is on the branch, not just any signed tip will do.
		v.Commit = cmp.Or(v.Commit, since)
		suspect, err = u.newestSuspect(ctx, head, since, u.TrustFrom, v.Refused)
	case !v.Commit.IsZero():
		return head, v.rewritten(head), nil
	case !head.IsZero():
		suspect, err = u.inspect(head)
		fix = "Trust starts at a signed tip: push a signed commit, or set the GitProvider's verify.trustFrom to this one"
	}
	if err != nil || suspect == nil {
		return git.Hash{}, "", err
	}
	return suspect.Commit, UntrustedError(fmt.Sprintf("commit %s is not trusted: %s. %s. Until then nothing is applied or pushed", suspect.Commit, suspect.Why, fix)), nil
}

// start returns the trusted commit to verify the head from, and false if none leads to it.
func (v *verifier) start(ctx context.Context, u Upstream) (since git.Hash, found bool, err error) {
	for _, since := range []git.Hash{v.Commit, u.TrustFrom} {
		if since.IsZero() || since != v.Commit && since == v.Used {
			continue
		}
		if _, found, err := u.Since(ctx, u.Head.Commit(), since); err != nil || found {
			return since, found, err
		}
	}
	return git.Hash{}, false, nil
}

// rewritten refuses even a signed head: it may be an old one, or another branch's.
func (v *verifier) rewritten(head git.Hash) UntrustedError {
	fix := fmt.Sprintf("review %s and set the GitProvider's verify.trustFrom to it", head)
	if head.IsZero() {
		fix = "push another and set the GitProvider's verify.trustFrom to it"
	} else if head == v.Used {
		fix = "remove the GitProvider's verify.trustFrom and then set it again"
	}
	return UntrustedError(fmt.Sprintf("the last trusted commit %s is no longer on the branch, or too far back. Restore it, or %s. Until then nothing is applied or pushed", v.Commit, fix))
}
