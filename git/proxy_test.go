package git

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/test/gitserver"
)

// tunnel is a proxy for one connection, which it joins to the test server whatever the client asks for.
func tunnel(t *testing.T, serverURL string, greet func(*bufio.Reader, io.Writer) (asked string)) (address string, asked chan string) {
	u, err := ParseURL(serverURL)
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	asked = make(chan string, 1)
	go func() {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		defer func() { _ = client.Close() }()
		buffered := bufio.NewReader(client)
		asked <- greet(buffered, client)
		upstream, err := new(net.Dialer).DialContext(t.Context(), "tcp", u.address())
		if !assert.NoError(t, err) {
			return
		}
		defer func() { _ = upstream.Close() }()
		go func() { _, _ = io.Copy(client, upstream) }()
		_, _ = io.Copy(upstream, buffered)
	}()
	return listener.Addr().String(), asked
}

func proxied(serverURL string) string {
	return strings.Replace(serverURL, "127.0.0.1", gitserver.ProxiedHost, 1)
}

func setProxy(t *testing.T, name, value string) {
	t.Setenv(name, value)
	t.Setenv("NO_PROXY", "")
	t.Setenv("no_proxy", "")
}

func TestHTTPSProxy(t *testing.T) {
	repo := newRepo(t)
	address, asked := tunnel(t, repo.HTTPSURL(), func(r *bufio.Reader, w io.Writer) string {
		request, err := http.ReadRequest(r)
		if err != nil {
			return err.Error()
		}
		_, _ = io.WriteString(w, "HTTP/1.1 200 OK\r\n\r\n")
		return request.Method + " " + request.URL.Hostname() + request.Header.Get("Authorization")
	})
	setProxy(t, "HTTPS_PROXY", "http://"+address)
	require.NoError(t, newRemote(t, proxied(repo.HTTPSURL()), repo.BasicSecret(gitserver.ReadWrite)).ProvePush(t.Context()))
	assert.Equal(t, "CONNECT "+gitserver.ProxiedHost, <-asked)
}

func TestSSHThroughSOCKS(t *testing.T) {
	repo := newRepo(t)
	address, asked := tunnel(t, repo.SSHURL(), func(r *bufio.Reader, w io.Writer) string {
		_, _ = r.Discard(3)
		_, _ = w.Write([]byte{5, 0})
		request := make([]byte, 5+len(gitserver.ProxiedHost)+2)
		_, _ = io.ReadFull(r, request)
		_, _ = w.Write([]byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0})
		return string(request[5 : len(request)-2])
	})
	setProxy(t, "ALL_PROXY", "socks5://"+address)
	s := repo.SSHSecret(gitserver.ReadWrite)
	s["known_hosts"] = []byte(proxied(string(s["known_hosts"])))
	require.NoError(t, newRemote(t, proxied(repo.SSHURL()), s).ProvePush(t.Context()))
	assert.Equal(t, gitserver.ProxiedHost, <-asked)
}
