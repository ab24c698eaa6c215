package pool

import (
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// reasonRepaired is the reason of the event for a claim and a member that disagreed in storage.
const reasonRepaired = "Repaired"

// assign points a claim and a member at each other, and returns the claim as stored. It is the only place that does.
func assign(tx *world.Tx, claim *api.Claim, member *api.Member) *api.Claim {
	held := *member
	held.Annotations = world.Merged(withoutClaimAnnotations(member.Annotations), claim.Spec.MemberAnnotations)
	held.Status.ClaimRef = &api.ClaimReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	held.Status.FencingToken = tx.FencingToken()
	tx.Put(&held)

	bound := *claim
	showBound(tx, &bound, &held, tx.Pool(claim.Spec.Pool))
	bound.Status.LastSyncTime = tx.Stamp()
	tx.Put(&bound)
	return &bound
}

// release takes a member from its claim and applies the reclaim policy. The caller sees to the claim.
func release(tx *world.Tx, member *api.Member) {
	policy := api.ReclaimClean
	if pool := tx.Pool(member.Spec.Pool); pool != nil {
		policy = pool.Spec.ReclaimPolicy
	}
	next := *member
	next.Annotations = withoutClaimAnnotations(member.Annotations)
	next.Status.ClaimRef = nil
	if policy == api.ReclaimReuse {
		next.Status.CleanedToken = next.Status.FencingToken
	} else {
		next.Status.State, next.Status.StateTime, next.Status.CleanedToken = api.MemberDirty, tx.MicroStamp(), 0
	}
	if policy == api.ReclaimDelete || next.DeletionTimestamp != nil {
		world.RemoveCopy(tx, &next)
		return
	}
	tx.Put(&next)
}

func withoutClaimAnnotations(annotations map[string]string) map[string]string {
	kept := maps.Clone(annotations)
	maps.DeleteFunc(kept, func(key, _ string) bool { return strings.HasPrefix(key, api.MemberAnnotationPrefix) })
	return kept
}

// syncMember releases a member that no claim really holds, and lets a deleted one go once it is free.
func syncMember(tx *world.Tx, name string) {
	member := tx.Member(name)
	if member == nil {
		return
	}
	status := &member.Status
	switch {
	case status.ClaimRef != nil:
		claim := tx.Claim(world.ClaimKey(status.ClaimRef.Namespace, status.ClaimRef.Name))
		if claim == nil || claim.UID != status.ClaimRef.UID {
			repairByRelease(tx, member, fmt.Sprintf("its claim %s/%s is gone", status.ClaimRef.Namespace, status.ClaimRef.Name))
		}
	case member.DeletionTimestamp != nil:
		world.Remove(tx, member)
	case status.State.Choosable() && status.CleanedToken != status.FencingToken:
		repairByRelease(tx, member, "it names no claim, but was never released by its last one")
	}
}

func repairByRelease(tx *world.Tx, member *api.Member, why string) {
	release(tx, member)
	tx.Tell(world.Reference(member), corev1.EventTypeWarning, reasonRepaired, "released the member, because "+why)
}
