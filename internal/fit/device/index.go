package device

import (
	"cmp"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/world"
)

type (
	poolID   struct{ driver, pool string }
	deviceID struct {
		poolID
		name string
	}
	result = resourcev1.DeviceRequestAllocationResult
)

func idOf(r *result) deviceID { return deviceID{poolID{r.Driver, r.Pool}, r.Device} }

// owner is the two things that berth may know of a claim, and the devices that follow from them.
type owner struct {
	seen    *resourcev1.ResourceClaim
	stored  *world.Allocation
	devices []result
}

func (o *owner) name() types.NamespacedName {
	if o.seen != nil {
		return types.NamespacedName{Namespace: o.seen.Namespace, Name: o.seen.Name}
	}
	return types.NamespacedName{Namespace: o.stored.Namespace, Name: o.stored.Claim}
}

// derive goes by the stored allocation until a later version of the claim is seen.
func (o *owner) derive() []result {
	if o.stored == nil || o.seen != nil && Later(o.seen.ResourceVersion, o.stored.ClaimVersion) {
		return devicesOf(o.seen)
	}
	return union(o.stored.Devices, devicesOf(o.seen))
}

// index has who has each device, and what the devices can take.
type index struct {
	owners map[types.UID]*owner
	taken  map[poolID]world.MultiMap[string, types.UID]
	slices world.MultiMap[poolID, *resourcev1.ResourceSlice]
	// users counts the placed pods that use each claim.
	users world.Counts[types.NamespacedName]
}

func newIndex() *index {
	return &index{
		owners: map[types.UID]*owner{}, taken: map[poolID]world.MultiMap[string, types.UID]{},
		slices: world.MultiMap[poolID, *resourcev1.ResourceSlice]{}, users: world.Counts[types.NamespacedName]{},
	}
}

func (x *index) AccountHolding(h *world.Holding, present bool) {
	for _, claim := range h.DeviceClaims {
		x.users.Count(types.NamespacedName{Namespace: h.Namespace, Name: claim}, present)
	}
}

func (x *index) AccountObject(obj world.Object, present bool) {
	switch obj := obj.(type) {
	case *resourcev1.ResourceSlice:
		x.slices.Set(poolID{obj.Spec.Driver, obj.Spec.Pool.Name}, obj, present)
	case *resourcev1.ResourceClaim:
		x.change(obj.UID, func(o *owner) { o.seen = onlyIf(present, obj) })
	case *world.Allocation:
		x.change(types.UID(obj.Name), func(o *owner) { o.stored = onlyIf(present, obj) })
	}
}

func onlyIf[T any](present bool, obj *T) *T {
	if present {
		return obj
	}
	return nil
}

func (x *index) change(claim types.UID, change func(*owner)) {
	o := cmp.Or(x.owners[claim], &owner{})
	x.take(claim, o.devices, false)
	change(o)
	o.devices = o.derive()
	x.take(claim, o.devices, true)
	world.SetIn(x.owners, claim, o, o.seen != nil || o.stored != nil)
}

func (x *index) take(claim types.UID, devices []result, present bool) {
	for i := range devices {
		id := idOf(&devices[i])
		pool := x.taken[id.poolID]
		if pool == nil {
			pool = world.MultiMap[string, types.UID]{}
		}
		pool.Set(id.name, claim, present)
		world.SetIn(x.taken, id.poolID, pool, len(pool) > 0)
	}
}

// devicesOf leaves out admin access, which takes nothing and is kept from nothing. The claim may be nil.
func devicesOf(claim *resourcev1.ResourceClaim) []result {
	if claim == nil || claim.Status.Allocation == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(claim.Status.Allocation.Devices.Results), func(r result) bool {
		return ptr.Deref(r.AdminAccess, false)
	})
}

func union(a, b []result) []result {
	all := slices.Clip(a)
	for _, r := range b {
		if !slices.ContainsFunc(all, func(other result) bool {
			return idOf(&other) == idOf(&r) && ptr.Equal(other.ShareID, r.ShareID)
		}) {
			all = append(all, r)
		}
	}
	return all
}

// Later reports whether one resourceVersion of a claim is known to come after another.
func Later(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order > 0
}
