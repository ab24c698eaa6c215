package main

import (
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"berth.dev/berth/pkg/storage"
)

// addEtcdFlags adds those flags of berth serve that reach an external etcd.
func addEtcdFlags(flags *pflag.FlagSet, config *storage.Config) {
	t := &config.Transport
	flags.StringSliceVar(&t.ServerList, "etcd-servers", nil, "The URLs of an external etcd.")
	flags.StringVar(&t.TrustedCAFile, "etcd-cafile", "", "The authority that signs etcd's certificates.")
	flags.StringVar(&t.CertFile, "etcd-certfile", "", "The client certificate for etcd.")
	flags.StringVar(&t.KeyFile, "etcd-keyfile", "", "The key of --etcd-certfile.")
}

func replaceMemberCommand() *cobra.Command {
	var etcd storage.Config
	cmd := &cobra.Command{
		Use:   "replace-etcd-member PEER-URL",
		Short: "Let a member of an external etcd that has lost its data join again",
		Long: `Let a member of an external etcd that has lost its data join again.

--etcd-servers must name every member. Afterwards, start that member with --initial-cluster-state=existing.`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := storage.ReplaceMember(cmd.Context(), etcd, args[0]); err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "etcd expects an empty member at %s\n", args[0])
			return nil
		},
	}
	addEtcdFlags(cmd.Flags(), &etcd)
	cobra.CheckErr(cmd.MarkFlagRequired("etcd-servers"))
	return cmd
}
