package target

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/backflow-dev/backflow/internal/cluster"
	"github.com/backflow-dev/backflow/internal/health"
	"github.com/backflow-dev/backflow/internal/loops"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/plan"
)

// ReasonHookStarted is announced for each launch.
const ReasonHookStarted = "HookStarted"

// hookGap is the least time between two reads of a hook's object.
const hookGap = 500 * time.Millisecond

// hooks runs a session's hooks. What must survive a crash is in the ledger's Hooks.
type hooks struct {
	s *session
	// list has each hook once for each of its stages, in order.
	list []*hook
}

type hook struct {
	key object.Key
	plan.Place
	doc object.Document
	// trouble is what the last read showed, beyond the outcome.
	trouble *health.Verdict
	// since is when its turn came, and due when to read it next.
	since, due time.Time
	done       bool
}

// follow takes the hooks from the last decisions, and makes them due if a commit has changed something.
func (h *hooks) follow() {
	s, known := h.s, h.list
	if h.list = nil; !s.Waves {
		return
	}
	for key, state := range s.ledger.Unsettled() {
		if state.Phase != plan.Hook {
			continue
		}
		doc := s.ledger.Document(key)
		for _, place := range plan.HookPlaces(doc.Content) {
			next := &hook{key: key, Place: place}
			if at := slices.IndexFunc(known, func(k *hook) bool { return k.key == key && k.Place == place }); at >= 0 {
				next = known[at]
			}
			next.doc, h.list = doc, append(h.list, next)
		}
	}
	slices.SortFunc(h.list, func(a, b *hook) int { return a.key.Compare(b.key) })
	slices.SortStableFunc(h.list, func(a, b *hook) int { return a.Compare(b.Place) })
	edits := s.ledger.TakeEdits()
	// Any commit may be the cure of a failed hook, even one that leaves nothing to apply, such as an undo.
	failed := slices.ContainsFunc(h.list, func(k *hook) bool {
		verdict := h.verdict(k)
		return verdict != nil && verdict.Failed
	})
	if !slices.ContainsFunc(edits, func(key object.Key) bool {
		return failed || s.ledger.Hooks.IsChange(s.ledger.Get(key), s.ledger.Document(key).Content)
	}) {
		return
	}
	s.ledger.Hooks = s.ledger.Hooks.Begin(func(key object.Key) bool { return len(s.ledger.Source.Documents(key)) > 0 })
	for _, k := range h.list {
		*k = hook{key: k.key, Place: k.Place, doc: k.doc}
	}
}

// open reports whether the last change is not complete.
func (h *hooks) open() bool { return h.s.Waves && h.s.ledger.Hooks.Open }

// launch returns a hook's last one, and whether that is for the last change.
func (h *hooks) launch(k *hook) (_ plan.Launch, current bool) {
	l := h.s.ledger.Hooks.Last(k.key, k.Stage)
	return l, l.Change != 0 && l.Change == h.s.ledger.Hooks.Change
}

// verdict is nil for a hook that has succeeded or is not due.
func (h *hooks) verdict(k *hook) *health.Verdict {
	switch l, current := h.launch(k); {
	case !h.open() || k.Stage == plan.SyncFail || current && l.Outcome == plan.HookSucceeded:
		return nil
	case current && (l.Outcome == plan.HookFailed || l.Outcome == plan.HookLost):
		return &health.Verdict{Failed: true, Reason: ReasonHookFailed, Message: fmt.Sprintf("the hook %s has failed: %s", l.Name, l.Message)}
	case k.trouble != nil:
		return k.trouble
	case current:
		return health.Progressing("the hook is running")
	default:
		return &health.Verdict{Reason: ReasonNotApplied, Message: "the hook has yet to run"}
	}
}

// unfinished reports whether the last change has a hook that has not succeeded.
func (h *hooks) unfinished() bool {
	return slices.ContainsFunc(h.list, func(k *hook) bool { return h.verdict(k) != nil })
}

func (h *hooks) obstacles() (found []obstacle) {
	for _, k := range h.list {
		switch verdict := h.verdict(k); {
		case verdict == nil:
		case verdict.Failed:
			message := fmt.Sprintf("%s (%s): %s; all that comes after it waits", k.key, k.Place, k.doc.Release.Hide(verdict.Message))
			found = append(found, obstacle{k.Place, k.key, true, Wait{ReasonHookFailed, message}})
		default:
			found = append(found, obstacle{k.Place, k.key, false, Wait{ReasonWaitingForWave, fmt.Sprintf("waiting for the hook %s (%s) to succeed", k.key, k.Place)}})
		}
	}
	return found
}

// mayStart reports whether it is a hook's turn.
func (h *hooks) mayStart(k *hook) bool {
	front := h.s.order.front
	if k.Stage == plan.SyncFail {
		return h.open() && front != nil && front.failed
	}
	return h.open() && h.s.order.allows(k.Place)
}

// active reports whether a hook's object is to be read from time to time.
func (h *hooks) active(k *hook) bool {
	_, current := h.launch(k)
	return !k.done && (current || h.mayStart(k)) && !h.s.Paused() && h.s.ending == running
}

// due returns when to call run again, or zero.
func (h *hooks) due() (at time.Time) {
	for _, k := range h.list {
		if h.active(k) {
			at = loops.Earliest(at, k.due)
		}
	}
	return at
}

// run comes after the writes of a pass. It reports whether a hook has moved on, so that the order is to be worked out again.
func (h *hooks) run(ctx context.Context) (moved bool, _ error) {
	for _, k := range h.list {
		now := h.s.env.Clock.Now()
		if !h.active(k) || now.Before(k.due) {
			continue
		}
		if k.since.IsZero() {
			k.since = now
		}
		before := h.verdict(k)
		err := h.step(ctx, k)
		k.due = h.s.env.Clock.Now().Add(min(max(now.Sub(k.since)/10, hookGap), maxPodsGap))
		if err != nil {
			return moved, err
		}
		if !health.Same(before, h.verdict(k)) {
			moved, h.s.monitor.stale = true, true
		}
	}
	return moved, nil
}

// step reads a hook's object, has plan decide, and acts. Its error is that of saving the record.
func (h *hooks) step(ctx context.Context, k *hook) error {
	s, doc, now := h.s, k.doc.Content, h.s.env.Clock.Now()
	last, _ := h.launch(k)
	seen := s.cluster.Get(k.key, k.doc.Version)
	if seen.Visibility != plan.Known {
		return nil
	}
	seen.Key.Name, seen.Live = last.ObjectName(doc), nil
	found, err := h.read(ctx, k, &seen)
	if err != nil {
		k.trouble = health.Progressing("reading the hook: " + last.Explain(err))
		return nil
	}
	launch, action := last.Decide(s.ledger.Hooks.Change, doc, found, now)
	if (action == plan.HookStart || action == plan.HookCreate) && !h.mayStart(k) {
		return nil
	}
	if action == plan.HookStart {
		launch = last.Start(s.ledger.Hooks.Change, doc, s.ledger.NewMark(), now)
	}
	if launch != last {
		s.ledger.Hooks = s.ledger.Hooks.With(launch)
	}
	if err := s.ledger.SaveHooks(ctx); err != nil {
		return err
	}
	switch action {
	case plan.HookStart, plan.HookCreate:
		err = h.create(ctx, k, seen, launch)
	case plan.HookDelete:
		err = s.cluster.Delete(ctx, seen, cluster.Write{})
	case plan.HookDone:
		k.done = true
	}
	if err != nil && !errors.Is(err, cluster.ErrStale) && ctx.Err() == nil {
		k.trouble = &health.Verdict{Failed: true, Reason: ReasonHookFailed, Message: "the hook cannot be started: " + launch.Explain(err)}
	}
	return nil
}

// read fills in seen.Live and the hook's trouble. It returns nil if there is no object.
func (h *hooks) read(ctx context.Context, k *hook, seen *cluster.Observation) (*plan.HookObject, error) {
	if k.trouble = nil; seen.Key.Name == "" {
		return nil, nil
	}
	live, verdict, err := h.s.cluster.ReadHook(ctx, *seen)
	if live == nil {
		return nil, err
	}
	seen.Live = live
	found := &plan.HookObject{Mark: live.Applied, Terminating: live.Terminating, Outcome: plan.HookRunning}
	switch {
	case verdict == nil:
		found.Outcome = plan.HookSucceeded
	case verdict.Failed && verdict.Reason == health.ReasonUnhealthy:
		found.Outcome, found.Message = plan.HookFailed, verdict.Message
	case verdict.Failed:
		k.trouble = verdict
	case verdict.Pods != health.Pods{}:
		// Without the right to read them, only the hook's own end counts.
		k.trouble, _ = h.s.cluster.Cause(ctx, k.key.Namespace, verdict.Pods)
	}
	found.Stuck = k.trouble != nil && k.trouble.Failed
	if _, current := h.launch(k); !current {
		// That is the trouble of an earlier change.
		k.trouble = nil
	}
	return found, nil
}

func (h *hooks) create(ctx context.Context, k *hook, seen cluster.Observation, launch plan.Launch) error {
	s := h.s
	seen.Key.Name = launch.Name
	live, err := s.cluster.Apply(ctx, seen, cluster.Write{
		Want: launch.Object(k.doc.Content), Mark: launch.Mark, CreateNamespace: s.mayCreateNamespace(k.key.Namespace),
	})
	if live == nil {
		s.ledger.Hooks = s.ledger.Hooks.With(launch.CreateFailed(err))
		return err
	}
	launch.Outcome, k.since = plan.HookRunning, s.env.Clock.Now()
	s.ledger.Hooks = s.ledger.Hooks.With(launch)
	s.env.Announce(s.Target, ReasonHookStarted, fmt.Sprintf("started the hook %s (%s) for %.7s", seen.Key, k.Place, s.ledger.Commit()))
	logWrites(s.log, "applied", s.ledger.Commit(), []object.Key{seen.Key})
	s.history.wrote(&plan.Step{Action: plan.Apply, Key: seen.Key, Sides: plan.Sides{Git: k.doc.Content}}, k.since)
	return nil
}
