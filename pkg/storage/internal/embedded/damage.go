package embedded

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"runtime/debug"

	bolt "go.etcd.io/bbolt"
	"go.etcd.io/etcd/server/v3/storage/datadir"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"go.etcd.io/etcd/server/v3/storage/wal"
	"go.uber.org/zap"
)

// checkIntact reads the database and the log in a claimed dir. On damaged ones, etcd would panic or wait for ever.
func checkIntact(dir string) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true)) // The database is mapped into memory.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil && !errors.Is(err, os.ErrPermission) {
			err = fmt.Errorf("data directory %q is damaged (%w): move it away, and fill a new one from a backup with "+
				"\"berth restore\"", dir, err)
		}
	}()
	database, log := datadir.ToBackendFileName(dir), datadir.ToWALDir(dir)
	applied, err := lastApplied(database)
	if !wal.Exist(log) { // etcd makes the database first.
		if applied > 0 {
			return errors.New("its log is missing")
		}
		return nil
	}
	if err != nil {
		return fmt.Errorf("its database: %w", err)
	}
	first, last, err := logged(log)
	switch {
	case err != nil:
		return fmt.Errorf("its log: %w", err)
	case applied < first || applied > last:
		return fmt.Errorf("its database is at entry %d, and its log goes from %d to %d", applied, first, last)
	}
	return nil
}

// lastApplied visits every key of a database, and returns the index of the last log entry that it reflects.
func lastApplied(file string) (index uint64, err error) {
	db, err := bolt.Open(file, 0, &bolt.Options{ReadOnly: true})
	if err != nil {
		return 0, err
	}
	defer func() { _ = db.Close() }()
	err = db.View(func(tx *bolt.Tx) error {
		if meta := tx.Bucket(schema.Meta.Name()); meta != nil {
			if stored := meta.Get(schema.MetaConsistentIndexKeyName); stored != nil {
				index = binary.BigEndian.Uint64(stored)
			}
		}
		return tx.ForEach(func(_ []byte, bucket *bolt.Bucket) error {
			return bucket.ForEach(func(_, _ []byte) error { return nil })
		})
	})
	return index, err
}

// logged returns the index after which etcd replays a log, and that of its last whole entry.
func logged(dir string) (first, last uint64, err error) {
	snapshots, err := wal.ValidSnapshotEntries(zap.NewNop(), dir)
	if err != nil {
		return 0, 0, err
	}
	if len(snapshots) == 0 {
		return 0, 0, errors.New("it is empty")
	}
	start := snapshots[len(snapshots)-1]
	log, err := wal.OpenForRead(zap.NewNop(), dir, start)
	if err != nil {
		return 0, 0, err
	}
	defer func() { _ = log.Close() }()
	_, _, entries, err := log.ReadAll()
	return start.GetIndex(), start.GetIndex() + uint64(len(entries)), err
}
