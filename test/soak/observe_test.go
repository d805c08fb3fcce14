package soak

import (
	"encoding/json"
	"fmt"
	"strings"

	"sigs.k8s.io/yaml"
)

// The checker learns everything from kubectl and git, and shares no code with the daemon.

// item is what the checker reads of an object of any kind.
type item struct {
	Kind     string
	Metadata struct{ Name, Namespace, ResourceVersion string }
	Data     map[side]string
	Status   json.RawMessage
}

type targetStatus struct {
	SyncedCommit string
	PendingCount int
	Conditions   []condition
	Conflicts    []conflict
}

type condition struct{ Type, Status string }

type conflict struct{ Name string }

// sighting is one lane as it was seen. Objects are indexed by name.
type sighting struct {
	tip          string
	git, cluster map[string]map[side]string
	status       json.RawMessage
}

// observation is everything as it was seen.
type observation struct {
	lanes map[string]*sighting
	// versions changes with every write to a branch or to an object.
	versions map[string]string
}

func (s *site) observe() (*observation, error) {
	seen := &observation{lanes: map[string]*sighting{}, versions: map[string]string{}}
	resources := "configmaps,secrets,gitproviders,gitbranches,gittargets"
	for _, l := range s.lanes {
		resources += ",widgets." + l.name + ".example.com"
		at, err := l.readBranch()
		if err != nil {
			return nil, err
		}
		seen.lanes[l.name], seen.versions[l.name] = at, at.tip
	}
	out, err := s.Kubectl("", "get", resources, "--all-namespaces", "-o", "json")
	if err != nil {
		crds, _ := s.Kubectl("", "get", "crds", "-o", "custom-columns=NAME:.metadata.name,GOING:.metadata.deletionTimestamp,HOLDS:.status.conditions[*].type")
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
			seen.lanes[m.Name].status = i.Status
		} else if at := seen.lanes[m.Namespace]; at != nil {
			at.cluster[m.Name] = i.Data
		}
	}
	return seen, nil
}

func (l *lane) readBranch() (*sighting, error) {
	at := &sighting{tip: l.repo.Tip(branch), git: map[string]map[side]string{}, cluster: map[string]map[side]string{}}
	// Every line of every file, each after its file's name and a NUL.
	out, err := l.repo.Git("grep", "-z", "-e", "", at.tip, "--", "live")
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for line := range strings.Lines(out) {
		path, text, _ := strings.Cut(line, "\x00")
		files[path] += text
	}
	for path, content := range files {
		var i item
		if err := yaml.Unmarshal([]byte(content), &i); err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if at.git[i.Metadata.Name] != nil {
			return nil, fmt.Errorf("%s: a second document for %s", path, i.Metadata.Name)
		}
		at.git[i.Metadata.Name] = i.Data
	}
	return at, nil
}
