// Package forgeserver serves the pull request and commit status APIs of GitHub and GitLab on loopback,
// as their documentation describes them: authentication, paging and rate limits included.
package forgeserver

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// pageSize is small, as a host may give fewer than were asked for.
const pageSize = 2

// Request is a pull request. State is open, closed or merged, or on GitLab locked.
type Request struct {
	Number                         int
	From, Into, Title, Body, State string
	Fork, RemovesSourceBranch      bool
}

// Server is one repository on one host.
type Server struct {
	*httptest.Server
	// APIURL is the root of the API, and Token what it accepts.
	APIURL, Token string

	dialect dialect
	mux     *http.ServeMux

	mu            sync.Mutex
	requests      []*Request
	statuses      []Status
	project       Project
	calls, writes int
	nextLimit     time.Duration
	limitedUntil  time.Time
}

type fields = map[string]any

type dialect interface {
	render(r *Request, url string) fields
	matches(r *Request, query func(string) string) bool
	change(r *Request, given map[string]string)
	duplicate() (int, fields)
	incomplete() int
	// pages returns the path that paging links have, and the page of each relation.
	pages(path string, page, last int) (string, map[string]int)
	limited(w http.ResponseWriter, until time.Time)
	// status reads a new status. earlier are those of its commit, oldest first.
	status(given map[string]string, earlier []Status) (_ Status, code int, refusal string)
	renderStatus(id int, s Status) fields
}

func start(d dialect, root, collection, updateMethod string) *Server {
	s := &Server{dialect: d, Token: rand.Text(), mux: http.NewServeMux()}
	s.mux.HandleFunc("GET "+root+collection, s.list)
	s.mux.HandleFunc("POST "+root+collection, s.create)
	s.mux.HandleFunc("GET "+root+collection+"/{number}", s.one)
	s.mux.HandleFunc(updateMethod+" "+root+collection+"/{number}", s.one)
	s.Server = httptest.NewServer(http.HandlerFunc(s.serve))
	s.APIURL = s.URL + root
	return s
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls++
	if s.nextLimit > 0 {
		s.limitedUntil, s.nextLimit = time.Now().Add(s.nextLimit), 0
	}
	switch _, pattern := s.mux.Handler(r); {
	case pattern != tokenRoute && r.Header.Get("Authorization") != "Bearer "+s.Token:
		reply(w, http.StatusUnauthorized, fields{"message": "not accepted: " + r.Header.Get("Authorization")})
	case time.Now().Before(s.limitedUntil):
		s.dialect.limited(w, s.limitedUntil)
	default:
		if r.Method != http.MethodGet {
			s.writes++
		}
		s.mux.ServeHTTP(w, r)
	}
}

func reply[T fields | []fields](w http.ResponseWriter, code int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(body)
}

func (s *Server) render(r *Request) fields { return s.dialect.render(r, s.Link(r.Number)) }

func (s *Server) list(w http.ResponseWriter, r *http.Request) {
	query, found := r.URL.Query(), []fields{}
	for _, request := range slices.Backward(s.requests) {
		if s.dialect.matches(request, query.Get) {
			found = append(found, s.render(request))
		}
	}
	s.page(w, r, found)
}

func (s *Server) page(w http.ResponseWriter, r *http.Request, found []fields) {
	query := r.URL.Query()
	page, _ := strconv.Atoi(query.Get("page"))
	page = max(page, 1)
	path, pages := s.dialect.pages(r.URL.EscapedPath(), page, max(1, (len(found)+pageSize-1)/pageSize))
	var links []string
	for _, relation := range []string{"prev", "next", "first", "last"} {
		if to, ok := pages[relation]; ok {
			query.Set("page", strconv.Itoa(to))
			links = append(links, fmt.Sprintf("<%s%s?%s>; rel=%q", s.URL, path, query.Encode(), relation))
		}
	}
	if links != nil {
		w.Header().Set("Link", strings.Join(links, ", "))
	}
	reply(w, http.StatusOK, found[min((page-1)*pageSize, len(found)):min(page*pageSize, len(found))])
}

func (s *Server) read(r *http.Request, into *Request) bool {
	var given map[string]string
	if r.Header.Get("Content-Type") != "application/json" || json.NewDecoder(r.Body).Decode(&given) != nil {
		return false
	}
	s.dialect.change(into, given)
	return into.From != "" && into.Into != "" && into.Title != ""
}

func (s *Server) create(w http.ResponseWriter, r *http.Request) {
	made := &Request{Number: len(s.requests) + 1, State: "open"}
	switch {
	case !s.read(r, made):
		reply(w, s.dialect.incomplete(), fields{"message": "a field is missing"})
	case slices.ContainsFunc(s.requests, func(o *Request) bool {
		return o.State == "open" && o.From == made.From && o.Into == made.Into && !o.Fork
	}):
		code, body := s.dialect.duplicate()
		reply(w, code, body)
	default:
		s.requests = append(s.requests, made)
		reply(w, http.StatusCreated, s.render(made))
	}
}

func (s *Server) one(w http.ResponseWriter, r *http.Request) {
	switch number, _ := strconv.Atoi(r.PathValue("number")); {
	case number < 1 || number > len(s.requests):
		reply(w, http.StatusNotFound, fields{"message": "Not Found"})
	case r.Method != http.MethodGet && !s.read(r, s.requests[number-1]):
		reply(w, s.dialect.incomplete(), fields{"message": "a field is missing"})
	default:
		reply(w, http.StatusOK, s.render(s.requests[number-1]))
	}
}

// Link returns the address of a request's page.
func (s *Server) Link(number int) string { return s.URL + "/review/" + strconv.Itoa(number) }

// Add stores a person's request, and returns its number.
func (s *Server) Add(r Request) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	r.Number = len(s.requests) + 1
	s.requests = append(s.requests, &r)
	return r.Number
}

// Requests returns all requests, oldest first.
func (s *Server) Requests() (all []Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.requests {
		all = append(all, *r)
	}
	return all
}

// SetState is a person's merge, close or reopening. It moves no branch.
func (s *Server) SetState(number int, state string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests[number-1].State = state
}

// Limit refuses every call for a while, counted from the next one.
func (s *Server) Limit(d time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nextLimit = d
}

// Counts returns the number of calls, and of the writes among those that were let in.
func (s *Server) Counts() (calls, writes int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.calls, s.writes
}
