package release

import (
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/yamlfile"
)

func TestAValueGoesIntoTheLayerThatWins(t *testing.T) {
	const (
		a, b, web     = "live/a.yaml", "live/b.yaml", "live/web.yaml"
		fromConfigMap = "valuesFrom: [{kind: ConfigMap, name: values}]\n"
		fromSecret    = "valuesFrom: [{kind: Secret, name: private}]\n"
		withPath      = "valuesFrom: [{kind: ConfigMap, name: values, valuesKey: tag, targetPath: image.tag}]\n"
	)
	tag := func(text string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: values, namespace: shop}, data: {tag: " + text + "}}"
	}
	topPath := "valuesFrom: [" + tagAt("tag") + "]\n"
	inChart := func(application string) files {
		return files{web: application, "live/chart/Chart.yaml": "", "live/chart/prod.yaml": "x: 1\n"}
	}
	for name, row := range map[string]struct {
		site
		// want is all the values afterwards.
		want    string
		changed files
		refusal string
	}{
		"the file that sets it": {
			site: site{files: files{a: "# Weekdays.\nx: 1 # enough\n", b: "z: 1\n"}, specs: pipeline("a.yaml", "b.yaml")},
			want: "{x: 2, z: 1}", changed: files{a: "# Weekdays.\nx: 2 # enough\n"}},
		"the later of two": {
			site: site{files: files{a: "x: 0\n", b: "x: 1\n"}, specs: pipeline("a.yaml", "b.yaml")},
			want: "x: 2", changed: files{b: "x: 2\n"}},
		"a new key in the last file": {
			site: site{files: files{a: "m: {x: 1}\n", b: "\uFEFFz: 1\r\n"}, specs: pipeline("a.yaml", "b.yaml")},
			want: "{m: {x: 1, w: 2}, z: 1}", changed: files{b: "\uFEFFz: 1\r\nm:\r\n  w: 2\r\n"}},
		"a file of comments": {
			site: site{files: files{a: "# Nothing yet.\r\n# x: 1"}, specs: pipeline("a.yaml")},
			want: "x: null", changed: files{a: "# Nothing yet.\r\n# x: 1\r\nx: null\r\n"}},
		"several documents": {
			site: site{files: files{a: "x: 1\n---\nz: 1\n---\n"}, specs: pipeline("a.yaml")},
			want: "{x: 2, z: 1, zz: 1}", changed: files{a: "x: 2\n---\nz: 1\nzz: 1\n---\n"}},
		"JSON": {
			site: site{files: files{a: `{"x": 1}`}, specs: pipeline("a.yaml")}, want: "x: 2", changed: files{a: `{"x": 2}`}},
		"a removal from every layer": {
			site: site{files: files{a: "x: 0\nw: 1\n", b: "x: 1\nz: 1\n"}, specs: pipeline("a.yaml", "b.yaml")},
			want: "{w: 1, z: 1}", changed: files{a: "w: 1\n", b: "z: 1\n"}},
		"an override of a file outside the path": {
			site: site{files: files{"common.yaml": "x: 1\n", b: ""}, specs: pipeline("../common.yaml", "b.yaml")},
			want: "x: 2", changed: files{b: "x: 2\n"}},
		"an override of a shared file": {
			site: site{files: files{a: "x: 1\n", b: ""}, specs: append(pipeline("a.yaml", "b.yaml"), v1alpha1.HelmRelease{Name: "zoo", ValuesFiles: []string{"a.yaml"}})},
			want: "x: 2", changed: files{b: "x: 2\n"}},
		"only a shared file": {
			site: site{files: files{a: "x: 1\n"}, specs: append(pipeline("a.yaml"), v1alpha1.HelmRelease{Name: "zoo", ValuesFiles: []string{"a.yaml"}})},
			want: "x: 2", refusal: "the value x is set in live/a.yaml, which cannot be written: it also serves release shop/zoo"},
		"a removal from outside the path": {
			site: site{files: files{"common.yaml": "x: 1\n", b: ""}, specs: pipeline("../common.yaml", "b.yaml")}, refusal: "outside the target's path"},
		"only a chart's file": {
			site: site{files: inChart(""), specs: pipeline("chart/prod.yaml")}, want: "{x: 1, z: 1}", refusal: "it is a chart's file"},
		"no file": {site: site{specs: pipeline()}, want: "x: 1", refusal: "add one to valuesFiles"},

		"Flux, inline": {
			site: site{files: files{web: flux(fromConfigMap + "values:\n  x: 1 # enough"), a: configMap("x: 0")}},
			want: "x: 2", changed: files{web: flux(fromConfigMap + "values:\n  x: 2 # enough")}},
		"Flux, no values yet": {site: site{files: files{web: flux("")}}, want: "x: 2", changed: files{web: flux("values:\n  x: 2")}},
		"Flux, a ConfigMap": {
			site: site{files: files{web: flux(fromConfigMap), a: configMap("x: 1 # enough")}},
			want: "{x: 2, z: 1}", changed: files{a: configMap("x: 2 # enough\nz: 1")}},
		"Flux, a ConfigMap only in the cluster": {
			site: site{files: files{web: flux(fromConfigMap)}, live: []string{configMap("x: 1")}},
			want: "x: 2", changed: files{web: flux("values:\n  x: 2\n" + fromConfigMap)}},
		"Flux, a ConfigMap that another cluster's release reads": {
			site: site{files: files{web: flux(fromConfigMap), a: configMap("x: 1"), b: helmRelease("far", "kubeConfig: {secretRef: {name: far}}\n"+fromConfigMap)}},
			want: "x: 2", changed: files{web: flux("values:\n  x: 2\n" + fromConfigMap)}},
		"Flux, a targetPath": {
			site: site{files: files{web: flux(withPath + "values: {image: {tag: v0}}"), a: tag("v1")}},
			want: "image: {tag: v2}", changed: files{a: tag("v2")}},
		"Flux, a targetPath that looks like a number": {
			site: site{files: files{web: flux(withPath), a: tag("'v1'")}}, want: "image: {tag: '2'}", changed: files{a: tag(`'"2"'`)}},
		"Flux, a targetPath that the inline value outdoes": {
			site: site{files: files{web: flux(topPath + "values: {tag: v0}"), a: tag("v1")}},
			want: "tag: v2", changed: files{web: flux(topPath + "values: {tag: v2}")}},
		"Flux, a targetPath that is only in the cluster": {
			site: site{files: files{web: flux(topPath)}, live: []string{tag("v1")}}, want: "tag: v2", refusal: "the folder has no document for it"},
		"Flux, one key for two targetPaths": {
			site: site{files: files{web: flux("valuesFrom: [" + tagAt("a") + ", " + tagAt("b") + "]"), a: tag("v1")}},
			want: "{a: v2, b: v1}", refusal: "the release reads it twice"},
		"Flux, a ConfigMap with a second document": {
			site: site{files: files{web: flux(fromConfigMap), a: configMap("x: 1\n---\nx: 0")}},
			want: "{x: 2, z: 1}", changed: files{a: configMap("x: 2\nz: 1\n---\nx: 0")}},
		"Flux, a ConfigMap of a base": {
			site: site{files: files{web: flux(fromConfigMap), "base/a.yaml": configMap("x: 1")}},
			want: "x: 2", changed: files{web: flux("values:\n  x: 2\n" + fromConfigMap)}},
		"Flux, a file that another release has in valuesFiles": {
			site: site{specs: pipeline("a.yaml"), files: files{
				a: "x: 1\n", b: helmRelease("zoo", "chart: {spec: {chart: zoo, valuesFiles: [./live/a.yaml], sourceRef: {kind: GitRepository, name: config}}}")}},
			want: "x: 2", refusal: "it also serves release shop/zoo"},
		"Flux, a new variable": {site: site{files: files{web: flux("")}}, want: "run: 'cd ${HOME}'", refusal: "which Flux may replace"},
		"Flux, a variable's value in another text": {
			site: site{files: files{web: flux("values: {url: 'https://${user}@a.${domain}/'}")}, live: []string{flux("values: {url: 'https://me@a.hunter.net/'}")}},
			want: "{url: 'https://me@a.hunter.net/', host: b.hunter.net}", refusal: "would put a Secret's value into Git"},
		"Flux, beside a Secret": {
			site: site{files: files{web: flux(fromSecret)}, live: []string{secret("values.yaml", "db: {password: hunter22}")}},
			want: "db: {password: hunter22, port: 1}", changed: files{web: flux("values:\n  db:\n    port: 1\n" + fromSecret)}},
		"Flux, a Secret's key": {
			site: site{files: files{web: flux(fromSecret)}, live: []string{secret("values.yaml", "password: hunter22")}},
			want: "password: hunter23", refusal: "a Secret's values never go into Git"},
		"Flux, a list with an item from a Secret": {
			site: site{files: files{web: flux("valuesFrom: [{kind: Secret, name: private, valuesKey: k, targetPath: 'env[0]'}]")}, live: []string{secret("k", "hunter22")}},
			want: "env: [hunter22, more]", refusal: "a Secret's values never go into Git"},
		"Flux, a Secret's value under another key": {
			site: site{files: files{web: flux(fromSecret)}, live: []string{secret("values.yaml", "password: hunter22")}},
			want: "{password: hunter22, url: 'db://me:hunter22@db'}", refusal: "would put a Secret's value into Git"},
		"Flux, beside a variable": {
			site: site{files: files{web: flux("values: {x: 1, token: '${token}'}")}, live: []string{flux("values: {x: 1, token: hunter22}")}},
			want: "{x: 2, token: hunter22}", changed: files{web: flux("values: {x: 2, token: '${token}'}")}},
		"Flux, a script whose last change is not applied yet": {
			site: site{files: files{web: flux("values: {run: 'b ${HOME}'}")}, live: []string{flux("values: {run: 'a ${HOME}'}")}},
			want: "run: 'c ${HOME}'", changed: files{web: flux("values: {run: 'c ${HOME}'}")}},
		"Flux, a variable in a ConfigMap": {
			site: site{files: files{web: flux(fromConfigMap), a: configMap("env: ['${token}']")}, live: []string{configMap("env: [hunter22]")}},
			want: "env: [hunter22, more]", refusal: "Flux fills in its variables"},

		"Argo CD, over a chart's file": {
			site: site{files: inChart(argo("valueFiles: [prod.yaml]"))},
			want: "x: 2", changed: files{web: argo("valueFiles: [prod.yaml]\nvaluesObject:\n  x: 2")}},
		"Argo CD, values as text": {
			site: site{files: inChart(argo("values: |\n  x: 1 # enough"))}, want: "{x: 2, z: 1}", changed: files{web: argo("values: |\n  x: 2 # enough\n  z: 1")}},
		"Argo CD, valuesObject in place of values": {
			site: site{files: inChart(argo("values: 'z: 1'\nvaluesObject: {x: 1}"))}, want: "x: 2", changed: files{web: argo("values: 'z: 1'\nvaluesObject: {x: 2}")}},
		"Argo CD, a file of another source": {
			site: site{files: files{a: "x: 1\n", web: argoApplication("web",
				"sources:\n- {repoURL: example.com/charts, chart: web, helm: {valueFiles: [$config/live/a.yaml]}}\n- {repoURL: "+ownURL+", ref: config}")}},
			want: "x: 2", changed: files{a: "x: 2\n"}},
		"Argo CD, the last file of a pattern": {
			site: site{files: files{web: argo("valueFiles: ['/live/?.yaml']"), a: "x: 0\n", b: "x: 1\n"}}, want: "x: 2", changed: files{b: "x: 2\n"}},
		"Argo CD, a parameter of Image Updater": {
			site: site{files: files{web: argo("valuesObject: {tag: v0}"), "live/chart/.argocd-source-web.yaml": "helm: {parameters: [{name: tag, value: v1}]}"}},
			want: "tag: v2", refusal: "live/chart/.argocd-source-web.yaml overrides it"},
		"Argo CD, beside a parameter of Image Updater": {
			site: site{files: files{web: argo("valuesObject: {x: 1}"), "live/chart/.argocd-source.yaml": "helm: {parameters: [{name: tag, value: v1}]}"}},
			want: "{tag: v1, x: 2}", changed: files{web: argo("valuesObject: {x: 2}")}},
		"Argo CD, a null": {site: site{files: inChart(argo("valuesObject: {x: 1}"))}, want: "x: null", refusal: "set it in a values file"},
		"Argo CD, a parameter": {
			site: site{files: inChart(argo(`parameters: [{name: 'm.a\.b', value: "1"}]` + "\nvaluesObject: {m: {a.b: 0}}"))},
			want: "m: {a.b: 2}", changed: files{web: argo(`parameters: [{name: 'm.a\.b', value: "2"}]` + "\nvaluesObject: {m: {a.b: 0}}")}},
		"Argo CD, a parameter that becomes a string of digits": {
			site: site{files: inChart(argo("parameters:\n- name: tag\n  value: v1"))},
			want: "tag: '2'", changed: files{web: argo("parameters:\n- name: tag\n  forceString: true\n  value: \"2\"")}},
		"Argo CD, a parameter in a list": {
			site: site{files: inChart(argo("parameters: [{name: 'env[0].value', value: a}]\nvaluesObject: {env: [{name: A}]}"))},
			want: "env: [{name: A, value: b$c}]", changed: files{web: argo("parameters: [{name: 'env[0].value', value: b$$c}]\nvaluesObject: {env: [{name: A}]}")}},
		"Argo CD, a parameter that cannot be spelled": {
			site: site{files: inChart(argo("parameters: [{name: x, value: '1'}]"))}, want: "x: 0.5", refusal: "cannot be spelled"},
		"Argo CD, a variable": {
			site: site{files: inChart(argo("parameters: [{name: x, value: $ARGOCD_APP_NAME}]"))}, want: "x: other", refusal: "Argo CD fills in its variables"},
	} {
		t.Run(name, func(t *testing.T) {
			r, want := row.first(t), parse(t, row.want)
			before := r.Fingerprint()
			next, edits, err := r.Write(want)
			assert.Equal(t, before, r.Fingerprint(), "the release never changes")
			if row.refusal != "" {
				require.ErrorIs(t, err, source.ErrInexpressible)
				assert.ErrorContains(t, err, row.refusal)
				assert.NotContains(t, err.Error(), "hunter")
				return
			}
			require.NoError(t, err)
			assert.Equal(t, want, next.Values())
			assert.Equal(t, row.changed, row.after(t, edits))
		})
	}
}

func randomValues(random *rand.Rand, depth int) object.Map {
	values := object.Map{}
	for range random.IntN(4) {
		choices := []any{nil, true, int64(2), 0.5, "on", "12", "a,b", `c\d`, "{e}", "$f", "two\nlines\n", []any{"a", int64(1)}}
		value := choices[random.IntN(len(choices))]
		if depth < 2 && random.IntN(3) == 0 {
			value = randomValues(random, depth+1)
		}
		values[string(rune('a'+random.IntN(3)))] = value
	}
	return values
}

func TestWhatIsWrittenReadsBack(t *testing.T) {
	random, written := rand.New(rand.NewPCG(1, 1)), 0
	const rounds = 300
	for range rounds {
		text := func() string { return string(yamlfile.Render(randomValues(random, 0))) }
		parameters := []string{"", "{name: a, value: '1'}", "{name: d.e, value: x, forceString: true}"}[random.IntN(3)]
		s := site{files: files{"live/a.yaml": "# kept\n\n" + text(), "live/b.yaml": text(), "live/web.yaml": argo(
			"valueFiles: [../a.yaml, /live/b.yaml]\nparameters: [" + parameters + "]\nvalues: |\n" + indent(text()))}}
		r := s.first(t)
		want := r.Values()
		mergeInto(want, randomValues(random, 0))
		delete(want, []string{"b", "none"}[random.IntN(2)])
		_, edits, err := r.Write(want)
		if err != nil {
			require.ErrorIs(t, err, source.ErrInexpressible)
			require.NotEmpty(t, parameters, "only a parameter may stand in the way: %v", err)
			continue
		}
		written++
		maps.Copy(s.files, s.after(t, edits))
		again := s.first(t)
		require.Equal(t, want, again.Values())
		require.True(t, strings.HasPrefix(s.files["live/a.yaml"], "# kept"))
		_, edits, err = again.Write(want)
		require.NoError(t, err)
		require.Empty(t, s.after(t, edits), "a second pass writes nothing")
	}
	assert.Greater(t, written, rounds*3/4)
}

func TestASecondWriteBuildsOnTheFirst(t *testing.T) {
	s := site{files: files{"live/a.yaml": "x: 1\n", "live/b.yaml": "z: 1\n"}, specs: pipeline("a.yaml", "b.yaml")}
	r, _, err := s.first(t).Write(parse(t, "{x: 2, z: 1}"))
	require.NoError(t, err)
	_, edits, err := r.Write(parse(t, "{x: 2, z: 2}"))
	require.NoError(t, err)
	assert.Equal(t, files{"live/a.yaml": "x: 2\n", "live/b.yaml": "z: 2\n"}, s.after(t, edits))
}
