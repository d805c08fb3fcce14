package plan

import (
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/credential"
	"github.com/backflow-dev/backflow/internal/object"
)

// The reasons in a target's status.
const (
	ReasonApplyFailed       = "ApplyFailed"
	ReasonBusy              = "BusyObject"
	ReasonClusterRestored   = "ClusterRestored"
	ReasonConflict          = "Conflict"
	ReasonContentRefused    = "ContentRefused"
	ReasonCredentialHeld    = "CredentialHeld"
	ReasonDeletionsHeld     = "DeletionsHeld"
	ReasonDeleteFailed      = "DeleteFailed"
	ReasonDocumentUnclear   = "DocumentUnclear"
	ReasonDrift             = "Drift"
	ReasonDuplicateDocument = "DuplicateDocument"
	ReasonFight             = "RevertedRepeatedly"
	ReasonExpired           = "Expired"
	ReasonHeld              = "Held"
	ReasonHooksSkipped      = "HooksSkipped"
	ReasonIgnored           = "Ignored"
	ReasonInvalidFile       = "InvalidFile"
	ReasonInvalidHold       = "InvalidHold"
	ReasonInvalidWave       = "InvalidWave"
	ReasonKindNotServed     = "KindNotServed"
	ReasonManagedElsewhere  = "ManagedElsewhere"
	ReasonNamespaceMissing  = "NamespaceMissing"
	ReasonNotDecryptable    = "NotDecryptable"
	ReasonNotSelected       = "NotSelected"
	ReasonNotWritable       = "NotWritable"
	ReasonObjectConflict    = "ObjectConflict"
	ReasonProposalClosed    = "ProposalClosed"
	ReasonRandomValueKept   = "RandomValueKept"
	ReasonReleaseMismatch   = "ReleaseMismatch"
	ReasonSecretsSkipped    = "SecretsSkipped"
	ReasonSetByController   = "SetByController"
	ReasonValuesHeld        = "ValuesHeld"
	ReasonWatchFailed       = "WatchFailed"
)

const maxMessage = 1024

func newNote(key object.Key, doc object.Document, reason, message string) *v1alpha1.Note {
	note := FileNote(doc.Path, doc.Line, reason, doc.Release.Hide(message))
	note.ObjectID = v1alpha1.ObjectID(key)
	return &note
}

// FileNote returns an entry for status, with its message cut to the limit.
func FileNote(path string, line int, reason, message string) v1alpha1.Note {
	return v1alpha1.Note{Path: path, Line: int32(line), Reason: reason, Message: clip(message, maxMessage)}
}

func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit], "") + "..."
}

// explain keeps the server's words about a Secret out of status, as they may quote the request.
func explain(key object.Key, err error) string {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return err.Error()
	}
	s := status.Status()
	if !key.IsSecret() {
		return shortenCauses(err.Error(), s.Details)
	}
	text := fmt.Sprintf("the server answered %d %s", s.Code, s.Reason)
	if s.Details != nil {
		for _, cause := range s.Details.Causes {
			text += fmt.Sprintf("; %s: %s", cause.Field, cause.Type)
		}
	}
	return text + " (its message is withheld, as it may quote the Secret)"
}

// withoutCredentials is for a server's refusal, which may quote both versions of an object.
func withoutCredentials(message string, s Sides) string {
	return append(credential.Find(s.Git.Object()), credential.Find(s.Cluster.Object())...).Hide(message)
}

// shortenCauses cuts the middle out of long causes. The server quotes a whole pod template before it says that it is immutable.
func shortenCauses(message string, details *metav1.StatusDetails) string {
	const head, tail = 60, 180
	if details != nil {
		for _, cause := range details.Causes {
			if text := cause.Message; len(text) > maxMessage/2 {
				message = strings.Replace(message, text, clip(text, head)+strings.ToValidUTF8(text[len(text)-tail:], ""), 1)
			}
		}
	}
	return message
}
