package chart

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/backflow-dev/backflow/git"
)

const (
	dialTimeout  = 10 * time.Second
	replyTimeout = 30 * time.Second
)

// ErrUnavailable matches an error after which the same request may well succeed later.
var ErrUnavailable = errors.New("the server is not available")

var errPlainHTTP = fmt.Errorf("%w: use https://, or run the daemon with --allow-insecure-http", git.ErrInsecureTransport)

// client makes the requests of one pull. Each passes through RoundTrip, also after a redirect and for a token.
type client struct {
	transport *http.Transport
	secret    map[string][]byte
	policy    git.Policy
	// plainHost may be reached over plain HTTP whatever the policy.
	plainHost string
	// trusts says where the password goes with each request. It is nil for a registry, which asks for it.
	trusts func(*url.URL) bool
}

func newClient(secret map[string][]byte, policy git.Policy) (*client, error) {
	config, err := tlsConfig(secret)
	if err != nil {
		return nil, err
	}
	return &client{secret: secret, policy: policy, transport: &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: dialTimeout}).DialContext,
		TLSClientConfig:       config,
		TLSHandshakeTimeout:   replyTimeout,
		ResponseHeaderTimeout: replyTimeout,
	}}, nil
}

func tlsConfig(secret map[string][]byte) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	pem := func(key string) []byte { return []byte(strings.TrimPrefix(string(secret[key]), "\uFEFF")) }
	if authorities := pem("ca.crt"); len(authorities) > 0 {
		pool, err := x509.SystemCertPool()
		if err != nil {
			pool = x509.NewCertPool()
		}
		if !pool.AppendCertsFromPEM(authorities) {
			return nil, errors.New(`"ca.crt" holds no PEM certificate`)
		}
		config.RootCAs = pool
	}
	if certificate, key := pem("tls.crt"), pem("tls.key"); len(certificate)+len(key) > 0 {
		pair, err := tls.X509KeyPair(certificate, key)
		if err != nil {
			return nil, errors.New(`a client certificate needs "tls.crt" and its matching "tls.key", both in PEM format`)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func (c *client) close() { c.transport.CloseIdleConnections() }

// login returns the user and password, without the line break that an editor or echo leaves.
func (c *client) login() (user, password string) {
	return strings.TrimRight(string(c.secret["username"]), "\r\n"), strings.TrimRight(string(c.secret["password"]), "\r\n")
}

// RoundTrip implements http.RoundTripper.
func (c *client) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" && !c.policy.AllowInsecureHTTP && (c.plainHost == "" || request.URL.Host != c.plainHost) {
		return nil, errPlainHTTP
	}
	if user, password := c.login(); user+password != "" && c.trusts != nil && c.trusts(request.URL) {
		request = request.Clone(request.Context())
		request.SetBasicAuth(user, password)
	}
	return c.transport.RoundTrip(request)
}

// get reads the body at an address.
func (c *client) get(ctx context.Context, address *url.URL, read func(io.Reader) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return requestError(err)
	}
	request.Header.Set("User-Agent", "backflow")
	response, err := (&http.Client{Transport: c}).Do(request)
	if err != nil {
		return requestError(err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return statusError(response.StatusCode)
	}
	return read(response.Body)
}

func (c *client) downloader(address *url.URL) func(context.Context) ([]byte, error) {
	return func(ctx context.Context) (packed []byte, err error) {
		err = c.get(ctx, address, func(body io.Reader) error {
			packed, err = io.ReadAll(limited(body, "the archive", maxPacked))
			return err
		})
		return packed, err
	}
}

// requestError drops the URL, which a redirect may have signed, and whatever a server that speaks no HTTP has said.
func requestError(err error) error {
	if errors.Is(err, errPlainHTTP) {
		return errPlainHTTP
	}
	if cause, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Errorf(`%w; put its authority in "ca.crt" of the Secret`, cause)
	}
	if cause, ok := errors.AsType[*net.OpError](err); ok {
		return fmt.Errorf("%w: %w", ErrUnavailable, cause)
	}
	for _, cause := range []error{context.DeadlineExceeded, context.Canceled, http.ErrSchemeMismatch} {
		if errors.Is(err, cause) {
			return fmt.Errorf("%w: %w", ErrUnavailable, cause)
		}
	}
	return fmt.Errorf("%w: it gave no valid answer", ErrUnavailable)
}

// statusError quotes nothing of an answer: the server may be one that whoever named it cannot reach.
func statusError(code int) error {
	status := strings.TrimSpace(fmt.Sprint(code, " ", http.StatusText(code)))
	switch {
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fmt.Errorf("the server answered %s; check the credentials in secretRef", status)
	case code == http.StatusTooManyRequests || code >= http.StatusInternalServerError:
		return fmt.Errorf("%w: it answered %s", ErrUnavailable, status)
	}
	return fmt.Errorf("the server answered %s", status)
}

// limited returns a reader of a download that fails past a size.
func limited(body io.Reader, what string, limit int) io.Reader {
	return &limitedReader{body: body, what: what, limit: limit}
}

type limitedReader struct {
	body        io.Reader
	what        string
	read, limit int
}

func (r *limitedReader) Read(p []byte) (int, error) {
	n, err := r.body.Read(p)
	r.read += n
	switch {
	case r.read > r.limit:
		return 0, fmt.Errorf("%s is larger than the limit of %d MiB", r.what, r.limit>>20)
	case err != nil && !errors.Is(err, io.EOF):
		return n, requestError(err)
	}
	return n, err
}
