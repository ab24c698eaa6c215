package record_test

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/constraint"
	"berth.dev/berth/internal/fit"
	"berth.dev/berth/internal/record"
	. "berth.dev/berth/internal/scene"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func hold(s *Scene, pod *constraint.ClusterPod, node string) string {
	r := AClusterRequest(pod, node, func(r *fit.Request) { r.Preconditions.UID = &pod.Pod.UID })
	guard := &fit.Guarded{}
	if pod.Pod.ResourceVersion == "" {
		guard.Route = constraint.ByCreation
	}
	verdict := s.BindSet(fit.Set{Requests: []fit.Request{r}, Guard: guard})[0]
	return fmt.Sprint(verdict.Result, TypesOf(verdict.Causes))
}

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

func landOn(node string) func(*world.Tx, *api.Pod) {
	return func(tx *world.Tx, stored *api.Pod) { record.Land(tx, stored, APod("a", "", On(node))) }
}

func expire(holds ...api.Hold) func(*world.Tx, *api.Pod) {
	return func(tx *world.Tx, stored *api.Pod) { record.Expire(tx, stored, holds) }
}

func TestAPodHoldsUpToFourNodes(t *testing.T) {
	s, held := fiveNodes(t)
	pod := AClusterPod("a", "cpu=1")
	for _, node := range []string{"n0", "n1", "n2", "n3", "n0"} {
		Expect(t, hold(s, pod, node), "Bound[]")
	}
	Expect(t, hold(s, pod, "n4"), "Refused[ReleasePending]")
	Expect(t, hold(s, AClusterPod("b", "cpu=1"), "n1"), "Refused[InsufficientResource]")
	Expect(t, held(), "11110")

	s.Step(s.Pod("a"), landOn("n1"))
	Expect(t, s.RecordState("a")+" "+held(), "Delivered Bound, True Synced 01000")
	Expect(t, hold(s, pod, "n1"), "AlreadyBound[]")
	Expect(t, hold(s, pod, "n2"), "Refused[HostMismatch]")
}

func TestOnlyAHoldThatWasNotRenewedExpires(t *testing.T) {
	s, held := fiveNodes(t)
	pod := AClusterPod("a", "cpu=1")
	hold(s, pod, "n0")
	hold(s, pod, "n1")
	before := s.Pod("a")
	s.Now = s.Now.Add(time.Second)
	hold(s, pod, "n0")
	s.Step(before, expire(before.Status.ClusterPod.Holds...))
	Expect(t, held(), "10000")
	s.Step(before, expire(s.Pod("a").Status.ClusterPod.Holds...))
	Expect(t, s.RecordState("a")+" "+held(), "Released Failed, False HoldExpired 00000")
	Expect(t, hold(s, pod, "n0"), "Bound[]")
}

func TestHoldsOutlastABindingOfTheSamePod(t *testing.T) {
	s, held := fiveNodes(t)
	pod := AClusterPod("a", "cpu=1")
	hold(s, pod, "n0")
	hold(s, pod, "n1")
	Expect(t, s.Bind(AClusterRequest(pod, "n1")).Result, api.ResultBound)
	Expect(t, hold(s, pod, "n1"), "AlreadyBound[]")
	Expect(t, hold(s, pod, "n0"), "Refused[HostMismatch]")
	Expect(t, held(), "11000")

	// The older write wins after all, and a replica that has not seen the pod must count it throughout.
	for _, step := range (RecordSteps{landOn("n0"), ReleaseStep, landOn("n0")}) {
		s.Step(s.Pod("a"), step)
		Expect(t, held()[0], '1')
	}
	Expect(t, s.RecordState("a")+" "+held(), "Delivered Bound, True Synced 10000")
}

func TestAWriteThatAgreesWithABindingKeepsItsRoomAfterTheRelease(t *testing.T) {
	s, held := fiveNodes(t)
	pod := AClusterPod("a", "cpu=1")
	s.Bind(AClusterRequest(pod, "n0"))
	Expect(t, hold(s, pod, "n0"), "AlreadyBound[]")
	Expect(t, s.Pod("a").Status.ClusterPod.Delivery, api.DeliveryPending)
	s.Step(s.Pod("a"), ReleaseStep)
	Expect(t, held(), "10000")
	s.Step(s.Pod("a"), landOn("n0"))
	Expect(t, s.RecordState("a"), "Delivered Bound, True Synced")
	Expect(t, hold(s, pod, "n0"), "AlreadyBound[]")
	Expect(t, s.Edited, 0)
}

func TestAWriteThatAgreesWithAnOverdueBindingKeepsItsRoomToo(t *testing.T) {
	s, held := fiveNodes(t)
	pod := AClusterPod("a", "cpu=1")
	s.BindSet(fit.Set{Requests: []fit.Request{AClusterRequest(pod, "n0")}, Deadline: s.Now.Add(time.Second)})
	s.Now = s.Now.Add(time.Second)
	Expect(t, hold(s, pod, "n0"), "AlreadyBound[]")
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
	Expect(t, hold(s, a, "n0")+hold(s, b, "n0"), "Refused[InsufficientResource]Refused[InsufficientResource]")
	s.World.SeePod(seen.UID, nil)
	Expect(t, hold(s, a, "n0")+hold(s, b, "n0"), "AlreadyBound[]AlreadyBound[]")
}

func TestAPodYetToBeCreatedSharesItsNameWithAnyOther(t *testing.T) {
	s, held := fiveNodes(t)
	unborn := func(uid types.UID) *constraint.ClusterPod {
		return AClusterPod("a", "cpu=1", func(p *constraint.ClusterPod) { p.Pod.UID, p.Pod.ResourceVersion = uid, "" })
	}
	Expect(t, hold(s, unborn("first"), "n0")+hold(s, AClusterPod("a", "cpu=1"), "n1")+hold(s, unborn("last"), "n2"),
		"Bound[]Bound[]Bound[]")
	Expect(t, held(), "11100")
}

func TestSkippedChecksRefuseNothing(t *testing.T) {
	s, _ := fiveNodes(t)
	pod := AClusterPod("a", "cpu=2", func(p *constraint.ClusterPod) {
		p.Skipped = CauseTypes{api.CauseInsufficientResource}
	})
	Expect(t, hold(s, pod, "n0"), "Bound[]")
	Expect(t, hold(s, pod, "none"), "Refused[HostNotFound]")
}
