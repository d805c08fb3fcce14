package plan

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
)

// This file runs each hook once for each change. A launch is stored before its object is created, and its outcome before that is deleted.

// minHookTTL keeps a finished Job until its outcome has been seen, also across a restart.
const minHookTTL = 5 * time.Minute

// Hooks is what a target stores of its hooks. It is stored as JSON, so the names of its fields are fixed.
type Hooks struct {
	// Change counts the changes that hooks were to run for.
	Change int64 `json:"change,omitempty"`
	// Open is set until the last change is complete.
	Open bool `json:"open,omitempty"`
	// Launches has the last one of each hook in each of its stages.
	Launches []Launch `json:"launches,omitempty"`
}

// Launch is one run of a hook.
type Launch struct {
	Key    object.Key `json:"key"`
	Stage  Stage      `json:"stage"`
	Change int64      `json:"change,omitempty"`
	// Digest stands for the document, and Name and Mark are the object's.
	Digest  string  `json:"digest,omitempty"`
	Name    string  `json:"name,omitempty"`
	Mark    string  `json:"mark,omitempty"`
	At      int64   `json:"at,omitempty"`
	Outcome Outcome `json:"outcome,omitempty"`
	Message string  `json:"message,omitempty"`
}

// Outcome is how far a Launch has come.
type Outcome string

// The outcomes.
const (
	// HookStarting has not been seen in the cluster yet.
	HookStarting  Outcome = "Starting"
	HookRunning   Outcome = "Running"
	HookSucceeded Outcome = "Succeeded"
	HookFailed    Outcome = "Failed"
	// HookLost went before its end was seen.
	HookLost Outcome = "Lost"
)

// Equal reports whether both would be stored alike.
func (h Hooks) Equal(other Hooks) bool {
	return h.Change == other.Change && h.Open == other.Open && slices.Equal(h.Launches, other.Launches)
}

// Last returns a hook's last launch in a stage, which is empty if there was none.
func (h Hooks) Last(key object.Key, stage Stage) Launch {
	for _, l := range h.Launches {
		if l.Key == key && l.Stage == stage {
			return l
		}
	}
	return Launch{Key: key, Stage: stage}
}

// With returns the hooks with a launch in place of the last one.
func (h Hooks) With(launch Launch) Hooks {
	h.Launches = append(slices.DeleteFunc(slices.Clone(h.Launches), func(l Launch) bool { return l.Key == launch.Key && l.Stage == launch.Stage }), launch)
	return h
}

// Begin makes every hook due. It forgets those that have no document.
func (h Hooks) Begin(documented func(object.Key) bool) Hooks {
	return Hooks{Change: h.Change + 1, Open: true, Launches: slices.DeleteFunc(slices.Clone(h.Launches), func(l Launch) bool { return !documented(l.Key) })}
}

// IsChange reports whether a commit that gave an object this document, which may be empty, has the hooks run.
func (h Hooks) IsChange(state State, doc object.Content) bool {
	if state.Phase != Hook {
		return state.Unapplied(doc)
	}
	digest := digestOf(string(doc))
	return PlaceOf(doc).Stage != SyncFail && !slices.ContainsFunc(h.Launches, func(l Launch) bool { return l.Digest == digest })
}

func digestOf(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }

// HookObject is what the cluster has under the name of a launch.
type HookObject struct {
	Mark        string
	Terminating bool
	// Outcome is HookRunning, HookSucceeded or HookFailed.
	Outcome Outcome
	Message string
	// Stuck is set if it is running, but its pods cannot.
	Stuck bool
}

// HookAction is what to do about a hook, once its Launch is stored.
type HookAction int

// The actions.
const (
	HookWatch HookAction = iota
	// HookStart has Start called, and then the object created.
	HookStart
	HookCreate
	HookDelete
	// HookDone leaves nothing to do before the next change.
	HookDone
)

// ObjectName returns the name under which to look for the launch's object, or "" if there can be none.
func (l Launch) ObjectName(doc object.Content) string {
	if isNameless(&unstructured.Unstructured{Object: doc.Object()}) {
		return l.Name
	}
	return l.Key.Name
}

// Decide takes a hook whose turn in this change has come. found is nil if there is no object.
func (l Launch) Decide(change int64, doc object.Content, found *HookObject, now time.Time) (Launch, HookAction) {
	ours := found != nil && found.Mark == l.Mark && l.Mark != ""
	policy := annotation(doc, argoDeletePolicy)
	ttl, expires := intent.TimeToLive(doc)
	if ours && l.Change == change && l.Outcome != HookSucceeded {
		l.Outcome, l.Message = found.Outcome, clip(found.Message, maxMessage)
	}
	switch due := l.Change != change; {
	case found != nil && found.Terminating && l.Outcome != HookSucceeded:
		return l, HookWatch
	case due && found == nil:
		return l, HookStart
	case due && (found.Terminating || ours && found.Outcome == HookRunning && !found.Stuck && l.Digest == digestOf(string(doc))):
		// A migration is not cut short, unless the commit replaces it.
		return l, HookWatch
	case due, ours && (l.Outcome == HookSucceeded && lists(policy, "HookSucceeded") || l.Outcome == HookFailed && lists(policy, "HookFailed")) && !found.Terminating:
		return l, HookDelete
	case l.Outcome == HookSucceeded || l.Outcome == HookLost:
		return l, HookDone
	case ours:
		return l, HookWatch
	case l.Outcome == HookFailed && found == nil && !expires && !lists(policy, "HookFailed"):
		// Only a person can have deleted it.
		return l, HookStart
	case l.Outcome == HookFailed:
		return l, HookDone
	case l.Outcome == HookStarting && found == nil && (!expires || now.Before(time.Unix(l.At, 0).Add(max(ttl, minHookTTL)))):
		return l, HookCreate
	default:
		l.Outcome, l.Message = HookLost, "it went before its end was seen, so it may or may not have succeeded"
		return l, HookDone
	}
}

// Start returns a new launch. A generated name follows from the mark, so that a second create cannot make a second object.
func (l Launch) Start(change int64, doc object.Content, mark string, now time.Time) Launch {
	const maxPrefix, suffix = 55, 8
	name := l.Key.Name
	if isNameless(&unstructured.Unstructured{Object: doc.Object()}) {
		name = name[:min(len(name), maxPrefix)] + digestOf(mark)[:suffix]
	}
	return Launch{Key: l.Key, Stage: l.Stage, Change: change, Digest: digestOf(string(doc)), Name: name, Mark: mark, At: now.Unix(), Outcome: HookStarting}
}

// Object returns what to create.
func (l Launch) Object(doc object.Content) object.Content {
	u := &unstructured.Unstructured{Object: doc.Object()}
	u.SetName(l.Name)
	u.SetGenerateName("")
	if !strings.Contains(string(doc), `"`+argoHook+`"`) {
		// This keeps it from getting a file of its own.
		_ = unstructured.SetNestedField(u.Object, string(l.Stage), "metadata", "annotations", argoHook)
	}
	if ttl, expires := intent.TimeToLive(doc); expires && ttl < minHookTTL {
		_ = unstructured.SetNestedField(u.Object, int64(minHookTTL.Seconds()), "spec", "ttlSecondsAfterFinished")
	}
	return object.Pack(u.Object)
}

// CreateFailed takes the launch back if the server has refused it for certain.
func (l Launch) CreateFailed(err error) Launch {
	var status apierrors.APIStatus
	if errors.As(err, &status) && status.Status().Code < http.StatusInternalServerError {
		l.Change = 0
	}
	return l
}

// Explain words the error of a request about the hook.
func (l Launch) Explain(err error) string { return explain(l.Key, err) }
