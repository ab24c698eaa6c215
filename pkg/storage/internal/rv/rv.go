// Package rv gives each object of an etcd transaction its own resource version.
//
// A version is revision<<12 | index. Indexes are counted per resource so that
// the last object of a transaction has LastIndex. A version with that index
// therefore stands for a whole revision, and any other lies inside one.
package rv

import (
	"bytes"
	"encoding/binary"
)

const (
	indexBits = 12

	// MaxObjects is how many objects of one resource a transaction can number.
	MaxObjects = 1 << indexBits
	// LastIndex is the index of a single write, and of a transaction's last.
	LastIndex = MaxObjects - 1

	// magic starts no JSON, protobuf, CBOR or encrypted Kubernetes value.
	magic = "\x00b"
	// PrefixSize is the most that Stamp adds to a value.
	PrefixSize = len(magic) + 2
)

// At is the version of the object with this index in this revision.
func At(revision int64, index int) int64 { return revision<<indexBits | int64(index) }

// Whole is the version that covers all of a revision. Zero, meaning none, stays zero.
func Whole(revision int64) int64 {
	if revision == 0 {
		return 0
	}
	return At(revision, LastIndex)
}

// Revision is the etcd revision that a version belongs to.
func Revision(version int64) int64 { return version >> indexBits }

// IsWhole reports whether a version lies between transactions.
func IsWhole(version uint64) bool { return version&LastIndex == LastIndex }

// RoundUp is the first whole version that is not before this one.
func RoundUp(version uint64) uint64 { return version | LastIndex }

// Index numbers an object that has this many others of its resource after it.
func Index(following int) int { return LastIndex - following }

// Stamp records an index in front of a value. LastIndex needs no record.
func Stamp(value []byte, index int) []byte {
	if index == LastIndex {
		return value
	}
	stamped := append(make([]byte, 0, PrefixSize+len(value)), magic...)
	stamped = binary.BigEndian.AppendUint16(stamped, uint16(index&LastIndex))
	return append(stamped, value...)
}

// Split undoes Stamp without copying.
func Split(stored []byte) (value []byte, index int) {
	if len(stored) < PrefixSize || !bytes.HasPrefix(stored, []byte(magic)) {
		return stored, LastIndex
	}
	return stored[PrefixSize:], int(binary.BigEndian.Uint16(stored[len(magic):]) & LastIndex)
}
