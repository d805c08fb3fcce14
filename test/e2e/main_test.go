// Package e2e tests the built binary against a real API server and real git.
//
// All tests share one daemon. Those that stop it, or count its writes, are not
// parallel, and so run before the others.
package e2e

import (
	"flag"
	"fmt"
	"os"
	"testing"

	"github.com/backflow-dev/backflow/test/bed"
)

var stack *bed.Stack

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them than there are cores can run at once.
	_ = flag.Set("test.parallel", "8")
	var err error
	if stack, err = bed.StartStack(); err == nil {
		defer func() { _ = stack.Stop() }()
		err = stack.Run()
	}
	if err != nil {
		panic(err)
	}
	if m.Run() != 0 {
		fmt.Fprintln(os.Stderr, stack.Daemon.Log())
	}
}
