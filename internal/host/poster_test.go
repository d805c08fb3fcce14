package host

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/test/forgeserver"
)

// board is a Poster whose clock is the test's.
type board struct {
	*testing.T
	*Poster
	server *forgeserver.Server
	client *StatusClient
	now    time.Time
	seen   int
}

func newBoard(t *testing.T, s *forgeserver.Server, config Config) *board {
	client, err := NewStatusClient(config)
	require.NoError(t, err)
	return &board{T: t, Poster: NewPoster(nil), server: s, client: client, now: time.Now()}
}

func gitHubBoard(t *testing.T) *board {
	s := forgeserver.GitHub("team/config")
	t.Cleanup(s.Close)
	return newBoard(t, s, configFor(t, "GitHub", s.URL+"/team/config.git", s.Token))
}

func at(name, commit string, stage Stage) Status {
	return Status{StatusKey{name, commit}, stage, "why"}
}

func (b *board) try(wanted ...Status) (time.Time, error) {
	return b.Post(b.Context(), b.client, wanted, b.now)
}

// want returns what the host was sent since the last call.
func (b *board) want(wanted ...Status) (posted []string) {
	b.Helper()
	_, err := b.try(wanted...)
	require.NoError(b, err)
	all := b.server.Statuses()
	for _, s := range all[b.seen:] {
		posted = append(posted, s.Name+" "+s.Commit+" "+s.State)
	}
	b.seen = len(all)
	return posted
}

func TestOnlyChangesArePosted(t *testing.T) {
	onEachHost(t, func(t *testing.T, s *forgeserver.Server, config Config) {
		failed, ended := "failure", "error"
		if config.Host == "GitLab" {
			failed, ended = "failed", "canceled"
		}
		b := newBoard(t, s, config)
		for i, step := range []struct {
			restart bool
			wanted  []Status
			posted  []string
		}{
			{false, []Status{at("web", "a", Pending), at("db", "a", Pending)}, []string{"web a pending", "db a pending"}},
			{true, []Status{at("web", "a", Pending), at("db", "a", Healthy)}, []string{"db a success"}},
			{false, []Status{at("web", "a", Failed), at("db", "a", Pending)}, []string{"web a " + failed}},
			{true, []Status{at("web", "a", Failed), at("db", "a", Healthy)}, nil},
			{false, []Status{at("web", "a", Healthy)}, []string{"web a success"}},
			{false, []Status{at("web", "b", Pending)}, []string{"web b pending"}},
			{true, []Status{at("web", "c", Pending)}, []string{"web b " + ended, "web c pending"}},
			{false, nil, []string{"web c " + ended}},
		} {
			if step.restart {
				b.Poster = NewPoster(b.Pending())
			}
			assert.Equal(t, step.posted, b.want(step.wanted...), "step %d", i)
			before, _ := s.Counts()
			b.want(step.wanted...)
			after, _ := s.Counts()
			assert.Equal(t, before, after, "step %d asked the host again", i)
		}
		assert.Empty(t, b.Pending())
	})
}

func TestAnyTextFitsAStatus(t *testing.T) {
	b := gitHubBoard(t)
	long := "team/" + strings.Repeat("n", 252)
	assert.NotEqual(t, StatusName("prod", long+"1"), StatusName("prod", long+"2"))
	b.want(Status{StatusKey{StatusName("prod", long), "a"}, Failed, "no\x1b\n🚀 image " + strings.Repeat("é", 200)})
	assert.Equal(t, "no image "+strings.Repeat("é", 130)+"…", b.server.Statuses()[0].Description)
}

func TestPostsWaitOutARateLimit(t *testing.T) {
	onEachHost(t, func(t *testing.T, s *forgeserver.Server, config Config) {
		b := newBoard(t, s, config)
		s.Limit(10 * time.Minute)
		for range 3 {
			next, err := b.try(at("web", "a", Healthy), at("db", "a", Healthy))
			require.ErrorContains(t, err, "rate limit")
			assert.WithinDuration(t, time.Now().Add(10*time.Minute), next, 10*time.Second)
			b.now = b.now.Add(time.Minute)
		}
		calls, _ := s.Counts()
		assert.Equal(t, 1, calls)
	})
}

func TestAFullCommitHoldsUpNoOtherStatus(t *testing.T) {
	b := gitHubBoard(t)
	for range 1000 {
		b.server.AddStatus(forgeserver.Status{Commit: "a", Name: "db", State: "failure"})
	}
	// The server's pages are far smaller than a real host's.
	b.client.host = fewStatuses{}
	next, err := b.try(at("db", "a", Healthy), at("web", "b", Healthy))
	require.ErrorContains(t, err, "maximum number")
	assert.True(t, next.After(b.now))
	b.seen = 1000
	assert.Equal(t, []string{"web b success", "db b success"}, b.want(at("db", "b", Healthy), at("web", "b", Healthy)))
}

type fewStatuses struct{ gitHub }

func (fewStatuses) statusList(Config, string) string { return "/commits/none/statuses" }

func TestPostsArePaced(t *testing.T) {
	for name, c := range map[string]struct {
		wanted func(i int) Status
		most   int
	}{
		"one commit flaps each minute": {func(i int) Status { return at("web", "a", Healthy+Stage(i/60%2)) }, 20},
		"a new commit each second":     {func(i int) Status { return at("web", fmt.Sprint(i), Healthy) }, 200},
	} {
		t.Run(name, func(t *testing.T) {
			b := gitHubBoard(t)
			for i := range 3600 {
				b.want(c.wanted(i))
				b.now = b.now.Add(time.Second)
			}
			assert.LessOrEqual(t, b.seen, c.most)
			last := c.wanted(3599)
			if next, _ := b.try(last); !next.IsZero() {
				b.now = next
			}
			b.want(last)
			final := b.server.Statuses()[b.seen-1]
			assert.Equal(t, last.Commit+" "+gitHub{}.stageNames()[last.Stage], final.Commit+" "+final.State, "the last value lands")
		})
	}
}

func TestAPendingStatusWhoseAnswerWasLostIsEnded(t *testing.T) {
	s := forgeserver.GitLab("team/config")
	defer s.Close()
	lossy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodPost && len(s.Statuses()) == 0 {
			s.Config.Handler.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		s.Config.Handler.ServeHTTP(w, r)
	}))
	defer lossy.Close()
	b := newBoard(t, s, configFor(t, "GitLab", lossy.URL+"/team/config.git", s.Token))
	var err error
	b.now, err = b.try(at("web", "a", Pending))
	require.ErrorContains(t, err, "502")
	assert.Equal(t, []string{"web a pending", "web a canceled", "web b success"}, b.want(at("web", "b", Healthy)))
}
