package plan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
)

// helmManager is known by its name, as scene.content cannot spell Helm's mark.
const helmManager = "helm-controller"

// renderedBy makes the document a chart's. An object that has a base got it from revision 1.
func renderedBy(change func(*scene, *object.Release)) func(*scene) {
	return func(s *scene) {
		r := &object.Release{Name: "app/web"}
		change(s, r)
		s.Helm, s.Release = true, ReleaseStanding{Described: true, Current: true}
		if s.Documents != nil {
			s.Documents[0].Release = r
		}
		if s.state.Base != (Base{}) && s.state.Origin == (Origin{}) {
			s.state.Origin = Origin{Release: r.Name, Applied: r.Applied, Revision: min(r.Revision, 1)}
		}
	}
}

func installed(revision int, fields string) func(*scene) {
	return all(managedBy(intent.Helm), renderedBy(func(s *scene, r *object.Release) { r.Revision, r.Installed = revision, s.content(fields) }))
}

var (
	appliedChart = renderedBy(func(_ *scene, r *object.Release) { r.Applied = true })
	argoChart    = all(managedBy(intent.ArgoCD), renderedBy(func(*scene, *object.Release) {}))
)

func variant(fields string) func(*scene) {
	return func(s *scene) { s.Documents[0].Release.Variant = s.content(fields) }
}

func secret(text string) func(*scene) {
	return func(s *scene) { s.Documents[0].Release.Secrets = []string{text} }
}

func TestAReleaseThatAnotherToolInstalls(t *testing.T) {
	edited, untouched := setBy(managers{helmManager: "b", "kubectl": "a"}), setBy(managers{helmManager: "a b"})
	for _, c := range []struct {
		name, base, git, live string
		given                 func(*scene)
		phase                 Phase
		// want is the commit, and says a part of the note.
		want, says string
	}{
		{"an edit is committed", "a=1 b=1", "a=1 b=1", "a=2 b=1", all(edited, installed(1, "a=1 b=1")), Pending, "a=2 b=1", ""},
		{"also from before the first contact", "", "a=1 b=2", "a=2 b=1", all(edited, installed(1, "a=1 b=1")), Pending, "a=2 b=2", ""},
		{"also a removal", "a=1 b=1", "a=1 b=1", "b=1", all(setBy(managers{helmManager: "b"}), installed(1, "a=1 b=1")), Pending, "b=1", ""},
		{"a commit is not applied", "a=1 b=1", "a=2 b=1", "a=1 b=1", all(untouched, installed(1, "a=1 b=1")), Drifted, "", "the next upgrade installs"},
		{"nor undone at first contact", "", "a=2 b=1", "a=1 b=1", all(untouched, installed(1, "a=1 b=1")), Drifted, "", "the next upgrade installs"},
		{"nor undone for an edit of its field", "a=1 b=1", "a=2 b=1", "a=3 b=1", all(edited, installed(1, "a=1 b=1")), Conflicted, "", ""},
		{"unless it was installed before the edit", "a=1 b=1", "a=2 b=1", "a=3 b=1", all(edited, installed(2, "a=2 b=1")), Pending, "a=3 b=1", ""},
		{"a reverted commit stays so, though the edit outlives an upgrade", "a=1 b=1", "b=1", "a=1 b=1", all(edited, installed(2, "b=1")), Drifted, "", ""},
		{"a revert by drift detection is no one's edit", "a=2 b=1", "a=2 b=1", "a=1 b=1", all(untouched, installed(1, "a=1 b=1")), Skipped, "", "data.a"},
		{"nor what an upgrade removes", "a=1 b=1", "a=1 b=1", "b=1", all(setBy(managers{helmManager: "b"}), installed(2, "b=1")), Skipped, "", "data.a"},
		{"nor what the server adds", "", "a=1 b=1", "a=1 b=1 c=1", all(untouched, installed(1, "a=1 b=1")), InSync, "", ""},
		{"a deleted object changes no value", "a=1", "a=1", "", renderedBy(func(_ *scene, r *object.Release) { r.Revision = 1 }), Drifted, "", ""},
		{"one that is no longer rendered is not pruned", "a=1 b=1", "", "a=2 b=1", all(edited, installed(1, "")), Drifted, "", "no longer renders"},
		{"includeManaged does not apply it", "a=1 b=1", "a=2 b=1", "a=1 b=1", all(untouched, installed(1, "a=1 b=1"), func(s *scene) { s.IncludeManaged = true }), Drifted, "", ""},
		{"nothing is written while it does not match", "a=1 b=1", "a=1 b=1", "a=2 b=1", all(edited, installed(1, "a=1 b=1"), func(s *scene) { s.Release.Current = false }), Idle, "", ""},
		{"an object of no known release gets no file", "", "", "a=1", all(managedBy(intent.Helm), func(s *scene) { s.Helm, s.IncludeManaged = true, true }), Idle, "", ""},

		{"a random field is left out", "a=1 b=1", "a=1 b=1", "a=2 b=7", all(edited, installed(1, "a=1 b=1"), variant("a=1 b=2")), Pending, "a=2 b=1", ""},
		{"an edit of a secret one is refused", "a=1 b=1", "a=1 b=1", "a=2 b=1", all(edited, installed(1, "a=1 b=1"), variant("a=9 b=1")), Failed, "", "data.a is not committed"},
		{"and so is a copy of a secret", "a=1 b=1", "a=1 b=1", "a=x-sesame b=1", all(edited, installed(1, "a=1 b=1"), secret("sesame")), Failed, "", "data.a is not committed"},

		{"Argo CD's object takes an edit", "a=1 b=1", "a=1 b=1", "a=2 b=1", all(edited, argoChart), Pending, "a=2 b=1", ""},
		{"also beside a commit that it has yet to apply", "a=1 b=1", "a=1 b=2", "a=2 b=1", all(edited, argoChart), Pending, "a=2 b=2", ""},
		{"but not if it rendered something else", "a=1 b=1", "a=1 b=1", "a=2 b=7", all(edited, argoChart), Failed, "", "what Argo CD applied at data.b"},
		{"and at first contact the newer side is unknown", "", "a=1 b=1", "a=2 b=1", all(edited, argoChart), Conflicted, "", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene(t, "ConfigMap", c.base, c.git, c.live)
			c.given(s)
			for range 2 {
				s.decide()
				require.Equal(t, c.phase, s.state.Phase, "%+v", s.state.Note)
				assert.Equal(t, s.content(c.want), s.step.Want)
				if c.says != "" {
					assert.Contains(t, s.state.Note.Message, c.says)
				}
				s.restart()
			}
		})
	}
}

func TestAReleaseThatIsApplied(t *testing.T) {
	standing := func(described, current bool) func(*scene) {
		return all(appliedChart, func(s *scene) { s.Release, s.FolderDecides = ReleaseStanding{described, current}, true })
	}
	run(t, "ConfigMap", []row{
		{name: "a commit is applied", base: "a=1", git: "a=2", live: "a=1", given: appliedChart, phase: Writing, action: Apply, want: "a=2"},
		{name: "an edit is committed", base: "a=1", git: "a=1", live: "a=2", given: appliedChart, phase: Pending, action: Commit, want: "a=2"},
		{name: "a random field stays", base: "a=1 r=1", git: "a=2 r=2", live: "a=1 r=1", given: all(appliedChart, variant("a=2 r=3")), phase: Writing, action: Apply, want: "a=2"},
		{name: "a new one is made", base: "a=1", git: "a=1 r=2", live: "a=1", given: all(appliedChart, variant("a=1 r=3")), phase: Writing, action: Apply, want: "a=1 r=2"},
		{name: "what it no longer renders is pruned", base: "a=1", live: "a=1", given: appliedChart, phase: Writing, action: Delete},
		{name: "but not while it fails", base: "a=1", live: "a=1", given: standing(true, false), phase: Idle, recheck: AfterAnyChange},
		{name: "nor once it has left the spec", base: "a=1", live: "a=1", given: standing(false, false), phase: Idle, newBase: dropped},
	})
	keyless := func(s *scene) { s.Encryption = Encryption{Off: true} }
	run(t, "Secret", []row{
		{name: "a Secret is applied without keys", git: "a=MQ==", given: all(keyless, appliedChart), phase: Writing, action: Apply, want: "a=MQ=="},
		{name: "and any other is still skipped", git: "a=MQ==", given: keyless, phase: Skipped, reason: ReasonSecretsSkipped},
	})
}

func TestAFieldWithARandomPart(t *testing.T) {
	s := newScene(t, "Secret", "url=b25l", "url=b25l", "url=b25l")
	renders := func(git, fixed string) {
		s.setGit(git)
		appliedChart(s)
		if fixed != "" {
			variant(fixed)(s)
		}
		s.restart()
	}
	renders("url=dHdv", "url=AAAA")
	s.expect(InSync, Nothing)
	renders("url=c2l4", "url=BBBB")
	s.expect(Failed, Nothing)
	assert.Equal(t, ReasonRandomValueKept, s.state.Note.Reason)
	s.setLive("url=dGVu")
	s.expect(InSync, Nothing)
	renders("url=Z2l0", "")
	s.expect(Writing, Apply)
}

func TestAReleasesSecretsAreNotShown(t *testing.T) {
	s := newScene(t, "ConfigMap", "a=1-sesame", "a=2-sesame", "a=3-sesame")
	all(appliedChart, secret("sesame"))(s)
	s.choose(v1alpha1.SideCluster)
	assert.Equal(t, []v1alpha1.FieldConflict{{Path: "data.a", Base: "(redacted)", Git: "(redacted)", Cluster: "(redacted)"}}, s.state.Conflict.Fields)
	s.expect(Pending, Commit)
	assert.NotContains(t, s.step.Describe().Subject, "sesame")
	assert.NotContains(t, s.state.NotWritable("", errDown).Note.Message, "sesame")
}

// valuesScene is a pipeline's release, whose values are under data.
type valuesScene struct {
	*scene
	record object.Release
}

func newValuesScene(t *testing.T, git, inHelm string) *valuesScene {
	s := &valuesScene{scene: newScene(t, "Release", "", "", ""), record: object.Release{Name: "app/web"}}
	s.Key, s.Visibility, s.Release = object.ValuesKey("app", "web"), Unserved, ReleaseStanding{Described: true, Current: true}
	s.record.Revision, s.record.Installed = 1, s.content(inHelm)
	s.commit(git)
	return s
}

func (s *valuesScene) commit(fields string) {
	s.setGit(fields)
	s.look()
}

func (s *valuesScene) upgrade(fields string)  { s.install(fields, false) }
func (s *valuesScene) rollback(fields string) { s.install(fields, true) }

func (s *valuesScene) install(fields string, rolledBack bool) {
	s.record.Revision, s.record.Installed, s.record.RolledBack = s.record.Revision+1, s.content(fields), rolledBack
	s.look()
}

func (s *valuesScene) look() {
	r := s.record
	for _, change := range s.Schema.Diff(s.document().Object(), r.Installed.Object()) {
		if change.Added {
			r.Withheld = append(r.Withheld, change.Path)
		}
	}
	s.Documents[0].Release = &r
	s.restart()
	s.decide()
}

func TestThePipelinesValues(t *testing.T) {
	for _, c := range []struct {
		name string
		// steps start with Git and Helm at "a=1 b=1".
		steps string
		phase Phase
		want  string
		held  int
	}{
		{"--set is committed", "helm a=2 b=1", Pending, "a=2 b=1", 0},
		{"a commit waits for its upgrade", "git a=2 b=1", Drifted, "", 0},
		{"which agrees", "git a=2 b=1; helm a=2 b=1", InSync, "", 0},
		{"a rollback is committed", "git a=2 b=1; helm a=2 b=1; rollback a=1 b=1", Pending, "a=1 b=1", 0},
		{"also of a new key", "git a=1 b=1 c=1; helm a=1 b=1 c=1; rollback a=1 b=1", Pending, "a=1 b=1", 0},
		{"an upgrade without the files removes nothing", "helm a=2", Pending, "a=2 b=1", 1},
		{"nor does the next", "helm a=1; helm a=1", InSync, "", 1},
		{"and one with them mends it", "helm a=1; helm a=1 b=1", InSync, "", 0},
		{"a key that Git has removed is not held", "git a=1; helm a=1", InSync, "", 0},
		{"nor one that is not installed yet", "git a=1 b=1 c=1; helm a=1 b=1", Drifted, "", 0},
		{"a commit outlasts --set of another key", "git a=2 b=1; helm a=1 b=2", Pending, "a=2 b=2", 0},
		{"and of the same", "git a=2 b=1; helm a=3 b=1", Conflicted, "", 0},
		{"and an upgrade to an earlier commit", "git a=2 b=1; git a=3 b=1; helm a=2 b=1", Drifted, "", 0},
		{"also if it was reverted", "git a=2 b=1; git a=1 b=1; helm a=2 b=1", Drifted, "", 0},
		{"but only once", "git a=2 b=1; git a=1 b=1; helm a=2 b=1; helm a=1 b=1; helm a=2 b=1", Pending, "a=2 b=1", 0},
		{"a new key is held", "helm a=1 b=1 c=1", InSync, "", 1},
		{"and holds no other", "helm a=2 b=1 c=1 d=1", Pending, "a=2 b=1", 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newValuesScene(t, "a=1 b=1", "a=1 b=1")
			for step := range strings.SplitSeq(c.steps, "; ") {
				side, fields, _ := strings.Cut(step, " ")
				map[string]func(string){"git": s.commit, "helm": s.upgrade, "rollback": s.rollback}[side](fields)
			}
			assert.Equal(t, c.phase, s.state.Phase)
			assert.Equal(t, s.content(c.want), s.step.Want)
			assert.Len(t, s.state.HeldValues, c.held)
		})
	}
}

func TestAHeldValueIsAllowedByItself(t *testing.T) {
	s := newValuesScene(t, "a=2", "a=1 c=1 d=1")
	require.Equal(t, Drifted, s.state.Phase, "at first contact a difference is Git's")
	require.Len(t, s.state.HeldValues, 2)
	s.Allowed = []string{s.state.HeldValues[0].ID}
	s.look()
	assert.Equal(t, s.content("a=2 c=1"), s.step.Want)
	assert.True(t, s.step.Chosen)

	s.upgrade("a=1 c=other d=1")
	assert.Len(t, s.state.HeldValues, 2, "the answer was for one revision")
}

func TestAHeldRemovalIsAllowed(t *testing.T) {
	s := newValuesScene(t, "a=1 b=1", "a=1 b=1")
	s.upgrade("a=1")
	require.Len(t, s.state.HeldValues, 1)
	s.Allowed = []string{s.state.HeldValues[0].ID}
	s.look()
	assert.Equal(t, s.content("a=1"), s.step.Want)
}

func TestRestoredValuesAreNotCommitted(t *testing.T) {
	s := newValuesScene(t, "a=1", "a=1")
	s.commit("a=2")
	s.upgrade("a=2")
	s.record.Revision = 0
	s.upgrade("a=1")
	assert.Equal(t, Drifted, s.state.Phase)
}

func TestAConflictOfValuesIsResolved(t *testing.T) {
	for side, phase := range map[v1alpha1.Side]Phase{v1alpha1.SideGit: Drifted, v1alpha1.SideCluster: Pending} {
		s := newValuesScene(t, "a=1", "a=1")
		s.commit("a=2")
		s.upgrade("a=3")
		s.choose(side)
		s.look()
		assert.Equal(t, phase, s.state.Phase, side)
	}
}

func TestGitsValueWinsOverSetWithoutLosingTheOtherKeys(t *testing.T) {
	s := newValuesScene(t, "a=1 b=1", "a=1 b=1")
	s.commit("a=2 b=1")
	s.upgrade("a=3 b=2")
	s.choose(v1alpha1.SideGit)
	s.look()
	assert.Equal(t, s.content("a=2 b=2"), s.step.Want)
	assert.Empty(t, s.step.Archive)
}
