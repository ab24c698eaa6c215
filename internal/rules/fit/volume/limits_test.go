package volume_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// withOneSlot has a node n that takes one volume of the driver d.
func withOneSlot(t *testing.T) *Scene {
	s := NewScene(t, ANode("n", ""))
	s.World.See(nil, &storagev1.CSINode{ObjectMeta: Named("", "n"), Spec: storagev1.CSINodeSpec{
		Drivers: []storagev1.CSINodeDriver{{Name: "d", Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(1))}}},
	}})
	return s
}

func TestAPodDoesNotKeepAVolumeWhosePlaceWasGivenAway(t *testing.T) {
	s := withOneSlot(t)
	user := func(name, volume string) *constraint.ClusterPod {
		return AClusterPod(name, "", func(p *constraint.ClusterPod) {
			p.InlineVolumes = []api.AttachedVolume{{Driver: "d", Handle: volume}}
		})
	}
	run := func(pod *constraint.ClusterPod) *constraint.ClusterPod {
		pod.Pod.Spec.Host, pod.Pod.Spec.Priority = "n", -1
		seen := world.HoldingOf(pod.Pod)
		seen.Source, seen.Attachments = world.Seen, pod.InlineVolumes
		s.World.SeePod(seen.UID, seen)
		return pod
	}
	victim := fit.Victim{Namespace: NS, Name: "low", Cluster: run(user("low", "old"))}
	preemptor := []fit.Request{AClusterRequest(user("web", "new"), "n")}
	Expect(t, s.BindSet(fit.Set{Requests: preemptor, Victims: []fit.Victim{victim}})[0].Result, api.ResultBound)
	joiner := AClusterRequest(user("joiner", "old"), "n")
	Expect(t, TypesOf(s.Bind(joiner).Causes), CauseTypes{api.CauseVolumeLimitExceeded})

	// On a node that the cluster itself has put over the limit, the pod makes nothing worse.
	run(user("around", "third"))
	Expect(t, s.Bind(joiner).Result, api.ResultBound)
}

// offer adds a free volume on n, which is the driver's unless that is empty.
func offer(s *Scene, name, size, driver string) {
	s.World.See(nil, AVolume(name, size, "n", func(v *corev1.PersistentVolume) {
		if driver != "" {
			v.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: driver, VolumeHandle: name}
		}
	}))
}

// asking is the request of a pod for n, with an unbound claim in a class of that provisioner.
func asking(s *Scene, pod, name, size, provisioner string) fit.Request {
	claim := AVolumeClaim(name, size)
	claim.Class.Provisioner = provisioner
	s.World.See(nil, claim.Class)
	s.World.See(nil, claim.Claim)
	return AClusterRequest(AClusterPod(pod, "", Mounting(claim)), "n")
}

func TestAReservedVolumeCountsAgainstItsOwnDriver(t *testing.T) {
	s := withOneSlot(t)
	offer(s, "v", "1Gi", "d")
	offer(s, "w", "1Gi", "d")
	Expect(t, s.Bind(asking(s, "first", "a", "1Gi", "other")).Result, api.ResultBound)
	Expect(t, TypesOf(s.Bind(asking(s, "second", "b", "1Gi", "other")).Causes), CauseTypes{api.CauseVolumeLimitExceeded})
	Expect(t, s.Bind(asking(s, "sharer", "a", "1Gi", "other")).Result, api.ResultBound)
}

func TestAReservedVolumeOfNoDriverTakesNoPlaceOfItsClass(t *testing.T) {
	s := withOneSlot(t)
	offer(s, "local", "1Gi", "")
	offer(s, "attached", "2Gi", "d")
	Expect(t, s.Bind(asking(s, "first", "a", "1Gi", "d")).Result, api.ResultBound)
	Expect(t, s.Bind(asking(s, "second", "b", "2Gi", "d")).Result, api.ResultBound)
}

func TestTwoHeldClaimsThatMatchOneVolumeAreTwoVolumes(t *testing.T) {
	s := withOneSlot(t)
	offer(s, "v", "1Gi", "d")
	offer(s, "w", "1Gi", "d")
	hold := func(pod, claim string) CauseTypes {
		set := fit.Set{Requests: []fit.Request{asking(s, pod, claim, "1Gi", "d")}, Guard: &fit.Guarded{}}
		return TypesOf(s.BindSet(set)[0].Causes)
	}
	Expect(t, hold("first", "a"), nil)
	Expect(t, hold("second", "b"), CauseTypes{api.CauseVolumeLimitExceeded})
}
