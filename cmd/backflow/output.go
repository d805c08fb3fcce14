package main

import (
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// outputFlag is -o: empty for text, json or yaml.
type outputFlag string

func (o *outputFlag) String() string { return string(*o) }
func (o *outputFlag) Type() string   { return "string" }

func (o *outputFlag) Set(format string) error {
	if format != "json" && format != "yaml" {
		return errors.New("use json or yaml")
	}
	*o = outputFlag(format)
	return nil
}

func (o *outputFlag) add(cmd *cobra.Command) {
	cmd.Flags().VarP(o, "output", "o", "output format: json or yaml")
	completeFlag(cmd, "output", "json", "yaml")
}

func completeFlag(cmd *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}

// write prints the value in the chosen format, or else the text.
func write[T any](cmd *cobra.Command, format outputFlag, value T, text string) (err error) {
	out := []byte(text)
	switch format {
	case "json":
		out, err = json.MarshalIndent(value, "", "  ")
		out = append(out, '\n')
	case "yaml":
		out, err = yaml.Marshal(value)
	}
	if err == nil {
		_, err = cmd.OutOrStdout().Write(out)
	}
	return err
}
