package git

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/test/gitserver"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

// front stands before a repository, and passes on the requests that intercept leaves.
func front(t *testing.T, repo *gitserver.Repo, intercept func(http.ResponseWriter, *http.Request) bool) (origin, path string) {
	target, err := url.Parse(repo.HTTPURL())
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: target.Scheme, Host: target.Host})
	return serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !intercept(w, r) {
			proxy.ServeHTTP(w, r)
		}
	}), target.Path
}

func TestUnknownAuthorityIsRefused(t *testing.T) {
	repo := newRepo(t)
	s := repo.BasicSecret(gitserver.ReadOnly)
	delete(s, "ca.crt")
	require.ErrorContains(t, newRemote(t, repo.HTTPSURL(), s).ProveFetch(t.Context()), "certificate")
	assert.Zero(t, repo.Counts().All)
}

func TestRedirectWithinTheServerIsFollowed(t *testing.T) {
	f := newFixture(t, schemeHTTP)
	var origin, path string
	origin, path = front(t, f.repo, func(w http.ResponseWriter, r *http.Request) bool {
		rest, old := strings.CutPrefix(r.RequestURI, "/old-name")
		if old && r.Method == http.MethodPost {
			// As GitLab does for a URL without .git.
			http.NotFound(w, r)
		} else if old {
			http.Redirect(w, r, path+rest, http.StatusMovedPermanently)
		}
		assert.NotEmpty(t, r.Header.Get("Authorization"))
		return old
	})
	f.remote = newRemote(t, origin+"/old-name", f.repo.BasicSecret(gitserver.ReadWrite))
	f.person("Seed", files{"a": "a"})
	old := f.fetch()
	require.NoError(t, f.push(old, commit(t, old, files{"b": "b"})))
}

func TestRedirectToAnotherServerIsRefused(t *testing.T) {
	other := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the other server was contacted") })
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other+"/a?ticket=hunter2", http.StatusTemporaryRedirect)
	})
	err := newRemote(t, origin+"/a", secret{"password": []byte("secret")}).ProvePush(t.Context())
	require.ErrorContains(t, err, "redirected to "+other+",")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestServerTextIsSafeToShow(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		http.Error(w, "bad\x1b[2J\r\n"+password+" "+r.Header.Get("Authorization")+strings.Repeat(" x", 1<<20), http.StatusForbidden)
	})
	err := newRemote(t, strings.Replace(origin, "//", "//me:hunter2@", 1)+"/a", nil).ProvePush(t.Context())
	require.ErrorContains(t, err, origin+"/a: HTTP 403 Forbidden (the credential lacks this permission): bad *** Basic *** x")
	assert.Less(t, len(err.Error()), 2*maxQuote)
}

func TestRefusalsSayHowToGoOn(t *testing.T) {
	repo := newRepo(t)
	revoked := newRemote(t, repo.HTTPSURL(), repo.BasicSecret(gitserver.ReadWrite))
	require.NoError(t, repo.Rotate())
	assert.True(t, IsLoginFailure(revoked.ProvePush(t.Context())))
	stranger := repo.SSHSecret(gitserver.ReadWrite)
	assert.True(t, IsLoginFailure(newRemote(t, strings.Replace(repo.SSHURL(), "git@", "nobody@", 1), stranger).ProvePush(t.Context())))

	repo.SetFault(gitserver.FaultRateLimit)
	err := newRemote(t, repo.HTTPURL(), repo.BasicSecret(gitserver.ReadWrite)).ProvePush(t.Context())
	var refusal *HTTPError
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, time.Second, refusal.RetryAfter)
	assert.False(t, IsLoginFailure(err))
}

func TestRetryAfter(t *testing.T) {
	for value, want := range map[string]time.Duration{
		"120":                           2 * time.Minute,
		"Mon, 01 Jan 2001 12:00:30 GMT": 30 * time.Second,
		"Mon, 01 Jan 2001 11:00:00 GMT": 0,
		"-5":                            0,
		"soon":                          0,
		"":                              0,
	} {
		wait, found := RetryAfter(http.Header{"Retry-After": {value}, "Date": {"Mon, 01 Jan 2001 12:00:00 GMT"}})
		assert.Equal(t, want, wait, value)
		assert.Equal(t, value != "soon" && value != "", found, value)
	}
}

func TestAUserNameInTheURLIsNoCredential(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Empty(t, r.Header.Get("Authorization"))
		w.WriteHeader(http.StatusUnauthorized)
	})
	assert.True(t, IsLoginFailure(newRemote(t, strings.Replace(origin, "//", "//token@", 1)+"/a", nil).ProvePush(t.Context())))
}

func TestLoginPageIsNotAnEmptyRepository(t *testing.T) {
	origin := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "<html>Sign in</html>") })
	_, err := newRemote(t, origin+"/a", nil).Refs(t.Context())
	require.ErrorContains(t, err, "not Git's smart HTTP protocol")
}

func TestGitHubApp(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	repo := newRepo(t)
	var issued atomic.Int64
	origin, path := front(t, repo, func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path != "/api/v3/app/installations/42/access_tokens" {
			user, _, _ := r.BasicAuth()
			assert.Equal(t, "x-access-token", user)
			return false
		}
		checkAssertion(t, &key.PublicKey, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		life := time.Hour
		if issued.Add(1) == 1 {
			life = time.Minute
		}
		w.WriteHeader(http.StatusCreated)
		_, _ = fmt.Fprintf(w, `{"token":%q,"expires_at":%q}`, repo.BasicSecret(gitserver.ReadWrite)["password"], time.Now().Add(life).Format(time.RFC3339))
		return true
	})
	r := newRemote(t, origin+path, secret{
		"githubAppID": []byte("7\n"), "githubAppInstallationID": []byte("42"),
		"githubAppPrivateKey": pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}),
	})
	for range 4 {
		require.NoError(t, r.ProvePush(t.Context()))
	}
	assert.EqualValues(t, 2, issued.Load(), "the token near its end is replaced, and the fresh one is kept")
}

func checkAssertion(t *testing.T, key *rsa.PublicKey, assertion string) {
	parts := strings.Split(assertion, ".")
	signature, _ := base64.RawURLEncoding.DecodeString(parts[2])
	digest := sha256.Sum256([]byte(parts[0] + "." + parts[1]))
	assert.NoError(t, rsa.VerifyPKCS1v15(key, crypto.SHA256, digest[:], signature))
	var claims struct {
		Iss      string
		Iat, Exp int64
	}
	encoded, _ := base64.RawURLEncoding.DecodeString(parts[1])
	assert.NoError(t, json.Unmarshal(encoded, &claims))
	assert.Equal(t, "7", claims.Iss)
	assert.Less(t, claims.Iat, time.Now().Unix())
	assert.WithinRange(t, time.Unix(claims.Exp, 0), time.Now(), time.Now().Add(10*time.Minute))
}
