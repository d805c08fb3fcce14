package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
)

var (
	noon    = time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC)
	errDown = errors.New("the server is down")
)

// scene is one object of a target that syncs both ways and prunes.
type scene struct {
	Facts
	t     *testing.T
	state State
	step  Step
	// server has the answers, which reach Facts only when they are asked for.
	server Answers
	asked  []Question
	// cipher is the answer to AskCiphertexts, less the file.
	cipher      Ciphertext
	encryptions int
	// inspected is the live object after AskInspection.
	inspected *intent.Live
}

// newScene takes the three versions as scene.content reads them.
func newScene(t *testing.T, kind, base, git, live string) *scene {
	s := &scene{t: t, server: Answers{
		MayChange: new(true), Definition: &Definition{}, Namespace: &Namespace{}, Obscured: &Obscured{},
		Absence: &AbsenceCheck{Why: Deleted}, Dependents: &Dependents{}, Autoscaler: &Autoscaler{}, Inspection: &Inspection{}, Former: &Former{},
	}}
	s.Key = object.Key{Kind: kind, Namespace: "app", Name: "web"}
	s.Resource = schema.GroupVersionResource{Version: "v1", Resource: strings.ToLower(kind) + "s"}
	s.Rules, s.Now = Rules{ToGit: true, ToCluster: true, Prune: true}, noon
	s.Selects = func(set labels.Set) bool { return set["sync"] != "no" }
	s.Ownership.Created, s.DefinitionKnown, s.NamespaceKnown = noon, true, true
	s.Encryption = Encryption{CanDecrypt: true, Recipients: "age1ours", Used: []string{"age1former", "age1ours"}}
	s.cipher.Decryptable = true
	s.state.Base = Agreed(s.content(base))
	s.setGit(git)
	s.setLive(live)
	return s
}

// content turns "a=1 #label=x @annotation=y" into the object, and "" into none. Annotations get backflow's prefix.
func (s *scene) content(fields string) object.Content {
	if fields == "" {
		return ""
	}
	meta := object.Map{"name": s.Key.Name, "namespace": s.Key.Namespace}
	o := object.Map{"apiVersion": "v1", "kind": s.Key.Kind, "metadata": meta}
	for field := range strings.FieldsSeq(fields) {
		key, value, _ := strings.Cut(field, "=")
		parent, section := o, "data"
		switch key[0] {
		case '#':
			parent, section, key = meta, "labels", key[1:]
		case '@':
			parent, section, key = meta, "annotations", "backflow.dev/"+key[1:]
		}
		if parent[section] == nil {
			parent[section] = object.Map{}
		}
		parent[section].(object.Map)[key] = value
	}
	return object.Pack(o)
}

func (s *scene) document() object.Content {
	if len(s.Documents) == 0 {
		return ""
	}
	return s.Documents[0].Content
}

func (s *scene) setDocument(c object.Content) {
	if s.state.Proposal != nil {
		s.state = s.state.DocumentChanged(s.document(), c)
	}
	s.Documents = nil
	if c != "" {
		s.Documents = []object.Document{{Path: "web.yaml", Line: 3, Version: "v1", Content: c}}
	}
}

func (s *scene) setGit(fields string) { s.setDocument(s.content(fields)) }

func (s *scene) setLive(fields string) {
	s.Live = nil
	if c := s.content(fields); c != "" {
		s.Live = &intent.Live{UID: "uid", ResourceVersion: "7", Intent: c, Labels: labelsOf(c)}
	}
}

// decide answers Decide's questions until it has no more. None may change the state, or come twice.
func (s *scene) decide() {
	s.t.Helper()
	facts, seen := s.Facts, map[string]bool{}
	facts.DryRuns, facts.Ciphertexts = map[object.Content]DryRun{}, map[object.Content]Ciphertext{}
	facts.Validations, s.asked = map[object.Content]Validation{}, nil
	for {
		before := s.state
		before.Ciphertexts, before.Attempts = maps.Clone(before.Ciphertexts), slices.Clone(before.Attempts)
		if before.Proposal != nil {
			before.Proposal = new(*before.Proposal)
		}
		next, step := Decide(facts, s.state)
		require.Equal(s.t, before, s.state, "Decide wrote through the old state")
		if step.Action != Ask {
			s.state, s.step, s.Ownership = next, step, facts.Ownership
			if step.Release {
				s.Ownership.Candidates = slices.DeleteFunc(slices.Clone(s.Ownership.Candidates), isSelf)
			}
			return
		}
		require.Equal(s.t, before, next, "question %d changed the state", step.Question)
		question := fmt.Sprint(step.Question, step.Want)
		require.False(s.t, seen[question], "asked twice: %s", question)
		seen[question], s.asked = true, append(s.asked, step.Question)
		s.answer(&facts, step)
	}
}

func (s *scene) answer(facts *Facts, step Step) {
	switch step.Question {
	case AskMayChange:
		facts.MayChange = s.server.MayChange
	case AskToOwn:
		facts.Ownership.Candidates = append(slices.Clone(facts.Ownership.Candidates), Candidate{Created: noon, Self: true})
	case AskDefinition:
		facts.Definition = s.server.Definition
	case AskNamespace:
		facts.Namespace = s.server.Namespace
	case AskObscured:
		facts.Obscured = s.server.Obscured
	case AskAbsence:
		facts.Absence = s.server.Absence
	case AskAutoscaler:
		facts.Autoscaler = s.server.Autoscaler
	case AskInspection:
		facts.Inspection, facts.Live = s.server.Inspection, s.inspected
	case AskEarlier:
		facts.Earlier = s.server.Earlier
	case AskDependents:
		facts.Dependents = s.server.Dependents
	case AskDryRuns:
		dryRun, given := s.server.DryRuns[step.Want]
		if !given {
			dryRun.Intent = step.Want
		}
		facts.DryRuns[step.Want] = dryRun
	case AskValidations:
		facts.Validations[step.Want] = s.server.Validations[step.Want]
	case AskFormer:
		facts.Former = s.server.Former
	case AskCiphertexts:
		c := s.cipher
		c.Document = s.ciphertext(s.Encryption.Recipients)
		c.File = []byte(c.Document)
		facts.Ciphertexts[step.Want] = c
	}
}

// ciphertext returns a document in the shape of SOPS. As with SOPS, no two are alike.
func (s *scene) ciphertext(recipient string) object.Content {
	s.encryptions++
	value := fmt.Sprintf("ENC[AES256_GCM,data:%d,iv:AA==,tag:AA==,type:str]", s.encryptions)
	o := s.content("a=" + value).Object()
	o["sops"] = object.Map{"mac": value, "version": "3.9.0", "age": []any{object.Map{"recipient": recipient, "enc": "key"}}}
	return object.Pack(o)
}

// expect decides, and checks the phase and the action.
func (s *scene) expect(phase Phase, action Action) {
	s.t.Helper()
	s.decide()
	require.Equal(s.t, phase, s.state.Phase, "phase; note %+v", s.state.Note)
	require.Equal(s.t, action, s.step.Action, "action")
}

// choose answers the object's conflict.
func (s *scene) choose(side v1alpha1.Side) {
	s.t.Helper()
	s.expect(Conflicted, Nothing)
	s.Winners = map[string]v1alpha1.Side{s.state.Conflict.ID: side}
}

// restart keeps only what is stored.
func (s *scene) restart() {
	m := s.state.Memory
	s.state = State{Memory: Memory{Base: m.Base, File: m.File, Deleting: m.Deleting, Restored: m.Restored, Hotfix: m.Hotfix, Origin: m.Origin, Attempts: m.Attempts, Proposal: m.Proposal}}
}

// dropped, as a row's newBase, is no base.
const dropped = "dropped"

// row is one decision. The base must stay as it was, unless newBase is set.
type row struct {
	name, base, git, live string
	given                 func(*scene)

	phase                 Phase
	action                Action
	recheck               Recheck
	coverage              *Coverage
	reason, want, newBase string
	release               bool
	asks, neverAsks       Question
	// says is a part of the note's message.
	says string
}

func run(t *testing.T, kind string, rows []row) {
	t.Helper()
	for _, r := range rows {
		t.Run(r.name, func(t *testing.T) {
			s := newScene(t, kind, r.base, r.git, r.live)
			if r.given != nil {
				r.given(s)
			}
			base := s.state.Base
			if r.newBase != "" {
				base = Agreed(s.content(strings.TrimPrefix(r.newBase, dropped)))
			}
			s.expect(r.phase, r.action)

			var note v1alpha1.Note
			if s.state.Note != nil {
				note = *s.state.Note
				assert.Equal(t, v1alpha1.ObjectID(s.Key), note.ObjectID)
			}
			assert.Equal(t, r.reason, note.Reason)
			assert.Contains(t, note.Message, r.says)
			assert.Equal(t, s.content(r.want), s.step.Want)
			assert.Equal(t, base, s.state.Base)
			assert.Equal(t, r.recheck, s.state.Recheck, "recheck")
			assert.Equal(t, r.release, s.step.Release, "release")
			assert.NotContains(t, s.asked, r.neverAsks)
			if r.asks != 0 {
				assert.Contains(t, s.asked, r.asks)
			}
			if r.coverage != nil {
				assert.Equal(t, *r.coverage, s.state.Coverage, "coverage")
			}
		})
	}
}

func all(settings ...func(*scene)) func(*scene) {
	return func(s *scene) {
		for _, set := range settings {
			set(s)
		}
	}
}

func toGit(s *scene)      { s.ToCluster = false }
func toCluster(s *scene)  { s.ToGit = false }
func preferGit(s *scene)  { s.OnConflict = PreferGit }
func dryRunning(s *scene) { s.DryRun = true }
func registered(s *scene) {
	s.Ownership.Candidates = append(s.Ownership.Candidates, Candidate{Created: noon, Self: true})
}
func visible(v Visibility) func(*scene) { return func(s *scene) { s.Visibility = v } }
