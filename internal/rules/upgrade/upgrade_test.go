package upgrade_test

import (
	"testing"

	resourcev1 "k8s.io/api/resource/v1"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/fit/device"
	"berth.dev/berth/internal/rules/record"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestWhatWasInFlightInFormat2KeepsItsRoom(t *testing.T) {
	aRecord := func(name, node string, edit func(*api.ClusterPodStatus)) *api.Pod {
		old := record.Draft(AClusterPod(name, "cpu=1"))
		old.ObjectMeta, old.Spec.Host = Named(NS, name), node
		edit(old.Status.ClusterPod)
		return old
	}
	near, far := api.Victim{Namespace: NS, Name: "near", UID: "1"}, api.Victim{Namespace: "other", Name: "far", UID: "2"}
	taken := []resourcev1.DeviceRequestAllocationResult{{Driver: "d", Pool: "p", Device: "gpu"}}
	s := NewScene(t, ANode("a", "cpu=1"), ANode("b", "cpu=1"), ANode("c", "cpu=1"), ANode("d", "cpu=1"),
		aRecord("held", "b", func(r *api.ClusterPodStatus) {
			r.Delivery, r.Holds = "Held", []api.Hold{{Host: "a"}, {Host: "b"}}
		}),
		aRecord("pending", "c", func(r *api.ClusterPodStatus) {
			r.Holds, r.Victims = []api.Hold{{Host: "d"}}, []api.Victim{near, far}
		}),
		&world.Allocation{ObjectMeta: Named(NS, "uid"), Claim: "gpu", ClaimVersion: "5", Devices: taken})
	Expect(t, fit.Incomplete(s.World) != nil, true)

	s.Settle()
	Expect(t, fit.Incomplete(s.World), nil)
	Expect(t, s.HeldCPU("a")+s.HeldCPU("b")+s.HeldCPU("c")+s.HeldCPU("d")+" "+s.RecordState("held"), "1111 gone")
	Expect(t, s.Pod("pending").Status.ClusterPod.Victims, []api.Victim{near})
	Expect(t, record.Victims(s.World, s.Pod("pending")), []api.Victim{near, far})
	rival := &resourcev1.ResourceClaim{ObjectMeta: Named(NS, "rival")}
	rival.Status.Allocation = &resourcev1.AllocationResult{Devices: resourcev1.DeviceAllocationResult{Results: taken}}
	causes, _ := device.Check(s.World.Begin(s.Now), device.Write{Claim: rival})
	Expect(t, TypesOf(causes), CauseTypes{api.CauseDeviceConflict})
}
