//go:build full

package signing_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/test/gitserver"
)

func TestSignaturesOfRealPrograms(t *testing.T) {
	host, err := gitserver.Start(t.TempDir())
	require.NoError(t, err)
	defer func() { _ = host.Close() }()
	shared, err := host.NewRepo("shared")
	require.NoError(t, err)
	// Each Secret has other keys of both kinds, in the same value.
	others := newPerson(t, shared).withSSH("ed25519").public + "\n" + newPerson(t, shared).withPGP("ed25519", "sign").public + "\n"

	for name, c := range map[string]struct {
		prepare func(*person)
		later   time.Duration
		refusal string
	}{
		"ssh-ed25519":      {prepare: func(p *person) { p.withSSH("ed25519") }},
		"ssh-ecdsa":        {prepare: func(p *person) { p.withSSH("ecdsa") }},
		"ssh-rsa":          {prepare: func(p *person) { p.withSSH("rsa") }},
		"pgp-ed25519":      {prepare: func(p *person) { p.withPGP("ed25519", "sign") }},
		"pgp-rsa":          {prepare: func(p *person) { p.withPGP("rsa2048", "sign") }},
		"pgp-nistp256":     {prepare: func(p *person) { p.withPGP("nistp256", "sign") }},
		"pgp-subkey":       {prepare: func(p *person) { p.withPGP("ed25519", "cert") }},
		"pgp-fast-clock":   {prepare: func(p *person) { p.withPGP("ed25519", "sign") }, later: -time.Minute},
		"unsigned":         {prepare: func(*person) {}, refusal: "not signed"},
		"ssh-stranger":     {prepare: func(p *person) { p.withSSH("ed25519").public = "" }, refusal: "unknown SSH key SHA256:"},
		"pgp-stranger":     {prepare: func(p *person) { p.withPGP("ed25519", "sign").public = "" }, refusal: "unknown PGP key"},
		"pgp-expired":      {prepare: func(p *person) { p.withPGP("ed25519", "sign") }, later: 400 * 24 * time.Hour, refusal: "expired PGP key"},
		"pgp-sha1":         {prepare: func(p *person) { p.withPGP("rsa2048", "sign", "digest-algo SHA1") }, refusal: "weak hash"},
		"pgp-revoked":      {prepare: revoke, refusal: "revoked PGP key"},
		"ssh-for-any-file": {prepare: signAsFile, refusal: "not made for Git"},
	} {
		t.Run(name, func(t *testing.T) {
			repo, err := host.NewRepo(name)
			require.NoError(t, err)
			p := newPerson(t, repo)
			c.prepare(p)
			p.push("main", "file", "content")
			keys, err := git.ParseTrustedKeys(map[string][]byte{"team": []byte(others + p.public)}, nil)
			require.NoError(t, err)
			if err := keys.Verify(fetch(t, repo), time.Now().Add(c.later)); c.refusal == "" {
				assert.NoError(t, err)
			} else {
				assert.ErrorContains(t, err, c.refusal)
			}
		})
	}
}

// revoke publishes the key as revoked, while a copy goes on signing.
func revoke(p *person) {
	p.withPGP("ed25519", "sign")
	certificate, err := os.ReadFile(filepath.Join(p.home, "openpgp-revocs.d", p.fingerprint()+".rev"))
	require.NoError(p, err)
	both, ring := filepath.Join(p.home, "both.asc"), "--keyring="+filepath.Join(p.home, "published.kbx")
	p.write(both, p.public+"\n"+strings.ReplaceAll(string(certificate), ":-----BEGIN", "-----BEGIN"))
	p.gpg("--no-default-keyring", ring, "--import", both)
	p.public = p.gpg("--no-default-keyring", ring, "--armor", "--export")
}

// signAsFile has git sign in the namespace "file".
func signAsFile(p *person) {
	program := filepath.Join(p.withSSH("ed25519").home, "sign")
	p.write(program, "#!/bin/sh\nshift 4\nexec ssh-keygen -Y sign -n file \"$@\"\n")
	p.git("config", "gpg.ssh.program", program)
}

func fetch(t *testing.T, repo *gitserver.Repo) *git.Snapshot {
	url, err := git.ParseURL(repo.HTTPURL())
	require.NoError(t, err)
	remote, err := git.NewRemote(url, nil, git.Policy{AllowInsecureHTTP: true})
	require.NoError(t, err)
	t.Cleanup(remote.Close)
	store, err := git.NewStore(nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = store.Close() })
	main, _ := git.ParseBranch("main")
	tip, _, err := store.FetchBranch(t.Context(), remote, main)
	require.NoError(t, err)
	return tip
}
