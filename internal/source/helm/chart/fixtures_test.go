package chart

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

type files = map[string]string

func chartFile(name, version string) string {
	return fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", name, version)
}

func pack(t testing.TB, content files) string {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for name, data := range content {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: "chart/" + name, Size: int64(len(data))}))
		_, err := archive.Write([]byte(data))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, zipped.Close())
	return packed.String()
}

func onDisk(t *testing.T, content files) Dir {
	root := t.TempDir()
	for name, data := range content {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(data), 0o600))
	}
	return Dir(root)
}

func names(c *Chart) (all []string) {
	for _, f := range c.Files {
		all = append(all, f.Name)
	}
	return all
}

func versionOf(t *testing.T, c *Chart) string {
	metadata, err := c.Metadata()
	require.NoError(t, err)
	return metadata.Version
}

// repository serves the chart "web" in some versions.
type repository struct {
	*httptest.Server
	content   files
	downloads atomic.Int32
	// intercept, if it reports true, has answered the request.
	intercept func(http.ResponseWriter, *http.Request) bool
}

func newRepository(t *testing.T, start func(http.Handler) *httptest.Server, versions ...string) *repository {
	r := &repository{content: files{"/index.yaml": "apiVersion: v1\nentries:\n  web:\n"}}
	for _, version := range versions {
		r.publish(t, version)
	}
	r.Server = start(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if r.intercept != nil && r.intercept(w, request) {
			return
		}
		data, found := r.content[request.URL.Path]
		if !found {
			http.NotFound(w, request)
			return
		}
		if request.URL.Path != "/index.yaml" {
			r.downloads.Add(1)
		}
		_, _ = w.Write([]byte(data))
	}))
	t.Cleanup(r.Close)
	return r
}

func (r *repository) publish(t *testing.T, version string) {
	packed := pack(t, files{"Chart.yaml": chartFile("web", version)})
	r.content["/web-"+version+".tgz"] = packed
	r.content["/index.yaml"] += fmt.Sprintf("  - version: %s\n    urls: [web-%[1]s.tgz]\n    digest: %x\n", version, sha256.Sum256([]byte(packed)))
}

// ref takes keys and values of the Secret.
func (r *repository) ref(version string, secret ...string) Ref {
	ref := Ref{Repository: r.URL, Name: "web", Version: version, Secret: map[string][]byte{}}
	if r.TLS != nil {
		ref.Secret["ca.crt"] = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.Certificate().Raw})
	}
	for i := 0; i < len(secret); i += 2 {
		ref.Secret[secret[i]] = []byte(secret[i+1])
	}
	return ref
}
