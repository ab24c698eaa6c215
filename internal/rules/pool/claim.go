package pool

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// syncClaim makes a claim agree with its member and its pool, and ends it if it is deleted or its time is up.
// It returns when it must run again even if nothing changes, or the zero time for never.
func syncClaim(tx *world.Tx, key world.Key) time.Time {
	claim := tx.Claim(key)
	if claim == nil {
		return time.Time{}
	}
	next := new(*claim)
	member := heldMember(tx, claim)
	showAssignment(tx, next, member)

	active := next.Status.Phase == api.ClaimBound || next.Status.Phase == api.ClaimPending
	deleted := claim.DeletionTimestamp != nil && !inGrace(tx, next) && !unaware(next)
	ending := deleted || overdue(tx, next)
	used := inUse(tx.World, key)
	if active && ending && !used {
		end(tx, next, member)
	}
	// A lease that an outage has saved shows its new end once the old one has passed.
	if active && !ending && claim.DeletionTimestamp == nil && passed(tx, next.Status.ExpiresAt) {
		if resumed, final := afterOutage(tx, next); final {
			next = resumed
		}
	}
	if !equality.Semantic.DeepEqual(next.Status, claim.Status) {
		next.Status.LastSyncTime = tx.Stamp()
		tx.Put(next)
	}
	if claim.DeletionTimestamp != nil && ending && !used {
		world.Remove(tx, tx.Claim(key))
	}
	if claim.Status.ClaimSet != "" && claim.Status.Phase == api.ClaimPending {
		expireStranded(tx, claim)
	}
	switch {
	case !active && !used && claim.DeletionTimestamp == nil:
		return deleteEnded(tx, tx.Claim(key))
	case !active || ending:
		return time.Time{}
	case passed(tx, next.Status.ExpiresAt):
		return tx.Now.Add(time.Second)
	case passed(tx, claim.DeletionTimestamp):
		return earliest(next.Status.ExpiresAt)
	}
	return earliest(next.Status.ExpiresAt, claim.DeletionTimestamp)
}

// deleteEnded deletes an Expired or Lost claim when its pool says so, or returns when that is.
func deleteEnded(tx *world.Tx, claim *api.Claim) time.Time {
	pool := tx.Pool(claim.Spec.Pool)
	if pool == nil || pool.Spec.DeleteClaimsAfter == nil {
		return time.Time{}
	}
	// Its end is the last change that the server made to it, and that time was rounded down.
	ended := cmp.Or(claim.Status.LastSyncTime, &claim.CreationTimestamp).Add(time.Second)
	if due := ended.Add(pool.Spec.DeleteClaimsAfter.Duration); tx.Now.Before(due) {
		return due
	}
	world.Remove(tx, claim)
	return time.Time{}
}

// heldMember finds the member that names a claim. Should several, it keeps the one that the claim names,
// or else the last assigned, and releases the rest.
func heldMember(tx *world.Tx, claim *api.Claim) *api.Member {
	var members []*api.Member
	for name := range HoldersOf(tx.World, claim.UID) {
		member := tx.Member(name)
		if ref := member.Status.ClaimRef; ref.Namespace == claim.Namespace && ref.Name == claim.Name {
			members = append(members, member)
		}
	}
	if members == nil {
		return nil
	}
	kept := slices.MaxFunc(members, func(a, b *api.Member) int {
		return cmp.Or(cmp.Compare(a.Status.FencingToken, b.Status.FencingToken), cmp.Compare(a.Name, b.Name))
	})
	if named := slices.IndexFunc(members, func(m *api.Member) bool { return m.Name == claim.Status.Member }); named >= 0 {
		kept = members[named]
	}
	for _, member := range members {
		if member != kept {
			repairByRelease(tx, member, fmt.Sprintf("its claim holds member %q", kept.Name))
		}
	}
	return kept
}

// showAssignment writes the truth, which is the member's, into the caller's own copy of a claim.
func showAssignment(tx *world.Tx, claim *api.Claim, member *api.Member) {
	status := &claim.Status
	switch {
	case member != nil:
		if status.Phase != api.ClaimBound || status.Member != member.Name ||
			status.FencingToken != member.Status.FencingToken {
			tx.Tell(world.Reference(claim), corev1.EventTypeWarning, reasonRepaired,
				fmt.Sprintf("repaired the claim from member %q, which it holds", member.Name))
		}
		showBound(tx, claim, member, tx.Pool(claim.Spec.Pool))
	case status.Phase == api.ClaimBound:
		message := fmt.Sprintf("member %q is gone", status.Member)
		if tx.Member(status.Member) != nil {
			message = fmt.Sprintf("member %q does not name this claim", status.Member)
		}
		record(tx, claim, nil, api.EndingLost)
		showEnded(tx, claim, api.ClaimLost, "MemberLost", message)
		tx.Tell(world.Reference(claim), corev1.EventTypeWarning, reasonRepaired, "the claim is Lost, because "+message)
	case status.Phase != api.ClaimLost && status.Phase != api.ClaimExpired:
		showWaiting(tx, claim, tx.Pool(claim.Spec.Pool))
	}
}

func end(tx *world.Tx, claim *api.Claim, member *api.Member) {
	reason, message := "Deleted", "the claim was deleted"
	if claim.DeletionTimestamp == nil {
		reason, message = "Expired", "the claim expired at "+claim.Status.ExpiresAt.UTC().Format(time.RFC3339)
	}
	record(tx, claim, member, endingOf(tx, claim))
	if member != nil {
		release(tx, member)
		message += fmt.Sprintf(", and member %q was released", member.Name)
	}
	claim.Status.Member = ""
	showEnded(tx, claim, api.ClaimExpired, reason, message)
	if claim.DeletionTimestamp == nil {
		tx.Tell(world.Reference(claim), corev1.EventTypeNormal, reason, message)
	}
}
