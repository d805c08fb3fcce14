package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
)

// Policy is what a GitTarget's spec says about all of its objects.
type Policy struct {
	Rules
	MaxDeletions      int
	IncludeManaged    bool
	CredentialGuard   bool
	DryRun, Suspended bool
	AllowEmpty        bool
	// FolderDecides is set when only an object with a document or a base is synced.
	FolderDecides bool
	// Helm is set when edits of a chart's objects are written as values.
	Helm bool
	// Waves is set when applies go in waves, and hooks are run.
	Waves bool
	// Grace is how long a missing object may take to come back; see DeletionGrace.
	Grace time.Duration
}

// Paused reports whether nothing may be written.
func (p Policy) Paused() bool { return p.DryRun || p.Suspended }

// Circumstances are the facts that all of a target's objects share.
type Circumstances struct {
	Policy
	Now time.Time
	// Commit is the one that the documents are from.
	Commit string
	// Stopping is set for a target's last pass, which writes only to Git.
	Stopping bool
	// Flushing is set while every commit is wanted at once: for a CommitRequest, and in the last pass.
	Flushing bool
	// Gathering is set while some object has only just gone, and Emptying while deletions are held for leaving nothing.
	Gathering, Emptying bool
	// Vacated is set while the folder has no document, and objects that had one remain: it may have been moved.
	Vacated bool
	// Winners are a person's choices, by conflict ID.
	Winners       map[string]v1alpha1.Side
	DeletionsHeld bool
	Encryption    Encryption
	Review        Review
	Restores      Restores
	// Allowed are the IDs of the held credentials that a person lets through.
	Allowed []string
	// Target names the GitTarget.
	Target types.NamespacedName
}

// Facts are everything that a decision depends on, besides the object's State.
type Facts struct {
	Circumstances
	Key object.Key
	// Documents are the object's. More than one is a fault.
	Documents []object.Document

	Visibility Visibility
	// Denied is set when the object is Unknown because the target may not read it.
	Denied bool
	// KindServed is set when it is Unserved only at the document's version.
	KindServed bool
	// DefinedInFolder is set when it is Unserved, and the folder has its kind's CRD.
	DefinedInFolder bool
	// Resource has the API version at which the cluster shows it, and Schema is that version's.
	Resource schema.GroupVersionResource
	Schema   *intent.Schema
	// Live is nil if the object does not exist.
	Live *intent.Live
	// Ignored are the fields of ignoreFields.
	Ignored        []object.Path
	IgnoreManagers []string
	// Selects reports whether the target's selectors cover the object when it has these labels.
	Selects func(labels.Set) bool
	// Named is set unless only a wildcard selects the live object.
	Named     bool
	Ownership Ownership
	// Release is how the one that ReleaseOf names stands.
	Release ReleaseStanding

	Answers
}

// Visibility says whether a target can see an object.
type Visibility int

// The visibilities.
const (
	// Known means that the object, or its absence, is known.
	Known Visibility = iota
	// Unknown means that it cannot be read for now.
	Unknown
	// Outside means that no rule covers the kind or the namespace.
	Outside
	// Unserved means that the cluster has no such kind at that version.
	Unserved
	// NoNamespace means that a document needs a namespace and has none.
	NoNamespace
	// Secret means that it is left alone because its values would reach Git in the clear.
	Secret
)

// Question is a fact that costs a request or a search, and so is gathered only when a rule asks.
type Question int

// The questions. Each is named after the field of Answers that it fills.
const (
	AskMayChange Question = iota + 1
	// AskToOwn has the target registered as a candidate, and Facts.Ownership read again.
	AskToOwn
	AskDefinition
	AskNamespace
	AskObscured
	// AskDryRuns, AskValidations and AskCiphertexts are about the step's Want, and AskFormer is about its API version.
	AskDryRuns
	AskValidations
	AskFormer
	AskCiphertexts
	AskAbsence
	AskEarlier
	// AskDependents has Facts.Ownership read again afterwards, as a target that was waited for may have registered.
	AskDependents
	// AskInspection has Facts.Live read again.
	AskInspection
	AskAutoscaler
)

// Answers are nil until their question is asked, unless they are known already.
type Answers struct {
	// MayChange is whether the target has the right to patch the object.
	MayChange   *bool
	Definition  *Definition
	Namespace   *Namespace
	Obscured    *Obscured
	DryRuns     map[object.Content]DryRun
	Validations map[object.Content]Validation
	Former      *Former
	Ciphertexts map[object.Content]Ciphertext
	Absence     *AbsenceCheck
	Earlier     *EarlierDocuments
	Dependents  *Dependents
	Inspection  *Inspection
	Autoscaler  *Autoscaler

	// DefinitionKnown and NamespaceKnown are set once the UID of the kind's CRD, or of the namespace, is on record.
	DefinitionKnown, NamespaceKnown bool
}

// Definition is how the CRD of the object's kind stands.
type Definition struct {
	// Going is set while it is being deleted, and Replaced if it is not the one that the bases were made under.
	Going, Replaced bool
	// Stands is set for a kind that is Unserved, though the CRD on record is still there.
	Stands bool
	Err    error
}

// Namespace says that the object's namespace was compared with the one on record, unless that failed.
type Namespace struct{ Err error }

// Obscured lists what may be the object's document, in a form that cannot be used.
type Obscured struct {
	// File cannot be read, and is where the document last was or mentions its name.
	File string
	// Ignored has its document, and leaves it out on purpose.
	Ignored string
	// Strays are the documents that name no object that could exist, in order.
	Strays []v1alpha1.Note
}

// AbsenceCheck is the server's own word on an object that the watch no longer has.
type AbsenceCheck struct {
	Why Absence
	Err error
}

// Absence says why an object is missing.
type Absence int

// The absences.
const (
	// Deleted means that someone deleted this very object.
	Deleted Absence = iota
	// Present means that the watch is behind.
	Present
	// WithItsKind means that its CRD is being removed.
	WithItsKind
	// WithItsNamespace means that its namespace is being removed.
	WithItsNamespace
)

// Dependents are those who may still need an object that is to be pruned.
type Dependents struct {
	// StartingUntil is how long to wait for a target that has not run since the daemon started, or zero.
	StartingUntil time.Time
	// SiblingBehind is set while another target of the branch has yet to read a change of its folder.
	SiblingBehind bool
	// User, unless zero, is a live object that names this generated one.
	User object.Key
}
