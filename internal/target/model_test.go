package target

import (
	"encoding/base64"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/branch"
	"github.com/backflow-dev/backflow/internal/cluster"
	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/plan"
	"github.com/backflow-dev/backflow/internal/source"
	"github.com/backflow-dev/backflow/internal/source/folder"
	"github.com/backflow-dev/backflow/internal/source/sops"
)

var (
	modelScale = flag.Float64("model.scale", 1, "multiplies the number of seeds of the model test")
	modelSeed  = flag.Int("model.seed", -1, "the only seed to run")
)

// scenario is the setting of a model run.
type scenario struct {
	name                                   string
	seeds                                  int
	reviewed, secret, overlay, holdDeletes bool
	// busy has an operator that keeps changing a field of its own.
	busy bool
	// refusing has a remote that refuses half of all pushes.
	refusing bool
	// waiting has a dependency whose health comes and goes.
	waiting bool
}

var scenarios = []scenario{
	{name: "plain", seeds: 2000},
	{name: "held deletions", seeds: 400, holdDeletes: true},
	{name: "Secrets", seeds: 150, secret: true},
	{name: "overlay", seeds: 40, overlay: true},
	{name: "pull requests", seeds: 400, reviewed: true},
	{name: "a busy field", seeds: 150, busy: true},
	{name: "a busy field under review", seeds: 50, busy: true, reviewed: true},
	{name: "refused pushes", seeds: 100, refusing: true},
	{name: "refused proposals", seeds: 100, refusing: true, reviewed: true},
	{name: "waiting", seeds: 150, waiting: true},
	{name: "waiting under review", seeds: 100, waiting: true, reviewed: true},
	{name: "all but an overlay", seeds: 100, reviewed: true, secret: true, holdDeletes: true},
}

// model plays people against a daemon, in a world in which any write can go wrong. Its seed decides everything.
type model struct {
	scenario
	*fate
	people
	t      *testing.T
	clock  *clocktesting.FakeClock
	names  []string
	window time.Duration
	config Config

	api     *apiServer
	cluster Cluster
	remote  *remote
	host    *gitHost
	files   source.Source
	daemon  *daemon

	trace  []string
	logged strings.Builder
	// broken is the first promise that was not kept.
	broken string
}

func TestModel(t *testing.T) {
	// The heap is tiny, so by default a third of the time would go to collecting it.
	percent := debug.SetGCPercent(2000)
	t.Cleanup(func() { debug.SetGCPercent(percent) })
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			for seed := range int(float64(s.seeds) * *modelScale) {
				if *modelSeed < 0 || *modelSeed == seed {
					play(t, s, seed)
				}
			}
		})
	}
}

func TestTheModelReplaysFromItsSeed(t *testing.T) {
	for _, s := range scenarios {
		for seed := range max(s.seeds/40, 2) {
			require.Equal(t, play(t, s, seed), play(t, s, seed), "%s, seed %d", s.name, seed)
		}
	}
}

// play returns all that happened.
func play(t *testing.T, s scenario, seed int) []string {
	m := newModel(t, s, seed)
	defer func() { require.NoError(t, m.remote.Close()) }()
	for range 60 {
		m.step()
		m.require()
	}
	m.setDependency("")
	m.check()
	m.require()
	return m.trace
}

func newModel(t *testing.T, s scenario, seed int) *model {
	m := &model{
		scenario: s, t: t, clock: clocktesting.NewFakeClock(time.Unix(1e9, 0).UTC()), names: []string{"plain", "other", "mutated"},
		window: time.Duration(seed%3) * 300 * time.Millisecond, trace: []string{fmt.Sprint("seed ", seed)},
		people: people{
			latest: map[string]fields{}, writer: map[string]side{}, written: [2]map[string]string{{}, {}},
			contested: map[string]bool{}, approved: map[string]bool{},
		},
	}
	m.fate = &fate{rng: rand.New(rand.NewPCG(uint64(seed), 1)), faulty: true, meanwhile: m.interleave, log: m.record}
	m.api = &apiServer{
		fate: m.fate, objects: map[object.Key]*intent.Live{}, cache: map[object.Key]*intent.Live{}, lagging: map[object.Key]bool{}, deleting: m.checkDeletion,
	}
	m.remote = &remote{fate: m.fate, Store: must(git.NewStore(nil)), tips: map[git.Branch]*git.Snapshot{}, parents: map[git.Hash][]git.Hash{}, pushing: m.checkPush}
	m.remote.refuses = s.refusing
	m.cluster, m.host = m.api, &gitHost{fate: m.fate}

	everything := []v1alpha1.ResourceRule{{Kinds: v1alpha1.Kinds{Resources: []string{"*"}}}}
	m.config = Config{
		Target: branch.Target{UID: "uid", Path: must(git.ParsePath("live"))}, Generation: 1, Grant: source.NewGrant("base"),
		Scope: must(cluster.NewScope(v1alpha1.GitTargetSpec{Resources: everything}, []string{"app"})),
		Policy: plan.Policy{MaxDeletions: 100, Grace: plan.DeletionGrace, Rules: plan.Rules{
			ToGit: true, ToCluster: true, Prune: true, OnConflict: []plan.Preference{plan.Hold, plan.Hold, plan.PreferGit, plan.PreferCluster}[seed%4],
		}},
	}
	if s.holdDeletes {
		m.config.MaxDeletions = 0
	}
	if s.waiting {
		m.config.Dependencies = &Dependencies{}
	}
	if s.secret {
		key := must(age.GenerateX25519Identity())
		m.names[1], m.config.Keys = "secret", must(sops.ParseKeys([]string{key.Recipient().String()}, map[string][]byte{"a.agekey": []byte(key.String())}))
	}
	m.files = folder.New(source.Options{Path: m.config.Path, Grant: m.config.Grant, Keys: m.config.Keys, Locate: m.api.Locate})
	m.firstCommit()
	m.start()
	return m
}

func (m *model) firstCommit() {
	var files []git.Change
	switch {
	case m.overlay:
		files = []git.Change{
			{Path: "base/plain.yaml", Content: []byte("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: plain\n  namespace: app\ndata:\n  a: v0\n")},
			{Path: "base/kustomization.yaml", Content: []byte("resources:\n- plain.yaml\n")},
			{Path: "live/kustomization.yaml", Content: []byte("resources:\n- ../base\n")},
		}
		m.latest["plain"] = fields{"a": "v0"}
	case m.reviewed:
		files = []git.Change{{Path: "README.md", Content: []byte("A branch to propose changes to.\n")}}
	default:
		return
	}
	m.commit(must(m.remote.tip(mainBranch).With(files)), git.Hash{})
}

func (m *model) record(format string, args ...any) {
	m.trace = append(m.trace, fmt.Sprintf(format, args...))
}

// must may be called from within the daemon, so it only notes a failure.
func (m *model) must(ok bool, format string, args ...any) {
	if !ok && m.broken == "" {
		m.broken = fmt.Sprintf(format, args...)
	}
}

func (m *model) require() {
	m.t.Helper()
	m.must(!strings.Contains(m.logged.String(), "msg=panic"), "a panic: %s", m.logged.String())
	if m.broken != "" {
		m.t.Fatalf("%s\n%s", m.broken, strings.Join(m.trace, "\n"))
	}
}

func (m *model) step() {
	m.clock.Step(time.Duration(m.rng.IntN(600)) * time.Millisecond)
	if m.dead {
		m.start()
	}
	if m.busy {
		m.operate()
	}
	if m.waiting && m.rng.IntN(8) == 0 {
		m.setDependency([]string{"", "recover"}[m.rng.IntN(2)])
	}
	name := m.names[m.rng.IntN(len(m.names))]
	switch dice := m.rng.IntN(30); {
	case dice < 6:
		m.edit(side(m.rng.IntN(2)), name)
	case dice < 9:
		m.log("the watch delivers %s", name)
		m.api.deliver(modelKey(name))
	case dice < 10:
		m.log("crash")
		m.dead = true
	case dice < 12:
		m.review(true)
	case dice < 14:
		m.resolve()
	default:
		if dice < 24 {
			m.api.deliverAll()
		}
		if dice%2 == 0 {
			m.daemon.branch.Notice()
		}
		for range 1 + m.rng.IntN(4) {
			m.stepEither()
		}
	}
}

func (m *model) setDependency(lacks string) {
	if m.waiting {
		m.log("the dependency lacks %q", lacks)
		m.config.Dependencies.Set([]Dependency{{Name: "another", Lacks: lacks}})
		m.daemon.target.wake.Set()
	}
}

// operate changes the busy field. Now and then it does so for long enough, with no crash, that the commits slow down.
func (m *model) operate() {
	m.editBusyField()
	if m.rng.IntN(20) > 0 {
		return
	}
	m.faulty = false
	for range 12 {
		m.editBusyField()
		m.run(600 * time.Millisecond)
	}
	m.faulty = true
}

func (m *model) stepEither() {
	if m.rng.IntN(2) == 0 {
		m.daemon.stepBranch()
	} else {
		m.daemon.stepTarget()
	}
}

// interleave lets people and the daemon's other loop act during a request.
func (m *model) interleave() {
	if !m.faulty || m.dead {
		return
	}
	if m.busy && m.rng.IntN(2) == 0 {
		m.editBusyField()
	}
	switch dice := m.rng.IntN(12); {
	case dice == 0:
		m.edit(side(m.rng.IntN(2)), m.names[m.rng.IntN(len(m.names))])
	case dice < 4:
		m.api.deliverAll()
		m.stepEither()
	}
}

func (m *model) checkDeletion(name string) {
	m.must(!m.holdDeletes || m.approved[name], "%s was deleted with no approval", name)
}

func (m *model) checkPush(b git.Branch, tip *git.Snapshot) {
	for _, c := range must(branch.Difference(m.remote.tip(mainBranch), tip)) {
		m.must(!strings.HasPrefix(c.Path, "base/"), "an overlay's edit changed %s", c.Path)
		if !c.Delete {
			m.checkSecrecy(c.Path, string(must(tip.Read(c.Blob, 1<<20))))
		} else if b == mainBranch && !m.overlay {
			m.checkDeletion(strings.TrimSuffix(c.Path[strings.LastIndex(c.Path, "/")+1:], ".yaml"))
		}
	}
}

func (m *model) checkSecrecy(where, text string) {
	m.must(!strings.Contains(text, secretPrefix) && !strings.Contains(text, base64.StdEncoding.EncodeToString([]byte(secretPrefix))), "%s shows a Secret's value", where)
}

// rest lets the daemon work until it has nothing left to do for a minute, after a busy object's waits.
func (m *model) rest() {
	if m.dead {
		m.start()
	}
	rounds := 4
	if m.busy {
		rounds = 10
	}
	for range rounds {
		m.clock.Step(20 * time.Second)
		m.api.deliverAll()
		for idle, steps := 0, 0; idle < 3 && m.broken == ""; steps++ {
			m.must(steps < 100, "the target never rests")
			m.daemon.stepBranch()
			idle++
			if m.daemon.stepTarget() {
				idle = 0
			}
		}
	}
}

func (m *model) check() {
	m.log("no more faults")
	m.faulty = false
	if m.refusing {
		m.rest()
		m.clock.Step(time.Hour)
	}
	for turns := 0; m.broken == ""; turns++ {
		m.must(turns < 20, "people are never done")
		m.rest()
		if !m.resolve() && !m.review(false) {
			break
		}
	}
	s := m.daemon.target.Report().Status
	m.must(s.PendingCount+s.FailureCount+s.DriftCount+s.ProposedCount+s.HeldDeletionCount == 0 && m.host.open() == nil, "not settled: %+v", s)
	for _, name := range m.names {
		m.checkObject(name, slices.ContainsFunc(s.Conflicts, func(c v1alpha1.Conflict) bool { return c.Name == name }))
	}
	writes, logged := m.writes, m.logged.Len()
	m.rest()
	m.must(m.logged.Len() == logged, "an idle daemon logged %s", m.logged.String()[logged:])
	m.dead = true
	m.rest()
	m.must(m.writes == writes, "%d writes after all was settled", m.writes-writes)
	m.must(m.daemon.target.Report().Status.ConflictCount == s.ConflictCount, "a restart changed the conflicts")
	m.checkSecrecy("the log or the status", fmt.Sprint(m.logged.String(), s, m.host.requests))
}

func (m *model) checkObject(name string, inConflict bool) {
	sides := [2]fields{m.read(inGit, name), m.read(inCluster, name)}
	same := func(a, b fields) bool { return maps.Equal(a, b) && (a == nil) == (b == nil) }
	m.must(!inConflict || m.contested[name], "%s: a false conflict: %v", name, sides)
	m.must(inConflict || same(sides[0], sides[1]), "%s: no conflict, and the sides differ: %v", name, sides)
	m.must(m.contested[name] || same(sides[0], m.latest[name]), "%s: ended as %v, not %v", name, sides[0], m.latest[name])
	for _, field := range modelFields {
		id := name + field
		last := m.written[m.writer[id]][id]
		m.must(!inConflict || last == "" || sides[m.writer[id]][field] == last, "%s: the latest value of %s, %q, is gone: %v", name, field, last, sides)
	}
}
