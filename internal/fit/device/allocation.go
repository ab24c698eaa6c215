package device

import (
	resourcev1 "k8s.io/api/resource/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// maxDevices bounds a stored allocation. It has room for four of the largest, whose writes may all be under way.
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
	if stored := readAllocation(tx, w.Claim); stored != nil && stored.ClaimVersion == w.Claim.ResourceVersion &&
		len(union(stored.Devices, devicesOf(w.Claim))) > maxDevices {
		return world.Because(api.CauseReleasePending, "earlier allocations of claim %q may still land", w.Claim.Name), nil
	}
	return Constraint.In(tx.World).conflicts(w.Claim, func(uid types.UID, o *owner) bool {
		version, vacated := w.Vacated[uid]
		return vacated && (version == "" ||
			(o.seen == nil || !Later(o.seen.ResourceVersion, version)) &&
				(o.stored == nil || Later(version, o.stored.ClaimVersion)))
	})
}

// Hold takes a write's devices, or renews that.
func Hold(tx *world.Tx, w Write) { store(tx, w.Claim) }

func readAllocation(tx *world.Tx, claim *resourcev1.ResourceClaim) *world.Allocation {
	return world.Read[*world.Allocation](tx, world.AllocationKey(claim.Namespace, claim.UID))
}

// store gives the allocation a new UID each time, which starts its time again.
func store(tx *world.Tx, claim *resourcev1.ResourceClaim) {
	next := &world.Allocation{
		ObjectMeta: metav1.ObjectMeta{Namespace: claim.Namespace, Name: string(claim.UID), UID: uuid.NewUUID()},
		Claim:      claim.Name, ClaimVersion: claim.ResourceVersion, Devices: devicesOf(claim),
	}
	switch stored := readAllocation(tx, claim); {
	case len(next.Devices) == 0, stored != nil && Later(stored.ClaimVersion, next.ClaimVersion):
		return // A write to a version that has been replaced cannot land.
	case stored != nil && stored.ClaimVersion == next.ClaimVersion:
		next.Devices = union(stored.Devices, next.Devices)
	}
	tx.Put(next)
}

// Landed reports whether a claim, which may be nil, has devices and all of them are in its stored allocation.
func Landed(stored *world.Allocation, claim *resourcev1.ResourceClaim) bool {
	devices := devicesOf(claim)
	return len(devices) > 0 && len(union(stored.Devices, devices)) == len(stored.Devices)
}

// Forget removes a stored allocation, unless it has been renewed since the caller saw it.
func Forget(tx *world.Tx, stored *world.Allocation) {
	if now := world.Read[*world.Allocation](tx, world.KeyOf(stored)); now != nil && now.UID == stored.UID {
		tx.Delete(now)
	}
}
