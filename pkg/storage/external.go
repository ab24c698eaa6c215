package storage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"berth.dev/berth/pkg/storage/internal/conn"
	"berth.dev/berth/pkg/storage/internal/format"
	"berth.dev/berth/pkg/storage/internal/rv"
	"berth.dev/berth/pkg/storage/internal/snapshot"
)

// BackupExternal is like Backup, for the etcd in config.Transport.
func BackupExternal(ctx context.Context, config Config, file string) error {
	remote, err := conn.Remote(config.Transport)
	if err != nil {
		return err
	}
	if err := snapshot.Save(ctx, remote, file, nil); err != nil {
		return fmt.Errorf("backing up etcd at %s to %q: %w", strings.Join(remote.Endpoints, ","), file, err)
	}
	return nil
}

// restoring stands in for the format meanwhile, which stops every replica and lets none start.
const restoring = "restoring"

// RestoreExternal replaces what a running etcd holds under config.Prefix with what a backup holds there, and leaves
// other keys alone. Events are dropped. If it fails midway no Backend opens until it is run again.
func RestoreExternal(ctx context.Context, config Config, file string) error {
	b, where, err := dial(config)
	if err != nil {
		return err
	}
	defer b.client.Close()
	saved, err := b.readBackup(file)
	if err != nil {
		return fmt.Errorf("reading backup %q: %w", file, err)
	}
	if err := b.replaceWith(ctx, saved); err != nil {
		return fmt.Errorf("restoring %q to %s: %s", file, where, rpctypes.ErrorDesc(err))
	}
	return nil
}

type backup struct {
	format   []byte
	origin   format.Origin
	revision int64
	objects  map[string][]byte
}

func (b *Backend) readBackup(file string) (*backup, error) {
	formatKey, originKey := string(b.formatKey()), string(b.originKey())
	values, revision, err := snapshot.Read(file, func(key string) bool {
		return key == formatKey || key == originKey || strings.HasPrefix(key, b.root(resource{})+"/") ||
			strings.HasPrefix(key, b.root(resource{journal: true})+"/")
	})
	if err != nil {
		return nil, err
	}
	saved := &backup{format: values[formatKey], revision: revision, objects: values}
	if saved.format == nil {
		return nil, fmt.Errorf("it holds no data under the prefix %q", b.prefix)
	}
	_, unusable := parseFormat([]*mvccpb.KeyValue{{Value: saved.format}})
	saved.origin, err = format.ParseOrigin(values[originKey])
	delete(values, formatKey)
	delete(values, originKey)
	return saved, errors.Join(unusable, err)
}

func (b *Backend) replaceWith(ctx context.Context, saved *backup) error {
	if err := b.readOrigin(ctx); err != nil {
		return err
	}
	wipe := func(root string) *pb.RequestOp { return deleteOp([]byte(root+"/"), []byte(root+"0")) }
	begun, err := b.kv.Txn(ctx, &pb.TxnRequest{Success: []*pb.RequestOp{putOp(b.formatKey(), []byte(restoring))}})
	if err != nil {
		return err
	}
	revision := begun.Header.Revision
	steps := slices.Concat(
		[][]*pb.RequestOp{{wipe(b.root(resource{})), wipe(b.root(resource{unwatched: true}))}},
		[][]*pb.RequestOp{{wipe(b.root(resource{journal: true}))}},
		b.batches(saved.objects),
		[][]*pb.RequestOp{{putOp(b.originKey(), saved.originAt(revision, b.origin).Encode())}})
	commit := func(ops ...*pb.RequestOp) error {
		own := []*pb.Compare{modRevisionIs(b.formatKey(), begun.Header.Revision)}
		response, err := b.kv.Txn(ctx, &pb.TxnRequest{Compare: own, Success: ops})
		if err == nil && !response.Succeeded {
			return errors.New("another restore has begun")
		}
		revision = response.GetHeader().GetRevision()
		return err
	}
	for _, ops := range steps {
		if err := commit(ops...); err != nil {
			return err
		}
	}
	// Watchers must list again, and not be told of these writes.
	if _, err := b.client.Compact(ctx, revision); err != nil && !conn.Is(err, rpctypes.ErrCompacted) {
		return err
	}
	return commit(putOp(b.formatKey(), saved.format))
}

// originAt continues above the backup, above the store that it replaces, and above any that is lost.
func (s *backup) originAt(revision int64, replaced format.Origin) format.Origin {
	now := time.Now()
	return format.Origin{
		Created: s.origin.Created, Restored: now.UTC(),
		TokenOffset:    max(format.Clock(now)-revision, s.origin.TokenOffset+s.revision-revision, replaced.TokenOffset),
		SequenceOffset: max(s.origin.SequenceOffset+s.revision-revision, 0),
	}
}

// batches fit etcd's default limits. Each object gets a resource version of its own.
func (b *Backend) batches(objects map[string][]byte) (batches [][]*pb.RequestOp) {
	const maxOps, maxBytes = 128, 1 << 20
	var size int
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		value, _ := rv.Split(objects[key])
		if size += len(key) + len(value); batches == nil || len(batches[len(batches)-1]) == maxOps || size > maxBytes {
			batches, size = append(batches, nil), len(key)+len(value)
		}
		batch := &batches[len(batches)-1]
		if len(value) > 0 && !format.IsFence(b.root(resource{}), []byte(key)) {
			value = rv.Stamp(value, rv.Index(len(*batch)))
		}
		*batch = append(*batch, putOp([]byte(key), value))
	}
	return batches
}
