package git

import (
	"context"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/test/gitserver"
)

type secret = map[string][]byte

func renamed(s secret, names ...string) secret {
	for i := 0; i < len(names); i += 2 {
		s[names[i+1]] = s[names[i]]
		delete(s, names[i])
	}
	return s
}

func TestCredentials(t *testing.T) {
	repo := newRepo(t)
	type access = gitserver.Access
	for name, c := range map[string]struct {
		url    string
		secret func(access) secret
	}{
		"password":    {repo.HTTPSURL(), repo.BasicSecret},
		"token":       {repo.HTTPSURL(), repo.BearerSecret},
		"certificate": {repo.HTTPSURL(), repo.ClientCertSecret},
		"SSH":         {repo.SSHURL(), repo.SSHSecret},
		"password from echo": {repo.HTTPSURL(), func(a access) secret {
			s := repo.BasicSecret(a)
			s["password"] = append(s["password"], "\r\n"...)
			return s
		}},
		"Argo CD certificate": {repo.HTTPSURL(), func(a access) secret {
			return renamed(repo.ClientCertSecret(a), "tls.crt", "tlsClientCertData", "tls.key", "tlsClientCertKey")
		}},
		"Argo CD SSH":    {repo.SSHURL(), func(a access) secret { return renamed(repo.SSHSecret(a), "identity", "sshPrivateKey") }},
		"Kubernetes SSH": {repo.SSHURL(), func(a access) secret { return renamed(repo.SSHSecret(a), "identity", "ssh-privatekey") }},
	} {
		t.Run(name, func(t *testing.T) {
			reader, writer := newRemote(t, c.url, c.secret(gitserver.ReadOnly)), newRemote(t, c.url, c.secret(gitserver.ReadWrite))
			require.NoError(t, reader.ProveFetch(t.Context()))
			require.ErrorContains(t, reader.ProvePush(t.Context()), "this credential is read-only")
			require.NoError(t, writer.ProvePush(t.Context()))
			repo.Revoke()
			assert.ErrorContains(t, writer.ProvePush(t.Context()), "unknown credential")
			repo.Restore()
			require.NoError(t, writer.ProvePush(t.Context()))
		})
	}
	assert.Zero(t, repo.Counts().Pushes)
}

func TestInvalidCredentials(t *testing.T) {
	const https, ssh = "https://git.test/a", "git@git.test:a"
	word, key := []byte("hunter2"), newRepo(t).SSHSecret(gitserver.ReadOnly)["identity"]
	t.Setenv("SSH_KNOWN_HOSTS", t.TempDir()+"/absent")
	for _, c := range []struct {
		url    string
		secret secret
		want   string
	}{
		{https, secret{"username": word}, `no "password"`},
		{https, secret{"password": word, "bearerToken": word}, "keep one"},
		{https, secret{"bearerToken": []byte("hunter2\nX: y")}, "control character"},
		{https, secret{"ca.crt": word}, `"ca.crt" holds no PEM`},
		{https, secret{"tls.key": word}, `"tls.crt"`},
		{https, secret{"identity": key, "password": word}, "the URL is not SSH"},
		{https, secret{"githubAppID": []byte("1")}, "githubAppInstallationID"},
		{ssh, nil, "no SSH private key"},
		{ssh, secret{"identity": word}, `"identity" is not an SSH private key`},
		{ssh, secret{"identity": key}, `no "known_hosts"`},
		{ssh, secret{"identity": key, "known_hosts": word}, "no key for git.test: line 1 is malformed"},
	} {
		u, err := ParseURL(c.url)
		require.NoError(t, err)
		_, err = NewRemote(u, c.secret, Policy{})
		require.ErrorContains(t, err, c.want)
		require.NotErrorIs(t, err, ErrInsecureTransport)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestPolicy(t *testing.T) {
	for raw, other := range map[string]Policy{"http://git.test/a": {AllowFileURLs: true}, "file:///a": {AllowInsecureHTTP: true}} {
		u, err := ParseURL(raw)
		require.NoError(t, err)
		_, err = NewRemote(u, nil, other)
		require.ErrorIs(t, err, ErrInsecureTransport)
	}
}

func TestFaultsFailAndThenPass(t *testing.T) {
	overNetwork(t, func(t *testing.T, f *fixture) {
		for fault, want := range map[gitserver.Fault]string{
			gitserver.FaultDown: "down for maintenance", gitserver.FaultRateLimit: "slow down",
			gitserver.FaultHang: "no answer for 1s", gitserver.FaultResetMidPack: "",
		} {
			old := f.fetch()
			theirs := f.person("Theirs", files{"theirs": fmt.Sprint(fault)})
			f.repo.SetFault(fault)
			if fault == gitserver.FaultHang {
				// Far longer than a handshake: a push that is given up on its way would land once the fault is lifted.
				f.remote.stall = time.Second
			}
			_, _, err := f.store.FetchBranch(t.Context(), f.remote, mainBranch)
			require.ErrorContains(t, err, want)
			err = f.store.Push(t.Context(), f.remote, Branch{"other"}, Hash{}, commit(t, old, files{"ours": "x"}))
			require.ErrorContains(t, err, want)
			require.NotErrorIs(t, err, ErrStale)

			f.repo.SetFault(gitserver.FaultNone)
			f.remote.stall = stallTimeout
			assert.Equal(t, theirs, f.fetch().Commit())
			assert.Empty(t, f.repo.Tip("other"))
		}
	})
}

func TestCancelEndsAHungCall(t *testing.T) {
	overNetwork(t, func(t *testing.T, f *fixture) {
		f.repo.SetFault(gitserver.FaultHang)
		ctx, cancel := context.WithCancel(t.Context())
		done := make(chan error)
		go func() { done <- f.remote.ProveFetch(ctx) }()
		require.Eventually(t, func() bool { return f.repo.Counts().All == 1 }, time.Minute, time.Millisecond)
		cancel()
		require.ErrorIs(t, <-done, context.Canceled)
	})
}

func TestSilentServerTimesOutInTheHandshake(t *testing.T) {
	silent, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = silent.Close() }()
	keys := newRepo(t).SSHSecret(gitserver.ReadOnly)
	keys["known_hosts"] = []byte("* " + authorized(server.HostKeys()[0]))
	for scheme, s := range map[string]secret{"ssh://": keys, "https://": nil} {
		r := newRemote(t, scheme+silent.Addr().String()+"/a", s)
		r.stall = 50 * time.Millisecond
		require.ErrorIs(t, r.ProveFetch(t.Context()), context.DeadlineExceeded)
	}
}

func TestDeadConnectionIsReplaced(t *testing.T) {
	overNetwork(t, func(t *testing.T, f *fixture) {
		for i := range 10 {
			server.DropConnections()
			old := f.fetch()
			require.NoError(t, f.push(old, commit(t, old, files{"a": fmt.Sprint(i)})))
		}
	})
}
