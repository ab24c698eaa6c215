// Command berth is the commit point for schedulers and pool allocators.
package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	_ "golang.org/x/crypto/x509roots/fallback" // The image has no files of authorities, and a webhook may need them.
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/version"
)

func main() {
	root := &cobra.Command{
		Use:           "berth",
		Short:         "berth commits the decisions of schedulers and pool allocators, or refuses them with every reason",
		Version:       version.Own().String(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.SetVersionTemplate("berth {{.Version}}\n")
	root.AddCommand(
		serveCommand(),
		userCommand(),
		backupCommand(),
		restoreCommand(),
		replaceMemberCommand(),
		certsCommand(),
		versionCommand(),
	)
	err := root.ExecuteContext(genericserver.SetupSignalContext())
	klog.Flush()
	if err != nil {
		fmt.Fprintln(os.Stderr, "berth:", strings.ReplaceAll(err.Error(), "\n", "; "))
		os.Exit(1)
	}
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print berth's version and commit",
		Args:  cobra.NoArgs,
		Run:   func(cmd *cobra.Command, _ []string) { fmt.Fprintln(cmd.OutOrStdout(), "berth", version.Own()) },
	}
}
