package embedded

import (
	"context"
	"errors"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"
)

// janitor does what the operator of an external etcd would have to.
type janitor struct {
	etcd   *etcdserver.EtcdServer
	limits Limits
	// fullAt is the revision at which making room last proved useless.
	fullAt int64
}

func (j *janitor) start() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running wait.Group
	running.Start(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := j.tidy(ctx); err != nil && ctx.Err() == nil {
				klog.ErrorS(err, "Cannot reclaim space in the embedded etcd")
			}
		}, j.limits.CheckEvery)
	})
	return func() {
		cancel()
		running.Wait()
	}
}

func (j *janitor) tidy(ctx context.Context) error {
	if slices.ContainsFunc(j.etcd.Alarms(), func(a *pb.AlarmMember) bool { return a.Alarm == pb.AlarmType_NOSPACE }) {
		return j.makeRoom(ctx)
	}
	// Defragmenting stops all requests while it copies what is in use.
	size, used := j.etcd.Backend().Size(), j.etcd.Backend().SizeInUse()
	if free := size - used; free < j.limits.MinFreeBytes || free < used {
		return nil
	}
	return j.etcd.Defragment()
}

// makeRoom gives up all history. The regular compaction cannot help: it begins
// with a write, which a full etcd refuses.
func (j *janitor) makeRoom(ctx context.Context) error {
	revision := j.etcd.KV().Rev()
	if revision == j.fullAt {
		return nil
	}
	_, err := j.etcd.Compact(ctx, &pb.CompactionRequest{Revision: revision, Physical: true})
	if err != nil && !errors.Is(err, mvcc.ErrCompacted) {
		return err
	}
	// SizeInUse cannot say whether this will help: it counts freed pages only after further writes.
	if err := j.etcd.Defragment(); err != nil {
		return err
	}
	if j.etcd.Backend().Size() > j.limits.QuotaBytes/10*9 {
		j.fullAt = revision
		return errors.New("live objects fill its quota: delete some")
	}
	_, err = j.etcd.Alarm(ctx, &pb.AlarmRequest{
		Action:   pb.AlarmRequest_DEACTIVATE,
		Alarm:    pb.AlarmType_NOSPACE,
		MemberID: uint64(j.etcd.MemberID()),
	})
	return err
}
