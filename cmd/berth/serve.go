package main

import (
	"errors"
	"flag"
	"io"
	"os"
	"syscall"

	"github.com/spf13/cobra"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/server"
	"berth.dev/berth/pkg/storage"
)

func serveCommand() *cobra.Command {
	options := server.NewOptions()
	logging := flag.NewFlagSet("logging", flag.ContinueOnError)
	klog.InitFlags(logging)
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the API server",
		Long: `Run the API server.

With no flags it stands alone: it starts an embedded etcd, listens on loopback, and writes a
kubeconfig into its data directory once it is first ready. With --kubeconfig, or in a pod, it is an
aggregated API of that cluster. Any number of replicas can share the etcd named by --etcd-servers.

Most servers need only the common flags. A flag that has no effect is named at the start.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !cmd.Flags().Changed("v") && !cmd.Flags().Changed("vmodule") {
				if err := logOnlyTrouble(logging); err != nil {
					return err
				}
			}
			server.QuietHangUps()
			err := server.Run(cmd.Context(), options, cmd.OutOrStdout())
			if errors.Is(err, storage.ErrRolledBack) && cmd.Context().Err() == nil {
				return errors.Join(err, startAfresh())
			}
			return err
		},
	}
	verbosity := logging.Lookup("v")
	verbosity.Usage = "The verbosity of the log. Without this flag only warnings and errors are logged; 4 adds each " +
		"refusal."
	sections := options.Flags()
	sections.FlagSet(server.CommonSection).AddGoFlag(verbosity)
	sections.FlagSet("diagnostic").AddGoFlag(logging.Lookup("vmodule"))
	for _, flags := range sections.FlagSets {
		cmd.Flags().AddFlagSet(flags)
	}
	cliflag.SetUsageAndHelpFunc(cmd, sections, 120)
	return cmd
}

// startAfresh replaces the process with a new run of the same command. Every cache goes, and no supervisor is needed.
func startAfresh() error {
	klog.Warningf("%v. Starting afresh from that copy", storage.ErrRolledBack)
	klog.Flush()
	program, err := os.Executable()
	if err != nil {
		return err
	}
	return syscall.Exec(program, os.Args, os.Environ())
}

func logOnlyTrouble(logging *flag.FlagSet) error {
	klog.SetOutput(io.Discard)
	return errors.Join(logging.Set("logtostderr", "false"), logging.Set("stderrthreshold", "WARNING"))
}
