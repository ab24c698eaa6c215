package device

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// contest holds one claim's devices against those of its rivals.
type contest struct {
	*index
	claim *resourcev1.ResourceClaim
	own   []result
	// yields is true of the other claims that do not count.
	yields func(types.UID, *owner) bool
	// rivals gathers the claims that were counted.
	rivals map[types.UID]types.NamespacedName
}

func (x *index) conflicts(
	claim *resourcev1.ResourceClaim, yields func(types.UID, *owner) bool,
) ([]world.Cause, map[types.UID]types.NamespacedName) {
	c := contest{x, claim, devicesOf(claim), yields, map[types.UID]types.NamespacedName{}}
	var causes []world.Cause
	for i := range c.own {
		if why := c.obstacle(&c.own[i]); why != "" {
			id := idOf(&c.own[i])
			causes = append(causes,
				world.Because(api.CauseDeviceConflict, "device %s/%s/%s of claim %q %s", id.driver, id.pool, id.name,
					claim.Name, why)...)
		}
	}
	return causes, c.rivals
}

// uses lists what the rivals have of a device.
func (c contest) uses(id deviceID) (all []result) {
	for uid := range c.taken[id.poolID][id.name] {
		o := c.owners[uid]
		if uid == c.claim.UID || c.yields(uid, o) {
			continue
		}
		c.rivals[uid] = o.name()
		all = append(all, on(id, o.devices)...)
	}
	return all
}

func on(id deviceID, devices []result) []result {
	return slices.DeleteFunc(slices.Clone(devices), func(r result) bool { return idOf(&r) != id })
}

func (c contest) obstacle(r *result) string {
	id := idOf(r)
	others := c.uses(id)
	if len(others) > 0 &&
		(r.ShareID == nil || slices.ContainsFunc(others, func(o result) bool { return o.ShareID == nil })) {
		return "belongs to another claim"
	}
	pool := c.poolOf(id.poolID)
	device, listed := pool.devices[id.name]
	if !listed {
		return ""
	}
	for name := range r.ConsumedCapacity {
		var sum resource.Quantity
		for _, use := range append(on(id, c.own), others...) {
			sum.Add(use.ConsumedCapacity[name])
		}
		if capacity, known := device.Capacity[name]; known && sum.Cmp(capacity.Value) > 0 {
			return fmt.Sprintf("has %s of %s, and its shares would take %s", capacity.Value.String(), name, sum.String())
		}
	}
	return c.counterObstacle(id.poolID, pool, device)
}

// counterObstacle adds up the partitions in use that draw on the same counters as a device.
func (c contest) counterObstacle(id poolID, pool published, device publishedDevice) string {
	for _, drawn := range device.ConsumesCounters {
		set := pool.counterSet(device, drawn.CounterSet)
		if set == nil {
			continue
		}
		sums := corev1.ResourceList{}
		for name, other := range pool.devices {
			i := slices.IndexFunc(other.ConsumesCounters, func(d resourcev1.DeviceCounterConsumption) bool {
				return pool.counterSet(other, d.CounterSet) == set
			})
			if i < 0 || len(on(deviceID{id, name}, c.own))+len(c.uses(deviceID{id, name})) == 0 {
				continue
			}
			for counter, amount := range other.ConsumesCounters[i].Counters {
				sum := sums[corev1.ResourceName(counter)]
				sum.Add(amount.Value)
				sums[corev1.ResourceName(counter)] = sum
			}
		}
		for _, counter := range slices.Sorted(maps.Keys(drawn.Counters)) {
			sum := sums[corev1.ResourceName(counter)]
			if limit, known := set.Counters[counter]; known && sum.Cmp(limit.Value) > 0 {
				return fmt.Sprintf("draws on the counter %s of %s, which has %s, and its partitions would take %s", counter,
					drawn.CounterSet, limit.Value.String(), sum.String())
			}
		}
	}
	return ""
}

// published is what the newest generation of a pool's slices says. It has only the devices that can be shared or split.
type published struct {
	devices  map[string]publishedDevice
	counters map[string]*resourcev1.CounterSet
}

type publishedDevice struct {
	*resourcev1.Device
	slice *resourcev1.ResourceSlice
}

// counterSet finds the set that a device names, or nil. Up to Kubernetes 1.34 it is in the device's own slice, and its
// name may recur in others. From 1.35 it is in another slice, and its name is unique in the pool.
func (p published) counterSet(device publishedDevice, name string) *resourcev1.CounterSet {
	own := device.slice.Spec.SharedCounters
	if i := slices.IndexFunc(own, func(set resourcev1.CounterSet) bool { return set.Name == name }); i >= 0 {
		return &own[i]
	}
	return p.counters[name]
}

func (x *index) poolOf(id poolID) published {
	var newest int64
	for slice := range x.slices[id] {
		newest = max(newest, slice.Spec.Pool.Generation)
	}
	pool := published{map[string]publishedDevice{}, map[string]*resourcev1.CounterSet{}}
	for slice := range x.slices[id] {
		if slice.Spec.Pool.Generation < newest {
			continue
		}
		for i := range slice.Spec.Devices {
			pool.devices[slice.Spec.Devices[i].Name] = publishedDevice{&slice.Spec.Devices[i], slice}
		}
		for i, set := range slice.Spec.SharedCounters {
			pool.counters[set.Name] = &slice.Spec.SharedCounters[i]
		}
	}
	return pool
}
