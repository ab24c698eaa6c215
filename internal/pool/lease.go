package pool

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/uptime"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func passed(tx *world.Tx, at *metav1.Time) bool { return at != nil && !tx.Now.Before(at.Time) }

// overdue reports whether a claim's time is up. The time for which berth could not renew a lease does not count.
func overdue(tx *world.Tx, claim *api.Claim) bool {
	if !passed(tx, claim.Status.ExpiresAt) {
		return false
	}
	resumed, _ := afterOutage(tx, claim)
	return resumed == nil || passed(tx, resumed.Status.ExpiresAt)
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
	next.Status.ExpiresAt = expiry(&next, tx.Pool(claim.Spec.Pool))
	return &next
}

// expiry is when the lease or the lifetime ends, rounded up to the second that storage keeps.
func expiry(claim *api.Claim, pool *api.Pool) *metav1.Time {
	var at time.Time
	limit := func(since *metav1.MicroTime, d *metav1.Duration) {
		if since != nil && d != nil {
			at = world.Earliest(at, since.Add(d.Duration))
		}
	}
	limit(claim.Status.RenewTime, claim.Spec.LeaseDuration)
	limit(claim.Status.BoundTime, claim.Spec.Lifetime)
	if pool != nil {
		limit(claim.Status.BoundTime, pool.Spec.MaxLifetime)
	}
	if at.IsZero() {
		return nil
	}
	return &metav1.Time{Time: at.Add(time.Second - 1).Truncate(time.Second)}
}

// Renew restarts a claim's lease, if it has one.
func Renew(tx *world.Tx, key world.Key, want metav1.Preconditions) world.Answer[*api.Claim] {
	claim := tx.Claim(key)
	if claim == nil {
		return world.Answer[*api.Claim]{Objection: world.NotFound}
	}
	if causes := slices.Concat(world.UIDCauses(claim, want), world.VersionCauses(claim, want),
		endedCauses(tx, claim)); len(causes) > 0 {
		return world.Answer[*api.Claim]{Objection: world.Refused, Causes: causes}
	}
	if claim.Spec.LeaseDuration == nil {
		return world.Answer[*api.Claim]{Object: claim}
	}
	next := renewedAt(tx, claim, tx.MicroStamp().Time)
	tx.Put(next)
	return world.Answer[*api.Claim]{Object: next}
}
