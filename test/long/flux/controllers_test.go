//go:build long

package flux_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/backflow-dev/backflow/test/bed"
	"github.com/backflow-dev/backflow/test/world"
)

// startFlux returns a running daemon beside Flux's source, kustomize and Helm controllers.
func startFlux(t *testing.T) *bed.Stack {
	programs, err := bed.Pinned("source-controller", "kustomize-controller", "helm-controller")
	require.NoError(t, err)
	var crds []string
	for name := range programs {
		module, err := bed.PinnedModuleDir("flux", "github.com/fluxcd/"+name)
		require.NoError(t, err)
		crds = append(crds, filepath.Join(module, "config/crd/bases"))
	}
	stack := world.StartStack(t, crds...)
	require.NoError(t, stack.Run())

	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	artifacts := listener.Addr().String()
	require.NoError(t, listener.Close())
	for name, args := range map[string][]string{
		"source-controller":    {"--storage-path", t.TempDir(), "--storage-addr", artifacts, "--storage-adv-addr", artifacts},
		"kustomize-controller": nil,
		"helm-controller":      nil,
	} {
		cmd := exec.CommandContext(t.Context(), programs[name], append(args, "--metrics-addr=0", "--health-addr=0", "--log-level=error")...)
		cmd.Env = append(os.Environ(), "KUBECONFIG="+stack.Kubeconfig)
		cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
		require.NoError(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() })
	}
	return stack
}

// delivered is a world whose folder Flux applies, but only when the test asks it to.
type delivered struct{ *world.World }

// deliver takes further lines of the Kustomization's spec.
func deliver(w *world.World, spec string) delivered {
	w.Apply(fmt.Sprintf(`
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: {name: repo}
spec: {interval: 1h, url: %q, ref: {branch: main}}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: app}
spec:
  interval: 1h
  prune: true
  path: ./live
  sourceRef: {kind: GitRepository, name: repo}
%s`, w.Repo.HTTPURL(), strings.ReplaceAll(spec, "NS", w.NS)))
	d := delivered{w}
	d.sync()
	return d
}

func (d delivered) reconcile(object string) {
	d.Helper()
	now := time.Now().Format(time.RFC3339Nano)
	d.Kubectl("annotate", "--overwrite", object, "reconcile.fluxcd.io/requestedAt="+now)
	d.Field(object, ".status.lastHandledReconcileAt", now)
}

// reapply has Flux apply the commit that it has.
func (d delivered) reapply() { d.reconcile("kustomization/app") }

// sync has it fetch first.
func (d delivered) sync() {
	d.Helper()
	d.reconcile("gitrepository/repo")
	d.Field("kustomization/app", ".status.lastAppliedRevision", "main@sha1:"+d.Repo.Tip("main"))
	d.reapply()
}
