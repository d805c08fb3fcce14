package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/test/gitserver"
)

// rivalBranch creates a GitBranch for the world's branch, through a provider with another URL.
func (w *world) rivalBranch(suffix, spelling string) *v1alpha1.GitBranch {
	w.Helper()
	own := metav1.ObjectMeta{Namespace: w.branch.Namespace, Name: w.ns + "-" + suffix}
	branch := &v1alpha1.GitBranch{ObjectMeta: own, Spec: v1alpha1.GitBranchSpec{GitProviderRef: v1alpha1.Reference{Name: own.Name}, Branch: w.branch.Spec.Branch}}
	w.create(&v1alpha1.GitProvider{ObjectMeta: own, Spec: v1alpha1.GitProviderSpec{URL: spelling}}, branch)
	return branch
}

// frontRepo returns a URL of the repository, without ".git", whose requests go through before.
func (w *world) frontRepo(before func(*http.Request)) string {
	w.Helper()
	origin, err := url.Parse(w.repo.HTTPURL())
	require.NoError(w, err)
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: origin.Scheme, Host: origin.Host})
	front := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		before(r)
		proxy.ServeHTTP(out, r)
	}))
	w.Cleanup(front.Close)
	return front.URL + "/" + w.ns
}

// branchSays waits until one of a GitBranch's conditions has the text.
func (w *world) branchSays(b *v1alpha1.GitBranch, text string) {
	w.Helper()
	w.eventually(func(c *assert.CollectT) {
		require.NoError(c, stack.Client.Get(w.Context(), client.ObjectKeyFromObject(b), b))
		assert.Contains(c, fmt.Sprint(b.Status.Conditions), text)
	})
}

// gatherForAnHour keeps changes pending until something flushes them.
func (w *world) gatherForAnHour() *world {
	w.branch.Spec.CommitWindow.Duration = time.Hour
	return w
}

// stallPushes holds each push in the server's hook. arrived waits until one is held.
func (w *world) stallPushes() (arrived, release func()) {
	w.Helper()
	dir := w.TempDir()
	held := filepath.Join(dir, "held")
	require.NoError(w, os.WriteFile(held, nil, 0o600))
	require.NoError(w, w.repo.SetPreReceiveHook(fmt.Sprintf("cd '%s' || exit 0; touch arrived; while [ -e held ]; do sleep 0.05; done", dir)))
	return func() { w.eventually(func(c *assert.CollectT) { assert.FileExists(c, filepath.Join(dir, "arrived")) }) },
		func() { require.NoError(w, os.Remove(held)) }
}

func TestRivalTakesOverOnlyAfterPendingWritesAreOut(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit).gatherForAnHour().start()
	rival := w.rivalBranch("rival", strings.TrimSuffix(w.repo.HTTPURL(), ".git")+"/")
	assert.Contains(t, w.reason(rival, "BranchConflict"), w.branch.Namespace+"/"+w.branch.Name+" ")
	w.reason(w.branch, "Succeeded")
	assert.Equal(t, w.branch.Status.Repository, rival.Status.Repository)
	assert.True(t, w.branch.Status.Holder)
	assert.NotEmpty(t, w.branch.Finalizers)

	w.set("app", "a", "pending")
	arrived, release := w.stallPushes()
	w.remove(w.branch)
	arrived()
	w.patch(rival, `{"spec":{"interval":"2m"}}`)
	w.reason(rival, "BranchConflict")
	assert.False(t, rival.Status.Holder)

	release()
	w.reason(rival, "Succeeded")
	assert.Contains(t, w.files(), w.path("configmaps", "app"))
	w.gone(w.branch)
	w.reason(w.target, "GitBranchNotFound")
}

func TestRestartKeepsAHolderThatIsNotTheOldest(t *testing.T) {
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.create(w.branch)
	w.reason(w.branch, "GitProviderNotFound")
	holder := w.rivalBranch("holder", w.repo.HTTPURL())
	w.reason(holder, "Succeeded")
	w.create(w.provider)
	w.reason(w.branch, "BranchConflict")

	restart := w.stopDaemon()
	// New generations show when the new process has judged each.
	w.patch(w.branch, `{"spec":{"interval":"2m"}}`)
	w.patch(holder, `{"spec":{"interval":"2m"}}`)
	restart()
	w.reason(holder, "Succeeded")
	assert.Contains(t, w.reason(w.branch, "BranchConflict"), holder.Name)
}

func TestHolderKeepsClaimAndWritesWithoutItsProvider(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit).start()
	rival := w.rivalBranch("rival", w.repo.HTTPURL())
	w.reason(rival, "BranchConflict")

	w.remove(w.provider)
	w.reason(w.branch, "GitProviderNotFound")
	w.set("app", "a", "kept")
	w.awaitPending(1)
	assert.Contains(t, w.reason(w.target, "GitBranchNotReady"), "GitProviderNotFound")
	assert.True(t, w.branch.Status.Holder)
	assert.Empty(t, w.files())

	w.provider.ResourceVersion = ""
	w.create(w.provider)
	w.mirrored("app", "a", "kept")
	w.reason(rival, "BranchConflict")
}

func TestProviderThatNamesAnotherRepositoryResetsTheBranch(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.commit(data{"README": "first"})
	w.start().reason(w.branch, "Succeeded")
	require.NotNil(t, w.branch.Status.Remote)
	rival := w.rivalBranch("rival", w.repo.HTTPURL())
	w.reason(rival, "BranchConflict")

	other, err := stack.Git.NewRepo(w.ns + "-other")
	require.NoError(t, err)
	w.remove(w.provider)
	w.provider.ResourceVersion, w.provider.Spec.URL = "", other.HTTPURL()
	w.create(w.provider)
	w.reason(rival, "Succeeded")
	w.eventually(func(c *assert.CollectT) {
		var moved v1alpha1.GitBranch
		require.NoError(c, stack.Client.Get(t.Context(), client.ObjectKeyFromObject(w.branch), &moved))
		assert.Contains(c, moved.Status.Repository, "-other")
		assert.Nil(c, moved.Status.Remote)
		assert.True(c, moved.Status.Holder)
	})
}

func TestHungRemoteDelaysNoOtherBranchAndNoDeletionForEver(t *testing.T) {
	t.Parallel()
	hung := newWorld(t, v1alpha1.ClusterToGit).gatherForAnHour().start()
	hung.set("app", "a", "unpushed")
	hung.awaitPending(1)
	hung.repo.SetFault(gitserver.FaultHang)
	defer hung.repo.SetFault(gitserver.FaultNone)
	unproven := hung.rivalBranch("unproven", hung.repo.HTTPURL())
	hung.reason(unproven, "BranchConflict")

	w := newWorld(t, v1alpha1.ClusterToGit).start()
	w.set("app", "a", "prompt")
	w.mirrored("app", "a", "prompt")
	// Had the other branch waited for a hung call to time out, this one would know of it.
	hung.reason(hung.branch, "Succeeded")

	request := hung.submit("")
	hung.reason(request, "Progressing")
	hung.remove(hung.branch)
	hung.gone(hung.branch)
	hung.reason(request, "Refused")
	assert.Regexp(t, "^1 pending change.*(did not answer|no answer)", hung.event(hung.branch, "WritesRefused"))
	hung.holds("app", data{"a": "unpushed"})
}

func TestCrowdOfRivalsHasOneHolderAtATime(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit)
	w.provider.Namespace, w.branch.Namespace, w.branch.Spec.Branch = w.ns, w.ns, "proven"
	w.create(w.provider, w.branch)
	w.reason(w.branch, "Succeeded")
	changes, err := stack.Client.Watch(t.Context(), &v1alpha1.GitBranchList{}, client.InNamespace(w.ns))
	require.NoError(t, err)
	defer changes.Stop()

	var crowd []*v1alpha1.GitBranch
	for i := range 6 {
		crowd = append(crowd, &v1alpha1.GitBranch{
			ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: fmt.Sprint("rival", i)},
			Spec:       v1alpha1.GitBranchSpec{GitProviderRef: w.branch.Spec.GitProviderRef, Branch: "main"},
		})
		w.create(crowd[i])
	}
	// Within one second none is older, so any may come first.
	first := -1
	w.eventually(func(c *assert.CollectT) {
		first = slices.IndexFunc(crowd, func(b *v1alpha1.GitBranch) bool {
			return stack.Client.Get(t.Context(), client.ObjectKeyFromObject(b), b) == nil && b.Status.Holder
		})
		assert.GreaterOrEqual(c, first, 0)
	})
	crowd = slices.Concat(crowd[first:first+1], crowd[:first], crowd[first+1:])
	for _, waiter := range crowd[1:] {
		w.reason(waiter, "BranchConflict")
	}
	for _, next := range crowd {
		w.reason(next, "Succeeded")
		w.remove(next)
	}

	holders, turns := map[string]bool{}, 0
	for change := range changes.ResultChan() {
		b, ok := change.Object.(*v1alpha1.GitBranch)
		require.True(t, ok, change.Object)
		if b.Spec.Branch != "main" || !b.Status.Holder {
			delete(holders, b.Name)
		} else if !holders[b.Name] {
			holders[b.Name] = true
			turns++
		}
		require.LessOrEqual(t, len(holders), 1, holders)
		if b.Name == crowd[len(crowd)-1].Name && b.DeletionTimestamp != nil {
			break
		}
	}
	assert.Equal(t, len(crowd), turns)
}

func TestDeletedTargetPushesWhatItHasPending(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit).gatherForAnHour().start()
	w.set("app", "a", "last")
	w.remove(w.target)
	w.remove(w.branch)
	w.gone(w.branch)
	assert.Contains(t, w.files(), w.path("configmaps", "app"))
}

func TestOldestWaiterGoesFirstAfterARestartThoughItsProofIsSlower(t *testing.T) {
	w := newWorld(t, v1alpha1.ClusterToGit)
	var slow sync.RWMutex
	front := w.frontRepo(func(r *http.Request) {
		if !strings.Contains(r.URL.Path, ".git") {
			slow.RLock()
			defer slow.RUnlock()
		}
	})
	holder := w.rivalBranch("holder", front+".git")
	w.reason(holder, "Succeeded")
	older := w.rivalBranch("z", front)
	w.reason(older, "BranchConflict")
	// Creation times count in seconds.
	w.eventually(func(c *assert.CollectT) { assert.Greater(c, time.Since(older.CreationTimestamp.Time), time.Second) })
	newer := w.rivalBranch("a", front+".git")
	w.reason(newer, "BranchConflict")

	restart := w.stopDaemon()
	w.remove(holder)
	slow.Lock()
	release := sync.OnceFunc(slow.Unlock)
	defer release()
	restart()
	w.gone(holder)
	w.patch(newer, `{"spec":{"interval":"2m"}}`)
	w.branchSays(newer, "waiting for an older GitBranch")
	release()
	w.reason(older, "Succeeded")
	w.branchSays(newer, older.Name+" holds")
}
