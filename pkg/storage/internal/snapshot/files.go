package snapshot

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"io"
	"os"

	"go.etcd.io/bbolt"
)

// Files are kept in a snapshot beside etcd's data, by name, in a bucket that etcd ignores.
type Files map[string][]byte

var filesBucket = []byte("berth-files")

// attach replaces the files of a snapshot, which has those of any earlier one that its etcd was restored from.
func attach(file string, files Files) error {
	info, err := os.Stat(file)
	if err != nil {
		return err
	}
	if err := os.Truncate(file, info.Size()-sha256.Size); err != nil {
		return err
	}
	db, err := bbolt.Open(file, 0o600, &bbolt.Options{NoFreelistSync: true})
	if err != nil {
		return err
	}
	db.AllocSize = db.Info().PageSize // The file would otherwise grow by 16 MiB.
	err = db.Update(func(tx *bbolt.Tx) error {
		_ = tx.DeleteBucket(filesBucket) // There may be none.
		bucket, err := tx.CreateBucket(filesBucket)
		for name, content := range files {
			if err == nil {
				err = bucket.Put([]byte(name), content)
			}
		}
		return err
	})
	if err := errors.Join(err, db.Close()); err != nil {
		return err
	}
	return appendChecksum(file)
}

func appendChecksum(file string) error {
	f, err := os.OpenFile(file, os.O_RDWR|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	hash := sha256.New()
	if _, err = io.Copy(hash, f); err == nil {
		_, err = f.Write(hash.Sum(nil))
	}
	return errors.Join(err, f.Sync(), f.Close())
}

// ReadFiles takes a snapshot that Read has accepted.
func ReadFiles(file string) (Files, error) {
	db, err := bbolt.Open(file, 0o400, &bbolt.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	files := Files{}
	return files, db.View(func(tx *bbolt.Tx) error {
		bucket := tx.Bucket(filesBucket)
		if bucket == nil {
			return nil
		}
		return bucket.ForEach(func(name, content []byte) error {
			files[string(name)] = bytes.Clone(content)
			return nil
		})
	})
}
