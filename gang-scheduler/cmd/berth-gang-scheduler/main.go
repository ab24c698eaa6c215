// Command berth-gang-scheduler places each gang of pods whole or not at all.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"berth.dev/berth/gang-scheduler/internal/scheduler"
	"berth.dev/berth/internal/version"
)

func main() {
	var options scheduler.Options
	cmd := &cobra.Command{
		Use:   "berth-gang-scheduler",
		Short: "Place the pods with schedulerName berth-gang, each gang whole or not at all",
		Long: `Place the pods with "schedulerName: berth-gang", each gang whole or not at all.

A gang is the pods of one Job, PodGroup or LeaderWorkerSet group, or those with the same label
berth.dev/gang. berth must be installed in the cluster. With artifacts/preemption, a gang also
preempts pods of lower priority.`,
		Version:       version.Own().String(),
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE:          func(cmd *cobra.Command, _ []string) error { return scheduler.Run(cmd.Context(), &options) },
	}
	cmd.SetVersionTemplate("berth-gang-scheduler {{.Version}}\n")
	options.AddFlags(cmd.Flags())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := cmd.ExecuteContext(ctx)
	stop()
	klog.Flush()
	if err != nil {
		fmt.Fprintln(os.Stderr, "berth-gang-scheduler:", strings.ReplaceAll(err.Error(), "\n", "; "))
		os.Exit(1)
	}
}
