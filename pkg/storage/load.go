package storage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/pkg/storage/internal/coding"
	"berth.dev/berth/pkg/storage/internal/conn"
	"berth.dev/berth/pkg/storage/internal/format"
	"berth.dev/berth/pkg/storage/internal/rv"
)

const (
	loadPageSize = 2500
	// For each page etcd counts all the keys that are left, so a large store is read in larger pages and not in more.
	loadPages = 32
)

// ErrCompacted means that etcd no longer has the history that was asked for. Load again.
var ErrCompacted = errors.New("etcd no longer holds that revision")

// Change is the state of a key from Revision on.
type Change struct {
	Key      Key
	Revision int64
	Deleted  bool

	coder *coding.Coder
	pair  *mvccpb.KeyValue
}

// Object decrypts and decodes the object and sets its resourceVersion. It
// returns nil for a marker and for a delete.
func (c Change) Object(ctx context.Context) (runtime.Object, error) {
	if c.Deleted || c.coder == nil {
		return nil, nil
	}
	value, index := rv.Split(c.pair.Value)
	return c.coder.Decode(ctx, c.pair.Key, value, rv.At(c.Revision, index))
}

func (b *Backend) change(pair *mvccpb.KeyValue, deleted bool) Change {
	key := b.parseKey(pair.Key)
	return Change{
		Key: key, Revision: pair.ModRevision, Deleted: deleted, coder: b.resources[key.Resource].coder, pair: pair,
	}
}

func (b *Backend) isFence(pair *mvccpb.KeyValue) bool {
	return format.IsFence(b.root(resource{}), pair.Key)
}

// Load calls each for every marker and watched object as of one revision, in
// key order, and returns that revision. It stops at the first error from each.
func (b *Backend) Load(ctx context.Context, each func(Change) error) (revision int64, err error) {
	start, end := b.followedRange()
	for limit := int64(loadPageSize); ; {
		page, err := b.kv.Range(ctx, &pb.RangeRequest{Key: start, RangeEnd: end, Limit: limit, Revision: revision})
		if conn.Is(err, rpctypes.ErrCompacted) {
			return 0, fmt.Errorf("loading revision %d: %w", revision, ErrCompacted)
		}
		if err != nil {
			return 0, fmt.Errorf("loading from etcd: %w", conn.APIError(ctx, err))
		}
		if revision == 0 {
			revision, limit = page.Header.Revision, max(limit, page.Count/loadPages)
		}
		for _, pair := range page.Kvs {
			if b.isFence(pair) {
				continue
			}
			if err := each(b.change(pair, false)); err != nil {
				return 0, err
			}
		}
		if !page.More {
			return revision, nil
		}
		start = slices.Concat(page.Kvs[len(page.Kvs)-1].Key, []byte{0})
	}
}
