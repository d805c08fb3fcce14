package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// BenchmarkPlan times backflow plan beside kubectl diff on a checkout of 1,000 objects, when none has changed and when all have.
func BenchmarkPlan(b *testing.B) {
	const objects = 1000
	s, clone := newSyncBench(b, objects, objects), b.TempDir()
	s.connect("bench", s.repo)
	require.NoError(b, s.Stack.Run())
	s.untilReady()
	s.git(clone, "clone", "-q", "--branch=main", s.repo.Dir, ".")
	live := filepath.Join(clone, "live")

	for _, name := range []string{"unchanged", "changed"} {
		changes := 0
		if name == "changed" {
			changes = objects
		}
		for i := range changes {
			text, err := os.ReadFile(filepath.Join(clone, s.path(i)))
			require.NoError(b, err)
			require.NoError(b, os.WriteFile(filepath.Join(clone, s.path(i)), []byte(strings.Replace(string(text), "value: v0", "value: planned", 1)), 0o600))
		}
		timed := func(run func() (string, error)) time.Duration {
			start := time.Now()
			out, err := run()
			took := time.Since(start)
			if changes == 0 {
				require.NoError(b, err)
			} else {
				var exit *exec.ExitError
				require.ErrorAs(b, err, &exit)
				require.Equal(b, 1, exit.ExitCode(), err)
			}
			require.Equal(b, changes, strings.Count(out, "planned"))
			return took
		}
		plan := timed(func() (string, error) { return s.Backflow("plan", live) })
		floor := timed(func() (string, error) {
			return s.Kubectl("", "diff", "--server-side", "--force-conflicts", "--concurrency=8", "-R", "-f", live)
		})
		s.report(name, plan)
		s.report(name+"-floor", floor)
		require.LessOrEqual(b, plan, floor, "plan is slower than kubectl diff on %s objects", name)
	}
	b.ReportMetric(0, "ns/op")
}
