//go:build full

package gitea_test

import (
	"fmt"
	"os"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/test/full/gitea"
)

var (
	server    *gitea.Server
	repoCount atomic.Int64
)

func TestMain(m *testing.M) {
	var err error
	if server, err = gitea.Start(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	code := m.Run()
	if code != 0 {
		fmt.Fprintln(os.Stderr, server.Log())
	}
	_ = server.Stop()
	os.Exit(code)
}

func newRepo(t *testing.T) *gitea.Repo {
	repo, err := server.NewRepo(fmt.Sprint("config-", repoCount.Add(1)))
	require.NoError(t, err)
	return repo
}
