package device_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit/device"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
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
			"reserved": func(s *Scene, claim *resourcev1.ResourceClaim) {
				s.Do(func(tx *world.Tx) { device.Reserve(tx, claim) })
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

// conflicts reports whether a new claim on a whole device would be refused.
func conflicts(s *Scene, name string) bool {
	causes, _ := device.Check(s.World.Begin(s.Now), device.Write{Claim: aClaim("second", whole(name))})
	return causes != nil
}

func TestCounterSetsOfOneNameInTwoSlicesAreTwo(t *testing.T) {
	s := NewScene(t)
	second := aSlice()
	for i := range second.Spec.Devices {
		second.Spec.Devices[i].Name += "-2"
	}
	s.World.See(nil, aSlice())
	s.World.See(nil, second)
	s.World.See(nil, aClaim("first", whole("all")))
	Expect(t, []bool{conflicts(s, "all-2"), conflicts(s, "left")}, []bool{false, true})
}

func TestDevicesOfTwoSlicesShareTheCountersOfAThird(t *testing.T) {
	s := NewScene(t)
	counters, all, halves := aSlice(), aSlice(), aSlice()
	counters.Spec.Devices = nil
	all.Spec.SharedCounters, all.Spec.Devices = nil, all.Spec.Devices[:1]
	halves.Spec.SharedCounters, halves.Spec.Devices = nil, halves.Spec.Devices[1:]
	for _, slice := range []*resourcev1.ResourceSlice{counters, all, halves} {
		s.World.See(nil, slice)
	}
	s.World.See(nil, aClaim("first", whole("left")))
	Expect(t, []bool{conflicts(s, "right"), conflicts(s, "all")}, []bool{false, true})
}

func TestAPodMayJoinAClaimThatIsInUseWhateverItsRivals(t *testing.T) {
	s := NewScene(t, ANode("n", ""))
	claim := aClaim("shared", whole("a"))
	user := func(name string) *constraint.ClusterPod {
		return AClusterPod(name, "", func(p *constraint.ClusterPod) {
			p.DeviceClaims = []constraint.DeviceClaim{{Name: claim.Name, Claim: claim}}
			claim.Status.ReservedFor = append(claim.Status.ReservedFor,
				resourcev1.ResourceClaimConsumerReference{UID: p.Pod.UID})
		})
	}
	first, joiner := user("first"), AClusterRequest(user("joiner"), "n")
	s.World.See(nil, claim)
	s.World.See(nil, aClaim("rival", whole("a")))
	Expect(t, TypesOf(s.Bind(joiner).Causes), CauseTypes{api.CauseDeviceConflict})

	first.Pod.Spec.Host = "n"
	seen := world.HoldingOf(first.Pod)
	seen.Source = world.Seen
	s.World.SeePod(seen.UID, seen)
	Expect(t, s.Bind(joiner).Result, api.ResultBound)
}

func TestAClaimThatIsReservedForAPodGroup(t *testing.T) {
	for group, want := range map[string]CauseTypes{"trainers": nil, "others": {api.CauseDeviceNotAllocated}} {
		claim := aClaim("shared", whole("a"))
		claim.Status.ReservedFor = []resourcev1.ResourceClaimConsumerReference{
			{APIGroup: "scheduling.k8s.io", Resource: "podgroups", Name: "trainers", UID: "group"},
		}
		pod := AClusterPod("web", "", func(p *constraint.ClusterPod) {
			p.DeviceClaims = []constraint.DeviceClaim{{Entry: "d", Name: claim.Name, Claim: claim}}
			p.Spec = &corev1.PodSpec{SchedulingGroup: &corev1.PodSchedulingGroup{PodGroupName: &group}}
		})
		Expect(t, TypesOf(NewScene(t, ANode("n", "")).Bind(AClusterRequest(pod, "n")).Causes), want)
	}
}
