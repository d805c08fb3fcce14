package main

import (
	"github.com/spf13/cobra"

	"github.com/backflow-dev/backflow/internal/cli/inspect"
	"github.com/backflow-dev/backflow/internal/cli/terminal"
)

func newDiffCommand() *cobra.Command {
	var kube kubeFlags
	var output outputFlag
	cmd := &cobra.Command{
		Use:               "diff [TARGET]",
		Short:             "Show a target's conflicts as base, Git and cluster, and what else is held",
		Long:              "Show a target's conflicts field by field, then its held deletions, plan, drift and failures.\nTARGET may be left out when the namespace has just one.",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: kube.completeTarget,
		RunE: func(cmd *cobra.Command, args []string) error {
			c, target, err := kube.target(cmd.Context(), args)
			if err != nil {
				return err
			}
			uncovered := (&inspect.Releases{Client: c}).Uncovered(cmd.Context(), target)
			return write(cmd, output, target.Status.SyncStatus, inspect.Diff(target, uncovered, terminal.PainterFor(cmd.OutOrStdout())))
		},
	}
	kube.add(cmd)
	output.add(cmd)
	return cmd
}
