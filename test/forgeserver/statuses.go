package forgeserver

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"
)

// Status is one posting of a commit status, with the host's own word for its State.
type Status struct{ Commit, Name, State, Description, Ref string }

// Statuses returns all that were posted, oldest first.
func (s *Server) Statuses() []Status {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.statuses)
}

// AddStatus stores a status that was posted earlier, or by someone else.
func (s *Server) AddStatus(status Status) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.statuses = append(s.statuses, status)
}

func (s *Server) listStatuses(w http.ResponseWriter, r *http.Request) {
	found := []fields{}
	for id, status := range slices.Backward(s.statuses) {
		if ref := r.URL.Query().Get("ref"); status.Commit == r.PathValue("commit") && (ref == "" || ref == status.Ref) {
			found = append(found, s.dialect.renderStatus(id+1, status))
		}
	}
	s.page(w, r, found)
}

func (s *Server) createStatus(w http.ResponseWriter, r *http.Request) {
	var given map[string]string
	_ = json.NewDecoder(r.Body).Decode(&given)
	commit := r.PathValue("commit")
	made, code, refusal := s.dialect.status(given, slices.DeleteFunc(slices.Clone(s.statuses), func(s Status) bool { return s.Commit != commit }))
	if refusal != "" {
		reply(w, code, fields{"message": refusal})
		return
	}
	made.Commit = commit
	s.statuses = append(s.statuses, made)
	reply(w, http.StatusCreated, s.dialect.renderStatus(len(s.statuses), made))
}

func (gitHub) status(given map[string]string, earlier []Status) (_ Status, code int, refusal string) {
	made := Status{Name: given["context"], State: given["state"], Description: given["description"]}
	switch {
	case !slices.Contains([]string{"error", "failure", "pending", "success"}, made.State):
		refusal = "no such state"
	case len(made.Name) > 255 || utf8.RuneCountInString(made.Description) > 140:
		refusal = "too long"
	case strings.ContainsFunc(made.Description, func(r rune) bool { return utf8.RuneLen(r) == 4 }):
		refusal = "the description has a character of four bytes"
	case len(slices.DeleteFunc(earlier, func(s Status) bool { return s.Name != made.Name })) >= 1000:
		refusal = "this commit and context have the maximum number of statuses"
	}
	return made, http.StatusUnprocessableEntity, refusal
}

func (gitHub) renderStatus(id int, s Status) fields {
	return fields{"id": id, "context": s.Name, "state": s.State, "description": s.Description}
}

func (gitLab) status(given map[string]string, earlier []Status) (_ Status, code int, refusal string) {
	made := Status{Name: given["name"], State: given["state"], Description: given["description"], Ref: given["ref"]}
	earlier = slices.DeleteFunc(earlier, func(s Status) bool { return s.Name != made.Name || s.Ref != made.Ref })
	switch {
	case !slices.Contains([]string{"pending", "running", "success", "failed", "canceled"}, made.State):
		refusal = "no such state"
	case len(made.Name) > 255 || utf8.RuneCountInString(made.Description) > 255:
		refusal = "too long"
	case made.State == "pending" && len(earlier) > 0 && earlier[len(earlier)-1].State == "pending":
		refusal = "Cannot transition status via :enqueue from :pending"
	}
	return made, http.StatusBadRequest, refusal
}

func (gitLab) renderStatus(id int, s Status) fields {
	return fields{"id": id, "name": s.Name, "status": s.State, "description": s.Description, "ref": s.Ref}
}
