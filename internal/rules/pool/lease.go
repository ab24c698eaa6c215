package pool

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/rules/uptime"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func passed(tx *world.Tx, at *metav1.Time) bool { return at != nil && !tx.Now.Before(at.Time) }

// overdue reports whether a claim's time is up. The time for which berth could not renew a lease does not count.
func overdue(tx *world.Tx, claim *api.Claim) bool {
	// The lifetime may have just been extended.
	if !passed(tx, claim.Status.ExpiresAt) || !passed(tx, expiry(tx, claim, tx.Pool(claim.Spec.Pool))) {
		return false
	}
	resumed, _ := afterOutage(tx, claim)
	return resumed == nil || passed(tx, resumed.Status.ExpiresAt)
}

// inGrace reports whether a claim is deleted, and keeps its member a while longer so that its holder can stop.
func inGrace(tx *world.Tx, claim *api.Claim) bool {
	return claim.Status.Phase == api.ClaimBound && ptr.Deref(claim.DeletionGracePeriodSeconds, 0) > 0 &&
		!passed(tx, claim.DeletionTimestamp)
}

// unaware reports whether a claim is deleted with a grace period, and its holder has not renewed it since. One that is
// cut off stops only as its lease runs out, so the claim keeps its member until then.
func unaware(claim *api.Claim) bool {
	return claim.Status.Phase == api.ClaimBound && claim.Spec.LeaseDuration != nil && claim.Status.RenewTime != nil &&
		claim.Status.RenewTime.Time.Before(afterDeletion(claim))
}

// afterDeletion is within a second after a claim was deleted with a grace period. It is zero for any other.
func afterDeletion(claim *api.Claim) time.Time {
	seconds := ptr.Deref(claim.DeletionGracePeriodSeconds, 0)
	if claim.DeletionTimestamp == nil || seconds == 0 {
		return time.Time{}
	}
	return claim.DeletionTimestamp.Truncate(time.Second).Add(time.Duration(1-seconds) * time.Second)
}

// lapsedCauses is endedCauses for the holder, whose claim lasts through the grace period of its deletion.
func lapsedCauses(tx *world.Tx, claim *api.Claim) []world.Cause {
	if inGrace(tx, claim) && !overdue(tx, claim) {
		return nil
	}
	return endedCauses(tx, claim)
}

// afterOutage is a copy of a claim whose lease starts when berth last resumed, or nil if it was renewed since.
// If that time is final, the copy may be stored.
func afterOutage(tx *world.Tx, claim *api.Claim) (resumed *api.Claim, final bool) {
	if claim.Spec.LeaseDuration == nil || claim.Status.RenewTime == nil {
		return nil, false
	}
	start, final := uptime.LeaseStart(tx, claim.Spec.LeaseDuration.Duration)
	if start = start.Truncate(time.Microsecond); !start.After(claim.Status.RenewTime.Time) {
		return nil, false
	}
	return renewedAt(tx, claim, start), final
}

func renewedAt(tx *world.Tx, claim *api.Claim, at time.Time) *api.Claim {
	next := *claim
	next.Status.RenewTime = &metav1.MicroTime{Time: at}
	showExpiry(tx, &next, tx.Pool(claim.Spec.Pool))
	return &next
}

func showExpiry(tx *world.Tx, claim *api.Claim, pool *api.Pool) {
	if gracePeriod(claim) > 0 {
		claim.Status.GracefulEndTime = lifetimeEnd(tx, claim, pool)
	}
	claim.Status.ExpiresAt = expiry(tx, claim, pool)
}

func gracePeriod(claim *api.Claim) time.Duration {
	return time.Duration(claim.Spec.TerminationGracePeriodSeconds) * time.Second
}

// expiry is when the lease or the lifetime ends, or nil.
func expiry(tx *world.Tx, claim *api.Claim, pool *api.Pool) *metav1.Time {
	at := earliest(endOf(claim.Status.RenewTime, claim.Spec.LeaseDuration), lifetimeEnd(tx, claim, pool))
	if at.IsZero() {
		return nil
	}
	return &metav1.Time{Time: at}
}

// lifetimeEnd is nil unless the claim is bound, and it or its pool limits for how long. A change brings it no nearer
// than the claim's grace period.
func lifetimeEnd(tx *world.Tx, claim *api.Claim, pool *api.Pool) *metav1.Time {
	end, grace := plannedEnd(claim, pool), gracePeriod(claim)
	if end == nil || grace == 0 {
		return end
	}
	soonest := earliest(claim.Status.GracefulEndTime, endOf(tx.MicroStamp(), &metav1.Duration{Duration: grace}))
	if end.Time.Before(soonest) {
		return &metav1.Time{Time: soonest}
	}
	return end
}

func plannedEnd(claim *api.Claim, pool *api.Pool) *metav1.Time {
	lifetime := claim.Spec.Lifetime
	if pool != nil && pool.Spec.MaxLifetime != nil &&
		(lifetime == nil || lifetime.Duration > pool.Spec.MaxLifetime.Duration) {
		lifetime = pool.Spec.MaxLifetime
	}
	return endOf(claim.Status.BoundTime, lifetime)
}

// endOf rounds up to the second that storage keeps. It gives nil for nil.
func endOf(start *metav1.MicroTime, d *metav1.Duration) *metav1.Time {
	if start == nil || d == nil {
		return nil
	}
	return &metav1.Time{Time: start.Add(d.Duration).Add(time.Second - 1).Truncate(time.Second)}
}

// earliest leaves out nil, and gives the zero time for none.
func earliest(times ...*metav1.Time) (first time.Time) {
	for _, at := range times {
		if at != nil {
			first = world.Earliest(first, at.Time)
		}
	}
	return first
}

// Renew restarts a claim's lease, if it has one.
func Renew(tx *world.Tx, key world.Key, want metav1.Preconditions) (answer world.Answer[api.ClaimRenewalStatus]) {
	claim := tx.Claim(key)
	if claim == nil {
		answer.Objection = world.NotFound
		return answer
	}
	answer.Causes = slices.Concat(world.UIDCauses(claim, want), world.VersionCauses(claim, want), lapsedCauses(tx, claim))
	if len(answer.Causes) > 0 {
		answer.Objection = world.Refused
		return answer
	}
	if claim.Spec.LeaseDuration != nil {
		// The deletion's time has lost its fraction, and this renewal must be seen to have come after it.
		at := slices.MaxFunc([]time.Time{tx.MicroStamp().Time, afterDeletion(claim)}, time.Time.Compare)
		claim = renewedAt(tx, claim, at)
		tx.Put(claim)
	}
	pool := tx.Pool(claim.Spec.Pool)
	answer.Object.ExpiresAt = expiry(tx, claim, pool)
	if end := earliest(lifetimeEnd(tx, claim, pool), claim.DeletionTimestamp); !end.IsZero() {
		answer.Object.TimeLeft = &metav1.Duration{Duration: end.Sub(tx.Now)}
	}
	return answer
}
