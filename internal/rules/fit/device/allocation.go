package device

import (
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// maxDevices bounds a reservation. It has room for four of the largest, whose writes may all be under way.
const maxDevices = 4 * resourcev1.AllocationResultsMaxSize

// Write is a new allocation that someone is about to store in the cluster.
type Write struct {
	// Claim has the allocation, and the resourceVersion that the write replaces.
	Claim *resourcev1.ResourceClaim
	// Vacated has other claims that had no devices at these resourceVersions. One that is gone has an empty one.
	Vacated map[types.UID]string
}

// Check gives the causes against a write, and the claims that they may be about.
func Check(tx *world.Tx, w Write) ([]world.Cause, map[types.UID]types.NamespacedName) {
	if stored := reservation.Of(tx, w.Claim, ""); stored != nil && stored.Version == w.Claim.ResourceVersion &&
		len(union(stored.Devices, devicesOf(w.Claim))) > maxDevices {
		return world.Because(api.CauseReleasePending, "earlier allocations of claim %q may still land", w.Claim.Name), nil
	}
	return Constraint.In(tx.World).conflicts(w.Claim, func(uid types.UID, o *owner) bool {
		version, vacated := w.Vacated[uid]
		mayLand := func(r *world.Reservation) bool { return !world.Later(version, r.Version) }
		return vacated && (version == "" ||
			(o.seen == nil || !world.Later(o.seen.ResourceVersion, version)) && !slices.ContainsFunc(o.reserved, mayLand))
	})
}

// Reserve takes the devices of a claim's allocation, or renews that. The claim has the resourceVersion that the write
// replaces, or one that shows the allocation.
func Reserve(tx *world.Tx, claim *resourcev1.ResourceClaim) {
	next := reservation.New(world.DeviceAllocation, claim, "")
	next.Devices = devicesOf(claim)
	switch stored := reservation.Of(tx, claim, ""); {
	case len(next.Devices) == 0, stored != nil && world.Later(stored.Version, next.Version):
		return // A write to a version that has been replaced cannot land.
	case stored != nil && stored.Version == next.Version:
		next.Devices = union(stored.Devices, next.Devices)
	}
	tx.Put(next)
}

// Seen reports whether the writer of an allocation must have seen all its rivals: it knows them, or they had their
// devices before the version that the write replaces. A watch shows claims in order.
func Seen(
	w *world.World, claim *resourcev1.ResourceClaim, rivals map[types.UID]types.NamespacedName, knows func(types.UID) bool,
) bool {
	for uid := range rivals {
		o := Constraint.In(w).owners[uid]
		if len(o.reserved) > 0 || world.Later(o.seen.ResourceVersion, claim.ResourceVersion) && !knows(uid) {
			return false
		}
	}
	return true
}
