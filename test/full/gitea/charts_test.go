//go:build full

package gitea_test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
	"github.com/backflow-dev/backflow/test/full/gitea"
	"github.com/backflow-dev/backflow/test/world"
)

// chartHost is a private organization. Gitea gives it a chart repository and an OCI registry.
type chartHost struct {
	*testing.T
	dir                  string
	repository, registry string
}

func newChartHost(t *testing.T) chartHost {
	name := fmt.Sprint("charts-", repoCount.Add(1))
	require.NoError(t, server.API(http.MethodPost, "/orgs", gitea.Fields{"username": name, "visibility": "private"}, nil))
	return chartHost{t, t.TempDir(), server.URL + "/api/packages/" + name + "/helm", strings.Replace(server.URL, "http", "oci", 1) + "/" + name}
}

func (h chartHost) helm(args ...string) string {
	h.Helper()
	cmd := exec.CommandContext(h.Context(), "helm", args...)
	cmd.Dir, cmd.Env = h.dir, append(os.Environ(), "HELM_CONFIG_HOME="+h.dir, "HELM_CACHE_HOME="+h.dir)
	out, err := cmd.CombinedOutput()
	require.NoError(h, err, "%s", out)
	return string(out)
}

// write makes the chart "web", which has a library chart beside it.
func (h chartHost) write() {
	require.NoError(h, os.CopyFS(h.dir, fstest.MapFS{
		"lib/Chart.yaml":          {Data: []byte("{apiVersion: v2, name: lib, type: library, version: 1.0.0}")},
		"lib/templates/_name.tpl": {Data: []byte(`{{ define "lib.name" }}{{ .Release.Name }}{{ end }}`)},
		"web/Chart.yaml":          {Data: []byte("{apiVersion: v2, name: web, version: 1.0.0, dependencies: [{name: lib, version: 1.x, repository: 'file://../lib'}]}")},
		"web/values.yaml":         {Data: []byte("colour: blue\n")},
		"web/templates/conf.yaml": {Data: []byte("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ include \"lib.name\" . }}\ndata:\n  colour: {{ .Values.colour }}\n")},
	}))
	h.helm("dependency", "build", "web")
}

// publish puts a version into the repository and into the registry.
func (h chartHost) publish(version string) {
	h.helm("package", "web", "--version", version)
	name := "web-" + version + ".tgz"
	h.helm("push", name, h.registry, "--plain-http", "--username", gitea.Owner, "--password", server.Token)
	archive, err := os.Open(filepath.Join(h.dir, name))
	require.NoError(h, err)
	request, err := http.NewRequestWithContext(h.Context(), http.MethodPost, h.repository+"/api/charts", archive)
	require.NoError(h, err)
	request.SetBasicAuth(gitea.Owner, server.Token)
	response, err := http.DefaultClient.Do(request)
	require.NoError(h, err)
	require.NoError(h, response.Body.Close())
	require.Equal(h, http.StatusCreated, response.StatusCode)
}

func TestChartsComeFromARepositoryAndARegistry(t *testing.T) {
	h := newChartHost(t)
	h.write()
	for _, version := range []string{"1.0.0", "1.2.0+build.1", "2.0.0-rc.1"} {
		h.publish(version)
	}
	login := map[string][]byte{"username": []byte(gitea.Owner), "password": []byte(server.Token)}
	store := chart.Patient(git.Policy{AllowInsecureHTTP: true})
	pull := func(location, version string, secret map[string][]byte) (*chart.Chart, error) {
		return store.Pull(t.Context(), chart.Ref{Repository: location, Name: "web", Version: version, Secret: secret, PlainHTTP: true})
	}
	for _, location := range []string{h.repository, h.registry} {
		for wanted, version := range map[string]string{"1.0.0": "1.0.0", "": "1.2.0+build.1", "1.2.0+build.1": "1.2.0+build.1", "<1.1": "1.0.0", ">=2.0.0-0": "2.0.0-rc.1"} {
			got, err := pull(location, wanted, login)
			require.NoError(t, err, "%s %s", location, wanted)
			want, err := store.Load(t.Context(), chart.Dir(h.dir), "web-"+version+".tgz")
			require.NoError(t, err)
			assert.Equal(t, want.Digest, got.Digest, "%s %s", location, wanted)
			_, hasLibrary := got.File("charts/lib/templates/_name.tpl")
			assert.True(t, hasLibrary)
		}
		_, err := pull(location, "3.0.0", login)
		assert.Regexp(t, "no version matches|404", err)
		for _, secret := range []map[string][]byte{nil, {"username": []byte(gitea.Owner), "password": []byte("wrong")}} {
			_, err = pull(location, "1.0.0", secret)
			assert.ErrorContains(t, err, "check the credentials", "the cache has it, for another")
		}
	}

	auth := base64.StdEncoding.EncodeToString([]byte(gitea.Owner + ":" + server.Token))
	_, err := pull(h.registry, "1.0.0", map[string][]byte{".dockerconfigjson": fmt.Appendf(nil, `{"auths": {%q: {"auth": %q}}}`, server.URL, auth)})
	assert.NoError(t, err)
}

// withTLS returns the address of a proxy for Gitea, and its certificate.
func withTLS(t *testing.T) (host string, certificate []byte) {
	behind, err := url.Parse(server.URL)
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(behind)
	front := httptest.NewUnstartedServer(proxy)
	host = front.Listener.Addr().String()
	proxy.ModifyResponse = func(response *http.Response) error {
		// The registry says where its tokens are to be had.
		for i, challenge := range response.Header["Www-Authenticate"] {
			response.Header["Www-Authenticate"][i] = strings.ReplaceAll(challenge, server.URL, "https://"+host)
		}
		return nil
	}
	front.StartTLS()
	t.Cleanup(front.Close)
	return host, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
}

func TestAnEditOfAPublishedChartOutlastsAnUpgrade(t *testing.T) {
	h := newChartHost(t)
	h.write()
	h.publish("1.0.0")
	h.publish("1.1.0")
	host, certificate := withTLS(t)
	stack := world.StartStack(t)
	require.NoError(t, stack.Run())
	login := []string{"--username", gitea.Owner, "--password", server.Token}
	for name, row := range map[string]struct {
		repository string
		chart      []string
	}{
		"repository": {h.repository, []string{"web", "--repo", h.repository}},
		"registry":   {"oci://" + host + "/" + filepath.Base(h.registry), []string{h.registry + "/web", "--plain-http"}},
	} {
		t.Run(name, func(t *testing.T) {
			h.T = t
			w := world.New(t, stack, v1alpha1.ClusterToGit)
			upgrade := func(version string) {
				values, _ := w.Repo.File("main", "live/values.yaml")
				require.NoError(t, os.WriteFile(filepath.Join(h.dir, "values.yaml"), []byte(values), 0o600))
				h.helm(slices.Concat([]string{"upgrade", "--install", "web"}, row.chart, login,
					[]string{"--version", version, "-f", "values.yaml", "-n", w.NS, "--kubeconfig", stack.Kubeconfig})...)
			}
			paint := func(colour string) {
				w.Kubectl("patch", "configmap/web", "-p", `{"data": {"colour": "`+colour+`"}}`)
				w.Eventually(func(c *assert.CollectT) {
					values, _ := w.Repo.File("main", "live/values.yaml")
					assert.Equal(c, "colour: "+colour+" # of the logo\n", values)
				})
			}
			w.Commit(map[string]string{"live/values.yaml": "colour: red # of the logo\n"})
			upgrade("1.0.0")
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: w.Target.Namespace, Name: w.NS + "-charts"}, Data: map[string][]byte{
				"username": []byte(gitea.Owner), "password": []byte(server.Token), "ca.crt": certificate,
			}}
			w.Create(secret)
			w.Target.Spec.Helm = &v1alpha1.Helm{Releases: []v1alpha1.HelmRelease{{
				Name: "web", Namespace: v1alpha1.NamespaceName(w.NS), ValuesFiles: []string{"values.yaml"},
				Chart: &v1alpha1.HelmChart{Repository: row.repository, Name: "web", Version: "1.x", SecretRef: &v1alpha1.LocalReference{Name: secret.Name}},
			}}}
			w.Start()
			w.AwaitObjects(1)

			paint("green")
			upgrade("1.1.0")
			w.Settle()
			w.Field("configmap/web", ".data.colour", "green")
			assert.Equal(t, 2, w.Commits())
			paint("yellow")
		})
	}
}
