package storage

import (
	"context"
	"iter"
	"slices"
	"sort"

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

// Trim deletes the objects of a journal whose names sort before oldest. If more than most are left, the largest groups
// lose their first ones, so that a busy group takes nothing from a quiet one.
func (b *Backend) Trim(ctx context.Context, resource, oldest string, most int) error {
	start, end := b.groupRange(resource, "")
	groups := map[string][]string{}
	for change, err := range b.pages(ctx, &pb.RangeRequest{Key: start, RangeEnd: end, KeysOnly: true, Limit: 20_000}) {
		if err != nil {
			return err
		}
		groups[change.Key.Namespace] = append(groups[change.Key.Namespace], change.Key.Name)
	}
	keptUnder := func(names []string, limit int) int { return min(limit, len(names)-sort.SearchStrings(names, oldest)) }
	limit := sort.Search(most, func(limit int) bool {
		total := 0
		for _, names := range groups {
			total += keptUnder(names, limit+1)
		}
		return total > most
	})
	for group, names := range groups {
		dropped := names[:len(names)-keptUnder(names, limit)]
		// In parts, because etcd answers nobody during one deletion.
		for part := range slices.Chunk(dropped, 5000) {
			first, last := b.etcdKey(Key{resource, group, part[0]}), b.etcdKey(Key{resource, group, part[len(part)-1]})
			deletion := &pb.TxnRequest{Success: []*pb.RequestOp{deleteOp(first, append(last, 0))}}
			if _, err := b.guard().Txn(ctx, deletion); err != nil {
				return conn.APIError(ctx, err)
			}
		}
	}
	return nil
}
