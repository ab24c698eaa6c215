// Package space keeps etcd from getting too full to empty.
//
// A full etcd takes no write, and a renewal or a deletion is one. So new objects are refused well before that. The rest
// of the quota is for history, which any write adds to, and which is dropped early once it gets near the end. So are
// the free pages in etcd's file, which count against the quota and may be too scattered for a large value.
package space

import (
	"context"
	"net/http"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"berth.dev/berth/pkg/storage/internal/conn"
	"berth.dev/berth/pkg/storage/internal/janitor"
)

// The parts of the quota, in percent, at which something happens.
const (
	// compactAt drops history in the background.
	compactAt = 50
	// FullAt refuses new objects.
	FullAt = 60
	// waitAt has writes wait while history is dropped.
	waitAt = 70
	// worthCompacting is the least that must have been written since the last time, for that wait.
	worthCompacting = 5
	// defragmentAt is for the whole file. Writes wait while that is made smaller, if worthDefragmenting is free.
	defragmentAt, worthDefragmenting = 85, 15
)

const (
	measurePeriod = time.Second
	// settleTime is how long etcd may take to count a write in its size.
	settleTime = 250 * time.Millisecond
	// leastHistory and historyPerGiB of the quota are what a compaction in the background keeps. A replica reads all the
	// data at one revision, and must be able to finish.
	leastHistory, historyPerGiB = 5 * time.Second, time.Minute
	// mostRewritten is what one step of a compaction may copy: the pages of a thousand large values.
	mostRewritten = 512 << 20
	// plenty is more than all the requests in flight can add.
	plenty = 1 << 30
)

// Meter knows how much of its quota etcd uses. If etcd does not say what its quota is, it refuses nothing.
type Meter struct {
	client *clientv3.Client
	// key is written to, because etcd counts pages as free only after a further write.
	key      string
	compacts bool

	mu sync.Mutex
	// These are as last measured. size includes the free pages.
	used, size, quota, revision int64
	// recent is the bytes written since it was begun, and earlier those before that which used may not include yet.
	recent, earlier int64
	recentSince     time.Time
	reserved        int64
	sinceCompaction int64
	// rewriting is what a compaction that is under way may add to the file.
	rewriting int64

	compacting sync.Mutex
}

// NewMeter returns one that knows nothing until Measure. Unless it compacts, it leaves history to someone else.
func NewMeter(client *clientv3.Client, key string, compacts bool) *Meter {
	return &Meter{client: client, key: key, compacts: compacts}
}

// Usage is the bytes in use and the quota, as last measured.
func (m *Meter) Usage() (used, quota int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.used, m.quota
}

// over reports whether so many bytes more would pass a part of the quota. It needs the lock.
func (m *Meter) over(percent, more int64) bool {
	return m.quota > 0 && m.used+m.recent+m.earlier+m.reserved+more > m.quota/100*percent
}

// Full reports whether new objects are refused.
func (m *Meter) Full() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.over(FullAt, 0)
}

// Reserve keeps room for a write that adds so many bytes to the live data, until release is called.
// It asks for the size only if that could matter. Its error is an API status.
func (m *Meter) Reserve(size func() int) (release func(), err error) {
	m.mu.Lock()
	matters := m.over(FullAt, plenty)
	m.mu.Unlock()
	var bytes int64
	if matters {
		bytes = int64(size())
	}
	if bytes <= 0 {
		return func() {}, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.over(FullAt, bytes) {
		return nil, &apierrors.StatusError{ErrStatus: metav1.Status{
			Status: metav1.StatusFailure, Code: http.StatusInsufficientStorage, Reason: "InsufficientStorage",
			Message: "storage is too full for new or larger objects, and keeps the rest of its room for renewals and " +
				"deletions: delete objects, or raise etcd's --quota-backend-bytes",
		}}
	}
	m.reserved += bytes
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.reserved -= bytes
	}, nil
}

// Writing counts a write that is about to be sent. If history or free pages are close to filling etcd, it first has
// them dropped.
func (m *Meter) Writing(ctx context.Context, bytes int) {
	if history, file := m.threats(bytes); history || file {
		m.compacting.Lock()
		revision := m.Measure(ctx)
		if history, _ := m.threats(bytes); history {
			m.compact(ctx, revision)
		}
		m.defragment(ctx, bytes)
		m.compacting.Unlock()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.recent, m.sinceCompaction = m.recent+int64(bytes), m.sinceCompaction+int64(bytes)
}

// threats says what may fill etcd before the next measurement, and could be helped.
func (m *Meter) threats(bytes int) (history, file bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.compacts || m.quota == 0 {
		return false, false
	}
	// etcd copies the page that it writes to, so the file may grow by more than was written.
	percent, growth := m.quota/100, 2*(m.recent+m.earlier+int64(bytes))+m.rewriting
	return m.over(waitAt, int64(bytes)) && m.sinceCompaction > worthCompacting*percent,
		m.size+growth > defragmentAt*percent && m.size+growth-m.used > worthDefragmenting*percent
}

// defragment needs the lock on compacting. It does nothing unless the file threatens to fill etcd with a write of so
// many bytes, and it outlasts that write.
func (m *Meter) defragment(ctx context.Context, bytes int) {
	_, threatens := m.threats(bytes)
	m.mu.Lock()
	worthwhile := m.size-m.used > m.quota/100*worthDefragmenting
	m.mu.Unlock()
	if !threatens || !worthwhile {
		return
	}
	ctx = context.WithoutCancel(ctx)
	if err := (&janitor.Janitor{Client: m.client}).DefragmentAll(ctx); err != nil {
		klog.ErrorS(err, "Cannot reclaim space in etcd")
	}
	m.Measure(ctx)
}

// Measure asks etcd for its size, and returns its revision. Without an answer it returns zero.
func (m *Meter) Measure(ctx context.Context) int64 {
	ctx, cancel := context.WithTimeout(ctx, conn.Timeout)
	defer cancel()
	asked := time.Now()
	status, err := pb.NewMaintenanceClient(m.client.ActiveConnection()).Status(ctx, &pb.StatusRequest{})
	if err != nil {
		return 0
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.used, m.size, m.quota, m.revision = status.DbSizeInUse, status.DbSize, status.DbSizeQuota, status.Header.Revision
	if asked.Sub(m.recentSince) > settleTime {
		m.earlier, m.recent, m.recentSince = m.recent, 0, time.Now()
	}
	return m.revision
}

// compact needs the lock on compacting.
func (m *Meter) compact(ctx context.Context, revision int64) {
	m.mu.Lock()
	m.sinceCompaction, m.rewriting = 0, min(m.used, mostRewritten)
	m.mu.Unlock()
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.rewriting = 0
	}()
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	if revision == 0 {
		return
	}
	_, err := m.client.Compact(ctx, revision, clientv3.WithCompactPhysical())
	if err != nil && !conn.Is(err, rpctypes.ErrCompacted) {
		klog.V(2).InfoS("Cannot drop etcd's history", "reason", err)
	}
	m.Measure(ctx)
}

// Run measures, and drops history that takes too much room, until ctx ends.
func (m *Meter) Run(ctx context.Context) {
	var marked int64
	var markedAt time.Time
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		revision := m.Measure(ctx)
		used, quota := m.Usage()
		if time.Since(markedAt) < leastHistory+time.Duration(quota>>20)*historyPerGiB>>10 {
			return
		}
		if m.compacts && quota > 0 && used > quota/100*compactAt {
			m.compacting.Lock()
			m.compact(ctx, marked)
			m.defragment(ctx, 0)
			m.compacting.Unlock()
			m.touch(ctx)
		}
		marked, markedAt = revision, time.Now()
	}, measurePeriod)
}

func (m *Meter) touch(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, conn.Timeout)
	defer cancel()
	_, _ = m.client.Put(ctx, m.key, "") // The next compaction tries again.
}
