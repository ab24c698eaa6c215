package main

import (
	"github.com/spf13/cobra"

	"berth.dev/berth/internal/server/certs"
)

func certsCommand() *cobra.Command {
	var files certs.Files
	cmd := &cobra.Command{
		Use:   "certs",
		Short: "Write the TLS files of an etcd member, or of a client of etcd",
		Long: `Write the TLS files of an etcd member, or of a client of etcd.

The certificate is issued from an authority in a Secret of the cluster, which the first caller
creates. The install manifests run this in an init container of each pod.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return files.Write(cmd.Context()) },
	}
	files.AddFlags(cmd.Flags())
	return cmd
}
