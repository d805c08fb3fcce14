package main

import (
	"fmt"
	"strings"

	"github.com/backflow-dev/backflow/test/bed"
)

// runInstalled starts the daemon as the chart would.
func runInstalled(stack *bed.Stack) error {
	fmt.Println("Installing the chart, and running backflow as the chart's ServiceAccount...")
	_, err := stack.Helm("install", "backflow", bed.Chart(), "--skip-crds", "--set", "allowInsecureHTTP=true")
	if err == nil {
		stack.Daemon, err = stack.StartInstalled(stack.Binary)
	}
	return err
}

// nothingDenied finds a missing permission that no act happened to wait for.
func nothingDenied(daemon *bed.Daemon) error {
	if log := daemon.Log(); strings.Contains(log, "forbidden") {
		return fmt.Errorf("the daemon lacks a permission:\n%s", log)
	}
	return nil
}
