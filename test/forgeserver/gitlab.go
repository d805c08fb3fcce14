package forgeserver

import (
	"cmp"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// GitLab serves the project "group/subgroup/name".
func GitLab(project string) *Server {
	path := "/projects/" + url.PathEscape(project)
	s := start(gitLab{}, "/api/v4", path+"/merge_requests", http.MethodPut)
	s.mux.HandleFunc("GET /api/v4"+path, func(w http.ResponseWriter, _ *http.Request) {
		if s.project.Hidden {
			reply(w, http.StatusForbidden, fields{"error": "insufficient_scope"})
			return
		}
		reply(w, http.StatusOK, fields{"id": 1, "remove_source_branch_after_merge": s.project.RemovesSourceBranch})
	})
	s.mux.HandleFunc("GET /api/v4"+path+"/repository/commits/{commit}/statuses", s.listStatuses)
	s.mux.HandleFunc("POST /api/v4"+path+"/statuses/{commit}", s.createStatus)
	return s
}

// Project is a GitLab project's settings. Hidden keeps them from the token.
type Project struct{ RemovesSourceBranch, Hidden bool }

// SetProject changes the settings, which a new merge request does not take by itself.
func (s *Server) SetProject(p Project) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.project = p
}

type gitLab struct{}

func (gitLab) state(r *Request) string { return strings.Replace(r.State, "open", "opened", 1) }

func (g gitLab) render(r *Request, url string) fields {
	source := 1
	if r.Fork {
		source = 2
	}
	return fields{
		"id": 9000 + r.Number, "iid": r.Number, "web_url": url, "title": r.Title, "description": r.Body, "state": g.state(r),
		"source_branch": r.From, "target_branch": r.Into, "source_project_id": source, "target_project_id": 1,
	}
}

func (g gitLab) matches(r *Request, query func(string) string) bool {
	state := cmp.Or(query("state"), "all")
	return (state == "all" || state == g.state(r)) && cmp.Or(query("source_branch"), r.From) == r.From && cmp.Or(query("target_branch"), r.Into) == r.Into
}

func (gitLab) change(r *Request, given map[string]string) {
	r.From, r.Into = cmp.Or(r.From, given["source_branch"]), cmp.Or(given["target_branch"], r.Into)
	r.RemovesSourceBranch = r.RemovesSourceBranch || given["remove_source_branch"] == "true"
	r.Title, r.Body = cmp.Or(given["title"], r.Title), cmp.Or(given["description"], r.Body)
	r.State = cmp.Or(map[string]string{"close": "closed", "reopen": "open"}[given["state_event"]], r.State)
}

func (gitLab) duplicate() (int, fields) {
	return http.StatusConflict, fields{"message": []string{"there is one already"}}
}

func (gitLab) incomplete() int { return http.StatusBadRequest }

func (gitLab) pages(path string, page, last int) (string, map[string]int) {
	pages := map[string]int{"first": 1, "last": last}
	if page > 1 {
		pages["prev"] = page - 1
	}
	if page < last {
		pages["next"] = page + 1
	}
	return path, pages
}

func (gitLab) limited(w http.ResponseWriter, until time.Time) {
	h := w.Header()
	h.Set("RateLimit-Remaining", "0")
	h.Set("RateLimit-Reset", strconv.FormatInt(until.Unix()+1, 10))
	h.Set("Retry-After", strconv.Itoa(int(time.Until(until).Seconds())+1))
	http.Error(w, "Retry later", http.StatusTooManyRequests)
}
