package release

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
)

func zipped(t *testing.T, write func(io.Writer) error) []byte {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	require.NoError(t, write(zip))
	require.NoError(t, zip.Close())
	return packed.Bytes()
}

// archive is the chart "web", whose values say where it is from.
func archive(t *testing.T, version, from string) []byte {
	return zipped(t, func(w io.Writer) error {
		out := tar.NewWriter(w)
		for name, data := range (files{"Chart.yaml": "{name: web, version: " + version + "}", "values.yaml": "from: " + from, "prod.yaml": "prod: false\nprod: true"}) {
			require.NoError(t, out.WriteHeader(&tar.Header{Name: "web/" + name, Size: int64(len(data))}))
			_, err := io.WriteString(out, data)
			require.NoError(t, err)
		}
		return out.Close()
	})
}

func recordOf(t *testing.T, text string) string {
	return secret("release", base64.StdEncoding.EncodeToString(zipped(t, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})))
}

func installedAt(t *testing.T, version, dependencies string) *Installed {
	installed, err := Decode(parse(t, recordOf(t, fmt.Sprintf(
		`{"name": "web", "chart": {"metadata": {"name": "web", "version": %q, "dependencies": [%s]}, "values": {"from": "installed"}}}`, version, dependencies))))
	require.NoError(t, err)
	return installed
}

func TestWhereAChartComesFrom(t *testing.T) {
	artifact, withV := archive(t, "1.0.0", "artifact"), archive(t, "v1.0.0", "artifact")
	served := map[string][]byte{
		"/index.yaml": []byte("entries: {web: [{version: 1.0.0, urls: [old]}, {version: 1.1.0, urls: [new]}, {version: 2.0.0+up2, urls: [new]}, {version: 2.0.0+up1, urls: [up]}]}"),
		"/up":         archive(t, "2.0.0+up1", "repository"), "/v": withV,
		"/old": archive(t, "1.0.0", "repository"), "/new": archive(t, "1.1.0", "repository"), "/artifact": artifact,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, private := strings.CutPrefix(r.URL.Path, "/private")
		if _, password, _ := r.BasicAuth(); private && password != "hunter22" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		_, _ = w.Write(served[name])
	}))
	defer server.Close()
	sourceOf := func(kind, name, rest string) string {
		return "{apiVersion: source.toolkit.fluxcd.io/v1, kind: " + kind + ", metadata: {name: " + name + ", namespace: shop}, " + rest + "}"
	}
	var (
		whole, partial = installedAt(t, "1.0.0", ""), installedAt(t, "1.0.0", `{"name": "db"}`)
		public         = sourceOf("HelmRepository", "charts", "spec: {url: '"+server.URL+"'}")
		private        = sourceOf("HelmRepository", "charts", "spec: {url: '"+server.URL+"/private', secretRef: {name: private}}")
		built          = sourceOf("HelmChart", "shop-web", fmt.Sprintf("status: {artifact: {url: '%s/artifact', digest: 'sha256:%x'}}", server.URL, sha256.Sum256(artifact)))
		password       = secret("password", "hunter22")
		inGit          = helmRelease("web", "chart: {spec: {chart: ./charts/web, valuesFiles: [./live/prod.yaml], sourceRef: {kind: GitRepository, name: config}}}")
		inRepository   = argoApplication("web", "source: {repoURL: '"+server.URL+"/private', chart: web, targetRevision: 1.0.0, helm: {valueFiles: [prod.yaml]}}")
	)
	for name, row := range map[string]struct {
		document      string
		live          []string
		chart         *v1alpha1.HelmChart
		installed     *Installed
		want, refusal string
	}{
		"the installed one":          {chart: &v1alpha1.HelmChart{}, installed: whole, want: `1.0.0 {"from": "installed"}`},
		"one that lacks subcharts":   {chart: &v1alpha1.HelmChart{}, installed: partial, refusal: "name the chart in helm.releases"},
		"one that is not installed":  {chart: &v1alpha1.HelmChart{}, refusal: "it is not installed"},
		"a path":                     {chart: &v1alpha1.HelmChart{Path: "charts/web/"}, installed: whole, want: "1.0.0 from: tree"},
		"a range":                    {chart: &v1alpha1.HelmChart{Repository: server.URL, Name: "web", Version: "1.x"}, want: "1.1.0 from: repository"},
		"a range that is installed":  {chart: &v1alpha1.HelmChart{Repository: server.URL, Name: "web", Version: "1.x"}, installed: whole, want: "1.0.0 from: repository"},
		"a missing Secret":           {chart: &v1alpha1.HelmChart{Repository: server.URL, Name: "web", SecretRef: &v1alpha1.LocalReference{Name: "private"}}, refusal: "create Secret shop/private"},
		"Flux, installed":            {document: flux(""), installed: whole, want: `1.0.0 {"from": "installed"}`},
		"Flux, the artifact":         {document: flux(""), live: []string{built}, installed: partial, want: "1.0.0 from: artifact"},
		"Flux, another artifact":     {document: flux(""), live: []string{built, public}, installed: installedAt(t, "1.1.0", "{}"), want: "1.1.0 from: repository"},
		"Flux, a private repository": {document: flux(""), live: []string{private, password}, installed: partial, want: "1.0.0 from: repository"},
		"Flux, a Secret that only a commit names": {
			document: flux("") + "---\n" + private, live: []string{password}, installed: partial, refusal: "401"},
		"Flux, a version with a +": {document: flux(""), live: []string{public}, installed: installedAt(t, "2.0.0+up1", "{}"), want: "2.0.0+up1 from: repository"},
		"Flux, an OCIRepository whose version loses its v": {
			document: helmRelease("web", "chartRef: {kind: OCIRepository, name: web}"), installed: installedAt(t, "1.0.0+3f9a1c07b2e4", "{}"), want: "1.0.0+3f9a1c07b2e4 from: artifact",
			live: []string{sourceOf("OCIRepository", "web", fmt.Sprintf("status: {artifact: {url: '%s/v', digest: 'sha256:%x'}}", server.URL, sha256.Sum256(withV)))}},
		"Flux, a new version": {
			document: helmRelease("web", "chart: {spec: {chart: web, version: 1.1.0, sourceRef: {name: charts}}}"), live: []string{public}, installed: whole, want: "1.1.0 from: repository"},
		"Flux, a HelmChart": {
			document: helmRelease("web", "chartRef: {kind: HelmChart, name: web}"), want: "1.0.0 from: repository",
			live: []string{public, sourceOf("HelmChart", "web", "spec: {chart: web, version: 1.0.x, sourceRef: {kind: HelmRepository, name: charts}}")}},
		"Flux, the target's branch": {
			document: inGit, live: []string{sourceOf("GitRepository", "config", "spec: {url: '"+ownURL+"', ref: {branch: main}}")},
			installed: installedAt(t, "1.0.0+3f9a1c07b2e4", "{}"), want: "1.0.0+3f9a1c07b2e4 from: valuesFiles\n"},
		"Flux, a tag": {
			document: inGit, live: []string{sourceOf("GitRepository", "config", "spec: {url: '"+ownURL+"', ref: {tag: v1}}")}, refusal: "not the target's branch"},
		"Argo CD, a private repository": {document: inRepository, refusal: "401"},
		"Argo CD, with credentials from the list": {
			document: inRepository, live: []string{password}, chart: &v1alpha1.HelmChart{Repository: server.URL + "/private", Name: "web", SecretRef: &v1alpha1.LocalReference{Name: "private"}},
			want: "1.0.0 from: repository\nprod: true\n"},
		"Argo CD, another branch": {
			document: argoApplication("web", "source: {repoURL: '"+ownURL+"', targetRevision: next, path: charts/web, helm: {}}"), refusal: "another Git repository or revision"},
	} {
		t.Run(name, func(t *testing.T) {
			s := site{live: row.live, files: files{
				"live/web.yaml": row.document, "live/prod.yaml": "from: valuesFiles",
				"charts/web/Chart.yaml": "{name: web, version: 1.0.0}", "charts/web/values.yaml": "from: tree",
			}}
			if row.chart != nil {
				s.specs = []v1alpha1.HelmRelease{{Name: "web", Chart: row.chart}}
			}
			c, err := s.first(t).Chart(t.Context(), s.env(t), row.installed)
			if row.refusal != "" {
				assert.ErrorContains(t, err, row.refusal)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, row.want, summary(t, c))
		})
	}
}

func summary(t *testing.T, c *chart.Chart) string {
	metadata, err := c.Metadata()
	require.NoError(t, err)
	values, _ := c.File(valuesFile)
	return metadata.Version + " " + string(values)
}

func TestABadRecordIsNotQuoted(t *testing.T) {
	for text, want := range map[string]string{
		secret("release", "hunter22"):                  "Secret shop/private: it is not Helm's record of a release",
		recordOf(t, `{"name": ["hunter22"]}`):          "Secret shop/private: it is not Helm's record of a release",
		recordOf(t, strings.Repeat(" ", maxRecord+10)): "Secret shop/private: the release is larger than the limit of 32 MiB, unpacked",
	} {
		_, err := Decode(parse(t, text))
		assert.EqualError(t, err, want)
	}
}
