package conn

import (
	"context"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
)

// promptTries is how often a call moves on to another member before it starts to wait for an election.
const promptTries = 8

// skipLeaderless keeps reads and writes from hanging on a member that is cut off from the others. Asked to, such a
// member turns a call away before it does anything, so even a write can be sent again, which goes to the next member.
func skipLeaderless(
	ctx context.Context, method string, request, reply any, cc *grpc.ClientConn, invoke grpc.UnaryInvoker,
	options ...grpc.CallOption,
) error {
	if !strings.HasPrefix(method, "/etcdserverpb.KV/") {
		return invoke(ctx, method, request, reply, cc, options...)
	}
	ctx = clientv3.WithRequireLeader(ctx)
	for try, giveUp := 1, time.Now().Add(Timeout); ; try++ {
		err := invoke(ctx, method, request, reply, cc, options...)
		if !Is(err, rpctypes.ErrNoLeader) || time.Now().After(giveUp) {
			return err
		}
		if try < promptTries {
			continue
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(readRetryPause):
		}
	}
}
