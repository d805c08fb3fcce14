package ledger

import (
	"iter"
	"maps"
	"slices"

	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/plan"
	"github.com/backflow-dev/backflow/internal/source"
)

// States has the one State of each object.
//
// Nearly all objects are settled, with their document as their base. Those are packed into a summary and kept
// apart, so that memory stays small and an edit costs nothing for each of them. Only Get and Set know this.
type States struct {
	source  source.Source
	settled map[object.Key]summary
	open    map[object.Key]*plan.State
	// listed is what the record needs of the states, or nil if that may have changed.
	listed *Record
}

type summary struct {
	phase    plan.Phase
	coverage plan.Coverage
	streak   plan.Streak
	seen     *intent.Live
}

func newStates(s source.Source) *States {
	return &States{source: s, settled: map[object.Key]summary{}, open: map[object.Key]*plan.State{}}
}

// Document returns an object's document, or the zero one unless it has exactly one.
func (s *States) Document(key object.Key) object.Document {
	return source.Only(s.source.Documents(key))
}

// Get returns an object's state.
func (s *States) Get(key object.Key) plan.State {
	if state := s.open[key]; state != nil {
		return *state
	}
	doc, known := s.Document(key), s.settled[key]
	memory := plan.Memory{Base: plan.Agreed(doc.Content), File: doc.Path, Pace: plan.Pace{Streak: known.streak}, Seen: known.seen}
	return plan.State{Phase: known.phase, Coverage: known.coverage, Memory: memory}
}

// Set replaces an object's state.
func (s *States) Set(key object.Key, state plan.State) {
	if was := s.Get(key); was.Base != state.Base || was.File != state.File || was.Deleting != state.Deleting ||
		was.Restored != state.Restored || was.Hotfix != state.Hotfix || was.Origin != state.Origin || was.Proposal != state.Proposal || !slices.Equal(was.Attempts, state.Attempts) {
		s.listed = nil
	}
	if !state.Settled() || state.Base != plan.Agreed(s.Document(key).Content) {
		s.unpack(key, state)
		return
	}
	if s.open[key] != nil && len(s.open) == 1 {
		// A map never shrinks, and iterating it costs as much as at its largest.
		s.open = map[object.Key]*plan.State{}
	}
	delete(s.open, key)
	known := summary{state.Phase, state.Coverage, state.Pace.Streak, state.Seen}
	if gone := state.Base == (plan.Base{}); known == (summary{}) || gone && known == (summary{phase: plan.InSync}) {
		delete(s.settled, key)
	} else {
		s.settled[key] = known
	}
}

func (s *States) unpack(key object.Key, state plan.State) {
	delete(s.settled, key)
	s.open[key] = &state
}

// keepBase must come before a change of the object's document.
func (s *States) keepBase(key object.Key) {
	s.unpack(key, s.Get(key))
	s.listed = nil
}

// list returns a record that has only the exceptions, the attempts and the proposals.
func (s *States) list() Record {
	if s.listed != nil {
		return *s.listed
	}
	r := &Record{}
	for key, state := range s.open {
		if e, needed := exceptionOf(key, state.Memory, s.Document(key).Content); needed {
			r.Bases.Exceptions = append(r.Bases.Exceptions, e)
		}
		for _, a := range state.Attempts {
			r.Attempts = append(r.Attempts, attempt{key, a.Mark, a.ResourceVersion, a.Document})
		}
		if state.Proposal != nil {
			r.Proposals = append(r.Proposals, proposal{key, *state.Proposal})
		}
	}
	r.sort()
	s.listed = r
	return *r
}

// Unsettled yields, in no order, every object that has more to it than being in sync or out of scope.
// The caller may Set the object that it is given.
func (s *States) Unsettled() iter.Seq2[object.Key, *plan.State] { return maps.All(s.open) }

// Keys yields every object that has a state or a document, some of them twice.
func (s *States) Keys() iter.Seq[object.Key] {
	return func(yield func(object.Key) bool) {
		for _, keys := range []iter.Seq[object.Key]{s.source.Keys(), maps.Keys(s.settled), maps.Keys(s.open)} {
			for key := range keys {
				if !yield(key) {
					return
				}
			}
		}
	}
}

// Coverage counts the objects of each coverage.
func (s *States) Coverage() (counts [plan.HelmInstalled + 1]int32) {
	for _, known := range s.settled {
		counts[known.coverage]++
	}
	for _, state := range s.open {
		counts[state.Coverage]++
	}
	return counts
}
