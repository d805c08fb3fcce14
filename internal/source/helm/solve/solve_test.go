package solve_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/source/helm/chart"
	"github.com/backflow-dev/backflow/internal/source/helm/render"
	"github.com/backflow-dev/backflow/internal/source/helm/solve"
	"github.com/backflow-dev/backflow/internal/yamlfile"
)

// shop renders testdata/shop, and counts how often.
type shop struct {
	*render.Renderer
	renders int
}

func (s *shop) Render(ctx context.Context, request render.Request) (*render.Result, error) {
	s.renders++
	return s.Renderer.Render(ctx, request)
}

func openShop(t *testing.T) *shop {
	c, err := chart.Offline().Load(t.Context(), chart.Dir("testdata"), "shop")
	require.NoError(t, err)
	r, err := render.Start(t.Context(), c, render.Options{})
	require.NoError(t, err)
	t.Cleanup(r.Close)
	return &shop{Renderer: r}
}

func parse(t *testing.T, text string) object.Map {
	documents, err := yamlfile.Values([]byte(text))
	require.NoError(t, err)
	if len(documents) == 0 {
		return nil
	}
	return object.Filled(documents[0]).Map()
}

// edit replaces text in an object's JSON. Without old, it deletes the object.
type edit struct{ object, old, new string }

func (s *shop) problem(t *testing.T, values, secretValues string, edits []edit) solve.Problem {
	p := solve.Problem{Chart: s, Edits: map[object.Key]object.Content{}}
	p.Request = render.Request{Name: "app", Values: parse(t, values), SecretValues: parse(t, secretValues)}
	var err error
	p.Base, err = s.Render(t.Context(), p.Request)
	require.NoError(t, err)
	p.Volatile, err = s.Volatile(t.Context(), p.Request, p.Base)
	require.NoError(t, err)
	for _, e := range edits {
		for _, o := range p.Base.Objects {
			if o.Key.String() != e.object {
				continue
			}
			content, again := p.Edits[o.Key]
			if !again {
				content = o.Content
			}
			require.Contains(t, content, e.old)
			if p.Edits[o.Key] = ""; e.old != "" {
				p.Edits[o.Key] = object.Content(strings.Replace(string(content), e.old, e.new, 1))
			}
		}
	}
	require.NotEmpty(t, p.Edits)
	s.renders = 0
	return p
}

const web, worker, config = "Deployment web", "Deployment worker", "ConfigMap config"

func TestEditsBecomeValues(t *testing.T) {
	s := openShop(t)
	for name, c := range map[string]struct {
		values string
		edits  []edit
		want   string
		// renders is the most that it may take, if it is an ordinary edit.
		renders int
	}{
		"replicas":            {"", []edit{{web, `"replicas":1`, `"replicas":3`}}, "replicaCount: 3", 1},
		"back to the default": {"replicaCount: 3", []edit{{web, `"replicas":3`, `"replicas":1`}}, "replicaCount: 1", 1},
		"an equal number":     {"", []edit{{worker, `"replicas":1`, `"replicas":3`}}, "worker: {replicas: 3}", 1},
		"a subchart's alias":  {"", []edit{{"StatefulSet sessions", `"replicas":1`, `"replicas":2`}}, "sessions: {replicaCount: 2}", 1},
		"a tag with a prefix": {"", []edit{{web, "v1.4.0", "v1.10"}}, `image: {tag: "1.10"}`, 2},
		"a tag that is set":   {"image: {tag: 1.5.0}", []edit{{web, "v1.5.0", "v2.0.0"}}, "image: {tag: 2.0.0}", 1},
		"a whole image": {"image: {tag: 1.5.0, digest: 'sha256:ab'}", []edit{{web, "example.com/shop/web:v1.5.0@sha256:ab", "example.org/fork:v2"}},
			`image: {registry: example.org, repository: fork, tag: "2", digest: ""}`, 0},
		"inside a flag":  {"", []edit{{web, "timeout=30s", "timeout=90s"}}, "timeout: 90", 1},
		"a large number": {"", []edit{{web, "timeout=30s", "timeout=2000000s"}}, `timeout: "2000000"`, 1},
		"a variable":     {"", []edit{{web, `"info"`, `"debug"`}}, "logLevel: debug", 1},
		"a new variable": {"", []edit{{web, `"north"}`, `"north"},{"name":"A","value":"b"}`}}, "extraEnv: [{name: A, value: b}]", 1},
		"one of two variables": {"extraEnv: [{name: A, value: x}, {name: B, value: x}]", []edit{{web, `"B","value":"x"`, `"B","value":"z"`}},
			"extraEnv: [{name: A, value: x}, {name: B, value: z}]", 1},
		"a variable removed":  {"extraEnv: [{name: A, value: x}]", []edit{{web, `{"name":"A","value":"x"},`, ""}}, "extraEnv: []", 1},
		"variables as a map":  {"env: {A: x}", []edit{{worker, `{"name":"A","value":"x"}`, `{"name":"B","value":"true"}`}}, `env: {B: "true"}`, 1},
		"no copy of defaults": {"", []edit{{web, `30s"`, `30s","--fast"`}}, "args: [--fast]", 1},
		"a flag with a value": {"", []edit{{web, `"--compress"`, `"--compress","-n","1","-m","1"`}}, `args: [-n, "1", -m, "1"]`, 0},
		"flags as a map":      {"", []edit{{worker, `"serve"`, `"--jobs=2","serve"`}}, `flags: {jobs: "2"}`, 4},
		"a switch":            {"debug: true", []edit{{web, `,"--debug"`, ""}}, "debug: false", 2},
		"behind a switch":     {"", []edit{{web, `"name":"web","res`, `"livenessProbe":{"tcpSocket":{"port":80}},"name":"web","res`}}, "probe: {enabled: true, tcpSocket: {port: 80}}", 0},
		"several limits": {"resources: {requests: {cpu: 1}}", []edit{{web, `"resources":{`, `"resources":{"limits":{"cpu":"2","memory":"1Gi"},`}},
			`resources: {requests: {cpu: 1}, limits: {cpu: "2", memory: 1Gi}}`, 1},
		"over a preset":          {"", []edit{{web, `"resources":{`, `"resources":{"limits":{"memory":"1Gi"},`}}, "resources: {limits: {memory: 1Gi}, requests: {cpu: 100m}}", 2},
		"a default dropped":      {"", []edit{{web, `,"team":"shop"`, ""}}, "podAnnotations: {team: null}", 1},
		"an entry removed":       {"podAnnotations: {a.b/c: d, e: f}", []edit{{web, `"a.b/c":"d",`, ""}}, "podAnnotations: {e: f}", 1},
		"the last entry removed": {"resources: {limits: {cpu: 1}, requests: {cpu: 1}}", []edit{{web, `"limits":{"cpu":1},`, ""}}, "resources: {requests: {cpu: 1}}", 2},
		"YAML in a string":       {"", []edit{{web, `"terminationG`, `"tolerations":[{"operator":"Exists"}],"terminationG`}}, `tolerations: "- operator: Exists"`, 2},
		"only in the schema":     {"", []edit{{web, "usual", "high"}}, "priority: high", 0},
		"one key for two objects": {"nodeSelector: {os: linux}", []edit{{web, `"linux"`, `"plan9"`}, {worker, `"linux"`, `"plan9"`}},
			"nodeSelector: {os: plan9}", 1},
		"only in a template": {"", []edit{{worker, "worker:1", "worker:2"}, {worker, "worker:1", "worker:2"}}, `workerTag: "2"`, 0},
		"several objects": {"", []edit{{web, `"replicas":1`, `"replicas":2`}, {web, `"info"`, `"warn"`}, {worker, `"replicas":1`, `"replicas":4`}},
			"{replicaCount: 2, logLevel: warn, worker: {replicas: 4}}", 4},
		"an override":               {"", []edit{{worker, `"orders"]`, `"orders","now"]`}}, "worker: {command: [work, orders, now]}", 2},
		"a setting in a file":       {"", []edit{{config, "size: 10", "size: 20"}}, "settings: {cache: {size: 20}}", 1},
		"a new YAML setting":        {"", []edit{{config, `size: 10\n`, `size: 10\n  ttl: 5\n`}}, "settings: {cache: {ttl: 5}}", 0},
		"Helm's empty last line":    {"", []edit{{config, `at nine.\n`, `at ten.\n\n`}}, `motd: "Welcome to {{ .Release.Name }}.\nWe open at ten.\n"`, 1},
		"a new key":                 {"", []edit{{config, `"basic"`, `"basic","size":"s"`}}, "extraData: {size: s}", 0},
		"a new line":                {"", []edit{{config, `fixed\n`, `fixed\nport = 80\n`}}, `ini: {port: "80"}`, 0},
		"a text with tpl":           {"", []edit{{config, "at nine", "at ten"}}, `motd: "Welcome to {{ .Release.Name }}.\nWe open at ten.\n"`, 1},
		"braces that stay text":     {"", []edit{{web, `"shop"`, `"{{ .Team }}"`}}, `podAnnotations: {team: "{{ .Team }}"}`, 2},
		"a number that Helm rounds": {"args: [9007199254740993]", []edit{{web, `"--timeout`, `"--a","--timeout`}}, "args: [9007199254740993, --a]", 0},
		"base64":                    {"", []edit{{config, "c3F1YXJl", "cm91bmQ="}}, "logo: round", 1},
		"a deleted object":          {"", []edit{{"ServiceAccount web", "", ""}}, "account: {create: false}", 1},
		"another spelling":          {"{}", []edit{{web, `"100m"`, `"0.1"`}}, "{}", 0},
	} {
		t.Run(name, func(t *testing.T) {
			problem := s.problem(t, c.values, "", c.edits)
			solution, err := solve.Solve(t.Context(), problem)
			require.NoError(t, err)
			assert.Equal(t, parse(t, c.want), solution.Values)
			assert.Empty(t, solution.Effects)
			assert.Equal(t, parse(t, c.values), problem.Request.Values, "the given values stay as they are")
			if c.renders > 0 {
				assert.LessOrEqual(t, s.renders, c.renders)
			}
		})
	}
}

func TestOtherEffectsAreNamed(t *testing.T) {
	s := openShop(t)
	for _, c := range []struct {
		edit         edit
		values, want string
	}{
		{edit{web, `"replicas":1`, `"replicas":10`}, "replicaCount: 10", "creates PodDisruptionBudget web"},
		{edit{worker, "worker:1", "worker:2"}, `workerTag: "2"`, "changes spec.template.spec.containers[name=token].image of Deployment worker"},
		// Before a subcommand, a flag may mean something else.
		{edit{worker, `"serve"`, `"serve","--jobs=2"`}, `flags: {jobs: "2"}`, "changes spec.template.spec.containers[name=worker].args of Deployment worker"},
		{edit{web, `"north"}`, `"north"},{"name":"A","value":"$(REGION)"}`}, "extraEnv: [{name: A, value: $(REGION)}]", "changes spec.template.spec.containers[name=web].env of Deployment web"},
	} {
		solution, err := solve.Solve(t.Context(), s.problem(t, "", "", []edit{c.edit}))
		require.NoError(t, err, c.want)
		assert.Equal(t, parse(t, c.values), solution.Values)
		assert.Equal(t, "["+c.want+"]", fmt.Sprint(solution.Effects))
	}
}

func TestRefusals(t *testing.T) {
	s := openShop(t)
	const password = "dbPassword: hunter2hunter2"
	for name, c := range map[string]struct {
		values, secretValues string
		edits                []edit
		want                 string
	}{
		"fixed in a helper": {"", "", []edit{{web, ":45", ":60"}},
			"spec.template.spec.terminationGracePeriodSeconds: no value of the chart gives this edit (shop/templates/_helpers.tpl:9)"},
		"a fixed variable":              {"", "", []edit{{web, "north", "south"}}, "env[name=REGION].value: no value of the chart gives this edit (shop/templates/web.yaml:37)"},
		"one of two edits":              {"", "", []edit{{web, `"replicas":1`, `"replicas":2`}, {web, "north", "south"}}, "REGION"},
		"a new order":                   {"", "", []edit{{web, `"--compress","--timeout=30s"`, `"--timeout=30s","--compress"`}}, "no value"},
		"against the schema":            {"", "", []edit{{web, `"replicas":1`, `"replicas":51`}}, `refuses this edit in the value replicaCount: shop/values.schema.json: the value replicaCount breaks the schema's rule "maximum"`},
		"only an empty line":            {"", "", []edit{{config, `fixed\n`, `fixed\n\n`}}, "app.ini"},
		"it would repeat a key":         {"", "", []edit{{config, "basic", "full"}}, "data.edition: no value"},
		"always rendered":               {"", "", []edit{{worker, "", ""}}, "no value of the chart turns this object off (shop/templates/worker.yaml)"},
		"it would mute a value":         {"worker: {queue: mail}", "", []edit{{worker, `"mail"]`, `"mail","now"]`}}, "command: no value"},
		"a template that prints itself": {"", "", []edit{{config, `Welcome to app.\nWe open at nine.`, `{{ .Values.motd }}`}}, "data.motd"},
		"a Secret":                      {"", "", []edit{{"Secret web", "made-by", "hunter2"}}, "a Secret's values are never written"},
		"a value from a Secret":         {password, password, []edit{{worker, "hunter2hunter2", "hunter3hunter3"}}, "the value dbPassword comes from a Secret"},
		"a copy of that value":          {password, password, []edit{{web, `"info"`, `"db:hunter2hunter2@host"`}}, "would put a Secret's value into Git"},
		"a list with it":                {password, password, []edit{{worker, `hunter2"]`, `hunter2","now"]`}}, "command: "},
		"a list from a Secret":          {"extraEnv: [{name: A, value: hunter2}]", "extraEnv: [{name: A, value: hunter2}]", []edit{{web, `"north"}`, `"north"},{"name":"B"}`}}, "extraEnv comes from a Secret"},
		"a rendered Secret's":           {"", "", []edit{{web, `"info"`, `"made-by-the-chart"`}}, "would put a Secret's value into Git"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := solve.Solve(t.Context(), s.problem(t, c.values, c.secretValues, c.edits))
			var refusal *solve.Refusal
			require.ErrorAs(t, err, &refusal)
			assert.Equal(t, c.edits[0].object, refusal.Key.String())
			assert.Contains(t, err.Error(), c.want)
			assert.NotContains(t, err.Error(), "hunter")
		})
	}
}

func TestARandomTextIsNeverCopiedIntoValues(t *testing.T) {
	_, err := solve.Solve(t.Context(), openShop(t).problem(t, "", "", []edit{{worker, `"],"image":"example.com/shop/worker:1","name":"token"`, `","-v"],"image":"example.com/shop/worker:1","name":"token"`}}))
	assert.ErrorAs(t, err, new(*solve.Refusal))
}

// Whatever one set of values renders is reached from any other, and a render of the answer proves it.
func TestRenderedEditsAreFoundAgain(t *testing.T) {
	s := openShop(t)
	choices := [][]string{
		{"replicaCount: 2", "replicaCount: 5"},
		{"image: {tag: 2.0.0}", "image: {repository: other}"},
		{"logLevel: warn", "logLevel: error"},
		{"args: [--a]", "args: [--a, --b=1]", "args: [--b=2]"},
		{"extraEnv: [{name: A, value: a}]", "extraEnv: [{name: A, value: b}, {name: B, value: a}]"},
		{"env: {A: a}", "env: {A: b, B: a}"},
		{"resources: {limits: {cpu: 1}}", "resources: {limits: {cpu: 2, memory: 1Gi}}"},
		{"podAnnotations: {a: b}", "podAnnotations: {team: null}"},
		{"settings: {cache: {size: 1}}", "settings: {cache: {size: 2}}"},
	}
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		draw := func() (text string) {
			for _, options := range choices {
				if i := random.IntN(2 * len(options)); i < len(options) {
					text += options[i] + "\n"
				}
			}
			return text
		}
		from, to := draw(), draw()
		problem := s.problem(t, from, "", []edit{{web, "{", "{"}})
		wanted, err := s.Render(t.Context(), render.Request{Name: "app", Values: parse(t, to)})
		require.NoError(t, err)
		for _, o := range wanted.Objects {
			if !o.Key.IsSecret() {
				problem.Edits[o.Key] = o.Content
			}
		}
		solution, err := solve.Solve(t.Context(), problem)
		require.NoError(t, err, "from\n%sto\n%s", from, to)
		got, err := s.Render(t.Context(), render.Request{Name: "app", Values: solution.Values})
		require.NoError(t, err)
		require.Len(t, got.Objects, len(wanted.Objects))
		for i, o := range got.Objects {
			require.Equal(t, wanted.Objects[i].Content, o.Content, "from\n%sto\n%s", from, to)
		}
	}
}
