package scaffold

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACheckoutIsReadWithoutACluster(t *testing.T) {
	o := options("https://example.com/config.git")
	o.Checkout, o.Path, o.Direction = t.TempDir(), ".", "ClusterToGit"
	require.ErrorContains(t, Write(t.Context(), o, io.Discard, io.Discard), "has no document")

	outside := filepath.Join(t.TempDir(), "outside.yaml")
	require.NoError(t, os.WriteFile(outside, []byte("{apiVersion: v1, kind: Service, metadata: {name: a}}"), 0o600))
	require.NoError(t, os.Symlink(outside, filepath.Join(o.Checkout, "link.yaml")))
	require.NoError(t, os.WriteFile(filepath.Join(o.Checkout, "all.yaml"), []byte(strings.Join([]string{
		"{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}}",
		"{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: a}}",
		"{apiVersion: example.com/v1, kind: Gateway, metadata: {name: a}}",
		"{apiVersion: v1, kind: Secret, metadata: {name: a}}",
		"{apiVersion: v1, kind: '*', metadata: {name: a}}",
	}, "\n---\n")), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(o.Checkout, ".sourceignore"), []byte("tool.yaml"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(o.Checkout, "tool.yaml"), []byte("{apiVersion: v1, kind: Pod, metadata: {name: a}}"), 0o600))
	var out, notes strings.Builder
	require.NoError(t, Write(t.Context(), o, &out, &notes))
	assert.Contains(t, out.String(), `kind: ClusterRole
metadata:
  name: "backflow:app:on"
rules:
  - apiGroups: ["storage.k8s.io"]
    resources: ["storageclasses"]
    verbs: [list, watch]
---`)
	assert.Contains(t, out.String(), `  namespace: "app"
rules:
  - apiGroups: ["example.com"]
    resources: ["gateways"]
    verbs: [list, watch]
  - apiGroups: ["networking.k8s.io"]
    resources: ["ingresses"]
    verbs: [list, watch]
---`)
	assert.True(t, strings.HasSuffix(out.String(), "  serviceAccountName: \"on\"\n"), out.String())
	assert.Contains(t, notes.String(), "a namespace: gateways.example.com.")
	assert.Contains(t, notes.String(), "Secrets are skipped")
}

func TestHelmGetsTheRightsToReadItsReleases(t *testing.T) {
	o := options("https://example.com/config.git")
	o.Checkout, o.Path, o.Direction = t.TempDir(), ".", "ClusterToGit"
	require.NoError(t, os.WriteFile(filepath.Join(o.Checkout, "web.yaml"), []byte(
		"{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: web, namespace: app}, spec: {targetNamespace: shop, chartRef: {name: web}}}"), 0o600))
	var out, notes strings.Builder
	require.NoError(t, Write(t.Context(), o, &out, &notes))
	assert.Contains(t, notes.String(), "run this again with --helm")
	assert.NotContains(t, out.String(), "secrets")

	o.Helm = true
	out.Reset()
	require.NoError(t, Write(t.Context(), o, &out, &notes))
	own, shop, _ := strings.Cut(out.String(), `namespace: "shop"`)
	assert.Contains(t, own, `resources: ["secrets"]`, "Flux keeps the record beside the HelmRelease")
	assert.NotContains(t, shop, "secrets")
	assert.Contains(t, shop, `"deployments"`)
	assert.Contains(t, shop, "    releases: []\n  namespaces: [\"app\", \"shop\"]\n")

	o.Checkout = ""
	out.Reset()
	require.NoError(t, Write(t.Context(), o, &out, &notes))
	assert.Contains(t, out.String(), `resources: ["configmaps", "secrets"]`)
	assert.Contains(t, out.String(), `- {apiGroups: [""], resources: ["configmaps"]}`, "Secrets are read, and not synced")
}
