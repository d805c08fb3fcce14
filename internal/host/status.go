package host

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode"
)

// The limits of the strictest host.
const (
	maxStatusName        = 255
	maxStatusDescription = 140
)

// Stage is how far a commit has come. The zero Stage is no status at all.
type Stage int

// The stages.
const (
	Pending Stage = iota + 1
	Healthy
	Failed
	// abandoned ends a pending status whose outcome will never be known.
	abandoned
)

// StatusKey names a status of a commit.
type StatusKey struct{ Name, Commit string }

// Status is what a host shows beside a commit.
type Status struct {
	StatusKey
	Stage       Stage
	Description string
}

// StatusName returns the name of a target's statuses. cluster may be empty.
func StatusName(cluster, target string) string {
	name := "backflow/" + strings.TrimPrefix(cluster+"/"+target, "/")
	if len(name) > maxStatusName {
		digest := fmt.Sprintf("-%.4x", sha256.Sum256([]byte(name)))
		name = name[:maxStatusName-len(digest)] + digest
	}
	return name
}

// StatusClient reads and posts statuses. It belongs to one goroutine at a time.
type StatusClient struct{ repository }

// NewStatusClient is New for statuses.
func NewStatusClient(config Config) (*StatusClient, error) {
	r, err := newRepository(config, "read and write commit statuses")
	if err != nil {
		return nil, err
	}
	return &StatusClient{r}, nil
}

// stages returns a commit's latest statuses, by name.
func (c *StatusClient) stages(ctx context.Context, commit string) (map[string]Stage, error) {
	named := map[string]Stage{}
	for stage, name := range c.host.stageNames() {
		named[name] = stage
	}
	stages, newest := map[string]Stage{}, map[string]int64{}
	for item, err := range c.list(ctx, c.root+c.host.statusList(c.config, url.PathEscape(commit))) {
		var s struct {
			ID                           int64
			Context, Name, State, Status string
		}
		if err == nil && json.Unmarshal(item, &s) != nil {
			err = errNotAPI
		}
		if err != nil {
			return nil, fmt.Errorf("reading the statuses of commit %.12s: %w", commit, err)
		}
		// Gitea sorts by whole seconds, so the order does not say which is the latest.
		if name := cmp.Or(s.Context, s.Name); s.ID >= newest[name] {
			stages[name], newest[name] = named[cmp.Or(s.State, s.Status)], s.ID
		}
	}
	return stages, nil
}

func (c *StatusClient) post(ctx context.Context, s Status) error {
	fields := c.host.statusFields(c.config, s)
	fields["state"], fields["description"] = c.host.stageNames()[s.Stage], shortLine(s.Description)
	if _, _, err := c.call(ctx, http.MethodPost, c.root+"/statuses/"+url.PathEscape(s.Commit), fields); err != nil {
		return fmt.Errorf("posting the status %s of commit %.12s: %w", s.Name, s.Commit, err)
	}
	return nil
}

// shortLine makes a text fit for a description. GitHub refuses characters that take four bytes.
func shortLine(text string) string {
	line := []rune(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r > 0xFFFF || !unicode.IsPrint(r) }), " "))
	if len(line) > maxStatusDescription {
		line = append(line[:maxStatusDescription-1], '…')
	}
	return string(line)
}

func (gitHub) statusList(_ Config, commit string) string {
	return "/commits/" + commit + "/statuses?per_page=100"
}

func (gitHub) statusFields(_ Config, s Status) map[string]string {
	return map[string]string{"context": s.Name}
}

func (gitHub) stageNames() map[Stage]string {
	return map[Stage]string{Pending: "pending", Healthy: "success", Failed: "failure", abandoned: "error"}
}

func (gitea) statusList(_ Config, commit string) string {
	return "/commits/" + commit + "/statuses?limit=50"
}

func (gitea) stageNames() map[Stage]string {
	return map[Stage]string{Pending: "pending", Healthy: "success", Failed: "failure", abandoned: "warning"}
}

func (gitLab) statusList(c Config, commit string) string {
	return "/repository/commits/" + commit + "/statuses?" + url.Values{"ref": {c.Into.String()}, "per_page": {"100"}}.Encode()
}

// Without ref, GitLab adds the status to the pipeline of any branch that has the commit.
func (gitLab) statusFields(c Config, s Status) map[string]string {
	return map[string]string{"name": s.Name, "ref": c.Into.String()}
}

func (gitLab) stageNames() map[Stage]string {
	return map[Stage]string{Pending: "pending", Healthy: "success", Failed: "failed", abandoned: "canceled"}
}
