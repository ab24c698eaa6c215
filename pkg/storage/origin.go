package storage

import (
	"context"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"berth.dev/berth/pkg/storage/internal/conn"
	"berth.dev/berth/pkg/storage/internal/format"
)

// Origin says how a store began. It holds for as long as a Backend can write.
type Origin struct {
	// Created is zero in data that began in format 1.
	Created time.Time
	// RolledBack is when a replica last saw etcd go back to an older copy, or zero.
	RolledBack time.Time
	// New is true for the Backend that found no data.
	New bool
	// TokenOffset plus the revision exceeds that sum in any earlier store, if the clocks were right.
	TokenOffset int64
	// SequenceOffset plus the revision exceeds that sum in the store of a restored backup.
	SequenceOffset int64
}

// Origin is what Open found.
func (b *Backend) Origin() Origin {
	return Origin{
		Created: b.origin.Created, RolledBack: b.origin.RolledBack, New: b.created,
		TokenOffset: b.origin.TokenOffset, SequenceOffset: b.origin.SequenceOffset,
	}
}

// TokenAt exceeds every fencing token that any store has given before that time, if the clocks were right.
func TokenAt(now time.Time) int64 { return format.Clock(now) }

func (b *Backend) readOrigin(ctx context.Context) error {
	found, err := b.kv.Range(ctx, &pb.RangeRequest{Key: b.originKey()})
	if err != nil {
		return conn.APIError(ctx, err)
	}
	b.storedOrigin = format.Value(found)
	b.origin, err = format.ParseOrigin(b.storedOrigin)
	return err
}
