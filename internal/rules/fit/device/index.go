package device

import (
	"cmp"
	"slices"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/rules/world"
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
	seen     *resourcev1.ResourceClaim
	reserved []*world.Reservation
	devices  []result
}

func (o *owner) name() types.NamespacedName {
	if o.seen != nil {
		return types.NamespacedName{Namespace: o.seen.Namespace, Name: o.seen.Name}
	}
	return types.NamespacedName{Namespace: o.reserved[0].Namespace, Name: o.reserved[0].Subject}
}

// derive counts a reservation until a later version of the claim is seen.
func (o *owner) derive() []result {
	devices := devicesOf(o.seen)
	for _, r := range o.reserved {
		if o.seen == nil || !world.Later(o.seen.ResourceVersion, r.Version) {
			devices = union(r.Devices, devices)
		}
	}
	return devices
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
		x.change(obj.UID, func(o *owner) {
			if o.seen = nil; present {
				o.seen = obj
			}
		})
	case *world.Reservation:
		if obj.Write != world.DeviceAllocation {
			return
		}
		x.change(obj.SubjectUID, func(o *owner) {
			if o.reserved = slices.DeleteFunc(o.reserved, func(r *world.Reservation) bool { return r == obj }); present {
				o.reserved = append(o.reserved, obj)
			}
		})
	}
}

func (x *index) change(claim types.UID, change func(*owner)) {
	o := cmp.Or(x.owners[claim], &owner{})
	x.take(claim, o.devices, false)
	change(o)
	o.devices = o.derive()
	x.take(claim, o.devices, true)
	world.SetIn(x.owners, claim, o, o.seen != nil || len(o.reserved) > 0)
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
