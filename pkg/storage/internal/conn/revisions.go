package conn

import (
	"context"
	"sync"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// Revisions notices when etcd goes back to an older copy of its data: a linearizable call then reports a lower
// revision than one that had ended before it began.
type Revisions struct {
	highest  atomic.Int64
	wentBack chan struct{}
	close    func()
}

// NewRevisions has seen none.
func NewRevisions() *Revisions {
	wentBack := make(chan struct{})
	return &Revisions{wentBack: wentBack, close: sync.OnceFunc(func() { close(wentBack) })}
}

// Highest is the highest revision that was seen.
func (r *Revisions) Highest() int64 { return r.highest.Load() }

// WentBack is closed once the revision has fallen.
func (r *Revisions) WentBack() <-chan struct{} { return r.wentBack }

type afterRollback struct{}

// AfterRollback is for the calls that deal with a rollback, and so must go on after one.
func AfterRollback(ctx context.Context) context.Context {
	return context.WithValue(ctx, afterRollback{}, struct{}{})
}

// Intercept fails the read or write that finds the revision lower, and all later ones, since what the caller has cached
// does not go with their answers.
func (r *Revisions) Intercept(
	ctx context.Context, method string, request, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker,
	options ...grpc.CallOption,
) error {
	if method != pb.KV_Range_FullMethodName && method != pb.KV_Txn_FullMethodName {
		return invoke(ctx, method, request, reply, cc, options...)
	}
	if err := r.refusal(ctx); err != nil {
		return err
	}
	before := r.highest.Load()
	if err := invoke(ctx, method, request, reply, cc, options...); err != nil {
		return err
	}
	revision := reply.(interface{ GetHeader() *pb.ResponseHeader }).GetHeader().GetRevision()
	if revision < before {
		r.close()
	}
	for revision > before && !r.highest.CompareAndSwap(before, revision) {
		before = r.highest.Load()
	}
	return r.refusal(ctx)
}

func (r *Revisions) refusal(ctx context.Context) error {
	select {
	case <-r.wentBack:
		if ctx.Value(afterRollback{}) == nil {
			return apierrors.NewServiceUnavailable("etcd has gone back to an older revision")
		}
	default:
	}
	return nil
}
