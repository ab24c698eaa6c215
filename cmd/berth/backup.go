package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"berth.dev/berth/internal/server"
	"berth.dev/berth/pkg/storage"
)

// store is the embedded etcd of a data directory, or an external one.
type store struct {
	dataDir string
	etcd    storage.Config
}

func (s *store) external() bool { return len(s.etcd.Transport.ServerList) > 0 }

func (s *store) String() string {
	if s.external() {
		return strings.Join(s.etcd.Transport.ServerList, ",")
	}
	return s.dataDir
}

func (s *store) backUp(ctx context.Context, file string) error {
	if s.external() {
		return storage.BackupExternal(ctx, s.etcd, file)
	}
	access, err := server.ReadAccess(s.dataDir)
	if err != nil {
		return err
	}
	return storage.Backup(ctx, server.EtcdDir(s.dataDir), file, access)
}

func (s *store) restore(ctx context.Context, file string) error {
	if s.external() {
		return storage.RestoreExternal(ctx, s.etcd, file)
	}
	unlock, err := server.LockDataDir(s.dataDir)
	if err != nil {
		return err
	}
	defer unlock()
	if err := storage.Restore(ctx, file, server.EtcdDir(s.dataDir)); err != nil {
		return err
	}
	access, err := storage.FilesIn(file)
	if err != nil {
		return err
	}
	return server.RestoreAccess(s.dataDir, access)
}

func backupCommand() *cobra.Command {
	var keep uint
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write a snapshot of an external etcd, or of the embedded one, running or not",
		Long: `Write a snapshot of an external etcd, or of the embedded one, running or not.

It replaces a regular FILE, and refuses a link, a pipe, a device and "-". A backup of the embedded etcd also has the
users, and the server's certificate with its key. It does not have the administrator's token.`,
	}
	cmd.Flags().UintVar(&keep, "keep", 0,
		"Take FILE as a directory: add a snapshot named by the time, and delete all but so many of the newest.")
	return snapshotCommand(cmd, func(s *store, file string) error {
		dir := file
		if keep > 0 {
			if err := os.MkdirAll(dir, 0o700); err != nil {
				return err
			}
			file = filepath.Join(dir, "berth-"+time.Now().UTC().Format("20060102-150405")+".db")
		}
		if err := s.backUp(cmd.Context(), file); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "backed up %s to %s\n", s, file)
		if keep == 0 {
			return nil
		}
		names := backupsIn(dir)
		for ; uint(len(names)) > keep; names = names[1:] {
			if err := os.Remove(filepath.Join(dir, names[0])); err != nil {
				return err
			}
		}
		fmt.Fprintf(cmd.OutOrStdout(), "%s holds %s\n", dir, strings.Join(names, " "))
		return nil
	})
}

// backupsIn names the snapshots that --keep has written, oldest first.
func backupsIn(dir string) []string {
	names, _ := fs.Glob(os.DirFS(dir), "berth-????????-??????.db") // Only a bad pattern fails.
	return names
}

func restoreCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill an empty data directory from a snapshot, or replace berth's data in an external etcd",
		Long: `Fill an empty data directory from a snapshot that berth backup wrote.

With --etcd-servers it replaces berth's data in that etcd, which must be running. Replicas of berth exit, and can
start again once it has ended.

Fencing tokens continue above all that were issued before, and watchers list again.

A new data directory gets the backup's users, so their kubeconfigs work, and a new token for the administrator. That
brings back a user who was removed after the backup, so check "berth user list". A directory that has ever had users
keeps its own, and takes none from the backup.`,
	}
	prefix := cmd.Flags().String("etcd-prefix", "/berth", "The start of berth's keys in an external etcd.")
	return snapshotCommand(cmd, func(s *store, file string) error {
		s.etcd.Prefix = *prefix
		if info, err := os.Stat(file); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a directory: name one of its backups %v", file, backupsIn(file))
		}
		if err := s.restore(cmd.Context(), file); err != nil {
			return err
		}
		fmt.Fprintf(cmd.OutOrStdout(), "restored %s to %s\n", file, s)
		return nil
	})
}

func snapshotCommand(cmd *cobra.Command, run func(s *store, file string) error) *cobra.Command {
	var s store
	server.AddDataDirFlag(cmd.Flags(), &s.dataDir)
	addEtcdFlags(cmd.Flags(), &s.etcd)
	cmd.MarkFlagsMutuallyExclusive("data-dir", "etcd-servers")
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(_ *cobra.Command, args []string) (err error) {
		if args[0] == "-" {
			return errors.New(`FILE must be a regular file, and cannot be "-"`)
		}
		if !s.external() {
			if s.dataDir, err = server.DataDir(s.dataDir); err != nil {
				return err
			}
		}
		return run(&s, args[0])
	}
	return cmd
}
