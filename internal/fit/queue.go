package fit

import (
	"slices"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func open(pool *api.Pool, namespace string) bool {
	return slices.Contains(pool.Spec.Namespaces, "*") || slices.Contains(pool.Spec.Namespaces, namespace)
}

// serveQueue gives free members to a pool's waiting claims, oldest first. A claim that no free member
// satisfies blocks nobody. It reports whether it stopped with more left to do.
func serveQueue(tx *Tx, poolName string) (more bool) {
	pool := tx.pool(poolName)
	if pool == nil || pool.Spec.BindingMode == api.BindWaitForHost {
		return false
	}
	for served := 0; ; served++ {
		claim, member := nextInQueue(tx.World.shelf(poolName), pool)
		if claim == nil {
			return false
		}
		if stepIsFull(tx, served) {
			return true
		}
		tx.NeedCurrent()
		if overdue(tx, claim) || len(tx.World.holders[claim.UID]) > 0 {
			syncClaim(tx, keyOf(claim))
			continue
		}
		assign(tx, claim, member)
	}
}

// nextInQueue finds the oldest waiting claim that a free member satisfies.
func nextInQueue(s *shelf, pool *api.Pool) (*api.Claim, *api.Member) {
	if len(s.free) == 0 {
		return nil, nil
	}
	var heads []*api.Claim
	for _, line := range s.lines {
		if head, _ := line.Min(); open(pool, head.Namespace) {
			heads = append(heads, head)
		}
	}
	slices.SortFunc(heads, compareAge)
	for _, head := range heads {
		if chosen := s.choose(head, nil, 1); chosen != nil {
			return head, chosen[0]
		}
	}
	return nil, nil
}

// CreateClaim stores a claim, Bound if a member is free for it once the older claims are served.
// If more is true it has only served some of those: commit that, and decide again.
func CreateClaim(tx *Tx, claim *api.Claim) (answer Answer[*api.Claim], more bool) {
	tx.NeedCurrent()
	key, pool := keyOf(claim), tx.pool(claim.Spec.Pool)
	switch {
	case tx.claim(key) != nil:
		return Answer[*api.Claim]{Objection: AlreadyExists}, false
	case pool == nil:
		return Answer[*api.Claim]{Objection: PoolNotFound}, false
	case !open(pool, claim.Namespace):
		return Answer[*api.Claim]{Objection: PoolClosed}, false
	case pool.DeletionTimestamp != nil:
		return Answer[*api.Claim]{Objection: PoolTerminating}, false
	case serveQueue(tx, pool.Name):
		return Answer[*api.Claim]{}, true
	}
	chosen := tx.World.shelf(pool.Name).choose(claim, nil, 1)
	provisions := canProvision(pool, claim) && room(tx.World, pool) > 0
	if chosen == nil && !provisions && claim.Spec.WhenEmpty == api.WhenEmptyRefuse {
		none := cause(api.CauseNoMemberAvailable, "pool %q has no free member that satisfies the claim", pool.Name)
		return Answer[*api.Claim]{Objection: Refused, Causes: []Cause{none}}, false
	}
	fresh := *claim
	fresh.Status = api.ClaimStatus{Phase: api.ClaimPending, Sequence: tx.sequence(), LastSyncTime: tx.Stamp()}
	if fresh.Spec.LeaseDuration != nil {
		fresh.Status.RenewTime = tx.microStamp()
	}
	if chosen != nil && pool.Spec.BindingMode != api.BindWaitForHost {
		return Answer[*api.Claim]{Object: assign(tx, &fresh, chosen[0])}, false
	}
	showWaiting(tx, &fresh, pool)
	tx.Put(&fresh)
	return Answer[*api.Claim]{Object: &fresh}, false
}

// CreateMember stores a member, and serves the queue in the same commit. Its pool need not exist yet.
func CreateMember(tx *Tx, member *api.Member) Answer[*api.Member] {
	if tx.member(member.Name) != nil {
		return Answer[*api.Member]{Objection: AlreadyExists}
	}
	if pool := tx.pool(member.Spec.Pool); pool != nil && pool.DeletionTimestamp != nil {
		return Answer[*api.Member]{Objection: PoolTerminating}
	}
	fresh := *member
	fresh.Status = api.MemberStatus{State: member.Spec.InitialState, StateTime: tx.microStamp(), Sequence: tx.sequence()}
	tx.Put(&fresh)
	serveQueue(tx, member.Spec.Pool)
	return Answer[*api.Member]{Object: tx.member(member.Name)}
}
