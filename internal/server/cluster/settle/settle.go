// Package settle ends reservations. It gathers what the cluster shows of their writes, asks reservation.Next what
// follows, and deletes those that have ended, many in one transaction.
//
// There is no leader. The replica that made a reservation settles it, and the others step in if it is still there a
// little later.
package settle

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
	"berth.dev/berth/internal/server/ledger"
)

const (
	// period gathers the ends that share a transaction, and batchSize bounds them.
	period    = 200 * time.Millisecond
	batchSize = 256
	// grace is how long a reservation is left to the replica that made it.
	grace       = 2 * time.Second
	readsAtOnce = 16
)

// entry is one reservation, and what this replica knows besides.
type entry struct {
	*world.Reservation
	arrived time.Time
	mine    bool
	// deleted is the subject's last version, once the watch has reported its deletion.
	deleted *reservation.Subject
	misses  int
	// reading is true while the cluster is being asked. The next read is not before readAt.
	reading bool
	readAt  time.Time
}

// Settler follows the stored reservations.
type Settler struct {
	ledger  *ledger.Ledger
	watches map[reservation.Resource]watch

	mu sync.Mutex
	// open has the entries by their subject's UID, and then by their name.
	open map[types.UID]map[string]*entry
}

// New returns a settler. Call it before the cluster and the ledger run.
func New(cluster *core.Cluster, l *ledger.Ledger) *Settler {
	s := &Settler{ledger: l, open: map[types.UID]map[string]*entry{}}
	s.watches = map[reservation.Resource]watch{
		reservation.Pods:   follow(s, reservation.Pods, cluster.Pods, podSubject),
		reservation.Claims: follow(s, reservation.Claims, cluster.DeviceClaims, claimSubject),
	}
	l.Observe(s.observe)
	return s
}

func (s *Settler) observe(_ *world.World, change world.Edit) {
	if resource, rewound := reservation.Rewound(change); rewound {
		s.watches[resource].Relist()
	}
	if change.Key.Resource != world.Reservations {
		return
	}
	r := cmp.Or(change.New, change.Old).(*world.Reservation)
	s.mu.Lock()
	defer s.mu.Unlock()
	entries := s.open[r.SubjectUID]
	if entries == nil {
		entries = map[string]*entry{}
	}
	if known := entries[r.Name]; change.New == nil || known == nil || known.UID != r.UID {
		world.SetIn(entries, r.Name, &entry{Reservation: r, arrived: time.Now()}, change.New != nil)
	}
	world.SetIn(s.open, r.SubjectUID, entries, len(entries) > 0)
}

// edit changes the entries of one subject.
func (s *Settler) edit(subject types.UID, change func(*entry)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.open[subject] {
		change(e)
	}
}

// Own makes a subject's reservations this replica's to settle.
func (s *Settler) Own(subject types.UID) { s.edit(subject, func(e *entry) { e.mine = true }) }

// Run works until ctx ends.
func (s *Settler) Run(ctx context.Context) {
	var running errgroup.Group
	running.SetLimit(readsAtOnce + 1)
	running.Go(func() error {
		wait.UntilWithContext(ctx, s.noticeRestore, restorePeriod)
		return nil
	})
	wait.NonSlidingUntilWithContext(ctx, func(ctx context.Context) {
		for resource, ends := range s.survey(ctx, &running) {
			for batch := range slices.Chunk(ends, batchSize) {
				err := ledger.Do(ctx, s.ledger, func(tx *world.Tx) { reservation.Settle(tx, resource, batch) })
				if err != nil {
					klog.V(2).InfoS("Cannot settle reservations for now", "reason", err)
					return
				}
			}
		}
	}, period)
	_ = running.Wait() // None returns an error.
}

// survey finds the reservations that have ended, and starts the reads that are due.
func (s *Settler) survey(ctx context.Context, reads *errgroup.Group) map[reservation.Resource][]reservation.End {
	s.mu.Lock()
	defer s.mu.Unlock()
	ends, now := map[reservation.Resource][]reservation.End{}, time.Now()
	for _, entries := range s.open {
		for _, e := range entries {
			resource := reservation.ResourceOf(e.Reservation)
			o := reservation.Observed{Age: now.Sub(e.arrived), Misses: e.misses, Reached: s.watches[resource].Version()}
			if !e.mine && o.Age < grace {
				continue
			}
			o.Watched = cmp.Or(e.deleted, s.watches[resource].cached(e.Reservation))
			switch reservation.Next(e.Reservation, o) {
			case reservation.Landed:
				ends[resource] = append(ends[resource], reservation.End{Reservation: e.Reservation, LandedAt: o.Watched.Version})
			case reservation.Void:
				ends[resource] = append(ends[resource], reservation.End{Reservation: e.Reservation})
			case reservation.Read:
				e.reading = e.reading || now.After(e.readAt) && reads.TryGo(func() error { return s.read(ctx, e) })
			case reservation.Wait:
			}
		}
	}
	return ends
}

// read counts a miss if the cluster does not show the write. Any other outcome starts the count again.
func (s *Settler) read(ctx context.Context, e *entry) error {
	subject, err := s.watches[reservation.ResourceOf(e.Reservation)].live(ctx, e.Reservation)
	s.mu.Lock()
	defer s.mu.Unlock()
	if e.misses++; err != nil || subject != nil && reservation.Shows(e.Reservation, subject) {
		e.misses = 0
	}
	e.reading, e.readAt = false, time.Now().Add(reservation.ReadPause)
	return nil
}
