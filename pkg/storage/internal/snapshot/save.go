// Package snapshot writes and reads etcd's snapshot files.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	clientv3 "go.etcd.io/etcd/client/v3"
	etcdsnapshot "go.etcd.io/etcd/client/v3/snapshot"
	"go.uber.org/zap"

	"berth.dev/berth/pkg/storage/internal/conn"
)

// Save writes a snapshot of the first endpoint that is part of a quorum. The file appears whole or not at all.
func Save(ctx context.Context, config clientv3.Config, file string, files Files) error {
	// The rename would replace a pipe, a device or a link, and not write to it.
	if info, err := os.Lstat(file); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%q exists and is not a regular file", file)
	}
	var failures []error
	for _, endpoint := range config.Endpoints {
		config.Endpoints = []string{endpoint}
		// Saving would wait for ever for a server that does not answer.
		if err := ping(ctx, config); err != nil {
			failures = append(failures, err)
			continue
		}
		return BuildThenRename(file, func(scratch string) (string, error) {
			saved := filepath.Join(scratch, "snapshot")
			_, err := etcdsnapshot.SaveWithVersion(ctx, zap.NewNop(), config, saved)
			if err == nil && len(files) > 0 {
				err = attach(saved, files)
			}
			return saved, err
		})
	}
	return fmt.Errorf("the server does not answer: %w", errors.Join(failures...))
}

func ping(ctx context.Context, config clientv3.Config) error {
	client, err := clientv3.New(config)
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	_, err = conn.NewKV(client).Revision(ctx, []byte("/"))
	return err
}

// BuildThenRename makes target appear whole or not at all. build works in a
// private directory beside it, and returns the path of its result.
func BuildThenRename(target string, build func(scratch string) (string, error)) error {
	parent, err := os.Open(filepath.Dir(target))
	if err != nil {
		return err
	}
	defer func() { _ = parent.Close() }()
	scratch, err := os.MkdirTemp(parent.Name(), ".berth-partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	built, err := build(scratch)
	if err != nil {
		return err
	}
	if err := os.Rename(built, target); err != nil {
		return err
	}
	return parent.Sync()
}
