package volume_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"

	"berth.dev/berth/internal/constraint"
	"berth.dev/berth/internal/fit"
	. "berth.dev/berth/internal/scene"
	"berth.dev/berth/internal/world"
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

func TestAReservedVolumeCountsAgainstItsOwnDriver(t *testing.T) {
	s := withOneSlot(t)
	bind := func(pod, name string) fit.Verdict {
		claim := AVolumeClaim(name, "1Gi")
		s.World.See(nil, claim.Class)
		s.World.See(nil, claim.Claim)
		return s.Bind(AClusterRequest(AClusterPod(pod, "", Mounting(claim)), "n"))
	}
	for _, name := range []string{"v", "w"} {
		s.World.See(nil, AVolume(name, "1Gi", "n", func(v *corev1.PersistentVolume) {
			v.Spec.CSI = &corev1.CSIPersistentVolumeSource{Driver: "d", VolumeHandle: name}
		}))
	}
	Expect(t, bind("first", "a").Result, api.ResultBound)
	Expect(t, TypesOf(bind("second", "b").Causes), CauseTypes{api.CauseVolumeLimitExceeded})
	Expect(t, bind("sharer", "a").Result, api.ResultBound)
}
