package plan

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	fields "k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/backflow-dev/backflow/internal/object"
)

func waves(s *scene) { s.Waves = true }

func hookJob(metadata, spec string) object.Content {
	return object.Pack(object.Content(fmt.Sprintf(`{"apiVersion":"batch/v1","kind":"Job","metadata":{"name":"web",%s},"spec":{%s}}`, metadata, spec)).Object())
}

func TestPlaces(t *testing.T) {
	place := func(annotations string) Place { return PlaceOf(hookJob(`"annotations":{`+annotations+`}`, "")) }
	inOrder := []Place{
		{},
		place(`"argocd.argoproj.io/hook":"PostSync, PreSync","argocd.argoproj.io/sync-wave":"5"`),
		place(`"backflow.dev/wave":"-1","argocd.argoproj.io/sync-wave":"9"`),
		place(``),
		place(`"argocd.argoproj.io/sync-wave":"2"`),
		{Prune, 2},
		{Prune, -1},
		place(`"argocd.argoproj.io/hook":"PostSync","backflow.dev/wave":"-3"`),
	}
	for i := 1; i < len(inOrder); i++ {
		assert.Negative(t, inOrder[i-1].Compare(inOrder[i]), i)
	}
}

func TestCheckPlace(t *testing.T) {
	document := func(metadata string) func(*scene) { return func(s *scene) { s.setDocument(hookJob(metadata, "")) } }
	const nameless = `"generateName":"web"`
	run(t, "Job", []row{
		{name: "a hook", base: "a=1", given: all(waves, document(`"annotations":{"argocd.argoproj.io/hook":"PreSync"}`)), phase: Hook, newBase: dropped},
		{name: "a generateName", given: all(waves, document(nameless)), phase: Hook},
		{name: "a generateName without waves", base: "a=1", given: document(nameless), phase: Failed, reason: ReasonInvalidFile, newBase: dropped},
		{name: "skipped", given: all(waves, document(`"annotations":{"argocd.argoproj.io/hook":"PostDelete"}`)), phase: Skipped, reason: ReasonHooksSkipped},
		{name: "no number", git: "a=1 @wave=first", given: waves, phase: Failed, reason: ReasonInvalidWave},
		{name: "no number, and no waves", git: "a=1 @wave=first", phase: Writing, action: Apply, want: "a=1 @wave=first"},
	})
}

func TestAWaitingObjectIsProposedBeforeItIsApplied(t *testing.T) {
	s := newScene(t, "ConfigMap", "a=1 b=1", "a=2 b=1", "a=1 b=2")
	s.Review.Required = true
	s.expect(Writing, Apply)
	require.True(t, s.state.NeedsTurn())
	var again bool
	s.state, again = s.state.Wait()
	require.True(t, again)
	s.expect(Pending, Commit)
	assert.Equal(t, s.content("a=2 b=2"), s.step.Want)
	assert.True(t, s.state.NeedsTurn())
	s.state = s.state.Proceed()
	s.expect(Writing, Apply)
}

func TestARevertNeedsNoTurn(t *testing.T) {
	s := newScene(t, "ConfigMap", "a=1", "a=2", "a=3")
	toCluster(s)
	s.expect(Writing, Apply)
	s.state, _ = s.state.Wait()
	s.expect(Waiting, Apply)
	s.setGit("a=1")
	s.expect(Writing, Apply)
	assert.False(t, s.state.NeedsTurn())
}

func TestLaunchDecide(t *testing.T) {
	plain := hookJob(`"annotations":{}`, "")
	expiring := hookJob(`"annotations":{}`, `"ttlSecondsAfterFinished":0`)
	tidy := hookJob(`"annotations":{"argocd.argoproj.io/hook-delete-policy":"HookSucceeded,HookFailed"}`, "")
	ours := func(o Outcome) *HookObject { return &HookObject{Mark: "m", Outcome: o} }
	for name, row := range map[string]struct {
		was    Outcome
		due    bool
		doc    object.Content
		found  *HookObject
		after  time.Duration
		is     Outcome
		action HookAction
	}{
		"due":                          {HookSucceeded, true, plain, nil, 0, HookSucceeded, HookStart},
		"due, with the last object":    {HookSucceeded, true, plain, ours(HookSucceeded), 0, HookSucceeded, HookDelete},
		"due, and still running":       {HookRunning, true, plain, ours(HookRunning), 0, HookRunning, HookWatch},
		"due, running and changed":     {HookRunning, true, tidy, ours(HookRunning), 0, HookRunning, HookDelete},
		"due, and stuck":               {HookRunning, true, plain, &HookObject{Mark: "m", Outcome: HookRunning, Stuck: true}, 0, HookRunning, HookDelete},
		"a crash before the create":    {HookStarting, false, expiring, nil, time.Minute, HookStarting, HookCreate},
		"a crash after the create":     {HookStarting, false, plain, ours(HookRunning), 0, HookRunning, HookWatch},
		"a crash, and it may have run": {HookStarting, false, expiring, nil, time.Hour, HookLost, HookDone},
		"gone while it ran":            {HookRunning, false, plain, nil, 0, HookLost, HookDone},
		"another's in its place":       {HookRunning, false, plain, &HookObject{Outcome: HookSucceeded}, 0, HookLost, HookDone},
		"succeeded":                    {HookRunning, false, plain, ours(HookSucceeded), 0, HookSucceeded, HookDone},
		"succeeded, with a policy":     {HookRunning, false, tidy, ours(HookSucceeded), 0, HookSucceeded, HookDelete},
		"succeeded and gone":           {HookSucceeded, false, plain, nil, 0, HookSucceeded, HookDone},
		"failed":                       {HookRunning, false, plain, ours(HookFailed), 0, HookFailed, HookWatch},
		"failed, and deleted":          {HookFailed, false, plain, nil, 0, HookFailed, HookStart},
		"failed, and expired":          {HookFailed, false, expiring, nil, 0, HookFailed, HookDone},
		"failed, and tidied":           {HookFailed, false, tidy, nil, 0, HookFailed, HookDone},
	} {
		launch, change := Launch{}.Start(1, plain, "m", noon), int64(1)
		if launch.Outcome = row.was; row.due {
			change++
		}
		launch, action := launch.Decide(change, row.doc, row.found, noon.Add(row.after))
		assert.Equal(t, row.is, launch.Outcome, name)
		assert.Equal(t, row.action, action, name)
	}
}

func TestALaunchOfAGeneratedName(t *testing.T) {
	doc := hookJob(`"generateName":"web"`, `"ttlSecondsAfterFinished":0`)
	first := Launch{Key: object.Key{Name: "web"}, Stage: Sync}.Start(1, doc, "m1", noon)
	assert.NotEqual(t, first.Name, first.Start(2, doc, "m2", noon).Name)
	assert.JSONEq(t, `{"apiVersion":"batch/v1","kind":"Job","metadata":{"name":"`+first.Name+`","annotations":{"argocd.argoproj.io/hook":"Sync"}},
		"spec":{"ttlSecondsAfterFinished":300}}`, string(first.Object(doc)))
}

const recreate = " @recreate=enabled"

// refusesField has the server answer any dry run of the document with an error about one field.
func refusesField(path, message string, create error) func(*scene) {
	return func(s *scene) {
		err := apierrors.NewInvalid(schema.GroupKind{Kind: s.Key.Kind}, "web", fields.ErrorList{fields.Forbidden(fields.NewPath(path), message)})
		s.server.DryRuns = map[object.Content]DryRun{s.document(): {Err: err, Create: &TrialCreate{Err: create}}}
	}
}

func TestRecreate(t *testing.T) {
	immutable := refusesField("data.a", "field is immutable", nil)
	for name, row := range map[string]struct {
		kind, base, git, live string
		given                 func(*scene)
		phase                 Phase
		replaces              bool
	}{
		"a commit's change":   {"ConfigMap", "a=1", "a=2" + recreate, "a=1", immutable, Writing, true},
		"no annotation":       {"ConfigMap", "a=1", "a=2", "a=1", immutable, Writing, false},
		"another refusal":     {"ConfigMap", "a=1", "a=2" + recreate, "a=1", refusesField("data.a", "too long", nil), Writing, false},
		"a revert":            {"ConfigMap", "a=1 b=1", "a=1 b=2" + recreate, "a=2 b=1", all(toCluster, immutable), Writing, false},
		"no base":             {"ConfigMap", "", "a=2" + recreate, "a=1", all(toCluster, immutable), Writing, false},
		"a refused create":    {"ConfigMap", "a=1", "a=2" + recreate, "a=1", refusesField("data", "field is immutable", errDown), Failed, false},
		"protected":           {"ConfigMap", "a=1", "a=2 @prune=disabled" + recreate, "a=1", immutable, Failed, false},
		"data that Git lacks": {"PersistentVolumeClaim", "a=1", "a=2" + recreate, "a=1", immutable, Failed, false},
		"an edit goes first":  {"ConfigMap", "a=1 b=1", "a=2 b=1" + recreate, "a=1 b=2", immutable, Pending, false},
	} {
		s := newScene(t, row.kind, row.base, row.git, row.live)
		row.given(s)
		s.decide()
		assert.Equal(t, row.phase, s.state.Phase, name)
		assert.Equal(t, row.replaces, s.step.Replaces, name)
	}
}

func TestOurDeletionIsNeverAPersons(t *testing.T) {
	for _, events := range [][]string{{"answer"}, {"answer", "crash"}, {"crash"}, {"lost", "decide"}, {"crash", "decide", "crash"}} {
		s := newScene(t, "ConfigMap", "a=1", "a=2"+recreate, "a=1")
		s.OnConflict = PreferCluster
		refusesField("data", "field is immutable", nil)(s)
		s.expect(Writing, Apply)
		s.state = s.state.AboutToWrite(noon)
		for _, event := range events {
			switch event {
			case "answer":
				s.state, _ = s.state.Written(nil)
			case "lost":
				s.state = s.state.WriteFailed(Attempt{}, errDown)
			case "crash":
				s.restart()
			case "decide":
				s.decide()
			}
		}
		s.setLive("")
		s.expect(Writing, Apply)
		assert.False(t, s.step.Replaces, events)
		if !slices.Equal(events, []string{"answer", "crash"}) {
			assert.False(t, s.state.NeedsTurn(), events)
		}
	}
}
