package branch

import (
	"context"
	"errors"

	"github.com/backflow-dev/backflow/git"
)

// Suspect is a commit that no trusted key has signed.
type Suspect struct {
	Commit git.Hash
	Why    git.SignatureError
}

// SuspectAfter returns the newest suspect along tip's first parents that is not in the history of
// a trusted commit. It returns nil if there is none, or if nothing is verified.
func (u Upstream) SuspectAfter(ctx context.Context, tip, trusted git.Hash) (*Suspect, error) {
	if u.TrustedKeys == nil {
		return nil, nil
	}
	return u.newestSuspect(ctx, tip, trusted, git.Hash{}, git.Hash{})
}

// newestSuspect is SuspectAfter with a later commit that is trusted as it is, and one that was refused before. Either may be zero.
// The newest is named so that one trustFrom passes them all.
func (u Upstream) newestSuspect(ctx context.Context, tip, trusted, excused, refused git.Hash) (*Suspect, error) {
	after, found, err := u.Since(ctx, tip, trusted)
	if err != nil {
		return nil, err
	}
	descendants := map[git.Hash]git.Commit{}
	for _, c := range after {
		if found {
			descendants[c.Hash] = c
		}
	}
	if _, later := descendants[excused]; later {
		return u.newestSuspect(ctx, tip, excused, git.Hash{}, refused)
	}
	at, steps := tip, 0
	for c, descends := descendants[at]; descends; c, descends = descendants[at] {
		if suspect, err := u.inspect(at); suspect != nil || err != nil {
			return suspect, err
		}
		at, steps = firstParent(c), steps+1
	}
	if at != trusted {
		// git pull puts what the branch had on the second parent, so the first parents go past the trusted commit.
		line, _, err := u.History(ctx, u.Remote, tip, git.Hash{}, steps+RecentCommits)
		if err != nil {
			return nil, err
		}
		if suspect, err := u.suspectBeside(ctx, line[min(steps, len(line)):], at, trusted, excused); suspect != nil || err != nil {
			return suspect, err
		}
	}
	// A signed merge vouches for its second parent, but not for a commit that the branch has stopped at.
	if _, merged := descendants[refused]; merged {
		return u.inspect(refused)
	}
	return nil, nil
}

// suspectBeside follows a line of first parents from a commit until it joins the trusted one's history.
func (u Upstream) suspectBeside(ctx context.Context, line []git.Commit, at, trusted, excused git.Hash) (*Suspect, error) {
	for _, c := range line {
		if _, joined, err := u.Since(ctx, trusted, c.Hash); joined || c.Hash == excused || err != nil {
			return nil, err
		}
		if suspect, err := u.inspect(c.Hash); suspect != nil || err != nil {
			return suspect, err
		}
		at = firstParent(c)
	}
	if at.IsZero() {
		return nil, nil
	}
	return &Suspect{at, "it is too far from the last trusted commit to be verified"}, nil
}

func (u Upstream) inspect(commit git.Hash) (*Suspect, error) {
	snapshot, err := u.At(commit)
	if err == nil {
		err = u.TrustedKeys.Verify(snapshot, u.Now)
	}
	if why, untrusted := errors.AsType[git.SignatureError](err); untrusted {
		return &Suspect{commit, why}, nil
	}
	return nil, err
}
