package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/api/v1alpha1"
)

// asTenant moves the target into the world's namespace, with the ServiceAccount "tenant", which has no rights.
func (w *world) asTenant() *world {
	w.Helper()
	w.create(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: "tenant"}})
	w.branch.Spec.AllowedGitTargets = []v1alpha1.TargetGrant{{Grantees: v1alpha1.Grantees{Namespaces: w.target.Spec.Namespaces}}}
	w.target.Namespace, w.target.Spec.GitBranchRef.Namespace, w.target.Spec.ServiceAccountName = w.ns, w.branch.Namespace, "tenant"
	return w
}

func (w *world) allowConfigMaps(namespace string, verbs ...string) *rbacv1.Role {
	w.Helper()
	own := metav1.ObjectMeta{Namespace: namespace, Name: "tenant"}
	role := &rbacv1.Role{ObjectMeta: own, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: verbs}}}
	w.create(role, &rbacv1.RoleBinding{
		ObjectMeta: own, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: role.Name},
		Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: w.ns, Name: "tenant"}},
	})
	return role
}

func TestTenantNeedsAServiceAccountThatExists(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.ClusterToGit).asTenant()
	w.allowConfigMaps(w.ns, "list", "watch")
	w.target.Spec.ServiceAccountName = ""
	w.create(w.provider, w.branch, w.target)
	w.reason(w.target, "ServiceAccountRequired")
	w.patch(w.target, `{"spec":{"serviceAccountName":"tenant"}}`)
	w.reason(w.target, "Succeeded")
	w.remove(&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: w.ns, Name: "tenant"}})
	w.reason(w.target, "ServiceAccountNotFound")
}

func TestTenantCannotReadOrWriteAnotherNamespace(t *testing.T) {
	t.Parallel()
	// With five namespaces a cluster-wide watch is tried first.
	for _, count := range []int{1, 4} {
		t.Run(fmt.Sprint(count, " more"), func(t *testing.T) {
			t.Parallel()
			// Its target watches the same objects as the daemon.
			other := newWorld(t, v1alpha1.ClusterToGit).start()
			other.set("private", "a", "confidential")
			other.mirrored("private", "a", "confidential")

			w := newWorld(t, v1alpha1.Both).asTenant()
			w.allowConfigMaps(w.ns, "*")
			w.target.Spec.Namespaces = append(w.target.Spec.Namespaces, v1alpha1.NamespaceName(other.ns))
			for i := 1; i < count; i++ {
				w.target.Spec.Namespaces = append(w.target.Spec.Namespaces, v1alpha1.NamespaceName(fmt.Sprint(other.ns, "-", i)))
			}
			w.commit(data{"live/planted.yaml": strings.ReplaceAll(document("planted", "a", "one"), "NS", other.ns)})
			w.set("own", "a", "one")
			w.create(w.provider, w.branch, w.target)
			w.mirrored("own", "a", "one")
			assert.Contains(t, w.reason(w.target, "ResourceDenied"), "configmaps")
			w.request("")
			assert.ElementsMatch(t, []string{"live/planted.yaml", w.path("configmaps", "own")}, w.files())
			assert.NotContains(t, fmt.Sprint(w.target.Status), "private")
			other.gone(other.configMap("planted"))
		})
	}
}

func TestRevokedRightsStopATargetAndPruneNothing(t *testing.T) {
	t.Parallel()
	for _, left := range []string{"list", "watch"} {
		t.Run("only "+left, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, v1alpha1.Both).asTenant()
			role := w.allowConfigMaps(w.ns, "*")
			const rules = `{"rules":[{"apiGroups":[""],"resources":["configmaps"],"verbs":[%q]}]}`
			w.set("app", "a", "one")
			w.start().mirrored("app", "a", "one")

			w.patch(role, rules, left)
			assert.Contains(t, w.reason(w.target, "ResourceDenied"), "configmaps")
			w.set("app", "a", "two")
			assert.Equal(t, v1alpha1.NothingToCommit, w.request("").Status.Outcome)
			assert.Equal(t, 1, w.commits())

			w.patch(role, rules, "*")
			w.mirrored("app", "a", "two")
			w.reason(w.target, "Succeeded")
			assert.Equal(t, 2, w.commits())
		})
	}
}

func TestTenantAppliesWithItsOwnRights(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.GitToCluster).asTenant()
	w.allowConfigMaps(w.ns, "list", "watch")
	w.commit(data{"live/app.yaml": document("app", "a", "one")})
	w.create(w.provider, w.branch, w.target)
	assert.Contains(t, w.reason(w.target, "ApplyFailed"), "system:serviceaccount:"+w.ns+":tenant")
	w.gone(w.configMap("app"))
}

func TestNamespaceThatLeavesTheSelectorPrunesNothing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, v1alpha1.Both)
	w.target.Spec.Namespaces, w.target.Spec.NamespaceSelector = nil, teamGrantees(w.ns).NamespaceSelector
	w.set("app", "a", "one")
	w.start()
	assert.Empty(t, w.files())
	w.labelNamespace(w.ns)
	w.mirrored("app", "a", "one")
	w.awaitObjects(1)

	w.labelNamespace("other")
	w.awaitObjects(0)
	w.set("app", "a", "two")
	w.settle()
	assert.Equal(t, 1, w.commits())
	w.holds("app", data{"a": "two"})
}
