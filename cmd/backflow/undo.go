package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/backflow-dev/backflow/internal/cli/inspect"
	"github.com/backflow-dev/backflow/internal/cli/terminal"
)

func newUndoCommand() *cobra.Command {
	var kube kubeFlags
	var message string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:               "undo [TARGET] COMMIT",
		Short:             "Take back one commit's changes of a target, with a new commit",
		Long:              "Take back one commit's changes of a target, and keep all later ones. The target needs spec.allowUndo.\nTARGET may be left out when the namespace has just one.",
		Example:           "  backflow log live\n  backflow undo live 3f9a1c0",
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: kube.completeTarget,
		RunE: func(cmd *cobra.Command, args []string) error {
			commit, err := inspect.ParseCommit(args[len(args)-1])
			if err != nil {
				return err
			}
			c, target, err := kube.target(cmd.Context(), args[:len(args)-1])
			if err != nil {
				return err
			}
			said, err := inspect.Undo(cmd.Context(), c, target, commit, message, timeout, terminal.NewProgress(cmd.ErrOrStderr()))
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), said)
			}
			return err
		},
	}
	kube.add(cmd)
	cmd.Flags().StringVarP(&message, "message", "m", "", "the new commit's message")
	cmd.Flags().DurationVar(&timeout, "timeout", 3*time.Minute, "how long to wait for the daemon")
	return cmd
}
