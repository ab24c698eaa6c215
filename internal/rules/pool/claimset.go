package pool

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// ClaimSet is new claims of one namespace, with distinct names, that get their members together.
type ClaimSet struct {
	Name   string
	Claims []*api.Claim
	// Refuse stores nothing unless they can be Bound at once.
	Refuse bool
}

// SetAnswer is the claims as stored, or an objection.
type SetAnswer struct {
	// Claims belong to the world: copy them before changing them or handing them on.
	Claims    []*api.Claim
	Objection world.Objection
	// Entry is the claim that the objection is to. Refused comes instead with Causes, which has a list for each claim.
	Entry  int
	Causes [][]world.Cause
}

// CreateClaimSet stores a set's claims, all Bound or all Pending. For a set that is stored already it changes nothing.
func CreateClaimSet(tx *world.Tx, set ClaimSet) SetAnswer {
	tx.NeedCurrent()
	if stored := set.stored(tx); stored != nil {
		return SetAnswer{Claims: stored}
	}
	for i, claim := range set.Claims {
		if objection := objectionTo(tx, claim); objection != world.NoObjection {
			return SetAnswer{Objection: objection, Entry: i}
		}
		if tx.Pool(claim.Spec.Pool).Spec.BindingMode == api.BindWaitForHost {
			return SetAnswer{Objection: world.PoolWaitsForHost, Entry: i}
		}
		if !caughtUp(tx, claim.Spec.Pool) {
			return SetAnswer{}
		}
	}
	fresh, sequence := make([]*api.Claim, len(set.Claims)), tx.Sequence()
	for i, claim := range set.Claims {
		fresh[i] = newClaim(tx, claim, sequence)
		fresh[i].Status.ClaimSet, fresh[i].Status.ClaimSetSize = set.Name, int32(len(fresh))
	}
	if causes := joinQueue(tx, fresh, set.Refuse); causes != nil {
		return SetAnswer{Objection: world.Refused, Causes: causes}
	}
	return SetAnswer{Claims: set.stored(tx)}
}

// stored returns the claims that the same user made by sending the same set, if they are all there.
func (s ClaimSet) stored(tx *world.Tx) []*api.Claim {
	all := make([]*api.Claim, len(s.Claims))
	for i, claim := range s.Claims {
		if all[i] = tx.Claim(world.KeyOf(claim)); all[i] == nil {
			return nil
		}
		status, spec := &all[i].Status, claim.Spec
		spec.LeaseDuration = cmp.Or(spec.LeaseDuration, all[i].Spec.LeaseDuration) // The pool may have given it.
		if status.ClaimSet != s.Name || int(status.ClaimSetSize) != len(all) || status.Sequence != all[0].Status.Sequence ||
			status.RequestedBy != claim.Status.RequestedBy || !equality.Semantic.DeepEqual(all[i].Spec, spec) {
			return nil
		}
	}
	return all
}

func waiterOf(w *world.World, claim *api.Claim) *waiter {
	return Constraint.In(w).waiters[waiterKeyOf(claim)]
}

// Stranded lists the claims of a claim's set that still wait, if another of them does not.
func Stranded(w *world.World, claim *api.Claim) []world.Key {
	var keys []world.Key
	if set := waiterOf(w, claim); set != nil && set.shape == nil {
		for _, other := range set.claims {
			keys = append(keys, world.KeyOf(other))
		}
	}
	return keys
}

// expireStranded ends one step's worth of the claims that a set's ended claim leaves waiting.
func expireStranded(tx *world.Tx, ended *api.Claim) {
	for done, key := range Stranded(tx.World, ended) {
		if stepIsFull(tx, done) {
			return
		}
		if claim := tx.Claim(key); !holdsMember(tx.World, claim) {
			expireWaiting(tx, claim, "ClaimSetEnded", fmt.Sprintf("another claim of set %q ended", claim.Status.ClaimSet))
		}
	}
}

func expireWaiting(tx *world.Tx, claim *api.Claim, reason, message string) {
	next := *claim
	record(tx, claim, nil, api.EndingGaveUp)
	showEnded(tx, &next, api.ClaimExpired, reason, message)
	next.Status.LastSyncTime = tx.Stamp()
	tx.Put(&next)
	tx.Tell(world.Reference(claim), corev1.EventTypeNormal, reason, message)
}

// ExpireLargeSet is for a pool whose step storage refused as too large. It ends the set that needs a step of its own,
// which would otherwise stop the pool for ever, and reports whether there was one.
func ExpireLargeSet(tx *world.Tx, name, message string) bool {
	if tx.Pool(name) == nil || !caughtUp(tx, name) {
		return false
	}
	var large *api.Claim
	indexOf(tx.World, name).servable.Ascend(func(p *place) bool {
		if needsOwnStep(p.waiter.assignments()) {
			large = p.waiter.claims[0]
		}
		return large == nil
	})
	if large != nil {
		expireWaiting(tx, large, "ClaimSetTooLarge", message)
	}
	return large != nil
}
