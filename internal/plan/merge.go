package plan

import (
	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
)

// Base is the last version that both sides agreed on. Each side is compared with
// its own half. The zero Base means that they never agreed.
type Base struct {
	// Git is the document as it was written.
	Git object.Content
	// Cluster is what the server made of it.
	Cluster object.Content
	// Passed lists digests of the documents seen since, which another tool may still be applying.
	// For a Secret that cannot be decrypted it is a receipt instead; see secrets.go. For a Job, see expiry.go.
	Passed string
	// Unsure lists, one to a line, the fields of which it is not known that the sides ever agreed; see merge_unsure.go.
	Unsure string `json:",omitempty"`
	// Ignoring lists, one to a line, the ignored managers whose values the cluster has in place of Git's.
	Ignoring string `json:",omitempty"`
}

// Agreed returns the base of a document that the cluster has as written.
func Agreed(doc object.Content) Base { return Base{Git: doc, Cluster: doc} }

// Preference says which side wins a conflict.
type Preference int

// The preferences.
const (
	Hold Preference = iota
	PreferGit
	PreferCluster
)

// Rules are what a target allows for one object.
type Rules struct {
	ToGit, ToCluster bool
	Prune            bool
	OnConflict       Preference
}

// Sides are the three versions of an object, and how to merge them. An absent side is empty.
type Sides struct {
	Rules
	Schema *intent.Schema
	Base   Base
	// Git is the document as written, and Cluster the live object's intent.
	Git, Cluster object.Content
	// Masked are the ignored and the controller-maintained fields.
	Masked []object.Path

	// undelivered are those of Masked that a commit does not reach either.
	undelivered []object.Path
	// ignoring is the next base's Ignoring.
	ignoring string
	// contested are places that do not merge: the winner of the conflict takes them whole.
	contested []object.Path
	// rematched, unless nil, pairs list items in place of Schema.
	rematched *intent.Schema
	// picked is set when OnConflict is a person's choice.
	picked bool
	// delivered is set for an object of a Helm release that another tool installs.
	delivered bool
}

// result is what a merge calls for. A change on both sides takes two merges: one commits, the next applies.
type result struct {
	Action Action
	Want   object.Content
	// Base is the base afterwards. After an Apply, see Sides.applied instead.
	Base Base
	// Archive is the cluster's losing version, to be committed before Want.
	Archive object.Content
	// Reverted are the cluster's changes that an Apply undoes.
	Reverted []object.Path
	// Fields are those in conflict. There are none when one side deleted the object.
	Fields []field
	// Why explains a conflict that its fields do not.
	Why string
	// Mixed marks the outcome of changes on both sides.
	Mixed bool
	// Partial marks an Apply after which the cluster still has changes of its own. Its Base is set.
	Partial bool
}

// field is a field with its three values; nil is absent.
type field struct {
	Path               object.Path
	Base, Git, Cluster any
	// Unsure is set where Base means nothing.
	Unsure bool
}

func (in Sides) merge() result {
	if in.Git == in.Cluster {
		return result{Base: Agreed(in.Git)}
	}
	c := compare(in)
	switch {
	case c.git.same(c.cluster):
		return result{Base: in.withUnsure(Agreed(in.Git))}
	case in.Git == "":
		return c.onlyInCluster()
	case in.Cluster == "":
		return c.onlyInGit()
	case !c.hasBase():
		return c.firstContact()
	default:
		return c.onBothSides()
	}
}

// applied returns the base after the server answered an Apply with this intent.
func (in Sides) applied(answer object.Content) Base {
	return in.base(in.Git, in.read(answer))
}
