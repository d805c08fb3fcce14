package host

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
)

type gitHub struct{}

func (gitHub) usualAPI(origin, _ string) string {
	if origin == "https://github.com" || strings.HasSuffix(origin, ".ghe.com") {
		return strings.Replace(origin, "://", "://api.", 1)
	}
	return origin + "/api/v3"
}

// ownerAndName also returns what comes before them, for a server that is not at the root.
func ownerAndName(repository string) (prefix, owner, name string) {
	above := path.Dir("/" + repository)
	return strings.TrimSuffix(path.Dir(above), "/"), path.Base(above), path.Base(repository)
}

func (gitHub) address(api *url.URL, repository string) string {
	_, owner, name := ownerAndName(repository)
	return api.JoinPath("repos", url.PathEscape(owner), url.PathEscape(name)).String()
}

func (gitHub) collection(address string) string { return address + "/pulls" }

func listedState(open bool) string {
	if open {
		return "open"
	}
	return "closed"
}

func (gitHub) search(c Config, open bool) url.Values {
	_, repository := c.Repository.Web()
	_, owner, _ := ownerAndName(repository)
	return url.Values{
		"state": {listedState(open)}, "head": {owner + ":" + c.From.String()}, "base": {c.Into.String()},
		"sort": {"created"}, "direction": {"desc"}, "per_page": {"100"},
	}
}

// pull is a request as GitHub and Gitea give it.
type pull struct {
	Number      int
	URL         string `json:"html_url"`
	Body, State string
	MergedAt    string `json:"merged_at"`
	Head, Base  struct {
		Ref, Label string
		Repo       struct{ ID int64 }
	}
}

func (p pull) request(c Config, from string) (Request, bool) {
	r := Request{Number: p.Number, URL: p.URL, Body: p.Body, State: Closed}
	if p.State == "open" {
		r.State = Open
	} else if p.MergedAt != "" {
		r.State = Merged
	}
	return r, from == c.From.String() && p.Base.Ref == c.Into.String() && p.Head.Repo == p.Base.Repo
}

func (gitHub) decode(c Config, data []byte) (Request, bool, error) {
	var p pull
	err := json.Unmarshal(data, &p)
	r, ours := p.request(c, p.Head.Ref)
	return r, ours, err
}

func (gitHub) opening(c Config, title, body string) map[string]string {
	return map[string]string{"head": c.From.String(), "base": c.Into.String(), "title": title, "body": body}
}

func (gitHub) defaults(context.Context, *session, string) (map[string]string, error) { return nil, nil }

func (gitHub) describing(body string) (string, map[string]string) {
	return http.MethodPatch, map[string]string{"body": body}
}

func (gitHub) closing() (string, map[string]string) {
	return http.MethodPatch, map[string]string{"state": "closed"}
}

// gitea follows GitHub, but cannot search by the source branch.
type gitea struct{ gitHub }

func (gitea) usualAPI(origin, repository string) string {
	prefix, _, _ := ownerAndName(repository)
	return origin + prefix + "/api/v1"
}

func (gitea) search(c Config, open bool) url.Values {
	return url.Values{"state": {listedState(open)}, "base_branch": {c.Into.String()}, "limit": {"50"}}
}

func (gitea) decode(c Config, data []byte) (Request, bool, error) {
	var p pull
	err := json.Unmarshal(data, &p)
	// Once the branch is deleted, only the label still names it.
	r, ours := p.request(c, p.Head.Label)
	return r, ours, err
}

type gitLab struct{}

func (gitLab) usualAPI(origin, _ string) string { return origin + "/api/v4" }

func (gitLab) address(api *url.URL, repository string) string {
	// A server that is not at the root has the same prefix before its API and its projects.
	prefix := strings.TrimSuffix(strings.Trim(api.Path, "/"), "api/v4")
	return strings.TrimRight(api.String(), "/") + "/projects/" + url.PathEscape(strings.TrimPrefix(repository, prefix))
}

func (gitLab) collection(address string) string { return address + "/merge_requests" }

func (gitLab) search(c Config, open bool) url.Values {
	// No one state covers both the merged and the closed.
	state := "all"
	if open {
		state = "opened"
	}
	return url.Values{
		"state": {state}, "source_branch": {c.From.String()}, "target_branch": {c.Into.String()},
		"order_by": {"created_at"}, "sort": {"desc"}, "per_page": {"100"},
	}
}

func (gitLab) decode(c Config, data []byte) (Request, bool, error) {
	var m struct {
		IID                int
		URL                string `json:"web_url"`
		Description, State string
		From               string `json:"source_branch"`
		Into               string `json:"target_branch"`
		FromProject        int64  `json:"source_project_id"`
		IntoProject        int64  `json:"target_project_id"`
	}
	err := json.Unmarshal(data, &m)
	// A request is "locked" while it is being merged, which may yet fail.
	r := Request{Number: m.IID, URL: m.URL, Body: m.Description, State: Open}
	switch m.State {
	case "merged":
		r.State = Merged
	case "closed":
		r.State = Closed
	}
	return r, m.From == c.From.String() && m.Into == c.Into.String() && m.FromProject == m.IntoProject, err
}

func (gitLab) opening(c Config, title, body string) map[string]string {
	return map[string]string{"source_branch": c.From.String(), "target_branch": c.Into.String(), "title": title, "description": body}
}

func (gitLab) defaults(ctx context.Context, s *session, address string) (map[string]string, error) {
	data, _, err := s.call(ctx, http.MethodGet, address, nil)
	if refusal, ok := errors.AsType[*statusError](err); ok && (refusal.code == http.StatusForbidden || refusal.code == http.StatusNotFound) {
		// A token may be good for merge requests alone.
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var project struct {
		Remove bool `json:"remove_source_branch_after_merge"`
	}
	if json.Unmarshal(data, &project) != nil {
		return nil, errNotAPI
	}
	return map[string]string{"remove_source_branch": strconv.FormatBool(project.Remove)}, nil
}

func (gitLab) describing(body string) (string, map[string]string) {
	return http.MethodPut, map[string]string{"description": body}
}

func (gitLab) closing() (string, map[string]string) {
	return http.MethodPut, map[string]string{"state_event": "close"}
}
