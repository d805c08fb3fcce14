package passthrough

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/metrics"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/backflow-dev/backflow/internal/status"
)

// ConditionConfigStale is on an object for as long as the administrator's file is bad.
const ConditionConfigStale = "PassthroughConfigStale"

// Polling follows a mounted ConfigMap through its swapped symbolic links.
const pollInterval = 500 * time.Millisecond

var configStale = prometheus.NewGauge(prometheus.GaugeOpts{
	Name: "backflow_passthrough_config_stale",
	Help: "1 while the passthrough configuration file is bad and the last good one is in use.",
})

func init() { metrics.Registry.MustRegister(configStale) }

// Source is the last good content of the administrator's file. Add it to a manager to have it reloaded.
type Source struct {
	path string
	// loaded is the reading that config and err come from.
	loaded reading

	mu          sync.Mutex
	config      *Config
	err         error
	subscribers []func()
}

// reading is what one attempt to read the file gave.
type reading struct{ content, failure string }

// Load reads the file, which must be good at the start. An empty path gives the zero Config.
func Load(path string) (*Source, error) {
	s := &Source{path: path, config: &Config{}}
	if path == "" {
		return s, nil
	}
	if err := s.load(s.read()); err != nil {
		return nil, err
	}
	return s, nil
}

// Config returns the last good configuration.
func (s *Source) Config() *Config {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.config
}

// SetCondition tells obj's readers when the file is bad. Call it before reporting status.
func (s *Source) SetCondition(obj status.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		meta.RemoveStatusCondition(obj.StatusConditions(), ConditionConfigStale)
		return
	}
	status.SetCondition(obj, ConditionConfigStale, true, "ConfigInvalid", "the last good configuration is in use until an administrator corrects "+s.err.Error())
}

// Changes wakes a controller for the requests that all returns, whenever the file changes.
func (s *Source) Changes(all func(context.Context) []reconcile.Request) source.Source {
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.subscribers = append(s.subscribers, func() {
			for _, request := range all(ctx) {
				queue.Add(request)
			}
		})
		return nil
	})
}

// NeedLeaderElection is false, so that a standby has the last good file when it takes over.
func (*Source) NeedLeaderElection() bool { return false }

// Start reloads the file until ctx ends.
func (s *Source) Start(ctx context.Context) error {
	if s.path == "" {
		return nil
	}
	previous := s.loaded
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		now := s.read()
		// A file caught half written may be valid, so it must read the same twice.
		settled := now == previous
		previous = now
		if !settled || now == s.loaded {
			return
		}
		if err := s.load(now); err != nil {
			configStale.Set(1)
			log.FromContext(ctx).Error(err, "Keeping the last good passthrough configuration")
		} else {
			configStale.Set(0)
			log.FromContext(ctx).Info("Reloaded the passthrough configuration", "file", s.path)
		}
		s.notify()
	}, pollInterval)
	return nil
}

func (s *Source) read() reading {
	data, err := os.ReadFile(s.path)
	if err != nil {
		return reading{failure: err.Error()}
	}
	return reading{content: string(data)}
}

func (s *Source) load(r reading) error {
	s.loaded = r
	config, err := Parse([]byte(r.content))
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case r.failure != "":
		s.err = fmt.Errorf("--passthrough-config: %s", r.failure)
	case err != nil:
		s.err = fmt.Errorf("--passthrough-config %s: %w", s.path, err)
	default:
		s.config, s.err = config, nil
	}
	return s.err
}

func (s *Source) notify() {
	s.mu.Lock()
	subscribers := slices.Clone(s.subscribers)
	s.mu.Unlock()
	for _, wake := range subscribers {
		wake()
	}
}
