//go:build full

package gitea_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/git"
	"github.com/backflow-dev/backflow/internal/host"
	"github.com/backflow-dev/backflow/test/full/gitea"
)

func TestGiteaShowsStatuses(t *testing.T) {
	repo := newRepo(t)
	first, err := repo.Commit("main", "First", "a", "a")
	require.NoError(t, err)
	second, err := repo.Commit("main", "Second", "a", "b")
	require.NoError(t, err)
	url, err := git.ParseURL(repo.HTTPURL)
	require.NoError(t, err)
	client, err := host.NewStatusClient(host.Config{Host: "Gitea", Repository: url, Secret: repo.TokenSecret(), Policy: git.Policy{AllowInsecureHTTP: true}})
	require.NoError(t, err)

	const name = "backflow/shop/web"
	var pending []host.StatusKey
	// Each post is by a new Poster, as after a restart.
	post := func(commit string, stage host.Stage, description string) {
		poster := host.NewPoster(pending)
		wanted := host.Status{StatusKey: host.StatusKey{Name: name, Commit: commit}, Stage: stage, Description: description}
		_, err := poster.Post(t.Context(), client, []host.Status{wanted}, time.Now())
		require.NoError(t, err)
		pending = poster.Pending()
	}
	shown := func(commit string) gitea.Status {
		statuses, err := repo.Statuses(commit)
		require.NoError(t, err)
		return statuses[name]
	}
	post(first, host.Pending, "rolling out")
	assert.Equal(t, "pending", shown(first).State)
	post(second, host.Failed, "no such image")
	assert.Equal(t, "warning", shown(first).State)
	assert.Equal(t, gitea.Status{Context: name, State: "failure", Description: "no such image"}, shown(second))
	post(second, host.Healthy, "all is well")
	// These push ours off the first page.
	for i := range 51 {
		require.NoError(t, repo.API(http.MethodPost, "/statuses/"+second, gitea.Fields{"context": fmt.Sprint("ci/", i%3), "state": "success"}, nil))
	}
	post(second, host.Healthy, "said again")
	assert.Equal(t, gitea.Status{Context: name, State: "success", Description: "all is well"}, shown(second))

	pending = []host.StatusKey{{Name: name, Commit: fmt.Sprintf("%040d", 1)}}
	post(second, host.Healthy, "")
	assert.Empty(t, pending, "a commit that is gone is given up")
}
