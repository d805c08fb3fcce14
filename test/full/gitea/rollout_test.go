//go:build full

package gitea_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/api/v1alpha1"
	"github.com/backflow-dev/backflow/test/bed"
	"github.com/backflow-dev/backflow/test/full/gitea"
	"github.com/backflow-dev/backflow/test/world"
)

func TestABadImageTurnsRedHoldsWhatDependsOnItAndIsUndone(t *testing.T) {
	stack := world.StartStack(t)
	manager, err := stack.StartControllerManager("deployment-controller", "replicaset-controller")
	require.NoError(t, err)
	t.Cleanup(manager.Stop)
	kubelet, err := stack.StartKubelet()
	require.NoError(t, err)
	t.Cleanup(kubelet.Stop)
	require.NoError(t, stack.Run())
	site, repo := world.NewSite(t, stack.Cluster, "default"), newRepo(t)
	site.Tick = 200 * time.Millisecond

	commit := func(message string, files ...string) string {
		var changes []gitea.Fields
		for pair := range slices.Chunk(files, 2) {
			content := strings.ReplaceAll(pair[1], "namespace: NS", "namespace: default")
			changes = append(changes, gitea.Fields{"operation": "upload", "path": pair[0], "content": []byte(content)})
		}
		var reply struct{ Commit struct{ SHA string } }
		require.NoError(t, repo.API(http.MethodPost, "/contents", gitea.Fields{"branch": "main", "message": message, "files": changes}, &reply))
		return reply.Commit.SHA
	}
	api := func(tag, policy string) string {
		return fmt.Sprintf("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: api}\nspec:\n  selector: {matchLabels: {app: api}}\n  template:\n"+
			"    metadata: {labels: {app: api}}\n    spec:\n      containers:\n      - name: api\n        image: api:%s\n        imagePullPolicy: %s\n", tag, policy)
	}
	backflow := func(args ...string) (string, error) {
		return stack.Backflow(append(args, "-n", bed.DaemonNamespace)...)
	}
	shows := func(commit, target, state string) (description string) {
		site.Eventually(func(c *assert.CollectT) {
			statuses, err := repo.Statuses(commit)
			require.NoError(c, err)
			for name, status := range statuses {
				if strings.HasSuffix(name, "/"+target) && status.State == state {
					description = status.Description
					return
				}
			}
			assert.Fail(c, "no such status", "%v", statuses)
		})
		return description
	}

	_, err = repo.Commit("main", "Begin", "README.md", "Configuration.")
	require.NoError(t, err)
	first := commit("Start", "api/api.yaml", api("v1", "IfNotPresent"), "front/front.yaml", world.Document("front", "banner", "one"))
	c := connection(repo.HTTPURL, v1alpha1.Both)
	c.Branch.Spec.CommitStatus, c.Branch.Spec.Interval.Duration = &v1alpha1.CommitStatus{Host: "Gitea"}, 200*time.Millisecond
	c.Target.Name, c.Target.Spec.Path, c.Target.Spec.Resources, c.Target.Spec.AllowUndo = "api", "api", nil, true
	front := c.Target.DeepCopy()
	front.Name, front.Spec.Path, front.Spec.DependsOn = "front", "front", []v1alpha1.Reference{{Name: "api"}}
	site.Create(c.UseCredential(repo.TokenSecret()))
	site.Create(append(c.Objects(), front)...)
	shows(first, "front", "success")

	bad := commit("Release 2.0", "api/api.yaml", api("missing", "IfNotPresent"), "front/front.yaml", world.Document("front", "banner", "two"))
	_, err = backflow("wait", "api", "--commit", bad)
	require.ErrorContains(t, err, "ImagePullBackOff")
	assert.Contains(t, shows(bad, "api", "failure"), "Deployment default/api")
	shows(bad, "front", "pending")
	site.Reason(c.Target, "Succeeded")
	assert.Equal(t, "one", site.Kubectl("get", "configmap/front", "-o", "jsonpath={.data.banner}"))

	// On the next line, where git revert conflicts.
	shows(commit("Always pull", "api/api.yaml", api("missing", "Always")), "api", "failure")
	out, err := backflow("undo", "api", bad)
	require.NoError(t, err)
	undo := out[strings.LastIndexByte(strings.TrimSpace(out), ' ')+1:][:len(bad)]
	_, err = backflow("wait", "front", "--commit", undo)
	require.NoError(t, err)
	shows(undo, "api", "success")
	site.HasData("front", map[string]string{"banner": "two"})
	site.Field("deployment/api", ".spec.template.spec.containers[0]['image','imagePullPolicy']", "api:v1 Always")

	log, err := backflow("log", "api")
	require.NoError(t, err)
	assert.Regexp(t, fmt.Sprintf(`(?s)^%.7s [^\n]* healthy\n +Undo %.7s: Release 2.0\n.*\n%.7[2]s [^\n]* unhealthy\n +Release 2.0\n.*ImagePullBackOff.*\n%.7[3]s [^\n]* healthy\n`, undo, bad, first), log)
}
