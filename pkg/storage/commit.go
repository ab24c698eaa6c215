package storage

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"berth.dev/berth/pkg/storage/internal/coding"
	"berth.dev/berth/pkg/storage/internal/conn"
	"berth.dev/berth/pkg/storage/internal/rv"
)

// Guard holds if Key was last written at Revision. Zero means that it is absent.
type Guard struct {
	Key      Key
	Revision int64
}

// Txn is applied whole if every guard holds. It may write a key only once.
// Watchers see its deletes first and then its puts, each in the order given.
type Txn struct {
	Guards []Guard
	Writes []Write
	// OnStale is applied instead of Writes if a guard fails. It takes only markers.
	OnStale []Write
}

// Outcome says what became of a transaction.
type Outcome int

const (
	// Unknown means that it may have been applied, may yet be, or may never be.
	Unknown Outcome = iota
	// Committed means that the writes were applied.
	Committed
	// Stale means that a guard failed, and only OnStale was applied.
	Stale
	// TooManyOps means that nothing was applied, because it exceeds etcd's
	// --max-txn-ops or writes more than 4,096 objects of one resource.
	TooManyOps
	// TooManyBytes means that nothing was applied, because it exceeds etcd's --max-request-bytes.
	TooManyBytes
)

// String returns the name of the constant.
func (o Outcome) String() string {
	names := [...]string{"Unknown", "Committed", "Stale", "TooManyOps", "TooManyBytes"}
	if o < 0 || int(o) >= len(names) {
		return "Outcome(" + strconv.Itoa(int(o)) + ")"
	}
	return names[o]
}

// Result is the answer to a transaction.
type Result struct {
	Outcome Outcome
	// Revision is etcd's revision just after a Committed or Stale transaction.
	Revision int64
	// Versions holds the resourceVersion of each of a Committed transaction's Writes.
	Versions []string
	// Err explains any other outcome.
	Err error
}

// Commit sends txn to etcd once, and waits a few seconds at most for the answer.
// If the storage format has changed, it applies no more than OnStale, and the outcome is Unknown.
func (b *Backend) Commit(ctx context.Context, txn Txn) Result {
	if slices.ContainsFunc(txn.OnStale, func(w Write) bool { return w.coder != nil }) {
		return Result{Outcome: Unknown, Err: errors.New("only markers can be written when a guard fails")}
	}
	order := deletesFirst(txn.Writes)
	indexes, ok := number(txn.Writes, order, func(int) bool { return true })
	if !ok {
		return Result{
			Outcome: TooManyOps, Err: fmt.Errorf("a transaction can write at most %d objects of one resource", rv.MaxObjects),
		}
	}
	// Before sending, because watches can hear of the commit sooner than we do.
	answered := make(chan struct{})
	defer close(answered)
	for _, w := range txn.Writes {
		if w.putsObject() {
			w.coder.Expect(w.encoded, answered)
		}
	}
	response, err := b.guard().Txn(ctx, b.request(txn, order, indexes))
	switch {
	case conn.Is(err, rpctypes.ErrTooManyOps):
		return Result{Outcome: TooManyOps, Err: errors.New("the transaction exceeds etcd's --max-txn-ops")}
	case conn.TooLarge(err):
		return Result{Outcome: TooManyBytes, Err: errors.New("the transaction exceeds etcd's --max-request-bytes")}
	case err != nil:
		// Even "no space" is unknown: etcd can apply a write and then report that.
		return Result{Outcome: Unknown, Err: conn.APIError(ctx, err)}
	case !response.Succeeded:
		return Result{Outcome: Stale, Revision: response.Header.Revision}
	}
	given := versions(txn.Writes, order, response)
	for i, w := range txn.Writes {
		if w.putsObject() {
			w.coder.Stored(w.encoded, given[i])
		}
	}
	return Result{Outcome: Committed, Revision: response.Header.Revision, Versions: given}
}

func (w Write) putsObject() bool { return w.coder != nil && !w.deleted }

// deletesFirst returns the positions of writes in the order of sending.
// Deleting an absent key makes no event. With the deletes in front, that cannot
// make the indexes stored in the puts disagree with their places in a watch.
func deletesFirst(writes []Write) []int {
	order := make([]int, 0, len(writes))
	for _, deleted := range [...]bool{true, false} {
		for i := range writes {
			if writes[i].deleted == deleted {
				order = append(order, i)
			}
		}
	}
	return order
}

// number gives each write its index, counting only operations that make an event.
func number(writes []Write, order []int, makesEvent func(op int) bool) (indexes []int, ok bool) {
	indexes = make([]int, len(writes))
	following := map[*coding.Coder]int{}
	for op, i := range slices.Backward(order) {
		resource := writes[i].coder
		indexes[i] = rv.LastIndex
		if resource == nil || !makesEvent(op) {
			continue
		}
		if following[resource] == rv.MaxObjects {
			return nil, false
		}
		indexes[i] = rv.Index(following[resource])
		following[resource]++
	}
	return indexes, true
}

func versions(writes []Write, order []int, response *pb.TxnResponse) []string {
	indexes, _ := number(writes, order, func(op int) bool {
		deletion := response.Responses[op].GetResponseDeleteRange()
		return deletion == nil || deletion.Deleted > 0
	})
	versions := make([]string, len(writes))
	for i, index := range indexes {
		versions[i] = strconv.FormatInt(rv.At(response.Header.Revision, index), 10)
	}
	return versions
}

func (b *Backend) request(txn Txn, order, indexes []int) *pb.TxnRequest {
	request := &pb.TxnRequest{
		Compare: make([]*pb.Compare, 0, len(txn.Guards)),
		Success: make([]*pb.RequestOp, 0, len(txn.Writes)),
	}
	for _, guard := range txn.Guards {
		request.Compare = append(request.Compare, modRevisionIs(b.etcdKey(guard.Key), guard.Revision))
	}
	for _, i := range order {
		request.Success = append(request.Success, txn.Writes[i].op(indexes[i]))
	}
	for _, w := range txn.OnStale {
		request.Failure = append(request.Failure, w.op(rv.LastIndex))
	}
	return request
}

func (w Write) op(index int) *pb.RequestOp {
	if w.deleted {
		return deleteOp(w.key, nil)
	}
	return putOp(w.key, rv.Stamp(w.encoded.Value, index))
}

func deleteOp(key, end []byte) *pb.RequestOp {
	return &pb.RequestOp{
		Request: &pb.RequestOp_RequestDeleteRange{RequestDeleteRange: &pb.DeleteRangeRequest{Key: key, RangeEnd: end}},
	}
}

func putOp(key, value []byte) *pb.RequestOp {
	return &pb.RequestOp{Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: key, Value: value}}}
}

func modRevisionIs(key []byte, revision int64) *pb.Compare {
	return &pb.Compare{
		Key:         key,
		Target:      pb.Compare_MOD,
		Result:      pb.Compare_EQUAL,
		TargetUnion: &pb.Compare_ModRevision{ModRevision: revision},
	}
}
