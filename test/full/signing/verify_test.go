//go:build full

package signing_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/internal/branch"
	"github.com/backflow-dev/backflow/internal/controller"
	"github.com/backflow-dev/backflow/internal/status"
	"github.com/backflow-dev/backflow/test/bed"
	"github.com/backflow-dev/backflow/test/forgeserver"
	"github.com/backflow-dev/backflow/test/world"
)

type data = map[string]string

// verifying is a world that trusts Ann's SSH key and Bob's PGP key, and not the stranger.
type verifying struct {
	*world.World
	system             *world.Site
	ann, bob, stranger *person
}

func newVerifying(t *testing.T, stack *bed.Stack, direction v1alpha1.Direction) verifying {
	w := verifying{World: world.New(t, stack, direction), system: world.NewSite(t, stack.Cluster, bed.DaemonNamespace)}
	var err error
	w.Repo, err = stack.Git.NewRepo("team/" + w.NS)
	require.NoError(t, err)
	w.Provider.Spec.URL = w.Repo.HTTPURL()
	w.ann, w.bob, w.stranger = newPerson(t, w.Repo).withSSH("ed25519"), newPerson(t, w.Repo).withPGP("ed25519", "sign"), newPerson(t, w.Repo)
	w.Provider.Spec.Verify = &v1alpha1.Verify{SecretRef: w.secret("keys", data{"ann.pub": w.ann.public, "bob.asc": w.bob.public})}
	if direction != v1alpha1.GitToCluster {
		key, _ := newKey(t)
		w.system.Kubectl("create", "secret", "generic", w.NS+"-signing", "--from-file=identity="+key)
		w.Provider.Spec.Commit = &v1alpha1.CommitOptions{Signing: &v1alpha1.Signing{SecretRef: v1alpha1.LocalReference{Name: w.NS + "-signing"}}}
	}
	return w
}

func (w verifying) secret(purpose string, values data) v1alpha1.LocalReference {
	name := w.NS + "-" + purpose
	w.Create(&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: bed.DaemonNamespace, Name: name}, StringData: values})
	return v1alpha1.LocalReference{Name: name}
}

func (w verifying) document(name, colour string) (path, content string) {
	return w.Path("configmaps", name), strings.ReplaceAll(world.Document(name, "colour", colour), "NS", w.NS)
}

func (w verifying) paint(p *person, name, colour string) string {
	path, content := w.document(name, colour)
	return p.push("main", path, content)
}

func (w verifying) stoppedAt(commit, tip string) {
	w.Helper()
	w.system.Field("gitbranch/"+w.Branch.Name, ".status.remote.commit", tip)
	assert.Contains(w, w.Reason(w.Branch, branch.ReasonUntrustedCommit), commit)
	assert.Contains(w, w.Reason(w.Target, controller.ReasonGitBranchNotReady), commit)
}

func (w verifying) trustFrom(commit string) {
	w.Patch(w.Provider, `{"spec":{"verify":{"trustFrom":%q}}}`, commit)
}

func TestOnlySignedCommitsCount(t *testing.T) {
	stack := world.StartStack(t)
	require.NoError(t, stack.Run())

	t.Run("an unsigned commit stops both directions, also after a restart", func(t *testing.T) {
		w := newVerifying(t, stack, v1alpha1.Both)
		w.paint(w.stranger, "db", "grey")
		w.paint(w.ann, "web", "red")
		w.Start()
		w.paint(w.bob, "web", "green")
		w.HasData("web", data{"colour": "green"})
		w.Set("db", "colour", "white")
		w.Mirrored("db", "colour", "white")

		bad := w.paint(w.stranger, "web", "black")
		w.stoppedAt(bad, bad)
		w.Set("db", "colour", "pink")
		w.AwaitPending(1)
		restart := w.StopDaemon()
		var tip string
		// These are more than one fetch brings.
		for i := range 20 {
			tip = w.paint(w.ann, "cache", fmt.Sprint("shade", i))
		}
		restart()
		w.stoppedAt(bad, tip)
		w.HasData("web", data{"colour": "green"})
		assert.Equal(t, tip, w.Repo.Tip("main"))

		w.trustFrom(bad)
		w.HasData("web", data{"colour": "black"})
		w.HasData("cache", data{"colour": "shade19"})
		w.Mirrored("db", "colour", "pink")
		w.Reason(w.Target, status.ReasonSucceeded)

		signing := w.Provider.Spec.Commit.Signing.SecretRef.Name
		w.Patch(w.Provider, `{"spec":{"commit":null}}`)
		w.Reason(w.Target, controller.ReasonSigningRequired)
		w.Set("db", "colour", "blue")
		w.Patch(w.Provider, `{"spec":{"commit":{"signing":{"secretRef":{"name":%q}}}}}`, signing)
		w.Mirrored("db", "colour", "blue")
	})

	t.Run("an undo signs nothing that a stranger pushed", func(t *testing.T) {
		w := newVerifying(t, stack, v1alpha1.Both)
		w.Target.Spec.AllowUndo = true
		w.paint(w.stranger, "web", "black")
		mended := w.paint(w.ann, "web", "red")
		w.Start()
		_, err := stack.Backflow("undo", w.Target.Name, mended, "-n", w.Target.Namespace)
		require.ErrorContains(t, err, "is not trusted")
		w.Backflow("undo", w.paint(w.bob, "web", "green"))
		w.Settle()
		w.HasData("web", data{"colour": "red"})
	})

	t.Run("verify is turned on, and not even a revert is applied", func(t *testing.T) {
		w := newVerifying(t, stack, v1alpha1.GitToCluster)
		keys := w.Provider.Spec.Verify.SecretRef.Name
		w.Provider.Spec.Verify, w.Branch.Spec.ReadOnly = nil, true
		unsigned := w.paint(w.stranger, "web", "red")
		w.Start()
		w.Patch(w.Provider, `{"spec":{"verify":{"secretRef":{"name":%q}}}}`, keys)
		w.stoppedAt(unsigned, unsigned)
		w.Set("web", "colour", "pink")
		w.AwaitPending(1)
		w.HasData("web", data{"colour": "pink"})

		w.paint(w.ann, "db", "grey")
		w.HasData("web", data{"colour": "red"})
		w.Reason(w.Target, status.ReasonSucceeded)
	})

	t.Run("git pull is followed, and a forced push is not", func(t *testing.T) {
		w := newVerifying(t, stack, v1alpha1.GitToCluster)
		w.paint(w.stranger, "web", "red")
		w.bob.git("pull", "origin", "main")
		var old string
		for i := range 20 {
			old = w.paint(w.ann, "web", fmt.Sprint("shade", i))
		}
		w.Start()
		w.bob.commit(w.document("db", "grey"))
		w.bob.git("pull", "--no-rebase", "--no-edit", "origin", "main")
		w.bob.git("push", "origin", "main")
		w.HasData("db", data{"colour": "grey"})

		w.Git("update-ref", "refs/heads/main", old)
		w.stoppedAt(old, old)
		w.trustFrom(old)
		w.Status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) { assert.Equal(c, old, s.SyncedCommit) })
	})

	t.Run("the daemon does not sign over a stranger's amendment", func(t *testing.T) {
		const proposals = "backflow/main"
		w := newVerifying(t, stack, v1alpha1.Both)
		host := forgeserver.GitHub("team/" + w.NS)
		defer host.Close()
		w.Branch.Spec.PullRequest = &v1alpha1.PullRequest{Host: "GitHub", APIURL: host.APIURL, SecretRef: new(w.secret("api", data{"token": host.Token}))}
		proposed := func(colour string) {
			w.Eventually(func(c *assert.CollectT) {
				content, _ := w.Repo.File(proposals, w.Path("configmaps", "web"))
				assert.Contains(c, content, colour)
			})
		}
		w.paint(w.ann, "web", "red")
		w.Start()
		w.Set("web", "colour", "green")
		proposed("green")
		w.bob.push(proposals, "notes", "A reviewer's")
		w.paint(w.ann, "db", "grey")
		w.Set("web", "colour", "blue")
		proposed("blue")

		good := w.Repo.Tip(proposals)
		bad := w.stranger.push(proposals, "notes", "A stranger's")
		tip := w.ann.push(proposals, "more", "On top")
		w.Set("web", "colour", "pink")
		assert.Contains(t, w.Reason(w.Branch, branch.ReasonPullRequestFailed), bad)
		w.AwaitPending(1)
		w.paint(w.ann, "db", "white")
		w.HasData("db", data{"colour": "white"})
		assert.Equal(t, tip, w.Repo.Tip(proposals))

		w.Git("update-ref", "refs/heads/"+proposals, good)
		proposed("pink")

		// A rebase onto a commit that trustFrom has passed is no stranger's amendment.
		passed := w.paint(w.stranger, "db", "black")
		w.trustFrom(passed)
		w.HasData("db", data{"colour": "black"})
		w.ann.git("fetch", "origin")
		w.ann.git("reset", "--hard", "origin/"+proposals)
		w.ann.git("rebase", "origin/main")
		w.ann.git("push", "--force", "origin", "HEAD:"+proposals)
		w.Set("web", "colour", "gold")
		proposed("gold")
	})
}
