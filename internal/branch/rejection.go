package branch

import (
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/credential"
)

// This file keeps one target's refused batch from stopping the others. The target finds the object at fault.

// nextPush picks the batches for a push. A target whose last push was refused goes alone, in its turn:
// after a refusal the others go first, and after a success it does.
func (l *loop) nextPush(batches []*Batch) []*Batch {
	var trusted []*Batch
	var longest *Batch
	refusedAt := map[*Batch]int{}
	l.branch.mu.Lock()
	for _, link := range l.branch.links {
		refusedAt[link.batch] = link.refusedAt
	}
	l.branch.mu.Unlock()
	for _, batch := range batches {
		if at := refusedAt[batch]; at == 0 {
			trusted = append(trusted, batch)
		} else if longest == nil || at < refusedAt[longest] {
			longest = batch
		}
	}
	if longest == nil || len(trusted) > 0 && l.machine.pushFailed {
		return trusted
	}
	return []*Batch{longest}
}

// rejected takes a refusal, and returns it as it may be shown. Batches that shared the push stay, to go one by one.
func (l *loop) rejected(batches []*Batch, err error) error {
	err = withoutQuotes(err, batches)
	l.refusals++
	l.setRefused(batches, l.refusals)
	if len(batches) == 1 {
		l.settle(Outcome{Batch: batches[0], Result: Rejected, Unsent: !batches[0].inDoubt, Err: err, Accepted: l.accepted})
	}
	return err
}

// taken follows a good push, or finding that none was needed.
func (l *loop) taken(batches []*Batch, outcomes []Outcome) {
	if slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.Commit != nil }) {
		l.accepted++
	}
	l.setRefused(batches, 0)
}

func (l *loop) setRefused(batches []*Batch, at int) {
	l.branch.mu.Lock()
	defer l.branch.mu.Unlock()
	for _, link := range l.branch.links {
		if slices.Contains(batches, link.batch) {
			link.refusedAt = at
		}
	}
}

// waitsOutRefusal reports whether batches keep their place through the back-off.
// If they were given back, a refused target that drafts faster could go first every time.
func (l *loop) waitsOutRefusal() bool {
	return (l.machine.phase == failing || l.machine.phase == outdated) && IsRejection(l.machine.backoff.Err)
}

// withoutQuotes hides what a refusal quotes of the objects: a hook that finds a secret may print it.
func withoutQuotes(err error, batches []*Batch) error {
	refusal, _ := errors.AsType[*git.RejectedError](err)
	quotes := credential.NewQuotes(strings.TrimSuffix(refusal.Reason+": "+refusal.Output, ": "))
	var paths []string
	for _, batch := range batches {
		if undo := batch.Undo(); undo != nil {
			if len(undo.Values) > 0 || len(undo.Restored)+len(undo.Deleted) == 0 {
				return &git.RejectedError{Reason: "its words are not shown, as they may quote what an undo brings back"}
			}
			for _, content := range undo.Restored {
				quotes.Hide(content.Object())
			}
		}
		for c := range batch.Changes() {
			paths = append(paths, c.Path)
			// Of a Secret, the remote has seen only ciphertext.
			if !c.Key.IsSecret() {
				quotes.Hide(c.Want.Object())
				quotes.Hide(c.Archive.Object())
			}
		}
	}
	for _, path := range paths {
		quotes.Keep(path)
	}
	return &git.RejectedError{Reason: quotes.String()}
}

// NamedIn reports whether a remote's words have the change's file.
func (c Change) NamedIn(words string) bool {
	inName := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("-_", r) }
	for c.Path != "" {
		before, after, found := strings.Cut(words, c.Path)
		if !found {
			break
		}
		if strings.TrimRightFunc(before, inName) == before && strings.TrimLeftFunc(after, inName) == after {
			return true
		}
		words = after
	}
	return false
}
