package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"berth.dev/berth/internal/server"
	"berth.dev/berth/pkg/storage"
)

func backupCommand() *cobra.Command {
	return snapshotCommand(&cobra.Command{
		Use:   "backup FILE",
		Short: "Write a snapshot of the embedded etcd, whether or not the server is running",
	}, func(cmd *cobra.Command, dataDir, file string) error {
		if err := storage.Backup(cmd.Context(), server.EtcdDir(dataDir), file); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "backed up %s to %s\n", dataDir, file)
		return nil
	})
}

func restoreCommand() *cobra.Command {
	return snapshotCommand(&cobra.Command{
		Use:   "restore FILE",
		Short: "Fill an empty data directory from a snapshot",
		Long: `Fill an empty data directory from a snapshot that berth backup wrote.

Resource versions and fencing tokens continue above all that were issued before, and watchers list again.`,
	}, func(cmd *cobra.Command, dataDir, file string) error {
		unlock, err := server.LockDataDir(dataDir)
		if err != nil {
			return err
		}
		defer unlock()
		if err := storage.Restore(cmd.Context(), file, server.EtcdDir(dataDir)); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "restored %s to %s\n", file, dataDir)
		return nil
	})
}

func snapshotCommand(cmd *cobra.Command, run func(cmd *cobra.Command, dataDir, file string) error) *cobra.Command {
	var given string
	server.AddDataDirFlag(cmd.Flags(), &given)
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "-" {
			return errors.New(`FILE must be a regular file, and cannot be "-"`)
		}
		dataDir, err := server.DataDir(given)
		if err != nil {
			return err
		}
		return run(cmd, dataDir, args[0])
	}
	return cmd
}
