package fit

import (
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	firstBackoff = 2 * time.Second
	maxBackoff   = 5 * time.Minute
)

// syncPool does one step of serving a pool's queue, keeping its size and reporting its status; each edit
// calls for another. It returns when it must run again even if nothing changes, or the zero time for never.
func syncPool(tx *Tx, name string) time.Time {
	pool := tx.pool(name)
	if pool == nil {
		return time.Time{}
	}
	if pool.DeletionTimestamp != nil && tx.World.shelf(name).members == 0 {
		Remove(tx, pool)
		return time.Time{}
	}
	next := new(*pool)
	status := &next.Status
	status.Backoff = backoff(tx, pool)
	var trouble *problem
	if !serveQueue(tx, name) {
		trouble = resize(tx, next)
	}
	unfinished := stepIsFull(tx, len(tx.log))
	s := tx.World.shelf(name)
	status.Ready, status.Installing, status.Claimed, status.Waiting, status.Members = s.ready(), s.installing, s.claimed,
		s.waiting, s.members
	showSynced(tx, &status.Conditions, trouble)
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
func backoff(tx *Tx, pool *api.Pool) *api.CreationBackoff {
	s := tx.World.shelf(pool.Name)
	var last api.CreationBackoff
	if pool.Status.Backoff != nil {
		last = *pool.Status.Backoff
	}
	if last.Failures > 0 && s.newestWorking > last.Sequence {
		return &api.CreationBackoff{Until: *tx.Stamp(), Sequence: last.Sequence}
	}
	if newest, _ := s.stillborn.Max(); newest <= last.Sequence {
		return pool.Status.Backoff
	}
	delay := min(firstBackoff<<min(max(last.Failures, 0), 16), maxBackoff)
	return &api.CreationBackoff{
		Failures: last.Failures + 1, Until: metav1.NewTime(tx.Stamp().Add(delay)), Sequence: tx.sequence(),
	}
}

func backingOff(tx *Tx, pool *api.Pool) bool {
	b := pool.Status.Backoff
	return b != nil && b.Failures > 0 && tx.Now.Before(b.Until.Time)
}

// resize creates or trims some spare members, and says what keeps the pool from its size.
func resize(tx *Tx, pool *api.Pool) *problem {
	s := tx.World.shelf(pool.Name)
	missing := 0
	if pool.Spec.Size != nil {
		missing = int(*pool.Spec.Size) + demand(s, pool) - int(s.spare)
	}
	trim(tx, s, -missing)
	switch {
	case pool.DeletionTimestamp != nil:
		return &problem{"Terminating", poolStays}
	case missing <= 0:
	case room(tx.World, pool) <= 0:
		return &problem{
			"MaxSizeReached",
			fmt.Sprintf("the pool is short of spare members, but has reached its maxSize of %d", *pool.Spec.MaxSize),
		}
	case backingOff(tx, pool):
		return &problem{
			"BackingOff",
			"new members keep breaking, so the next are created at " + pool.Status.Backoff.Until.UTC().Format(time.RFC3339),
		}
	default:
		for made, wanted := 0, min(missing, room(tx.World, pool)); made < wanted && !stepIsFull(tx, made); made++ {
			tx.Put(fromTemplate(tx, pool))
		}
	}
	return nil
}

// demand counts the waiting claims that a member made from the template would satisfy.
func demand(s *shelf, pool *api.Pool) int {
	total := 0
	for _, line := range s.lines {
		claim, _ := line.Min()
		if open(pool, claim.Namespace) && templateSelected(pool, claim) &&
			covers(pool.Spec.Template.Capacity, claim.Spec.Requests) {
			total += line.Len()
		}
	}
	return total
}

// trim removes up to n spare members that the server made, beginning with those that a claim would get last.
func trim(tx *Tx, s *shelf, n int) {
	var surplus []*api.Member
	s.trimmable.Descend(func(it *item) bool {
		if len(surplus) >= min(n, stride) {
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
		Remove(tx, member)
	}
}

// room is how many more members the server may create.
func room(w *World, pool *api.Pool) int {
	if pool.Spec.MaxSize == nil {
		return math.MaxInt
	}
	return int(*pool.Spec.MaxSize - w.shelf(pool.Name).members)
}

func templateSelected(pool *api.Pool, claim *api.Claim) bool {
	return slices.ContainsFunc(selectorsOf(claim), func(s labels.Selector) bool {
		return s.Matches(labels.Set(pool.Spec.Template.Labels))
	})
}

func canProvision(pool *api.Pool, claim *api.Claim) bool {
	return pool.Spec.Provisioning && pool.DeletionTimestamp == nil && templateSelected(pool, claim) &&
		covers(merged(claim.Spec.Requests, pool.Spec.Template.Capacity), claim.Spec.Requests)
}

// provisioned is a new member for one claim, pinned to a host.
func provisioned(tx *Tx, pool *api.Pool, claim *api.Claim, host string) *api.Member {
	member := fromTemplate(tx, pool)
	member.Spec.Host, member.Spec.Capacity = host, merged(claim.Spec.Requests, pool.Spec.Template.Capacity)
	return member
}

func fromTemplate(tx *Tx, pool *api.Pool) *api.Member {
	var name string
	for name == "" || tx.member(name) != nil {
		name = withSuffix(pool.Name, rand.String(8))
	}
	template := &pool.Spec.Template
	member := &api.Member{
		ObjectMeta: newMeta(tx, name),
		Spec:       api.MemberSpec{Pool: pool.Name, Capacity: template.Capacity, InitialState: api.MemberInstalling},
		Status: api.MemberStatus{
			State: api.MemberInstalling, StateTime: tx.microStamp(), Sequence: tx.sequence(), ServerMade: true,
		},
	}
	member.Labels, member.Annotations = template.Labels, template.Annotations
	return member
}
