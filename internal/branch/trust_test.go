package branch_test

import (
	"crypto/ed25519"
	"encoding/pem"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/branch"
	"github.com/backflow-dev/backflow/internal/branch/direct"
)

func newSigner(t *testing.T) *git.Signer {
	_, key, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	block, err := ssh.MarshalPrivateKey(key, "")
	require.NoError(t, err)
	signer, err := git.ParseSigner(map[string][]byte{"identity": pem.EncodeToMemory(block)})
	require.NoError(t, err)
	return signer
}

// verified is a bench that trusts one key, which is the daemon's too.
type verified struct {
	*bench
	commits map[string]*git.Snapshot
}

// newVerified makes commits from words such as "M:A,b": a name and its parents. Those in capitals are signed.
func newVerified(t *testing.T, history string) verified {
	b := verified{newBench(t), map[string]*git.Snapshot{}}
	b.useNewKey()
	b.commits[""], _ = b.At(git.Hash{})
	for word := range strings.FieldsSeq(history) {
		name, parents, _ := strings.Cut(word, ":")
		first, second, _ := strings.Cut(parents, ",")
		info := git.CommitInfo{Subject: name, Merged: b.commits[second].Commit()}
		if name == strings.ToUpper(name) {
			info.Signer = b.config.Style.Signer
		}
		var err error
		b.commits[name], err = b.commits[first].Seal(info)
		require.NoError(t, err)
	}
	return b
}

func (b verified) useNewKey() {
	var err error
	b.config.Style.Signer = newSigner(b.T)
	b.config.TrustedKeys, err = git.ParseTrustedKeys(nil, b.config.Style.Signer)
	require.NoError(b, err)
	b.branch.Configure(b.config)
}

func (b verified) restart() {
	b.branch = branch.New(b.config, branch.Options{
		Repository: b.bench, Publisher: &direct.Publisher{}, Clock: b.clock, Log: slog.New(slog.DiscardHandler), Changed: func() {}, Trust: b.branch.State().Trust,
	})
}

func TestWhichTipsAreTrusted(t *testing.T) {
	// A step is the branch's tip, then any "@trustFrom", then any "!the commit that is refused".
	for name, c := range map[string]struct{ history, steps string }{
		"trust starts at a signed tip":             {"a B:a C:B", "a!a B C"},
		"or at trustFrom":                          {"a b:a C:b", "C@a!b C@b"},
		"which may be another branch's":            {"a B:a x", "B@x"},
		"and then no other signed tip will do":     {"A b:A c:b", "c@b!c A@b!A"},
		"a signed commit excuses none before it":   {"A b:A C:b", "A C!b b!b C!b C@b"},
		"one trustFrom passes all that it follows": {"A b:A c:b D:c e:D", "A D!c D@b!c D@c e@c!e"},
		"a commit can be taken off":                {"A b:A C:A", "A b!b A C"},
		"a merge vouches for its second parent":    {"A b:A M:A,b", "A M"},
		"but not for a commit that was refused":    {"A b:A C:A M:C,b", "A b!b M!b M@b"},
		"an unsigned merge vouches for nothing":    {"A B:A m:A,B", "A m!m"},
		"git pull, with signed commits":            {"a b:a C:b L:b M:L,C", "C M"},
		"git pull, with an unsigned one":           {"A C:A l:A K:l M:K,C", "C M!l M@l"},
		"going back":                               {"A B:A", "B A!A B"},
		"a rewritten branch":                       {"A B:A C:A D:C", "B D!D D@C"},
		"an emptied repository":                    {"A", "A !"},
		"a used trustFrom is no way back":          {"a B:a C:B", "a@a C@a a@a!a B@a!B"},
		"until it is set again":                    {"a B:a", "B@a a@a!a a!a a@a"},
	} {
		for _, restarts := range []bool{false, true} {
			t.Run(name, func(t *testing.T) {
				b := newVerified(t, c.history)
				link := b.branch.Join("reader", func() {})
				for step := range strings.FieldsSeq(c.steps) {
					rest, refused, held := strings.Cut(step, "!")
					tip, trustFrom, _ := strings.Cut(rest, "@")
					b.tip, b.config.TrustFrom = b.commits[tip], b.commits[trustFrom].Commit()
					if b.branch.Configure(b.config); restarts {
						b.restart()
						link = b.branch.Join("reader", func() {})
					}
					_, before := link.Receive()
					b.step(time.Hour)
					_, view := link.Receive()
					require.Equal(t, !held, view.Open, "%s: %s", step, view.Problem)
					require.Equal(t, b.commits[refused].Commit(), b.branch.State().Trust.Refused, step)
					if held {
						require.Equal(t, before.Head, view.Head, step)
						require.Contains(t, view.Problem, "trustFrom")
					} else {
						require.Equal(t, b.tip.Commit(), view.Head.Commit(), step)
					}
				}
			})
		}
	}
}

func TestNothingIsPushedOntoAnUntrustedCommit(t *testing.T) {
	b := newVerified(t, "A b:A")
	b.tip = b.commits["A"]
	m := b.join("one")
	b.tip = b.commits["b"]
	m.offer("mine")
	b.step(0)
	b.step(time.Second)
	assert.Equal(t, b.commits["b"], b.tip)
	assert.Equal(t, []branch.Result{branch.Returned}, m.results())
	assert.Greater(t, b.step(time.Second), 30*time.Second, "it only polls")

	b.config.TrustFrom = b.tip.Commit()
	b.branch.Configure(b.config)
	b.step(0)
	m.offer("mine")
	b.step(time.Second)
	assert.Equal(t, "mine", b.file("one"))
	assert.Equal(t, b.tip.Commit(), b.branch.State().Trust.Commit)
}

func TestARemovedKeyCountsOnlyForWhatWasTrusted(t *testing.T) {
	b := newVerified(t, "A B:A")
	b.tip = b.commits["A"]
	b.step(0)
	b.useNewKey()
	b.step(time.Second)
	assert.Empty(t, b.branch.State().Untrusted)
	b.tip = b.commits["B"]
	b.step(time.Hour)
	assert.ErrorContains(t, b.branch.State().Untrusted, "unknown SSH key SHA256:")

	b.config.TrustedKeys = nil
	b.branch.Configure(b.config)
	b.step(time.Second)
	assert.Empty(t, b.branch.State().Untrusted)
	assert.Zero(t, b.branch.State().Trust, "trust starts afresh when verify is next turned on")
}

func TestNothingIsPushedUnsigned(t *testing.T) {
	b := newVerified(t, "A")
	b.tip, b.config.Style.Signer = b.commits["A"], nil
	b.branch.Configure(b.config)
	m := b.join("one")
	m.offer("mine")
	b.step(0)
	_, view := m.Receive()
	assert.Zero(t, b.pushes)
	assert.False(t, view.Open)
	assert.Contains(t, view.Problem, "commit.signing")
}
