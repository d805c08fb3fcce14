package forgeserver

import (
	"cmp"
	"crypto"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"path"
	"strconv"
	"strings"
	"time"
)

const tokenRoute = "POST /api/v3/app/installations/7/access_tokens" //nolint:gosec // It is a route.

// pullsByID is where paging links lead.
const pullsByID = "/api/v3/repositories/1/pulls"

// GitHub serves the repository "owner/name".
func GitHub(repository string) *Server {
	s := start(gitHub{path.Dir(repository)}, "/api/v3", "/repos/"+repository+"/pulls", http.MethodPatch)
	s.mux.HandleFunc("GET "+pullsByID, s.list)
	s.mux.HandleFunc("GET /api/v3/repos/"+repository+"/commits/{commit}/statuses", s.listStatuses)
	s.mux.HandleFunc("POST /api/v3/repos/"+repository+"/statuses/{commit}", s.createStatus)
	return s
}

// InstallApp gives the Token to installation 7 of the GitHub App that has this key.
func (s *Server) InstallApp(key *rsa.PublicKey) {
	s.mux.HandleFunc(tokenRoute, func(w http.ResponseWriter, r *http.Request) {
		assertion := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		dot := strings.LastIndex(assertion, ".")
		signature, _ := base64.RawURLEncoding.DecodeString(assertion[dot+1:])
		digest := sha256.Sum256([]byte(assertion[:max(dot, 0)]))
		if rsa.VerifyPKCS1v15(key, crypto.SHA256, digest[:], signature) != nil {
			reply(w, http.StatusUnauthorized, fields{"message": "the assertion is not signed by the app"})
			return
		}
		reply(w, http.StatusCreated, fields{"token": s.Token, "expires_at": time.Now().Add(time.Hour)})
	})
}

type gitHub struct{ owner string }

func (gitHub) state(r *Request) string { return strings.Replace(r.State, "merged", "closed", 1) }

func (g gitHub) render(r *Request, url string) fields {
	source := 1
	if r.Fork {
		source = 2
	}
	out := fields{
		"id": 9000 + r.Number, "number": r.Number, "html_url": url, "title": r.Title, "body": r.Body, "state": g.state(r), "merged_at": nil,
		"head": fields{"ref": r.From, "label": g.owner + ":" + r.From, "repo": fields{"id": source}},
		"base": fields{"ref": r.Into, "label": g.owner + ":" + r.Into, "repo": fields{"id": 1}},
	}
	if r.State == "merged" {
		out["merged_at"] = "2030-01-02T03:04:05Z"
	}
	return out
}

func (g gitHub) matches(r *Request, query func(string) string) bool {
	state, head := cmp.Or(query("state"), "open"), g.owner+":"+r.From
	return (state == "all" || state == g.state(r)) && cmp.Or(query("head"), head) == head && cmp.Or(query("base"), r.Into) == r.Into
}

func (gitHub) change(r *Request, given map[string]string) {
	r.From, r.Into = cmp.Or(r.From, given["head"]), cmp.Or(given["base"], r.Into)
	r.Title, r.Body, r.State = cmp.Or(given["title"], r.Title), cmp.Or(given["body"], r.Body), cmp.Or(given["state"], r.State)
}

func (gitHub) duplicate() (int, fields) {
	return http.StatusUnprocessableEntity, fields{"message": "Validation Failed", "errors": []fields{{"code": "custom", "message": "there is one already"}}}
}

func (gitHub) incomplete() int { return http.StatusUnprocessableEntity }

func (gitHub) pages(path string, page, last int) (string, map[string]int) {
	pages := map[string]int{}
	if page > 1 {
		pages["prev"], pages["first"] = page-1, 1
	}
	if page < last {
		pages["next"], pages["last"] = page+1, last
	}
	if strings.HasSuffix(path, "/pulls") {
		path = pullsByID
	}
	return path, pages
}

func (gitHub) limited(w http.ResponseWriter, until time.Time) {
	h := w.Header()
	h.Set("X-RateLimit-Remaining", "0")
	h.Set("X-RateLimit-Reset", strconv.FormatInt(until.Unix()+1, 10))
	reply(w, http.StatusForbidden, fields{"message": "no calls are left"})
}
