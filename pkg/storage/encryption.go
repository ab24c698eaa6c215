package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"golang.org/x/sync/errgroup"
	"k8s.io/apiserver/pkg/storage/value"

	"berth.dev/berth/pkg/storage/internal/conn"
	"berth.dev/berth/pkg/storage/internal/rv"
)

// decryptionSample is enough to tell a missing key from one damaged object.
const decryptionSample = 8

// checkDecryption fails if none of a watched resource's first objects decrypts.
// Its watch cache would otherwise try for ever, and log each object each time.
func (b *Backend) checkDecryption(ctx context.Context) error {
	for _, name := range slices.Sorted(maps.Keys(b.resources)) {
		r := b.resources[name]
		if r.unwatched {
			continue
		}
		start := b.root(r) + "/" + name
		sample, err := b.kv.Range(ctx,
			&pb.RangeRequest{Key: []byte(start + "/"), RangeEnd: []byte(start + "0"), Limit: decryptionSample})
		if err != nil {
			return conn.APIError(ctx, err)
		}
		if err := r.decryptAny(ctx, sample.Kvs); err != nil {
			return err
		}
	}
	return nil
}

func (r resource) decryptAny(ctx context.Context, pairs []*mvccpb.KeyValue) (failure error) {
	for _, pair := range pairs {
		stored, _ := rv.Split(pair.Value)
		_, _, err := r.coder.Transformer.TransformFromStorage(ctx, stored, value.DefaultContext(pair.Key))
		if err == nil {
			return nil
		}
		failure = fmt.Errorf("decrypting %q: %w: --encryption-provider-config must have the key that it was written with",
			pair.Key, err)
	}
	return failure
}

// resealers is how many values are rewritten at once.
const resealers = 32

var errTooFullToReseal = errors.New("etcd is too full to encrypt secrets and history under the first key")

// reseal does for the resources that users cannot rewrite what they do for the others when they rotate a key. A value
// that cannot be decrypted is for its reader to report, and one that has just changed needs nothing.
func (b *Backend) reseal(ctx context.Context) error {
	writers, ctx := errgroup.WithContext(ctx)
	writers.SetLimit(resealers)
	for name, r := range b.resources {
		if !r.reseal {
			continue
		}
		for change, err := range b.Scan(ctx, "", Key{Resource: name}) {
			if err != nil {
				return cmp.Or(writers.Wait(), err)
			}
			writers.Go(func() error { return b.resealValue(ctx, r.coder.Transformer, change.pair) })
		}
	}
	return writers.Wait()
}

func (b *Backend) resealValue(ctx context.Context, transformer value.Transformer, pair *mvccpb.KeyValue) error {
	stored, _ := rv.Split(pair.Value)
	plain, stale, _ := transformer.TransformFromStorage(ctx, stored, value.DefaultContext(pair.Key))
	if plain == nil || !stale {
		return nil
	}
	sealed, err := transformer.TransformToStorage(ctx, plain, value.DefaultContext(pair.Key))
	if err == nil {
		_, err = b.guard().Txn(ctx, &pb.TxnRequest{
			Compare: []*pb.Compare{modRevisionIs(pair.Key, pair.ModRevision)}, Success: []*pb.RequestOp{putOp(pair.Key, sealed)},
		})
	}
	if conn.Is(err, rpctypes.ErrNoSpace) {
		return errTooFullToReseal
	}
	if err != nil {
		return fmt.Errorf("encrypting %q under the first key: %w", pair.Key, err)
	}
	return nil
}
