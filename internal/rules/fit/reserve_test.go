package fit_test

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func fiveNodes(t *testing.T) (*Scene, func() string) {
	s := NewScene(t)
	for i := range 5 {
		s.Add(ANode(fmt.Sprint("n", i), "cpu=1"))
	}
	return s, func() (held string) {
		for i := range 5 {
			held += s.HeldCPU(fmt.Sprint("n", i))
		}
		return held
	}
}

func TestAPodReservesUpToFourNodes(t *testing.T) {
	s, held := fiveNodes(t)
	pod := AClusterPod("a", "cpu=1")
	for _, node := range []string{"n0", "n1", "n2", "n3", "n0"} {
		Expect(t, s.Guard(pod, node), "Bound[]")
	}
	Expect(t, s.Guard(pod, "n4"), "Refused[ReleasePending]")
	Expect(t, s.Guard(AClusterPod("b", "cpu=1"), "n1"), "Refused[InsufficientResource]")
	Expect(t, held(), "11110")

	s.See(pod, "n1", "11")
	Expect(t, s.RecordState("a")+" "+held(), "gone 01000")
	Expect(t, s.Guard(pod, "n1"), "AlreadyBound[]")
	Expect(t, s.Guard(pod, "n2"), "Refused[HostMismatch]")
}

func TestOnlyAReservationThatWasNotRenewedExpires(t *testing.T) {
	s, held := fiveNodes(t)
	pod := AClusterPod("a", "cpu=1")
	s.Guard(pod, "n0")
	s.Guard(pod, "n1")
	renewed := s.Reservation(pod, "n0")
	s.Guard(pod, "n0")
	s.End(renewed, "")
	s.End(s.Reservation(pod, "n1"), "")
	Expect(t, held(), "10000")
	s.End(s.Reservation(pod, "n0"), "")
	Expect(t, held(), "00000")
	Expect(t, s.Guard(pod, "n0"), "Bound[]")
}

func TestReservationsOutlastABindingOfTheSamePod(t *testing.T) {
	s, held := fiveNodes(t)
	pod := AClusterPod("a", "cpu=1")
	s.Guard(pod, "n0")
	s.Guard(pod, "n1")
	Expect(t, s.Bind(AClusterRequest(pod, "n1")).Result, api.ResultBound)
	Expect(t, s.Guard(pod, "n1"), "AlreadyBound[]")
	Expect(t, s.Guard(pod, "n0"), "Refused[HostMismatch]")
	Expect(t, held(), "11000")

	s.Step(s.Pod("a"), ReleaseStep)
	Expect(t, held(), "11000")
}

func TestAWriteThatAgreesWithABindingKeepsItsRoomAfterTheRelease(t *testing.T) {
	s, held := fiveNodes(t)
	pod := AClusterPod("a", "cpu=1")
	s.Bind(AClusterRequest(pod, "n0"))
	Expect(t, s.Guard(pod, "n0"), "AlreadyBound[]")
	Expect(t, s.Pod("a").Status.ClusterPod.Delivery, api.DeliveryPending)
	s.Step(s.Pod("a"), ReleaseStep)
	Expect(t, held(), "10000")
	s.See(pod, "n0", "11")
	Expect(t, s.Guard(pod, "n0"), "AlreadyBound[]")
	Expect(t, s.Edited, 0)
}

func TestAWriteThatAgreesWithAnOverdueBindingKeepsItsRoomToo(t *testing.T) {
	s, held := fiveNodes(t)
	pod := AClusterPod("a", "cpu=1")
	s.BindSet(fit.Set{Requests: []fit.Request{AClusterRequest(pod, "n0")}, Deadline: s.Now.Add(time.Second)})
	s.Now = s.Now.Add(time.Second)
	Expect(t, s.Guard(pod, "n0"), "AlreadyBound[]")
	s.Step(s.Pod("a"), ReleaseStep)
	Expect(t, held(), "10000")
}

func TestAWriteThatAgreesWithABindingDoesNotOvertakeItsVictims(t *testing.T) {
	s, _ := fiveNodes(t)
	low := AClusterPod("low", "cpu=1", func(p *constraint.ClusterPod) { p.Pod.Spec.Host, p.Pod.Spec.Priority = "n0", -1 })
	seen := world.HoldingOf(low.Pod)
	seen.Source = world.Seen
	s.World.SeePod(seen.UID, seen)
	a, b := AClusterPod("a", "cpu=500m"), AClusterPod("b", "cpu=500m")
	s.BindSet(fit.Set{
		Atomic: true, Requests: []fit.Request{AClusterRequest(a, "n0"), AClusterRequest(b, "n0")},
		Victims: []fit.Victim{{Namespace: NS, Name: "low", Cluster: low}},
	})
	Expect(t, s.Guard(a, "n0")+s.Guard(b, "n0"), "Refused[InsufficientResource]Refused[InsufficientResource]")
	s.World.SeePod(seen.UID, nil)
	Expect(t, s.Guard(a, "n0")+s.Guard(b, "n0"), "AlreadyBound[]AlreadyBound[]")
}

func TestAPodYetToBeCreatedSharesItsNameWithAnyOther(t *testing.T) {
	s, held := fiveNodes(t)
	unborn := func(uid types.UID) *constraint.ClusterPod {
		return AClusterPod("a", "cpu=1", func(p *constraint.ClusterPod) { p.Pod.UID, p.Pod.ResourceVersion = uid, "" })
	}
	Expect(t, s.Guard(unborn("first"), "n0")+s.Guard(AClusterPod("a", "cpu=1"), "n1")+s.Guard(unborn("last"), "n2"),
		"Bound[]Bound[]Bound[]")
	Expect(t, held(), "11100")
}

func TestSkippedChecksRefuseNothing(t *testing.T) {
	s, _ := fiveNodes(t)
	pod := AClusterPod("a", "cpu=2", func(p *constraint.ClusterPod) {
		p.Skipped = CauseTypes{api.CauseInsufficientResource}
	})
	Expect(t, s.Guard(pod, "n0"), "Bound[]")
	Expect(t, s.Guard(pod, "none"), "Refused[HostNotFound]")
}

func TestAPodThatCameAndWentKeepsNoRoomUntilItIsSettled(t *testing.T) {
	s, held := fiveNodes(t)
	pod := AClusterPod("a", "cpu=1")
	s.Guard(pod, "n0")
	s.See(pod, "n0", "11")
	s.See(pod, "", "12")
	Expect(t, held(), "00000")
}
