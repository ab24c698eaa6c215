package embedded

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	etcdutl "go.etcd.io/etcd/etcdutl/v3/snapshot"
	"go.uber.org/zap"

	"berth.dev/berth/pkg/storage/internal/format"
	"berth.dev/berth/pkg/storage/internal/snapshot"
)

// Backup saves a snapshot of the etcd in dir, running or not.
func Backup(ctx context.Context, dir, file string, files snapshot.Files) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(dir, dataName)); err != nil {
		return fmt.Errorf("data directory %q holds no data to back up: %w", dir, err)
	}
	// The database file alone may lack the last writes, so a stopped etcd replays its log first.
	server, err := Start(ctx, dir, DefaultLimits())
	if err == nil {
		defer server.Close()
	} else if !errors.Is(err, errInUse) {
		return err
	}
	if err := snapshot.Save(ctx, clientConfig(dir), file, files); err != nil {
		return fmt.Errorf("backing up %q to %q: %w", dir, file, err)
	}
	return nil
}

// Restore fills an unused dir from a snapshot.
func Restore(ctx context.Context, file, dir string) error {
	origins, _, err := snapshot.Read(file, func(key string) bool {
		return strings.HasSuffix(key, format.Key) || strings.HasSuffix(key, format.OriginKey)
	})
	if err != nil {
		return fmt.Errorf("reading backup %q: %w", file, err)
	}
	lock, err := claim(dir)
	if err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	if holdsData(dir) {
		return fmt.Errorf("data directory %q already holds data: move it away first", dir)
	}
	err = snapshot.BuildThenRename(filepath.Join(dir, dataName), func(scratch string) (string, error) {
		return filepath.Join(scratch, dataName), errors.Join(unpack(file, scratch, origins), ctx.Err())
	})
	if err != nil {
		return fmt.Errorf("restoring %q: %w", file, err)
	}
	return nil
}

func unpack(file, dir string, origins map[string][]byte) error {
	manager := etcdutl.NewV3(zap.NewNop())
	status, err := manager.Status(file)
	if err != nil {
		return err
	}
	return manager.Restore(etcdutl.RestoreConfig{
		SnapshotPath:        file,
		OutputDataDir:       dir,
		Name:                memberName,
		PeerURLs:            []string{peerURL().String()},
		InitialCluster:      memberName + "=" + peerURL().String(),
		InitialClusterToken: memberName,
		RevisionBump:        revisionBump(status.Revision, origins, time.Now()),
		MarkCompacted:       true,
	})
}

// revisionBump moves the revision past every one issued since the backup, of which no record is left. A fixed bump
// would issue the same revisions again when a backup is restored twice, so it brings the tokens up to the clock.
func revisionBump(revision int64, origins map[string][]byte, now time.Time) uint64 {
	const whenClockIsBehind = 1_000_000_000
	// Several stores can share an etcd. The one whose tokens are lowest must catch up too.
	var offsets []int64
	for key, value := range origins {
		if prefix, isStore := strings.CutSuffix(key, format.Key); isStore && isVersion(value) {
			origin, _ := format.ParseOrigin(origins[prefix+format.OriginKey])
			offsets = append(offsets, origin.TokenOffset)
		}
	}
	if len(offsets) > 0 {
		revision += slices.Min(offsets)
	}
	if bump := format.Clock(now) - revision; bump > 0 {
		return uint64(bump)
	}
	return whenClockIsBehind
}

// isVersion tells a format key from an object that is named like one.
func isVersion(value []byte) bool {
	_, err := strconv.Atoi(string(value))
	return err == nil
}
