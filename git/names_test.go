package git

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var spellings = map[string][]string{
	"example.com/team/config": {
		"https://example.com/team/config", "https://user:secret@EXAMPLE.com:443/team/config.git/", "http://example.com:80//team/config/.git",
		"ssh://git@example.com:22/team/config.git", "git@example.com:team/config.git", "example.com.:/team/config",
		"https://example.com/team/%63onfig", "ssh://git@example.com/~/team/config",
	},
	"example.com/Team/config":      {"https://example.com/Team/config"},
	"example.com:8443/team/config": {"https://example.com:8443/team/config", "https://example.com:08443/team/config"},
	"[2001:db8::1]/config":         {"git@[2001:db8::1]:config.git", "https://[2001:DB8::1]:443/config"},
	"github.com/team/config":       {"git@github.com:Team/Config.git", "ssh://git@ssh.github.com:443/team/config", "https://github.com/team/config"},
	"dev.azure.com/org/my project/config": {
		"https://org@dev.azure.com/org/My%20Project/_git/config", "git@ssh.dev.azure.com:v3/org/My%20Project/config",
		"https://org.visualstudio.com/DefaultCollection/My%20Project/_git/config", "org@vs-ssh.visualstudio.com:v3/org/My Project/config",
	},
	"dev.azure.com/org/same/same": {"https://dev.azure.com/org/_git/same", "ssh://git@ssh.dev.azure.com/v3/org/same/same"},
	"stash.example.com/ops/config": {
		"ssh://git@stash.example.com:7999/ops/config.git", "https://stash.example.com/scm/OPS/config.git",
		"https://stash.example.com/bitbucket/scm/ops/config.git",
	},
	"file:///srv/config": {"file:///srv/config.git", "file:///srv/config/"},
}

func TestIdentity(t *testing.T) {
	for identity, all := range spellings {
		for _, raw := range all {
			u, err := ParseURL(raw)
			require.NoError(t, err, raw)
			assert.Equal(t, identity, u.Identity(), raw)
		}
	}
}

func TestURLHidesCredentials(t *testing.T) {
	for _, raw := range []string{"https://user:hunter2@example.com/a", "https://hunter2@example.com/a", "ssh://git:hunter2@example.com/a"} {
		u, err := ParseURL(raw)
		require.NoError(t, err)
		assert.NotContains(t, fmt.Sprintf("%s %+v %#v %s", u, u, u, u.Identity()), "hunter2")
	}
}

func TestInvalidURLs(t *testing.T) {
	for _, raw := range []string{
		"", "config", "/srv/config", "git://example.com/a", "ext::sh -c x", "https://example.com", "https:///a", "https://example.com/.",
		"https://example.com/a?token=hunter2", "https://example.com/a#b", "https://example.com:99999/a", "https://user:hunter2/x@example.com/a",
		"user:hunter2@example.com:a", "ssh://-oProxyCommand=x/a", "git@example.com:-a", "https://example.com/a/../b", "https://example.com/a%0Ab",
		"file://host/a", "git@example.com:a\n", " https://example.com/a", "https://example.com/a ",
	} {
		_, err := ParseURL(raw)
		require.Error(t, err, raw)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzParseURL(f *testing.F) {
	for _, all := range spellings {
		for _, raw := range all {
			f.Add(raw)
		}
	}
	f.Fuzz(func(t *testing.T, raw string) {
		u, err := ParseURL(raw)
		if err != nil {
			return
		}
		again, err := ParseURL(u.String())
		require.NoError(t, err)
		require.Equal(t, u.Identity(), again.Identity())
		require.Empty(t, again.password)
		require.NotRegexp(t, controlCharacter, u.Identity()+u.String())
	})
}

func TestParseBranch(t *testing.T) {
	repo := newRepo(t)
	for _, name := range []string{"main", "team-a/prod", "é", "a@b", "v1.2", "", "a..b", "a b", "a/", "/a", "a//b", ".a", "a/.b", "a.", "a.lock", "a.lock/b", "a@{1}", "a\nb", "a*", `a\b`, "a:b", "-a", "HEAD"} {
		_, gitErr := repo.Git("check-ref-format", "--branch", name)
		_, err := ParseBranch(name)
		assert.Equal(t, gitErr == nil, err == nil, "%q", name)
	}
	_, err := ParseBranch("refs/heads/main")
	assert.ErrorContains(t, err, "leave out")
}

func TestParsePath(t *testing.T) {
	for raw, want := range map[string]string{"": "", ".": "", "./": "", "./a//b/": "a/b", ".github/x": ".github/x", "a..b/...x": "a..b/...x"} {
		p, err := ParsePath(raw)
		require.NoError(t, err, raw)
		assert.Equal(t, want, p.String())
	}
	for _, raw := range []string{
		"..", "a/../b", "/a", `a\b`, "a\x00", "a\nb", "\xff", ".git", "a/.GiT/b", ".git. .", "GIT~1", ".git::$INDEX_ALLOCATION",
		".g\u200cit", "\uFEFF.git", strings.Repeat("a/", maxPath),
	} {
		_, err := ParsePath(raw)
		require.Error(t, err, "%q", raw)
	}
}

func TestPathContains(t *testing.T) {
	assert.True(t, Path{}.Contains(Path{"a"}))
	assert.True(t, Path{"a"}.Contains(Path{"a"}))
	assert.True(t, Path{"a"}.Contains(Path{"a/b"}))
	assert.False(t, Path{"a"}.Contains(Path{"ab"}))
	assert.False(t, Path{"a"}.Contains(Path{}))
}

func FuzzParsePath(f *testing.F) {
	f.Add("./a//b/")
	f.Add("a/.git./..")
	f.Fuzz(func(t *testing.T, raw string) {
		if p, err := ParsePath(raw); err == nil && p.String() != "" {
			require.NoError(t, checkFilePath(p.String()))
			require.NotRegexp(t, `(?i)(^|/)(|\.|\.\.|\.git)(/|$)`, p.String())
		}
	})
}
