// Command backflow keeps a Kubernetes cluster and a Git branch in agreement.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	if err := newRootCommand().ExecuteContext(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "backflow",
		Short:         "Keep a Kubernetes cluster and a Git branch in agreement, in both directions",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	if strings.HasPrefix(filepath.Base(os.Args[0]), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl backflow"}
	}
	root.AddCommand(newRunCommand(), newInitCommand(), newVersionCommand())
	root.AddCommand(newValidateCommand())
	root.AddCommand(newExportCommand())
	root.AddCommand(newStatusCommand(), newDiffCommand(), newResolveCommand())
	root.AddCommand(newLogCommand(), newWaitCommand(), newUndoCommand())

	return root
}
