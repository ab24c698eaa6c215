package format

import pb "go.etcd.io/etcd/api/v3/etcdserverpb"

// A replica of format 1 does not compare the format, so it is stopped by what it does check. Each of its
// commits compares the head. Finding that moved it catches up, and stops at an object that it cannot decode.
const (
	headKey = "/ledger/head"
	// fenceKey is a host to such a replica's ledger. It lacks the slash of the keys that lists and watches cover.
	fenceKey = "/hosts"
)

// Fence returns the puts that stop the replicas of format 1 whose objects are under root.
// They belong in the transaction that raises the format.
func Fence(root string) []*pb.PutRequest {
	return []*pb.PutRequest{
		{Key: []byte(root + fenceKey), Value: []byte("this key stops replicas of storage format 1")},
		{Key: []byte(root + headKey)},
	}
}

// IsFence reports whether a key under root is the one that only format 1 is meant to read.
func IsFence(root string, key []byte) bool { return string(key[len(root):]) == fenceKey }
