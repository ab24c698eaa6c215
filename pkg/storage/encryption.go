package storage

import (
	"context"
	"fmt"
	"maps"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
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
