//go:build full

package release

import (
	"context"
	"encoding/base64"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/test/bed"
	"github.com/backflow-dev/backflow/test/world"
)

func scale(replicas string) []string {
	return []string{"scale", "deploy/web", "--replicas=" + replicas}
}

func TestAnEditStandsAfterAnUpgradeFromGit(t *testing.T) {
	t.Parallel()
	w := newPipeline(t, "# Two are enough.\nreplicaCount: 2 # for now\n")
	w.upgrade()
	w.Start()
	w.stands("deploy/web", scale("3"), "-replicaCount: 2 # for now", "+replicaCount: 3 # for now")
	w.stands("deploy/web", []string{"set", "image", "deploy/web", "shop=example.com/shop:v2"}, "+image:", "+  tag: v2")
	w.stands("deploy/web", scale("1"), "-replicaCount: 3 # for now", "+replicaCount: 1 # for now")
}

func TestAnEditFromBeforeTheTargetIsCommittedWithTheInstalledChart(t *testing.T) {
	t.Parallel()
	w := newPipeline(t, "replicaCount: 2\n")
	w.Target.Spec.Helm.Releases[0].Chart = nil
	w.Target.Spec.Resources = []v1alpha1.ResourceRule{{Kinds: v1alpha1.Kinds{Resources: []string{"*"}}}}
	w.upgrade()
	w.Kubectl(scale("3")...)
	w.Commit(data{valuesFile: "replicaCount: 2\ncolour: blue\n"})
	w.Start()
	assert.Equal(t, "replicaCount: 3\ncolour: blue\n", w.File(valuesFile, "replicaCount: 3"))
	w.HasData("web", data{"colour": "red"})
	assert.Len(t, w.Files(), len(world.Chart(""))+1)
}

func TestACommitThatIsNotInstalledIsNeverUndone(t *testing.T) {
	w := newPipeline(t, "replicaCount: 2\n")
	w.upgrade()
	w.Start()
	w.Commit(data{valuesFile: "replicaCount: 4\n"})
	late := w.Checkout()
	w.drifts(2)
	w.Set("web", "colour", "green")
	w.File(valuesFile, "replicaCount: 4\ncolour: green\n")

	w.StopDaemon()()
	w.Kubectl(scale("3")...)
	w.Reason(w.Target, "Conflict")
	w.Kubectl(scale("2")...)
	w.Reason(w.Target, "Succeeded")

	// The pipeline of an earlier commit runs last.
	w.Commit(data{valuesFile: "replicaCount: 2\ncolour: green\n"})
	w.Settle()
	commits := w.Commits()
	w.upgradeFrom(late, "--force-conflicts")
	w.Field("deploy/web", ".spec.replicas", "4")
	w.Kubectl("set", "image", "deploy/web", "shop=example.com/shop:v2")
	w.File(valuesFile, "replicaCount: 2\ncolour: green\n", "tag: v2")
	w.Settle()
	assert.Equal(t, commits+1, w.Commits())
}

func TestSetAndRollbackAreCommittedButANewKeyIsHeld(t *testing.T) {
	const token = "open-sesame-4711"
	w := newPipeline(t, "replicaCount: 2\n")
	w.upgrade()
	w.Start()
	w.upgrade("--set", "replicaCount=3,colour=blue,token="+token)
	assert.Equal(t, "replicaCount: 3\n", w.File(valuesFile, "replicaCount: 3"))
	var colour string
	held := func(c *assert.CollectT, s v1alpha1.GitTargetStatus) {
		ids := data{}
		for _, note := range s.Skipped {
			if key, _, _ := strings.Cut(note.Message, " "); note.Reason == "ValuesHeld" {
				ids[key] = note.ID
			}
		}
		require.Len(c, ids, 2)
		assert.Contains(c, ids, "token")
		colour = ids["colour"]
	}
	w.Status(held)
	w.StopDaemon()()
	w.Backflow("resolve", "--allow", colour)
	assert.Equal(t, "replicaCount: 3\ncolour: blue\n", w.File(valuesFile, "colour: blue"))

	w.Kubectl("set", "image", "deploy/web", "shop=example.com/shop:v2")
	w.File(valuesFile, "tag: v2")
	w.Kubectl("set", "env", "deploy/web", "UPSTREAM=other")
	assert.Contains(t, w.Reason(w.Target, "NotWritable"), "env[name=UPSTREAM]")

	w.helm("rollback", "web", "1", "--force-conflicts")
	assert.Equal(t, "replicaCount: 2\nimage:\n  tag: v2\n", w.File(valuesFile, "replicaCount: 2"))
	password, err := base64.StdEncoding.DecodeString(w.Kubectl("get", "secret/web", "-o", "jsonpath={.data.password}"))
	require.NoError(t, err)
	for _, secret := range []string{token, string(password)} {
		assert.NotContains(t, w.Said(), secret)
	}
}

func TestAnUpgradeWithoutTheFilesEmptiesNone(t *testing.T) {
	t.Parallel()
	w := newPipeline(t, "replicaCount: 2\nimage:\n  tag: v3 # pinned\n")
	w.upgrade()
	w.Start()
	w.helm("upgrade", "web", filepath.Join(w.Checkout(), "charts", "shop"), "--set", "replicaCount=7")
	assert.Equal(t, "replicaCount: 7\nimage:\n  tag: v3 # pinned\n", w.File(valuesFile, "replicaCount: 7"))
	var id string
	w.Status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) {
		at := slices.IndexFunc(s.Skipped, func(n v1alpha1.Note) bool { return n.Reason == "ValuesHeld" })
		require.GreaterOrEqual(c, at, 0)
		id = s.Skipped[at].ID
	})
	diff := w.Backflow("diff")
	assert.Contains(t, diff, "was left out of Helm's last upgrade")
	assert.Contains(t, diff, "an edit of a Secret that its chart renders is neither shown nor committed")

	w.Backflow("resolve", "--allow", id)
	w.Eventually(func(c *assert.CollectT) {
		file, _ := w.Repo.File("main", valuesFile)
		assert.Equal(c, "replicaCount: 7\n", file)
	})
}

// Helm's versions differ in the empty lines that they leave at the end of a manifest.
func TestATextThatKeepsItsLastLinesMatchesAndTakesAnEdit(t *testing.T) {
	t.Parallel()
	w := newPipeline(t, "colour: red\n")
	w.Commit(data{"charts/shop/templates/configmap.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata:\n  text: |+\n    colour = {{ .Values.colour }}\n\n"})
	w.upgrade()
	w.Start()
	w.Set("web", "text", "colour = blue\n\n")
	w.File(valuesFile, "colour: blue")
}

func TestStatusAndDiffNameAReleaseThatIsNotCovered(t *testing.T) {
	t.Parallel()
	w := newPipeline(t, "replicaCount: 2\n")
	w.upgrade()
	w.Target.Spec.Helm = nil
	w.Start()
	uncovered := "Not covered: what Helm installed as " + w.NS + "/web."
	w.says("status", uncovered)
	assert.Contains(t, w.says("diff", uncovered), "set spec.helm: {}")

	name := func(release string) {
		w.Patch(w.Target, `{"spec":{"helm":{"releases":[{"name":%q,"namespace":%q,"valuesFiles":["values.yaml"]}]}}}`, release, w.NS)
	}
	name("wbe")
	assert.Contains(t, w.says("diff", "/wbe: Helm has not installed it"), uncovered)
	name("web")
	assert.NotContains(t, w.says("diff", "ReleaseSecrets"), "Not covered")
}

func TestAValuesFileMayHaveTheKeysOfAManifest(t *testing.T) {
	t.Parallel()
	w := newPipeline(t, "kind: DaemonSet\napiVersion: apps/v1\nreplicaCount: 2\n")
	w.upgrade()
	w.Start()
	w.stands("deploy/web", scale("3"), "-replicaCount: 2", "+replicaCount: 3")
}

func TestANewChartVersionIsNoOnesEdit(t *testing.T) {
	t.Parallel()
	w := newPipeline(t, "replicaCount: 2\n")
	w.upgrade()
	w.Start()
	first, next := world.Chart("charts/shop"), world.Chart("charts/shop")
	for name, text := range next {
		next[name] = strings.NewReplacer("1.0.0", "2.0.0", "tag: v1", "tag: v9", "  minReadySeconds: 5\n", "").Replace(text)
	}
	w.Commit(next)
	newer := w.Checkout()
	w.Commit(first)
	commits := w.Commits()

	w.upgradeFrom(newer)
	assert.Contains(t, w.Reason(w.Target, "ReleaseMismatch"), "revision 2 (chart shop 2.0.0)")
	w.Kubectl(scale("3")...)
	w.Settle()
	assert.Equal(t, commits, w.Commits())

	w.Commit(next)
	assert.Equal(t, "replicaCount: 3\n", w.File(valuesFile, "replicaCount: 3"))
	w.drifts(1)
}

func TestAnUninstallChangesNoValue(t *testing.T) {
	t.Parallel()
	w := newPipeline(t, "motd: hello\n")
	w.upgrade()
	w.Start()
	commits := w.Commits()
	w.helm("uninstall", "web")
	w.Status(func(c *assert.CollectT, s v1alpha1.GitTargetStatus) {
		require.NotEmpty(c, s.Skipped)
		assert.Equal(c, "Helm has not installed it", s.Skipped[0].Message)
	})
	w.Settle()
	assert.Equal(t, commits, w.Commits())
	assert.Empty(t, w.Kubectl("get", "deployments", "-o", "name"))
}

func TestEditsAndUpgradesAreCreditedToTheirAuthors(t *testing.T) {
	w := newPipeline(t, "replicaCount: 2\ncolour: red\n")
	address, err := bed.FreeAddresses(1)
	require.NoError(t, err)
	w.StopDaemon()
	require.NoError(t, stack.Run("--admission-bind-address", address[0], "--admission-url", "https://"+address[0]))
	t.Cleanup(func() {
		stack.Daemon.Kill()
		_ = stack.Client.Delete(context.Background(), &registrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "backflow"}})
	})
	w.upgrade()
	w.Start()

	// The API server takes a moment to follow the webhook's registration.
	replicas := 2
	w.Eventually(func(c *assert.CollectT) {
		replicas = 5 - replicas
		w.Kubectl(append(scale(strconv.Itoa(replicas)), "--as=alice", "--as-group=system:masters")...)
		w.Request("")
		assert.Equal(c, "alice", w.Git("log", "-1", "--format=%an", "main"))
	})
	w.upgrade("--set", "colour=blue", "--kube-as-user=bob", "--kube-as-group=system:masters")
	w.File(valuesFile, "colour: blue")
	assert.Equal(t, "bob", w.Git("log", "-1", "--format=%an", "main"))
}
