// Package allocations removes each stored allocation once its claim does not have those devices, and cannot get them.
//
// A write to a claim replaces one resourceVersion. So a later version settles the matter, and
// otherwise only time does, after which the cluster is asked. Every replica does this work.
package allocations

import (
	"cmp"
	"context"
	"sync"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/fit/device"
	"berth.dev/berth/internal/ledger"
	"berth.dev/berth/internal/work"
	"berth.dev/berth/internal/world"
)

const workers = 16

type timed struct {
	*world.Allocation
	// ends is when its write can no longer land, by this replica's own clock.
	ends time.Time
}

// Collector follows the stored allocations.
type Collector struct {
	claims *core.Cache[resourcev1.ResourceClaim]
	ledger *ledger.Ledger
	queue  workqueue.TypedRateLimitingInterface[types.UID]

	mu     sync.Mutex
	stored map[types.UID]timed
}

// New returns a collector. Call it before the cluster and the ledger run.
func New(cluster *core.Cluster, l *ledger.Ledger) *Collector {
	c := &Collector{
		claims: cluster.DeviceClaims, ledger: l, queue: work.NewQueue[types.UID](), stored: map[types.UID]timed{},
	}
	l.Observe(c.observe)
	c.claims.OnChange(func(claim core.Change[resourcev1.ResourceClaim]) {
		c.queue.Add(cmp.Or(claim.Old, claim.New).UID)
	})
	return c
}

func (c *Collector) observe(_ *world.World, change world.Edit) {
	if change.Key.Resource != world.Allocations {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	stored, present := change.New.(*world.Allocation)
	claim := types.UID(change.Key.Name)
	world.SetIn(c.stored, claim, timed{stored, time.Now().Add(core.WriteTime)}, present)
	c.queue.Add(claim)
}

// Run works until ctx ends.
func (c *Collector) Run(ctx context.Context) {
	work.Loop[types.UID]{Queue: c.queue, Look: c.look}.Run(ctx, workers)
}

func (c *Collector) look(ctx context.Context, uid types.UID) error {
	c.mu.Lock()
	stored, ok := c.stored[uid]
	c.mu.Unlock()
	if !ok {
		return nil
	}
	left := time.Until(stored.ends)
	claim := c.claims.Cached(stored.Namespace, stored.Claim)
	current := claim != nil && claim.UID == uid && !device.Later(stored.ClaimVersion, claim.ResourceVersion)
	if current && device.Landed(stored.Allocation, claim) {
		return nil
	}
	if !current || left <= 0 {
		var err error
		if claim, err = c.claims.Live(ctx, stored.Namespace, stored.Claim); err != nil {
			return err
		}
	}
	switch {
	case claim == nil || claim.UID != uid:
	case device.Landed(stored.Allocation, claim):
		c.queue.AddAfter(uid, core.WriteTime) // The cache may miss all of the allocation's life.
		return nil
	case left > 0 && !device.Later(claim.ResourceVersion, stored.ClaimVersion):
		c.queue.AddAfter(uid, left)
		return nil
	}
	_, err := ledger.Decide(ctx, c.ledger, ledger.Options{Background: true}, func(tx *world.Tx) struct{} {
		device.Forget(tx, stored.Allocation)
		return struct{}{}
	})
	return err
}
