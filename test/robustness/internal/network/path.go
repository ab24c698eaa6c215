package network

import (
	"bytes"
	"context"
	"strings"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"berth.dev/berth/test/internal/harness"
)

// errCut is what berth's client is told of a call that the network loses.
var errCut = status.Error(codes.Unavailable, "the connection was cut")

// Path is one replica's way to every member of etcd.
type Path struct {
	// Flag points berth at the path.
	Flag string

	interceptor    atomic.Pointer[Interceptor]
	lagging        atomic.Bool
	format         atomic.Pointer[string]
	viewsCompacted atomic.Int64
}

// NewPath starts a path that behaves until it is told otherwise.
func NewPath(t harness.T, etcd *harness.Etcd) *Path {
	t.Helper()
	p := &Path{}
	var urls []string
	for _, member := range etcd.Members {
		urls = append(urls, startLink(t, p, member.URL))
	}
	p.Flag = "--etcd-servers=" + strings.Join(urls, ",")
	return p
}

// Commit is a transaction of the ledger on its way to etcd.
type Commit struct {
	// Values are what it puts.
	Values [][]byte
	// Send delivers it, whether or not berth still waits, and reports whether etcd is known to have applied it.
	Send func() (applied bool)
}

// Interceptor decides when a commit is sent, and whether at all. If it returns true, berth gets the
// reply to its call of Send. Otherwise berth is told that the connection was cut.
type Interceptor func(Commit) (reply bool)

// Intercept hands the ledger's commits to an interceptor, or with nil lets them pass.
func (p *Path) Intercept(interceptor Interceptor) { p.interceptor.Store(&interceptor) }

func (l *link) transaction(ctx context.Context, method string, client grpc.ServerStream) error {
	request, response := &pb.TxnRequest{}, &pb.TxnResponse{}
	err := client.RecvMsg(request)
	if err != nil {
		return err
	}
	var commit Commit
	ofLedger := false
	for _, op := range request.Success {
		commit.Values = append(commit.Values, op.GetRequestPut().GetValue())
		ofLedger = ofLedger || bytes.HasSuffix(op.GetRequestPut().GetKey(), []byte("/ledger/head"))
	}
	commit.Send = func() bool {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
		defer cancel()
		err = l.member.Invoke(ctx, method, request, response)
		return err == nil && response.Succeeded
	}
	if intercept := l.path.interceptor.Load(); !ofLedger || intercept == nil || *intercept == nil {
		commit.Send()
	} else if !(*intercept)(commit) {
		return errCut
	}
	if err != nil {
		return err
	}
	return client.SendMsg(response)
}

// LagWatches makes the replica's watches go silent, while its other calls still work.
func (p *Path) LagWatches() { p.lagging.Store(true) }

// BreakWatches ends the silence. Each watch that had something to say is cut, and must be resumed.
func (p *Path) BreakWatches() { p.lagging.Store(false) }

// ViewsCompacted counts the times that etcd told the ledger's watch that its history was gone.
func (p *Path) ViewsCompacted() int64 { return p.viewsCompacted.Load() }

type watchStream struct {
	grpc.ServerStream
	path     *Path
	ofLedger atomic.Bool
}

func (w *watchStream) RecvMsg(m any) error {
	if err := w.ServerStream.RecvMsg(m); err != nil {
		return err
	}
	var request pb.WatchRequest
	if proto.Unmarshal(bytesOf(m.(*message)), &request) == nil &&
		bytes.HasSuffix(request.GetCreateRequest().GetKey(), []byte("/objects/")) {
		w.ofLedger.Store(true)
	}
	return nil
}

func (w *watchStream) SendMsg(m any) error {
	if w.path.lagging.Load() {
		for w.path.lagging.Load() && w.Context().Err() == nil {
			time.Sleep(20 * time.Millisecond)
		}
		return errCut
	}
	var response pb.WatchResponse
	if w.ofLedger.Load() && proto.Unmarshal(bytesOf(m.(*message)), &response) == nil && response.CompactRevision != 0 {
		w.path.viewsCompacted.Add(1)
	}
	return w.ServerStream.SendMsg(m)
}

// FreezeFormat makes the replica read this as the storage format, whatever etcd holds.
func (p *Path) FreezeFormat(format string) { p.format.Store(&format) }

func (l *link) read(ctx context.Context, method string, client grpc.ServerStream) error {
	request, response := &pb.RangeRequest{}, &pb.RangeResponse{}
	if err := client.RecvMsg(request); err != nil {
		return err
	}
	if err := l.member.Invoke(ctx, method, request, response); err != nil {
		return err
	}
	if bytes.HasSuffix(request.Key, []byte("/format")) && len(response.Kvs) > 0 {
		response.Kvs[0].Value = []byte(*l.path.format.Load())
	}
	return client.SendMsg(response)
}
