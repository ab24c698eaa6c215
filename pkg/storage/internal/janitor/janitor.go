// Package janitor does what the operator of an etcd would have to: it reclaims free space, and ends an alarm for
// lack of it.
package janitor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"berth.dev/berth/pkg/storage/internal/conn"
)

// The settings of a berth server.
const (
	MinFreeBytes = 32 << 20
	CheckEvery   = 10 * time.Second
)

const (
	// workTimeout allows for copying a full database on each member.
	workTimeout = 15 * time.Minute
	// retryPause is for a member that was still compacting, or has had its quota raised.
	retryPause = time.Minute
)

// Janitor looks after the members that are its client's endpoints.
type Janitor struct {
	Client *clientv3.Client
	// MinFreeBytes is the least free space that is worth a defragmentation.
	MinFreeBytes int64
	// Lock, if set, is the key by which several janitors keep from stopping several members at once.
	Lock string
	// OnlyWhenFull leaves the members alone for as long as they take writes.
	OnlyWhenFull bool

	// fullAt is the revision at which making room last proved useless.
	fullAt  int64
	retryAt time.Time
}

// Start checks at intervals until stop is called.
func (j *Janitor) Start(every time.Duration) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running wait.Group
	running.Start(func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := j.tidy(ctx); err != nil && ctx.Err() == nil {
				klog.ErrorS(err, "Cannot reclaim space in etcd")
			}
		}, every)
	})
	return func() {
		cancel()
		running.Wait()
	}
}

type member struct {
	endpoint string
	*clientv3.StatusResponse
}

// members leaves out those that do not answer. An outage is for others to report.
func (j *Janitor) members(ctx context.Context) []member {
	var answering []member
	for _, endpoint := range j.Client.Endpoints() {
		ctx, cancel := context.WithTimeout(ctx, conn.Timeout)
		if status, err := j.Client.Status(ctx, endpoint); err == nil {
			answering = append(answering, member{endpoint, status})
		}
		cancel()
	}
	return answering
}

func (j *Janitor) tidy(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	members := j.members(ctx)
	// A status lists the alarms among its errors. Asking for them outright is a write to the log.
	if slices.ContainsFunc(members, func(m member) bool { return len(m.Errors) > 0 && m.Leader != 0 }) {
		return j.makeRoom(ctx, members)
	}
	if j.OnlyWhenFull || len(members) < len(j.Client.Endpoints()) || !slices.ContainsFunc(members, j.fragmented) {
		return nil
	}
	if j.Lock != "" {
		session, err := concurrency.NewSession(j.Client, concurrency.WithContext(ctx))
		if err != nil {
			return err
		}
		defer session.Close()
		if err := concurrency.NewMutex(session, j.Lock).TryLock(ctx); errors.Is(err, concurrency.ErrLocked) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return j.defragment(ctx, slices.DeleteFunc(j.members(ctx), func(m member) bool { return !j.fragmented(m) }))
}

// fragmented is choosy, because a member answers no request while it copies what is in use.
func (j *Janitor) fragmented(m member) bool {
	free := m.DbSize - m.DbSizeInUse
	return free >= j.MinFreeBytes && free >= m.DbSizeInUse
}

// DefragmentAll goes through the members that answer, one at a time.
func (j *Janitor) DefragmentAll(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, workTimeout)
	defer cancel()
	return j.defragment(ctx, j.members(ctx))
}

func (j *Janitor) defragment(ctx context.Context, members []member) error {
	for _, m := range members {
		if _, err := j.Client.Defragment(ctx, m.endpoint); err != nil {
			return fmt.Errorf("defragmenting %s: %w", m.endpoint, err)
		}
	}
	return nil
}

// makeRoom gives up all history. The regular compaction cannot help: it begins with a write, which a full etcd
// refuses. So would the lock.
func (j *Janitor) makeRoom(ctx context.Context, members []member) error {
	list, err := j.Client.AlarmList(ctx)
	if err != nil {
		return err
	}
	alarms := slices.DeleteFunc(list.Alarms, func(a *pb.AlarmMember) bool { return a.Alarm != pb.AlarmType_NOSPACE })
	revision, err := conn.NewKV(j.Client).Revision(ctx, []byte("/"))
	if err != nil || len(alarms) == 0 || revision == j.fullAt && time.Now().Before(j.retryAt) {
		return err
	}
	_, err = j.Client.Compact(ctx, revision, clientv3.WithCompactPhysical())
	if err != nil && !conn.Is(err, rpctypes.ErrCompacted) {
		return err
	}
	// The size in use cannot say whether this will help: it counts freed pages only after further writes.
	if err := j.defragment(ctx, members); err != nil {
		return err
	}
	if slices.ContainsFunc(j.members(ctx), func(m member) bool { return m.DbSize > m.DbSizeQuota/10*9 }) {
		j.fullAt, j.retryAt = revision, time.Now().Add(retryPause)
		return errors.New("live objects fill its quota: delete some")
	}
	for _, alarm := range alarms {
		if _, err := j.Client.AlarmDisarm(ctx, (*clientv3.AlarmMember)(alarm)); err != nil {
			return err
		}
	}
	klog.Warning("etcd was full; its history was dropped, and it takes writes again")
	return nil
}
