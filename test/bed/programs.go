// Package bed runs the real servers and the real binary for tests, the demo and the benchmarks.
package bed

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// recipe says how a program is built from a pinned module under test/tools.
type recipe struct {
	module  string
	pkg     string
	ldflags string
}

// Kubernetes reads its own version from the linker, and refuses to start without one.
const kubernetesVersion = "-X k8s.io/component-base/version.gitVersion=v1.37.2" +
	" -X k8s.io/component-base/version.gitMajor=1 -X k8s.io/component-base/version.gitMinor=37"

var recipes = map[string]recipe{
	"etcd":           {module: ".", pkg: "go.etcd.io/etcd/server/v3"},
	"kube-apiserver": {module: ".", pkg: "k8s.io/kubernetes/cmd/kube-apiserver", ldflags: kubernetesVersion},
	"kubectl":        {module: ".", pkg: "k8s.io/kubernetes/cmd/kubectl", ldflags: kubernetesVersion},

	"metallb-controller": {module: "network", pkg: "go.universe.tf/metallb/controller"},
	"sops":               {module: "sops", pkg: "github.com/getsops/sops/v3/cmd/sops"},
}

// root is found before any test changes the working folder. Under -trimpath, a binary does not know its source's path.
var root = findRoot()

// Root returns the root of the checkout.
func Root() string { return root }

func findRoot() string {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "test", "bed")); err == nil {
			return dir
		}
	}
	panic("the test bed must be run from within the checkout")
}

// Program returns the path of a program: from KUBEBUILDER_ASSETS, from PATH, or
// built once from its pinned module into the user's cache folder.
func Program(name string) (string, error) {
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		if path, err := exec.LookPath(filepath.Join(assets, name)); err == nil {
			return path, nil
		}
	}
	if path, err := exec.LookPath(name); err == nil {
		return path, nil
	}
	return Pinned(name)
}

// Pinned returns the path of a program built from its pinned module, whatever PATH holds.
func Pinned(name string) (string, error) {
	r, ok := recipes[name]
	if !ok {
		return "", fmt.Errorf("%s is missing: install it and put it on PATH", name)
	}
	module := filepath.Join(Root(), "test", "tools", r.module)
	pins, err := os.ReadFile(filepath.Join(module, "go.mod"))
	if err != nil {
		return "", err
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(cache, "backflow", fmt.Sprintf("%.6x", sha256.Sum256(pins)), name)
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	return path, build(name, module, r, path)
}

func build(name, module string, r recipe, path string) error {
	fmt.Fprintf(os.Stderr, "Building %s from source, once, into %s. This can take several minutes.\n", name, filepath.Dir(path))
	partial := fmt.Sprintf("%s.%d", path, os.Getpid())
	cmd := exec.Command("go", "build", "-buildvcs=false", "-ldflags", "-s -w "+r.ldflags, "-o", partial, r.pkg)
	cmd.Dir = module
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("building %s: %w", name, err)
	}
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	start, progress := time.Now(), time.NewTicker(20*time.Second)
	defer progress.Stop()
	for {
		select {
		case <-progress.C:
			fmt.Fprintf(os.Stderr, "  still building %s (%s)\n", name, time.Since(start).Round(time.Second))
		case err := <-done:
			if err != nil {
				return fmt.Errorf("building %s: %w", name, err)
			}
			return os.Rename(partial, path)
		}
	}
}
