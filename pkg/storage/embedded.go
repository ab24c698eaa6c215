package storage

import (
	"cmp"
	"context"

	"berth.dev/berth/pkg/storage/internal/embedded"
	"berth.dev/berth/pkg/storage/internal/snapshot"
)

// Embedded is an etcd that runs in this process. It syncs every write to disk,
// opens no TCP port, and reclaims free space by itself.
type Embedded struct{ server *embedded.Server }

// DefaultQuota is that of the embedded etcd, in bytes.
const DefaultQuota = embedded.DefaultQuota

// StartEmbedded starts etcd on the data in dir, which it creates if need be and
// closes to other users. It fails at once if dir is in use. ctx bounds only the start.
// The quota is in bytes, and zero means DefaultQuota.
func StartEmbedded(ctx context.Context, dir string, quota int64) (*Embedded, error) {
	limits := embedded.DefaultLimits()
	limits.QuotaBytes = cmp.Or(quota, DefaultQuota)
	server, err := embedded.Start(ctx, dir, limits)
	if err != nil {
		return nil, err
	}
	return &Embedded{server}, nil
}

// Close stops etcd. Close its Backends first.
func (e *Embedded) Close() { e.server.Close() }

// Backup writes a snapshot of the embedded etcd in dir, whether or not it is
// running. The file appears whole or not at all, and only its owner can read it.
// It replaces a regular file, and refuses anything else of that name.
// It also keeps some small files, by name.
func Backup(ctx context.Context, dir, file string, files map[string][]byte) error {
	return embedded.Backup(ctx, dir, file, files)
}

// FilesIn returns the files that Backup was given. Call it only once Restore has accepted the backup.
func FilesIn(backup string) (map[string][]byte, error) { return snapshot.ReadFiles(backup) }

// Restore fills dir from a file written by Backup. It refuses a dir that is in
// use or holds data. Revisions continue above all that were issued before, and
// history is gone, so that watchers list again.
func Restore(ctx context.Context, file, dir string) error { return embedded.Restore(ctx, file, dir) }
