package main

import (
	"github.com/spf13/cobra"

	"berth.dev/berth/internal/gang"
)

func gangSchedulerCommand() *cobra.Command {
	var options gang.Options
	cmd := &cobra.Command{
		Use:   "gang-scheduler",
		Short: "Place the pods with schedulerName berth-gang, each gang whole or not at all",
		Long: `Place the pods with "schedulerName: berth-gang", each gang whole or not at all.

A gang is the pods of one Job, or those with the same label berth.dev/gang. berth must be installed
in the cluster. With artifacts/preemption, a gang also preempts pods of lower priority.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return gang.Run(cmd.Context(), &options) },
	}
	options.AddFlags(cmd.Flags())
	return cmd
}
