package main

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/backflow-dev/backflow/internal/validate"
)

func newValidateCommand() *cobra.Command {
	var output, ciliumVersion string
	var options validate.Options
	cmd := &cobra.Command{
		Use:   "validate PATH...",
		Short: "Check manifest files without a cluster",
		Long:  "Check the manifests in folders, files or standard input (-) without a cluster, and fail on any fault.",
		Example: `  backflow validate live
  kustomize build overlays/prod | backflow validate -`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if output != "" && output != "json" && output != "yaml" {
				return fmt.Errorf("unknown output format %q: use json or yaml", output)
			}
			if cmd.Flags().Changed("cilium-version") {
				check, err := agentOptionsCheck(ciliumVersion)
				if err != nil {
					return err
				}
				options.Checks = append(options.Checks, check)
			}
			options.Stdin = cmd.InOrStdin()
			report, err := validate.Run(cmd.Context(), paths, options)
			if err != nil {
				return err
			}
			text, err := formatValidation(report, output)
			if err != nil {
				return err
			}
			if _, err := cmd.OutOrStdout().Write(text); err != nil {
				return err
			}
			if len(report.Faults) > 0 {
				return errors.New("validation failed")
			}
			return nil
		},
	}
	cmd.Flags().StringVarP(&output, "output", "o", "", "output format: json or yaml")
	cmd.Flags().StringVar(&ciliumVersion, "cilium-version", "", "check the options of CiliumAgentConfigs against this version of Cilium, such as 1.20")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions([]string{"json", "yaml"}, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func formatValidation(report validate.Report, output string) ([]byte, error) {
	switch output {
	case "json":
		text, err := json.MarshalIndent(report, "", "  ")
		return append(text, '\n'), err
	case "yaml":
		return yaml.Marshal(report)
	}
	return []byte(report.Text()), nil
}
