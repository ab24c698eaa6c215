package storage

import (
	"context"
	"iter"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"berth.dev/berth/pkg/storage/internal/conn"
)

// A journal's keys are grouped by their Namespace, and within a group their Names sort by age.

// groupRange covers one group of a resource, or all if its name is empty.
func (b *Backend) groupRange(resource, group string) (start, end []byte) {
	prefix := b.root(b.resources[resource]) + "/" + escape(resource)
	if group != "" {
		prefix += "/" + escape(group)
	}
	return []byte(prefix + "/"), []byte(prefix + "0")
}

// pages yields each key of a range once. Unlike Load it reads at no one revision, so no compaction can stop it.
func (b *Backend) pages(ctx context.Context, request *pb.RangeRequest) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		for {
			page, err := b.kv.Range(ctx, request)
			if err != nil {
				yield(Change{}, conn.APIError(ctx, err))
				return
			}
			for _, pair := range page.Kvs {
				if !yield(b.change(pair, false), nil) {
					return
				}
			}
			if !page.More {
				return
			}
			request.Key = slices.Concat(page.Kvs[len(page.Kvs)-1].Key, []byte{0})
		}
	}
}

// Scan yields the objects of a group, or of all if its name is empty, in the order of their keys, starting at one.
func (b *Backend) Scan(ctx context.Context, group string, from Key) iter.Seq2[Change, error] {
	start, end := b.groupRange(from.Resource, group)
	start = []byte(max(string(start), string(b.etcdKey(from))))
	return b.pages(ctx, &pb.RangeRequest{Key: start, RangeEnd: end, Limit: loadPageSize})
}

// Count is how many objects a resource has.
func (b *Backend) Count(ctx context.Context, resource string) (int64, error) {
	start, end := b.groupRange(resource, "")
	found, err := b.kv.Range(ctx, &pb.RangeRequest{Key: start, RangeEnd: end, CountOnly: true})
	return found.GetCount(), conn.APIError(ctx, err)
}

// Trim deletes some objects of a journal. choose gets every key, in order, and says for each whether it goes.
func (b *Backend) Trim(ctx context.Context, resource string, choose func([]Key) []bool) error {
	start, end := b.groupRange(resource, "")
	var keys []Key
	for change, err := range b.pages(ctx, &pb.RangeRequest{Key: start, RangeEnd: end, KeysOnly: true, Limit: 20_000}) {
		if err != nil {
			return err
		}
		keys = append(keys, change.Key)
	}
	// In parts, because etcd answers nobody during one deletion.
	const mostInARun, runsInATxn = 64, 64
	var runs []*pb.RequestOp
	goes, first := choose(keys), 0
	for i, key := range keys {
		switch next := i + 1; {
		case !goes[i]:
			first = next
		case next == len(keys) || !goes[next] || keys[next].Namespace != key.Namespace || next-first == mostInARun:
			runs, first = append(runs, deleteOp(b.etcdKey(keys[first]), append(b.etcdKey(key), 0))), next
		}
	}
	for part := range slices.Chunk(runs, runsInATxn) {
		if _, err := b.guard().Txn(ctx, &pb.TxnRequest{Success: part}); err != nil {
			return conn.APIError(ctx, err)
		}
	}
	return nil
}
