package embedded

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"

	"berth.dev/berth/pkg/storage/internal/conn"
)

// Backup saves a snapshot of the etcd in dir, running or not.
func Backup(ctx context.Context, dir, file string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(dir, dataName)); err != nil {
		return fmt.Errorf("data directory %q holds no data to back up: %w", dir, err)
	}
	// The rename would replace a pipe, a device or a link, and not write to it.
	if info, err := os.Lstat(file); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%q exists and is not a regular file", file)
	}
	// The database file alone may lack the last writes, so a stopped etcd replays its log first.
	server, err := Start(ctx, dir, DefaultLimits())
	if err == nil {
		defer server.Close()
	} else if !errors.Is(err, errInUse) {
		return err
	}
	if err := save(ctx, clientConfig(dir), file); err != nil {
		return fmt.Errorf("backing up %q to %q: %w", dir, file, err)
	}
	return nil
}

func save(ctx context.Context, config clientv3.Config, file string) error {
	// Saving would wait for ever for a server that holds the lock and does not answer.
	if err := ping(ctx, config); err != nil {
		return fmt.Errorf("the server does not answer: %w", err)
	}
	return buildThenRename(file, func(scratch string) (string, error) {
		saved := filepath.Join(scratch, "snapshot")
		_, err := snapshot.NewV3(zap.NewNop()).Save(ctx, config, saved)
		return saved, err
	})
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

// Restore fills an unused dir from a snapshot.
func Restore(ctx context.Context, file, dir string) error {
	if err := verifyChecksum(file); err != nil {
		return fmt.Errorf("reading backup %q: %w", file, err)
	}
	lock, err := claim(dir)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if holdsData(dir) {
		return fmt.Errorf("data directory %q already holds data: restore into a new directory", dir)
	}
	err = buildThenRename(filepath.Join(dir, dataName), func(scratch string) (string, error) {
		return filepath.Join(scratch, dataName), errors.Join(unpack(file, scratch), ctx.Err())
	})
	if err != nil {
		return fmt.Errorf("restoring %q: %w", file, err)
	}
	return nil
}

func unpack(file, dir string) error {
	manager := snapshot.NewV3(zap.NewNop())
	status, err := manager.Status(file)
	if err != nil {
		return err
	}
	return manager.Restore(snapshot.RestoreConfig{
		SnapshotPath:        file,
		OutputDataDir:       dir,
		Name:                memberName,
		PeerURLs:            []string{peerURL().String()},
		InitialCluster:      memberName + "=" + peerURL().String(),
		InitialClusterToken: memberName,
		RevisionBump:        revisionBump(status.Revision, time.Now()),
		MarkCompacted:       true,
	})
}

// revisionBump moves the revision past every one issued since the backup, of
// which no record is left. A fixed bump would issue the same revisions again
// when a backup is restored twice, so the target is a clock that runs faster
// than etcd can write.
func revisionBump(revision int64, now time.Time) uint64 {
	const revisionsPerMillisecond, whenClockIsBehind = 50, 1_000_000_000
	epoch := time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	if bump := now.Sub(epoch).Milliseconds()*revisionsPerMillisecond - revision; bump > 0 {
		return uint64(bump)
	}
	return whenClockIsBehind
}

// verifyChecksum runs before the file is opened as a database, which can crash on a damaged one.
func verifyChecksum(file string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	hash := sha256.New()
	if _, err := io.CopyN(hash, f, max(0, info.Size()-sha256.Size)); err != nil {
		return err
	}
	recorded, err := io.ReadAll(f)
	if err != nil {
		return err
	}
	if !bytes.Equal(recorded, hash.Sum(nil)) {
		return errors.New("it is damaged, or is not an etcd snapshot")
	}
	return nil
}

// buildThenRename makes target appear whole or not at all. build works in a
// private directory beside it, and returns the path of its result.
func buildThenRename(target string, build func(scratch string) (string, error)) error {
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
