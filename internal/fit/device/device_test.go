package device_test

import (
	"testing"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/fit/device"
	. "berth.dev/berth/internal/scene"
	"berth.dev/berth/internal/world"
)

type use = resourcev1.DeviceRequestAllocationResult

func whole(name string) use { return use{Driver: "d", Pool: "p", Device: name} }

func admin(name string) use {
	u := whole(name)
	u.AdminAccess = new(true)
	return u
}

func share(id types.UID, amount string) use {
	u := whole("nic")
	u.ShareID = &id
	u.ConsumedCapacity = map[resourcev1.QualifiedName]resource.Quantity{"bandwidth": resource.MustParse(amount)}
	return u
}

func aClaim(name string, u use) *resourcev1.ResourceClaim {
	claim := &resourcev1.ResourceClaim{ObjectMeta: Named(NS, name)}
	claim.ResourceVersion, claim.Status.Allocation = "5", &resourcev1.AllocationResult{}
	claim.Status.Allocation.Devices.Results = []use{u}
	return claim
}

// aSlice has a network card of 10 to share, and a GPU of 80 that is offered whole and in two halves.
func aSlice() *resourcev1.ResourceSlice {
	memory := func(amount string) map[string]resourcev1.Counter {
		return map[string]resourcev1.Counter{"memory": {Value: resource.MustParse(amount)}}
	}
	part := func(name, amount string) resourcev1.Device {
		return resourcev1.Device{
			Name: name, ConsumesCounters: []resourcev1.DeviceCounterConsumption{{CounterSet: "gpu", Counters: memory(amount)}},
		}
	}
	return &resourcev1.ResourceSlice{ObjectMeta: Named("", "slice"), Spec: resourcev1.ResourceSliceSpec{
		Driver: "d", Pool: resourcev1.ResourcePool{Name: "p"},
		SharedCounters: []resourcev1.CounterSet{{Name: "gpu", Counters: memory("80")}},
		Devices: []resourcev1.Device{part("all", "80"), part("left", "40"), part("right", "40"), {
			Name: "nic", AllowMultipleAllocations: new(true),
			Capacity: map[resourcev1.QualifiedName]resourcev1.DeviceCapacity{"bandwidth": {Value: resource.MustParse("10")}},
		}},
	}}
}

func TestTwoClaimsAndOneDevice(t *testing.T) {
	for name, c := range map[string]struct {
		first, second use
		conflict      bool
	}{
		"the same":              {whole("a"), whole("a"), true},
		"different":             {whole("a"), whole("b"), false},
		"admin access after":    {whole("a"), admin("a"), false},
		"admin access before":   {admin("a"), whole("a"), false},
		"shares that fit":       {share("1", "6"), share("2", "4"), false},
		"shares that do not":    {share("1", "6"), share("2", "5"), true},
		"a share and the whole": {share("1", "1"), whole("nic"), true},
		"two halves":            {whole("left"), whole("right"), false},
		"a half and the whole":  {whole("left"), whole("all"), true},
	} {
		for way, take := range map[string]func(*Scene, *resourcev1.ResourceClaim){
			"seen": func(s *Scene, claim *resourcev1.ResourceClaim) { s.World.See(nil, claim) },
			"held": func(s *Scene, claim *resourcev1.ResourceClaim) {
				s.Do(func(tx *world.Tx) { device.Hold(tx, device.Write{Claim: claim}) })
			},
		} {
			t.Run(name+", "+way, func(t *testing.T) {
				s := NewScene(t)
				s.World.See(nil, aSlice())
				conflicts := func(claim *resourcev1.ResourceClaim) bool {
					causes, _ := device.Check(s.World.Begin(s.Now), device.Write{Claim: claim})
					return causes != nil
				}
				take(s, aClaim("first", c.first))
				Expect(t, conflicts(aClaim("second", c.second)), c.conflict)
				Expect(t, conflicts(aClaim("first", c.first)), false)
			})
		}
	}
}
