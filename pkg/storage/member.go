package storage

import (
	"context"
	"fmt"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/util/wait"

	"berth.dev/berth/pkg/storage/internal/conn"
)

// ReplaceMember makes etcd forget the member with a peer URL, and expect an empty one there. config.Transport must
// name every member. It refuses a member that answers, and may be run again after a failure.
func ReplaceMember(ctx context.Context, config Config, peerURL string) error {
	client, where, err := connect(config)
	if err != nil {
		return err
	}
	defer client.Close()
	// etcd refuses a change until its members have been connected for five seconds.
	var last error
	_ = wait.PollUntilContextTimeout(ctx, time.Second, time.Minute, true, func(ctx context.Context) (bool, error) {
		last = replaceMember(ctx, client, peerURL)
		return !conn.Is(last, rpctypes.ErrUnhealthy), nil
	})
	if last != nil {
		return fmt.Errorf("%s: %w", where, last)
	}
	return nil
}

func replaceMember(ctx context.Context, client *clientv3.Client, peerURL string) error {
	if _, err := conn.NewKV(client).Revision(ctx, []byte("/")); err != nil {
		return fmt.Errorf("no quorum answers; if most members have lost their data, restore a backup: %w", err)
	}
	list, err := client.MemberList(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(list.Members, func(m *pb.Member) bool { return slices.Contains(m.PeerURLs, peerURL) })
	switch {
	case i < 0 && len(list.Members) >= len(client.Endpoints()):
		return fmt.Errorf("no member has the peer URL %q", peerURL)
	case i < 0: // An earlier run has removed it.
	case len(list.Members[i].ClientURLs) == 0: // An earlier run has added it.
		return nil
	case answers(ctx, client, list.Members[i]):
		return fmt.Errorf("the member %q is running, and needs no replacement", list.Members[i].Name)
	default:
		if _, err := client.MemberRemove(ctx, list.Members[i].ID); err != nil {
			return err
		}
	}
	_, err = client.MemberAdd(ctx, []string{peerURL})
	return err
}

func answers(ctx context.Context, client *clientv3.Client, member *pb.Member) bool {
	ctx, cancel := context.WithTimeout(ctx, conn.Timeout)
	defer cancel()
	_, err := client.Status(ctx, member.ClientURLs[0])
	return err == nil
}
