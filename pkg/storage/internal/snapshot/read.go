package snapshot

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"os"

	"go.etcd.io/bbolt"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.etcd.io/etcd/server/v3/storage/schema"
	"google.golang.org/protobuf/proto"
)

var errDamaged = errors.New("it is damaged, or is not an etcd snapshot")

// Read returns the last value of each wanted key, and the revision of the last write to any.
func Read(file string, wanted func(key string) bool) (values map[string][]byte, revision int64, err error) {
	if err := verifyChecksum(file); err != nil {
		return nil, 0, err
	}
	db, err := bbolt.Open(file, 0o400, &bbolt.Options{ReadOnly: true})
	if err != nil {
		return nil, 0, err
	}
	defer db.Close()
	values = map[string][]byte{}
	err = db.View(func(tx *bbolt.Tx) error {
		writes := tx.Bucket(schema.Key.Name())
		if writes == nil {
			return errDamaged
		}
		return writes.ForEach(func(at, write []byte) error {
			var pair mvccpb.KeyValue
			if err := proto.Unmarshal(write, &pair); err != nil {
				return err
			}
			revision = mvcc.BytesToRev(at).Main
			if key := string(pair.Key); mvcc.IsTombstone(at) {
				delete(values, key)
			} else if wanted(key) {
				values[key] = pair.Value
			}
			return nil
		})
	})
	return values, revision, err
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
		return errDamaged
	}
	return nil
}
