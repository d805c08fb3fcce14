package pods

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/backflow-dev/backflow/internal/network/securitygroup/wire"
)

func version(name, resourceVersion string, groups ...string) *metav1.PartialObjectMetadata {
	labels := map[string]string{}
	for _, group := range groups {
		labels[wire.MemberLabelPrefix+group] = ""
	}
	return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, ResourceVersion: resourceVersion, Labels: labels}}
}

func TestStoreNeverGoesBehindOurOwnPatch(t *testing.T) {
	s := sink{newStore(Filter{})}
	require.NoError(t, s.Add(version("a", "8")))
	s.Patched(podOf(version("a", "10", "db")))
	require.NoError(t, s.Update(version("a", "9")))
	assert.Equal(t, 1, s.CountGroup("ns", "db"))

	require.NoError(t, s.Delete(version("a", "12", "db")))
	s.Patched(podOf(version("a", "11", "db")))
	assert.Empty(t, s.All())
	assert.Empty(t, s.byGroup)
	assert.Empty(t, s.byApp)
}

func TestRelistReportsOnlyWhatChanged(t *testing.T) {
	s := sink{newStore(Filter{})}
	require.NoError(t, s.Replace([]any{version("same", "1"), version("changed", "2"), version("gone", "3", "db")}, "3"))
	var reported []string
	s.Subscribe(func(pod *Pod) { reported = append(reported, pod.Name+"@"+pod.ResourceVersion) })

	require.NoError(t, s.Replace([]any{version("same", "4"), version("changed", "5", "web")}, "5"))
	assert.ElementsMatch(t, []string{"changed@2", "changed@5", "gone@3"}, reported)
	assert.Zero(t, s.CountGroup("ns", "db"))
}
