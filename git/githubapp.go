package git

import (
	"cmp"
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

const (
	// tokenMargin is how long before its expiry an installation token is replaced.
	tokenMargin = 10 * time.Minute
	// A token has the permissions of its time of issue, so a new grant takes this long to count.
	tokenReuse = 5 * time.Minute
)

// gitHubApp trades an app's private key for installation tokens, which last an hour.
type gitHubApp struct {
	id       string
	key      *rsa.PrivateKey
	endpoint string
	client   *http.Client
	redactor *redactor

	turn            chan struct{} // a lock that a caller can give up waiting for
	current         string
	issued, expires time.Time
}

func (s secretData) hasGitHubApp() bool {
	key, _ := s.first("githubAppID", "githubAppInstallationID", "githubAppPrivateKey")
	return key != ""
}

func newGitHubApp(usualAPI, scheme string, secret secretData, client *http.Client, redactor *redactor) (*gitHubApp, error) {
	id := strings.TrimSpace(secret.line("githubAppID"))
	installation, err := strconv.ParseUint(strings.TrimSpace(secret.line("githubAppInstallationID")), 10, 64)
	if id == "" || err != nil {
		return nil, errors.New(`a GitHub App needs "githubAppID" and a numeric "githubAppInstallationID"`)
	}
	_, encoded := secret.pem("githubAppPrivateKey")
	parsed, _ := ssh.ParseRawPrivateKey(encoded)
	key, ok := parsed.(*rsa.PrivateKey)
	if !ok {
		return nil, errors.New(`"githubAppPrivateKey" is not an RSA private key in PEM format`)
	}
	name, configured := secret.first("githubAppBaseURL", "githubAppEnterpriseBaseUrl")
	api, err := url.Parse(cmp.Or(strings.TrimSpace(string(configured)), usualAPI))
	if err != nil || api.Host == "" || api.Scheme != schemeHTTPS && api.Scheme != scheme {
		return nil, fmt.Errorf("%q is not an https:// URL", name)
	}
	endpoint := api.JoinPath("app", "installations", strconv.FormatUint(installation, 10), "access_tokens")
	return &gitHubApp{id: id, key: key, endpoint: endpoint.String(), client: client, redactor: redactor, turn: make(chan struct{}, 1)}, nil
}

func gitHubAPI(u URL) string {
	if u.host == "github.com" || strings.HasSuffix(u.host, ".ghe.com") {
		return "https://api." + u.host
	}
	return u.scheme + "://" + u.authority() + "/api/v3"
}

func (a *gitHubApp) authorization(ctx context.Context) (string, error) {
	token, err := a.token(ctx)
	if err != nil {
		return "", err
	}
	return basicAuthorization("x-access-token", token, a.redactor), nil
}

func (a *gitHubApp) token(ctx context.Context) (string, error) {
	select {
	case a.turn <- struct{}{}:
		defer func() { <-a.turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if time.Until(a.expires) < tokenMargin || time.Since(a.issued) > tokenReuse {
		if err := a.renew(ctx); err != nil && time.Until(a.expires) < tokenMargin {
			return "", fmt.Errorf("getting a token for the GitHub App: %w", err)
		}
	}
	return a.current, nil
}

func (a *gitHubApp) renew(ctx context.Context) error {
	assertion, err := a.assertion(time.Now())
	if err != nil {
		return err
	}
	a.redactor.hide(assertion)
	ctx, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, a.endpoint, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+assertion)
	request.Header.Set("Accept", "application/vnd.github+json")
	request.Header.Set("User-Agent", agent)
	response, err := a.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	var reply struct {
		Token     string    `json:"token"`
		ExpiresAt time.Time `json:"expires_at"`
		Message   string    `json:"message"`
	}
	err = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&reply)
	if response.StatusCode != http.StatusCreated {
		return fmt.Errorf("HTTP %d %s", response.StatusCode, a.redactor.quote(reply.Message))
	}
	if err != nil || reply.Token == "" {
		return errors.New("the reply holds no token")
	}
	a.current, a.issued, a.expires = reply.Token, time.Now(), reply.ExpiresAt
	return nil
}

// assertion is a JSON Web Token, dated back a minute in case the clocks differ.
func (a *gitHubApp) assertion(now time.Time) (string, error) {
	claims, err := json.Marshal(struct {
		Issuer   string `json:"iss"`
		IssuedAt int64  `json:"iat"`
		Expires  int64  `json:"exp"`
	}{a.id, now.Add(-time.Minute).Unix(), now.Add(5 * time.Minute).Unix()})
	if err != nil {
		return "", err
	}
	encode := base64.RawURLEncoding.EncodeToString
	signed := encode([]byte(`{"alg":"RS256","typ":"JWT"}`)) + "." + encode(claims)
	digest := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(rand.Reader, a.key, crypto.SHA256, digest[:])
	return signed + "." + encode(signature), err
}
