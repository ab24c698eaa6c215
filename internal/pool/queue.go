package pool

import (
	"slices"

	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func open(pool *api.Pool, namespace string) bool {
	return slices.Contains(pool.Spec.Namespaces, "*") || slices.Contains(pool.Spec.Namespaces, namespace)
}

// serveQueue gives free members to a pool's waiting claims, oldest first. A claim that no free member
// satisfies blocks nobody. It reports whether it stopped with more left to do.
func serveQueue(tx *world.Tx, poolName string) (more bool) {
	pool := tx.Pool(poolName)
	if pool == nil || pool.Spec.BindingMode == api.BindWaitForHost {
		return false
	}
	for served := 0; ; served++ {
		claim, member := nextInQueue(indexOf(tx.World, poolName), pool)
		if claim == nil {
			return false
		}
		if stepIsFull(tx, served) {
			return true
		}
		tx.NeedCurrent()
		if overdue(tx, claim) || holdsMember(tx.World, claim) {
			syncClaim(tx, world.KeyOf(claim))
			continue
		}
		assign(tx, claim, member)
	}
}

// nextInQueue finds the oldest waiting claim that a free member satisfies.
func nextInQueue(x *poolIndex, pool *api.Pool) (*api.Claim, *api.Member) {
	if len(x.free) == 0 {
		return nil, nil
	}
	var heads []*api.Claim
	for _, queue := range x.waitingByShape {
		if head, _ := queue.Min(); open(pool, head.Namespace) {
			heads = append(heads, head)
		}
	}
	slices.SortFunc(heads, compareAge)
	for _, head := range heads {
		if chosen := x.choose(head, nil, 1); chosen != nil {
			return head, chosen[0]
		}
	}
	return nil, nil
}

// CreateClaim stores a claim, Bound if a member is free for it once the older claims are served.
// If more is true it has only served some of those: commit that, and decide again.
func CreateClaim(tx *world.Tx, claim *api.Claim) (answer world.Answer[*api.Claim], more bool) {
	tx.NeedCurrent()
	key, pool := world.KeyOf(claim), tx.Pool(claim.Spec.Pool)
	switch {
	case tx.Claim(key) != nil:
		return world.Answer[*api.Claim]{Objection: world.AlreadyExists}, false
	case pool == nil:
		return world.Answer[*api.Claim]{Objection: world.PoolNotFound}, false
	case !open(pool, claim.Namespace):
		return world.Answer[*api.Claim]{Objection: world.PoolClosed}, false
	case pool.DeletionTimestamp != nil:
		return world.Answer[*api.Claim]{Objection: world.PoolTerminating}, false
	case serveQueue(tx, pool.Name):
		return world.Answer[*api.Claim]{}, true
	}
	chosen := indexOf(tx.World, pool.Name).choose(claim, nil, 1)
	provisions := canProvision(pool, claim) && room(tx.World, pool) > 0
	if chosen == nil && !provisions && claim.Spec.WhenEmpty == api.WhenEmptyRefuse {
		none := world.Because(api.CauseNoMemberAvailable, "pool %q has no free member that satisfies the claim", pool.Name)
		return world.Answer[*api.Claim]{Objection: world.Refused, Causes: none}, false
	}
	fresh := *claim
	fresh.Status = api.ClaimStatus{Phase: api.ClaimPending, Sequence: tx.Sequence(), LastSyncTime: tx.Stamp()}
	if fresh.Spec.LeaseDuration != nil {
		fresh.Status.RenewTime = tx.MicroStamp()
	}
	if chosen != nil && pool.Spec.BindingMode != api.BindWaitForHost {
		return world.Answer[*api.Claim]{Object: assign(tx, &fresh, chosen[0])}, false
	}
	showWaiting(tx, &fresh, pool)
	tx.Put(&fresh)
	return world.Answer[*api.Claim]{Object: &fresh}, false
}

// CreateMember stores a member, and serves the queue in the same commit. Its pool need not exist yet.
func CreateMember(tx *world.Tx, member *api.Member) world.Answer[*api.Member] {
	if tx.Member(member.Name) != nil {
		return world.Answer[*api.Member]{Objection: world.AlreadyExists}
	}
	if pool := tx.Pool(member.Spec.Pool); pool != nil && pool.DeletionTimestamp != nil {
		return world.Answer[*api.Member]{Objection: world.PoolTerminating}
	}
	fresh := *member
	fresh.Status = api.MemberStatus{State: member.Spec.InitialState, StateTime: tx.MicroStamp(), Sequence: tx.Sequence()}
	tx.Put(&fresh)
	serveQueue(tx, member.Spec.Pool)
	return world.Answer[*api.Member]{Object: tx.Member(member.Name)}
}
