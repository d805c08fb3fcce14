package soak

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
)

// The checker learns everything from the API server and git. It shares no code with the daemon, but that which decrypts a file.

// item is what the checker reads of an object of any kind.
type item struct {
	Kind     string
	Metadata struct{ Name, Namespace, ResourceVersion string }
	Data     map[side]string
	Status   json.RawMessage
}

type targetStatus struct {
	SyncedCommit                                       string
	PendingCount                                       int
	Conditions                                         []condition
	Conflicts, Failures, HeldDeletions, Drift, Skipped []named
}

// inSyncAt reports whether the target says that it is Ready at a commit, with nothing on its way.
func (s targetStatus) inSyncAt(commit string) bool {
	return s.ready().Status == "True" && s.SyncedCommit == commit && s.PendingCount == 0
}

func (s targetStatus) ready() condition {
	if i := slices.IndexFunc(s.Conditions, func(c condition) bool { return c.Type == "Ready" }); i >= 0 {
		return s.Conditions[i]
	}
	return condition{}
}

type condition struct{ Type, Status, Reason string }

// named is an entry of one of the lists in status.
type named struct{ Name, Reason, Message string }

// sighting is one lane as it was seen.
type sighting struct {
	tip string
	// cluster has the objects' data by name.
	cluster   map[string]map[side]string
	status    targetStatus
	rawStatus json.RawMessage
}

// observation is everything as it was seen.
type observation struct {
	lanes map[string]*sighting
	// versions changes with every write to a branch or to an object.
	versions map[string]string
}

func (s *site) observe() (*observation, error) {
	seen := &observation{lanes: map[string]*sighting{}, versions: map[string]string{}}
	for _, l := range s.lanes {
		at := &sighting{tip: l.repo.Tip(branch), cluster: map[string]map[side]string{}}
		seen.lanes[l.name], seen.versions[l.name] = at, at.tip
	}
	out, err := s.Kubectl("", "get", strings.Join(s.resources, ","), "--all-namespaces", "-o", "json")
	if err != nil {
		crds, _ := s.Kubectl("", "get", "crds", "-o", "custom-columns=NAME:.metadata.name,GOING:.metadata.deletionTimestamp,HOLDS:.status.conditions[*].type")
		for _, resource := range s.resources {
			if strings.HasPrefix(resource, "widgets.") {
				// Discovery can lack a CRD that was replaced around a restart. Any write has the server publish it again.
				_, _ = s.Kubectl("", "annotate", "--overwrite", "crd", resource, fmt.Sprint("example.com/nudged=", time.Now().UnixNano()))
			}
		}
		return nil, fmt.Errorf("%w%s", err, crds)
	}
	var list struct{ Items []item }
	if err := json.Unmarshal([]byte(out), &list); err != nil {
		return nil, err
	}
	for _, i := range list.Items {
		m := i.Metadata
		seen.versions[i.Kind+" "+m.Namespace+"/"+m.Name] = m.ResourceVersion
		if i.Kind == "GitTarget" {
			at := seen.lanes[m.Name]
			at.rawStatus = i.Status
			if err := json.Unmarshal(i.Status, &at.status); err != nil {
				return nil, err
			}
		} else if at := seen.lanes[m.Namespace]; at != nil {
			at.cluster[m.Name] = i.Data
		}
	}
	return seen, nil
}
