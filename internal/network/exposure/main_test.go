package exposure

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/backflow-dev/backflow/internal/network/passthrough"
	"github.com/backflow-dev/backflow/internal/scheme"
	"github.com/backflow-dev/backflow/test/bed"
)

const metalLBNamespace = "metallb-system"

var (
	cluster *bed.Cluster
	// crdFiles has the real CRD of each rendered kind.
	crdFiles   map[string]string
	configFile string
	writes     writeLog
	// controllerCache is what a pass reads.
	controllerCache client.Reader
)

func TestMain(m *testing.M) {
	// Each of the fuzzer's workers would start an API server, and leave it behind.
	if flag.Parse(); flag.Lookup("test.fuzz").Value.String() != "" {
		m.Run()
		return
	}
	if err := run(m); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	if crdFiles, err = bed.BackendCRDs(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "exposure-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	own := func(plural string) string { return filepath.Join(bed.CRDs(), "network.backflow.dev_"+plural+".yaml") }
	cluster, err = bed.StartCluster(own("exposureclasses"), own("serviceexposures"), crdFiles[metalLBPool], crdFiles[metalLBAnnouncer], crdFiles[ciliumPool], crdFiles[ciliumAnnouncer])
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, cluster.Stop()) }()
	if _, err := cluster.Kubectl("", "create", "namespace", metalLBNamespace); err != nil {
		return err
	}
	configFile = filepath.Join(dir, "passthrough.yaml")
	mgr, err := newManager()
	if err != nil {
		return err
	}
	controllerCache = mgr.GetCache()
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- mgr.Start(ctx) }()
	m.Run()
	stop()
	return <-stopped
}

func newManager() (manager.Manager, error) {
	if err := os.WriteFile(configFile, nil, 0o600); err != nil {
		return nil, err
	}
	source, err := passthrough.Load(configFile)
	if err != nil {
		return nil, err
	}
	config := rest.CopyConfig(cluster.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return loggingTransport{next} })
	mgr, err := manager.New(config, manager.Options{Scheme: scheme.New(), Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		return nil, err
	}
	return mgr, errors.Join(mgr.Add(source), Setup(mgr, Options{MetalLBNamespace: metalLBNamespace, Passthrough: source}))
}

// writeLog has every request of the controller that is not a read or an Event, dry runs included.
type writeLog struct {
	mu       sync.Mutex
	requests []string
}

func (l *writeLog) all() []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.requests)
}

type loggingTransport struct{ next http.RoundTripper }

func (t loggingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Method != http.MethodGet && !strings.Contains(r.URL.Path, "/events") {
		writes.mu.Lock()
		writes.requests = append(writes.requests, r.Method+" "+r.URL.RequestURI())
		writes.mu.Unlock()
	}
	return t.next.RoundTrip(r)
}
