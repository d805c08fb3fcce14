package chart

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/backflow-dev/backflow/git"
)

func TestVersions(t *testing.T) {
	versions := []string{"1.9.0", "v1.10.0", "2.0.0-rc.1", "1.9.0+up2", "nightly"}
	for wanted, want := range map[string]string{
		"": "v1.10.0", "1.9.x": "1.9.0", "1.10.0": "v1.10.0", ">=2.0.0-0": "2.0.0-rc.1", "1.9.0+up2": "1.9.0+up2", "nightly": "nightly", "3": "", "newest": "",
	} {
		got, err := choose(wanted, versions)
		assert.Equal(t, want, got, wanted)
		assert.Equal(t, want == "", err != nil, wanted)
	}
}

func TestARangeIsLookedUpAgainAndAnArchiveDownloadedOnce(t *testing.T) {
	r, store, now := newRepository(t, httptest.NewTLSServer, "1.0.0"), Patient(git.Policy{}), clocktesting.NewFakeClock(time.Now())
	store.clock = now
	pull := func(version string) string {
		c, err := store.Pull(t.Context(), r.ref(version))
		require.NoError(t, err)
		return versionOf(t, c)
	}
	assert.Equal(t, "1.0.0", pull("1.x"))
	assert.Equal(t, "1.0.0", pull("1.0.0"))
	assert.EqualValues(t, 1, r.downloads.Load())
	r.publish(t, "1.1.0")
	assert.Equal(t, "1.0.0", pull("1.x"))
	now.Step(rangeAge)
	assert.Equal(t, "1.1.0", pull("1.x"))

	r.Close()
	now.Step(exactAge)
	assert.Equal(t, "1.1.0", pull("1.x"), "an outage does not take a known chart away")
	_, err := store.Pull(t.Context(), r.ref("2.x"))
	assert.ErrorIs(t, err, ErrUnavailable)
}

func TestASlowServerKeepsNoOneWaiting(t *testing.T) {
	r, store, now := newRepository(t, httptest.NewTLSServer, "1.0.0"), NewStore(git.Policy{}), clocktesting.NewFakeClock(time.Now())
	store.clock = now
	answer := make(chan bool)
	r.intercept = func(_ http.ResponseWriter, request *http.Request) bool {
		return request.URL.Path == "/index.yaml" && <-answer
	}
	pull := func() error {
		_, err := store.Pull(t.Context(), r.ref(""))
		return err
	}
	first := make(chan error)
	go func() { first <- pull() }()
	require.Eventually(t, now.HasWaiters, time.Minute, time.Millisecond)
	now.Step(patience)
	require.ErrorIs(t, <-first, ErrDownloading)
	require.ErrorIs(t, pull(), ErrDownloading)

	// The one request gets an empty answer, and that failure is remembered.
	answer <- true
	require.Eventually(t, func() bool { return errors.Is(pull(), errNoIndex) }, time.Minute, time.Millisecond)
	close(answer)
	require.ErrorIs(t, pull(), errNoIndex)
	now.Step(minFailureAge)
	assert.NoError(t, pull())
}

func TestACachedChartNeedsTheSameCredentials(t *testing.T) {
	r, store := newRepository(t, httptest.NewTLSServer, "1.0.0"), Patient(git.Policy{})
	// The index is public, so anyone knows the digest.
	r.intercept = func(w http.ResponseWriter, request *http.Request) bool {
		_, password, _ := request.BasicAuth()
		refused := request.URL.Path != "/index.yaml" && password != "right"
		if refused {
			http.Error(w, "internal detail", http.StatusUnauthorized)
		}
		return refused
	}
	_, err := store.Pull(t.Context(), r.ref("1.0.0", "username", "me", "password", "right\n"))
	require.NoError(t, err)
	for _, ref := range []Ref{r.ref("1.0.0"), r.ref("1.0.0", "username", "me", "password", "wrong")} {
		_, err = store.Pull(t.Context(), ref)
		require.ErrorContains(t, err, "401 Unauthorized; check the credentials")
		assert.NotContains(t, err.Error(), "internal detail")
	}

	// Nor does it help to list that digest in a repository of one's own.
	own := newRepository(t, httptest.NewTLSServer)
	own.content["/index.yaml"] = r.content["/index.yaml"]
	_, err = store.Pull(t.Context(), own.ref("1.0.0"))
	assert.ErrorContains(t, err, "404")
}

func TestAPasswordStaysWithItsRepository(t *testing.T) {
	r, other := newRepository(t, httptest.NewTLSServer, "1.0.0"), newRepository(t, httptest.NewTLSServer, "1.0.0")
	sent := ""
	other.intercept = func(_ http.ResponseWriter, request *http.Request) bool {
		_, sent, _ = request.BasicAuth()
		return false
	}
	r.content["/index.yaml"] = strings.Replace(other.content["/index.yaml"], "[web", "["+other.URL+"/web", 1)
	ref := r.ref("", "username", "me", "password", "secret")
	for _, want := range []string{"", "secret"} {
		_, err := Patient(git.Policy{}).Pull(t.Context(), ref)
		require.NoError(t, err)
		assert.Equal(t, want, sent)
		ref.PassCredentials = true
	}

	r.intercept = func(w http.ResponseWriter, request *http.Request) bool {
		http.Redirect(w, request, other.URL+request.URL.Path, http.StatusFound)
		return true
	}
	_, err := Patient(git.Policy{}).Pull(t.Context(), ref)
	require.NoError(t, err)
	assert.Empty(t, sent, "after a redirect")
}

func TestPullRefuses(t *testing.T) {
	plain := newRepository(t, httptest.NewServer, "1.0.0")
	const archive = "/web-1.0.0.tgz"
	for want, change := range map[string]func(*repository, *Ref){
		"no chart of that name":         func(_ *repository, ref *Ref) { ref.Name = "db" },
		"is not a chart's name":         func(_ *repository, ref *Ref) { ref.Name = "../web" },
		`no version matches "2.x"`:      func(_ *repository, ref *Ref) { ref.Version = "2.x" },
		`put its authority in "ca.crt"`: func(_ *repository, ref *Ref) { ref.Secret = nil },
		"holds no PEM certificate":      func(_ *repository, ref *Ref) { ref.Secret["ca.crt"] = []byte("text") },
		"as https://host/path":          func(_ *repository, ref *Ref) { ref.Repository = "file:///charts" },
		"not the index":                 func(r *repository, _ *Ref) { r.content["/index.yaml"] = "<html>internal detail</html>" },
		"does not have the digest":      func(r *repository, _ *Ref) { r.content[archive] = "internal detail" },
		"larger than the limit of 20":   func(r *repository, _ *Ref) { r.content[archive] = strings.Repeat("0", maxPacked+1) },
		"--allow-insecure-http": func(r *repository, _ *Ref) {
			r.intercept = func(w http.ResponseWriter, request *http.Request) bool {
				http.Redirect(w, request, plain.URL+request.URL.Path, http.StatusFound)
				return true
			}
		},
		"insecure transport": func(_ *repository, ref *Ref) {
			ref.Repository, ref.PlainHTTP = strings.Replace(plain.URL, "http", "oci", 1), true
		},
	} {
		t.Run(want, func(t *testing.T) {
			r := newRepository(t, httptest.NewTLSServer, "1.0.0")
			ref := r.ref("")
			change(r, &ref)
			_, err := Patient(git.Policy{}).Pull(t.Context(), ref)
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "internal detail")
		})
	}
	assert.Zero(t, plain.downloads.Load())
}

func TestARegistryHasTagsThatAreNoVersions(t *testing.T) {
	r := newRepository(t, httptest.NewTLSServer)
	tags := []string{"1.0.0", "v1.1.0", "1.2.0_up1", "7", "20240101", "latest"}
	r.content["/v2/web/tags/list"] = `{"tags": ["` + strings.Join(tags, `", "`) + `"]}`
	for _, tag := range tags {
		packed := pack(t, files{"Chart.yaml": chartFile("web", tag)})
		sum := digest.FromString(packed)
		r.content["/v2/web/blobs/"+sum.String()] = packed
		r.content["/v2/web/manifests/"+tag] = fmt.Sprintf(`{"layers": [{"mediaType": %q, "digest": %q, "size": %d}]}`, chartLayers[0], sum, len(packed))
	}
	for wanted, want := range map[string]string{"": "1.2.0_up1", "=1.1.0": "v1.1.0", "1.2.0+up1": "1.2.0_up1", "7": "7", "latest": "latest"} {
		ref := r.ref(wanted)
		ref.Repository = strings.Replace(r.URL, "https", "oci", 1)
		c, err := Patient(git.Policy{}).Pull(t.Context(), ref)
		require.NoError(t, err, wanted)
		assert.Equal(t, want, versionOf(t, c), wanted)
	}
}

func TestAnArtifactNeedsItsDigest(t *testing.T) {
	r := newRepository(t, httptest.NewServer, "1.0.0")
	location, sum := r.URL+"/web-1.0.0.tgz", fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(r.content["/web-1.0.0.tgz"])))
	_, err := Patient(git.Policy{}).Artifact(t.Context(), location, sum)
	require.ErrorIs(t, err, git.ErrInsecureTransport)

	store := Patient(git.Policy{AllowInsecureHTTP: true})
	for range 2 {
		c, err := store.Artifact(t.Context(), location, sum)
		require.NoError(t, err)
		assert.Equal(t, "1.0.0", versionOf(t, c))
	}
	assert.EqualValues(t, 1, r.downloads.Load())
	for _, wrong := range []string{"", "text", "md5:00", digest.FromString("other").String()} {
		_, err = store.Artifact(t.Context(), location, wrong)
		require.Error(t, err)
		assert.NotContains(t, err.Error(), sum[7:])
	}
}

func TestTheCacheDropsWhatWasUsedLongestAgo(t *testing.T) {
	c := newCache(25)
	put := func(name digest.Digest) { c.put(cacheKey{digest: name}, New([]File{{Data: make([]byte, 10)}})) }
	put("a")
	put("b")
	put("a")
	put("c")
	assert.Nil(t, c.get(cacheKey{digest: "b"}))
	assert.NotNil(t, c.get(cacheKey{digest: "a"}))
	assert.Equal(t, 20, c.size)
}

func TestIndexesAsToolsWriteThem(t *testing.T) {
	const block = "apiVersion: v1\nentries:\n  db:\n  - version: 9.0.0\n    description: |\n      web:\n\n      entries:\n  web:\n  - urls:\n    - a.tgz\n\n    version: 1.0.0\n  zoo:\n  - version: 8.0.0\ngenerated: today\n"
	for name, index := range map[string]string{
		"helm":     block,
		"windows":  "\uFEFF" + strings.ReplaceAll(block, "\n", "\r\n"),
		"indented": "---\n# made by hand\n\"entries\":\n    'web':\n        -   version: 1.0.0\n            urls: [a.tgz]\n    webhook:\n        - version: 2.0.0\n",
		"flow":     "entries: {web: [{version: 1.0.0, urls: [a.tgz]}]}",
		"json":     `{"apiVersion": "v1", "entries": {"db": [{"version": "9"}], "web": [{"version": "1.0.0", "urls": ["a.tgz"]}]}, "generated": "today"}`,
	} {
		entries, err := readIndex(strings.NewReader(index), "web")
		require.NoError(t, err, name)
		assert.Equal(t, []indexEntry{{Version: "1.0.0", URLs: []string{"a.tgz"}}}, entries, name)
	}
}

func BenchmarkLargeIndex(b *testing.B) {
	var index bytes.Buffer
	index.WriteString("entries:\n")
	for chart := range 200 {
		fmt.Fprintf(&index, "  chart%d:\n", chart)
		for version := range 250 {
			fmt.Fprintf(&index, "  - version: 1.%d.0\n    urls:\n    - a.tgz\n    keywords:\n%s", version, strings.Repeat("    - a keyword of some length\n", 30))
		}
	}
	b.SetBytes(int64(index.Len()))
	b.ReportAllocs()
	for b.Loop() {
		entries, err := readIndex(bytes.NewReader(index.Bytes()), "chart100")
		require.NoError(b, err)
		require.Len(b, entries, 250)
	}
}
