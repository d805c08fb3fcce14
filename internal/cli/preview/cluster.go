package preview

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/backflow-dev/backflow/internal/cli/terminal"
	"github.com/backflow-dev/backflow/internal/cluster"
	"github.com/backflow-dev/backflow/internal/intent"
	"github.com/backflow-dev/backflow/internal/object"
	"github.com/backflow-dev/backflow/internal/plan"
)

var (
	// lacksRight matches the refusals of RBAC, and not those of a quota, a policy or a webhook.
	lacksRight = regexp.MustCompile(`User ".*" cannot \w+ resource|is attempting to grant RBAC permissions`)
	// missingName finds the object that a refusal says is missing, such as a pod's ServiceAccount or a binding's Role.
	missingName = regexp.MustCompile(`"([^"]+)" not found|with name (\S+) was found`)
)

// dryCluster is the cluster as it would become. A write is sent as a dry run, and its answer is then shown in place of the object.
type dryCluster struct {
	*cluster.View
	listener cluster.Listener
	// asUser is set if the requests have the user's rights, and not the target's.
	asUser   bool
	progress *terminal.Progress
	scope    *cluster.Scope

	mu sync.Mutex
	// writes has the last one of each object that went through, and attempts the last one of all.
	writes, attempts map[object.Key]write
	kinds            newKinds
	// rediscover is set when kinds has changed, and changed when any object has.
	rediscover, changed bool
	// hooks are the objects that were read as a hook's.
	hooks map[object.Key]bool
}

// write is what the target has done to one object, or has tried to.
type write struct {
	schema *intent.Schema
	// before and after are nil for an object that does not exist.
	before, after *intent.Live
	// refused is nil if it went through.
	refused error
	// created is set if the object was to be made, be it anew after its deletion.
	created bool
	// unchecked says why the server's word is missing.
	unchecked string
}

func (c *dryCluster) Refresh(scope *cluster.Scope) bool {
	changed := c.View.Refresh(scope) || c.rediscover
	c.scope, c.rediscover = scope, false
	return changed
}

func (c *dryCluster) Locate(key object.Key) object.Key {
	if r, defined := c.kinds.find(key, ""); defined {
		return locate(key, r, c.scope)
	}
	return c.View.Locate(key)
}

func (c *dryCluster) Get(key object.Key, version string) cluster.Observation {
	seen := c.View.Get(key, version)
	if r, defined := c.kinds.find(key, version); defined && seen.Visibility == plan.Unserved && c.View.Get(key, "").Live == nil {
		switch seen.Resource = r; {
		case !c.scope.Watches(r):
			seen.Visibility = plan.Outside
		case r.Namespaced && key.Namespace == "":
			seen.Visibility = plan.NoNamespace
		default:
			seen.Visibility = plan.Known
		}
	}
	if w, written := c.writes[key]; written && seen.Visibility == plan.Known {
		seen.Live = w.after
	}
	return seen
}

func (c *dryCluster) Apply(ctx context.Context, seen cluster.Observation, change cluster.Write) (*intent.Live, error) {
	w := c.next(seen)
	asked, createsNamespace := change.DryRun, change.CreateNamespace
	change.DryRun, change.CreateNamespace = true, false
	live, err := c.tryApply(ctx, seen, w.before, change)
	if createsNamespace && cluster.LacksNamespace(err) {
		if refusal := c.createNamespace(ctx, seen.Key.Namespace); refusal != nil {
			err = fmt.Errorf("creating its namespace: %w", refusal)
		}
	}
	w.after, w.unchecked, w.created = live, c.excuse(seen.Key, err), w.created || seen.Live == nil
	switch {
	case asked && w.unchecked != "":
		return nil, plan.ErrNoDryRun
	case asked || errors.Is(err, cluster.ErrStale):
		return live, err
	case w.unchecked != "":
		w.after = assumed(seen, change)
		live, err = w.after, nil
	case live == nil:
		w.after, w.refused = assumed(seen, change), err
	}
	c.record(seen.Key, w)
	return live, err
}

// tryApply takes the object as the server has it, which has seen none of the earlier writes.
func (c *dryCluster) tryApply(ctx context.Context, seen cluster.Observation, stored *intent.Live, change cluster.Write) (*intent.Live, error) {
	if seen.Schema == nil {
		return nil, fmt.Errorf("%w before its CRD is applied", plan.ErrNoDryRun)
	}
	if err := c.CheckDryRun(ctx, seen.Resource); err != nil {
		return nil, err
	}
	if seen.Live != nil || stored == nil {
		seen.Live = stored
		return c.View.Apply(ctx, seen, change)
	}
	if err := c.TryCreate(ctx, seen, change.Want); err != nil {
		return nil, err
	}
	return assumed(seen, change), nil
}

func (c *dryCluster) createNamespace(ctx context.Context, name string) error {
	key := object.Key{Kind: "Namespace", Name: name}
	bare := object.Pack(object.Map{"apiVersion": "v1", "kind": key.Kind, "metadata": object.Map{"name": name}})
	seen := cluster.Observation{Key: key, Resource: cluster.Resource{Version: "v1", Plural: "namespaces", Kind: key.Kind}}
	if c.next(seen).created {
		return nil
	}
	_, err := c.View.Apply(ctx, seen, cluster.Write{Want: bare, DryRun: true})
	w := write{after: &intent.Live{Intent: bare}, created: true, unchecked: c.excuse(key, err)}
	if err != nil && w.unchecked == "" {
		return err
	}
	c.record(key, w)
	return nil
}

// assumed returns the object as it would be if the server took the write as it is.
func assumed(seen cluster.Observation, change cluster.Write) *intent.Live {
	want := seen.Schema.Normalize(change.Want.Object())
	if seen.Live == nil {
		live := intent.Summarize(&unstructured.Unstructured{Object: want}, seen.Schema)
		live.Applied = change.Mark
		return live
	}
	live := *seen.Live
	live.Intent = object.Pack(object.Restore(want, live.Intent.Object(), change.Masked))
	return &live
}

func (c *dryCluster) Delete(ctx context.Context, seen cluster.Observation, _ cluster.Write) error {
	w := c.next(seen)
	if w.before != nil {
		err := c.DryRunDelete(ctx, seen)
		if w.unchecked = c.excuse(seen.Key, err); w.unchecked == "" {
			w.refused = err
		}
	}
	c.record(seen.Key, w)
	return w.refused
}

// next returns a write that follows those that the object has had.
func (c *dryCluster) next(seen cluster.Observation) write {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last, written := c.writes[seen.Key]; written {
		return write{schema: seen.Schema, before: last.before, created: last.created, unchecked: last.unchecked}
	}
	return write{schema: seen.Schema, before: seen.Live}
}

func (c *dryCluster) record(key object.Key, w write) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.attempts[key] = w
	c.progress.Show(fmt.Sprintf("Asking the server about change %d: %s", len(c.attempts), key))
	if w.refused != nil {
		return
	}
	c.writes[key], c.changed = w, true
	if w.after != nil && c.kinds.add(key, w.after.Intent) {
		c.rediscover = true
	}
	c.listener.Changed(key)
}

// excuse says why an error of a dry run is no sign that the daemon would be refused, or nothing.
func (c *dryCluster) excuse(key object.Key, err error) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch _, redefined := c.kinds.find(key, ""); {
	case err == nil || errors.Is(err, cluster.ErrStale):
		return ""
	case errors.Is(err, plan.ErrNoDryRun):
		return err.Error()
	case apierrors.IsForbidden(err) && lacksRight.MatchString(err.Error()):
		if c.asUser {
			return "you lack the right to try it"
		}
		return ""
	case redefined && !apierrors.IsForbidden(err):
		return "the server refuses it under its present CRD, which changes first"
	}
	for _, match := range missingName.FindAllStringSubmatch(err.Error(), -1) {
		for other, w := range c.writes {
			comesFirst := cluster.Stage(other) < cluster.Stage(key) && w.before == nil
			if comesFirst && other.Name == match[1]+match[2] && (other.Namespace == "" || other.Namespace == key.Namespace) {
				return fmt.Sprintf("it needs the %s, which is created first", other)
			}
		}
	}
	return ""
}
