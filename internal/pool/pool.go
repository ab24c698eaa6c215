package pool

import (
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"

	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	firstBackoff = 2 * time.Second
	maxBackoff   = 5 * time.Minute
)

// syncPool does one step of serving a pool's queue, keeping its size and reporting its status; each edit
// calls for another. It returns when it must run again even if nothing changes, or the zero time for never.
func syncPool(tx *world.Tx, name string) time.Time {
	pool := tx.Pool(name)
	if pool == nil {
		return time.Time{}
	}
	if pool.DeletionTimestamp != nil && indexOf(tx.World, name).members == 0 {
		world.Remove(tx, pool)
		return time.Time{}
	}
	next := new(*pool)
	status := &next.Status
	status.Backoff = backoff(tx, pool)
	var trouble *world.Problem
	if !serveQueue(tx, name) {
		trouble = resize(tx, next)
	}
	unfinished := stepIsFull(tx, len(tx.Log()))
	x := indexOf(tx.World, name)
	status.Ready, status.Installing, status.Claimed, status.Waiting, status.Members = x.ready(), x.installing, x.claimed,
		x.waiting, x.members
	tx.ShowSynced(&status.Conditions, trouble)
	if !equality.Semantic.DeepEqual(next.Status, pool.Status) {
		status.LastSyncTime = tx.Stamp()
		tx.Put(next)
	}
	if unfinished {
		return tx.Now
	}
	if backingOff(tx, next) {
		return status.Backoff.Until.Time
	}
	return time.Time{}
}

// backoff counts at most one failure, or one success, among the members made since the last failure.
func backoff(tx *world.Tx, pool *api.Pool) *api.CreationBackoff {
	x := indexOf(tx.World, pool.Name)
	var last api.CreationBackoff
	if pool.Status.Backoff != nil {
		last = *pool.Status.Backoff
	}
	if last.Failures > 0 && x.newestWorking > last.Sequence {
		return &api.CreationBackoff{Until: *tx.Stamp(), Sequence: last.Sequence}
	}
	if newest, _ := x.brokenBeforeUse.Max(); newest <= last.Sequence {
		return pool.Status.Backoff
	}
	delay := min(firstBackoff<<min(max(last.Failures, 0), 16), maxBackoff)
	return &api.CreationBackoff{
		Failures: last.Failures + 1, Until: metav1.NewTime(tx.Stamp().Add(delay)), Sequence: tx.Sequence(),
	}
}

func backingOff(tx *world.Tx, pool *api.Pool) bool {
	b := pool.Status.Backoff
	return b != nil && b.Failures > 0 && tx.Now.Before(b.Until.Time)
}

// resize creates or trims some spare members, and says what keeps the pool from its size.
func resize(tx *world.Tx, pool *api.Pool) *world.Problem {
	x := indexOf(tx.World, pool.Name)
	missing := 0
	if pool.Spec.Size != nil {
		missing = int(*pool.Spec.Size) + demand(x, pool) - int(x.spare)
	}
	trim(tx, x, -missing)
	switch {
	case pool.DeletionTimestamp != nil:
		return &world.Problem{Reason: "Terminating", Message: poolStays}
	case missing <= 0:
	case room(tx.World, pool) <= 0:
		return &world.Problem{
			Reason:  "MaxSizeReached",
			Message: fmt.Sprintf("the pool is short of spare members, but has reached its maxSize of %d", *pool.Spec.MaxSize),
		}
	case backingOff(tx, pool):
		return &world.Problem{
			Reason: "BackingOff",
			Message: "new members keep breaking, so the next are created at " +
				pool.Status.Backoff.Until.UTC().Format(time.RFC3339),
		}
	default:
		for made, wanted := 0, min(missing, room(tx.World, pool)); made < wanted && !stepIsFull(tx, made); made++ {
			tx.Put(fromTemplate(tx, pool))
		}
	}
	return nil
}

// demand counts the waiting claims that a member made from the template would satisfy.
func demand(x *poolIndex, pool *api.Pool) int {
	total := 0
	for _, queue := range x.waitingByShape {
		claim, _ := queue.Min()
		if open(pool, claim.Namespace) && templateSelected(pool, claim) &&
			covers(pool.Spec.Template.Capacity, claim.Spec.Requests) {
			total += queue.Len()
		}
	}
	return total
}

// trim removes up to n spare members that the server made, beginning with those that a claim would get last.
func trim(tx *world.Tx, x *poolIndex, n int) {
	var surplus []*api.Member
	x.trimmable.Descend(func(it *spareMember) bool {
		if len(surplus) >= min(n, stepObjects) {
			return false
		}
		surplus = append(surplus, it.member)
		return true
	})
	for removed, member := range surplus {
		if stepIsFull(tx, removed) {
			return
		}
		tx.NeedCurrent()
		world.Remove(tx, member)
	}
}

// room is how many more members the server may create.
func room(w *world.World, pool *api.Pool) int {
	if pool.Spec.MaxSize == nil {
		return math.MaxInt
	}
	return int(*pool.Spec.MaxSize - indexOf(w, pool.Name).members)
}

func templateSelected(pool *api.Pool, claim *api.Claim) bool {
	return slices.ContainsFunc(selectorsOf(claim), func(s labels.Selector) bool {
		return s.Matches(labels.Set(pool.Spec.Template.Labels))
	})
}

func canProvision(pool *api.Pool, claim *api.Claim) bool {
	return pool.Spec.Provisioning && pool.DeletionTimestamp == nil && templateSelected(pool, claim) &&
		covers(world.Merged(claim.Spec.Requests, pool.Spec.Template.Capacity), claim.Spec.Requests)
}

// provisioned is a new member for one claim, pinned to a host.
func provisioned(tx *world.Tx, pool *api.Pool, claim *api.Claim, host string) *api.Member {
	member := fromTemplate(tx, pool)
	member.Spec.Host, member.Spec.Capacity = host, world.Merged(claim.Spec.Requests, pool.Spec.Template.Capacity)
	return member
}

func fromTemplate(tx *world.Tx, pool *api.Pool) *api.Member {
	var name string
	for name == "" || tx.Member(name) != nil {
		name = world.WithSuffix(pool.Name, rand.String(8))
	}
	template := &pool.Spec.Template
	member := &api.Member{
		ObjectMeta: world.NewMeta(tx, name),
		Spec:       api.MemberSpec{Pool: pool.Name, Capacity: template.Capacity, InitialState: api.MemberInstalling},
		Status: api.MemberStatus{
			State: api.MemberInstalling, StateTime: tx.MicroStamp(), Sequence: tx.Sequence(), ServerMade: true,
		},
	}
	member.Labels, member.Annotations = template.Labels, template.Annotations
	return member
}
