package gitea

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"
)

// Fields is the JSON object of a request.
type Fields map[string]any

// API calls a path under /api/v1 as the Owner, and decodes the JSON answer into reply unless that is nil.
func (s *Server) API(method, path string, fields Fields, reply any) error {
	var body []byte
	var err error
	if fields != nil {
		body, err = json.Marshal(fields)
		if err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, s.URL+"/api/v1"+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "token "+s.Token)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	body, err = io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode/100 != 2 {
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, body)
	}
	if reply == nil {
		return nil
	}
	return json.Unmarshal(body, reply)
}

// Repo is a private repository of the Owner.
type Repo struct {
	HTTPURL, SSHURL string

	name   string
	server *Server
}

// NewRepo creates an empty repository whose default branch is main.
func (s *Server) NewRepo(name string) (*Repo, error) {
	path := "/" + Owner + "/" + name + ".git"
	r := &Repo{HTTPURL: s.URL + path, SSHURL: "ssh://git@" + s.sshAddress + path, name: name, server: s}
	return r, s.API(http.MethodPost, "/user/repos", Fields{"name": name, "private": true, "default_branch": "main"}, nil)
}

// API calls a path under the repository's own, such as "/pulls".
func (r *Repo) API(method, path string, fields Fields, reply any) error {
	return r.server.API(method, "/repos/"+Owner+"/"+r.name+path, fields, reply)
}

// TokenSecret returns the data of a Secret for HTTPURL.
func (r *Repo) TokenSecret() map[string][]byte {
	return map[string][]byte{"username": []byte(Owner), "password": []byte(r.server.Token)}
}

// AddDeployKey returns the data of a Secret for SSHURL.
func (r *Repo) AddDeployKey(readOnly bool) (map[string][]byte, error) {
	private, public, err := NewKey()
	if err != nil {
		return nil, err
	}
	err = r.API(http.MethodPost, "/keys", Fields{"title": public[len(public)-16:], "key": public, "read_only": readOnly}, nil)
	return map[string][]byte{"identity": private, "known_hosts": []byte(r.server.knownHosts)}, err
}

// AddWebhook sends push notices to a URL. contentType is "json" or "form".
func (r *Repo) AddWebhook(target, token, contentType string) error {
	return r.API(http.MethodPost, "/hooks", Fields{
		"type": "gitea", "active": true, "events": []string{"push"},
		"config": Fields{"url": target, "secret": token, "content_type": contentType},
	}, nil)
}

// Protect refuses direct pushes to a branch.
func (r *Repo) Protect(branch string) error {
	return r.API(http.MethodPost, "/branch_protections", Fields{"rule_name": branch, "enable_push": false}, nil)
}

// Status is a commit's status. State is pending, success, failure, or warning for one that was superseded.
type Status struct {
	Context, Description string
	State                string `json:"status"`
}

// Statuses returns a commit's latest statuses, by their names.
func (r *Repo) Statuses(commit string) (map[string]Status, error) {
	var combined struct{ Statuses []Status }
	err := r.API(http.MethodGet, "/commits/"+commit+"/status", nil, &combined)
	byName := map[string]Status{}
	for _, s := range combined.Statuses {
		byName[s.Context] = s
	}
	return byName, err
}

type file struct {
	SHA     string
	Content []byte
}

func (r *Repo) file(branch, path string) (f file, err error) {
	err = r.API(http.MethodGet, "/contents/"+path+"?ref="+url.QueryEscape(branch), nil, &f)
	return f, err
}

// File returns the content of a file on a branch.
func (r *Repo) File(branch, path string) (string, bool) {
	f, err := r.file(branch, path)
	return string(f.Content), err == nil
}

// Commit writes one file, as a person does in the browser, and returns the commit's hash.
func (r *Repo) Commit(branch, message, path, content string) (string, error) {
	method := http.MethodPost
	fields := Fields{"branch": branch, "message": message, "content": base64.StdEncoding.EncodeToString([]byte(content))}
	if old, err := r.file(branch, path); err == nil && old.SHA != "" {
		method, fields["sha"] = http.MethodPut, old.SHA
	}
	var reply struct{ Commit struct{ SHA string } }
	err := r.API(method, "/contents/"+path, fields, &reply)
	return reply.Commit.SHA, err
}
