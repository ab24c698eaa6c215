package fit_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/record"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func ranked(priority int32) func(*api.Pod) { return func(p *api.Pod) { p.Spec.Priority = priority } }

func preempt(s *Scene, r fit.Request, victims ...fit.Victim) fit.Verdict {
	return s.BindSet(fit.Set{Atomic: true, Requests: []fit.Request{r}, Victims: victims})[0]
}

func TestOwnVictimsFailInTheSameCommitOrNotAtAll(t *testing.T) {
	own := func(name string) fit.Victim { return fit.Victim{Namespace: NS, Name: name, MayFail: true} }
	s := NewScene(t, AHost("h", "cpu=2"), APod("low", "cpu=1", On("h")), APod("peer", "cpu=1", On("h"), ranked(5)),
		APod("large", "cpu=2", ranked(5)), APod("web", "cpu=1", ranked(5)), APod("late", "cpu=1", ranked(9)))
	Expect(t, TypesOf(preempt(s, ARequest("large", "h"), own("low")).Causes), CauseTypes{api.CauseInsufficientResource})
	Expect(t, TypesOf(preempt(s, ARequest("large", "h"), own("low"), own("peer")).Causes),
		CauseTypes{api.CauseVictimNotPreemptible})
	Expect(t, preempt(s, ARequest("web", "h"), fit.Victim{Namespace: NS, Name: "low"}).Unauthorized, []int{0})
	Expect(t, s.Pod("low").Status.Reason+s.Pod("web").Spec.Host, "")
	Expect(t, s.EventReasons(), []string{"large BindingRefused", "large BindingRefused"})

	Expect(t, preempt(s, ARequest("web", "h"), own("low"), own("gone")).Result, api.ResultBound)
	Expect(t, s.Pod("low").Status.Reason, api.ReasonPreempted)
	Expect(t, preempt(s, ARequest("web", "h"), own("low")).Result, api.ResultAlreadyBound)
	Expect(t, TypesOf(preempt(s, ARequest("late", "h"), own("low")).Causes),
		CauseTypes{api.CauseInsufficientResource, api.CauseVictimTaken})
}

func TestAClusterVictimsRoomGoesToNobodyElse(t *testing.T) {
	s := NewScene(t, ANode("n", "cpu=1"), APod("own", "cpu=1", ranked(5)))
	running := AClusterPod("low", "cpu=1", func(p *constraint.ClusterPod) { p.Pod.Spec.Host = "n" })
	seen := world.HoldingOf(running.Pod)
	seen.Source = world.Seen
	s.World.SeePod(seen.UID, seen)
	victim := fit.Victim{Namespace: NS, Name: "low", Cluster: running}
	request := func(name string, policy corev1.PreemptionPolicy) fit.Request {
		pod := AClusterPod(name, "cpu=1")
		pod.Pod.Spec.Priority, pod.Spec = 5, &corev1.PodSpec{PreemptionPolicy: &policy}
		return AClusterRequest(pod, "n")
	}
	Expect(t, TypesOf(preempt(s, request("meek", corev1.PreemptNever), victim).Causes),
		CauseTypes{api.CauseVictimNotPreemptible})
	Expect(t, preempt(s, request("web", corev1.PreemptLowerPriority), victim).Result, api.ResultBound)
	Expect(t, s.Pod("web").Status.ClusterPod.Victims, []api.Victim{{Namespace: NS, Name: "low", UID: seen.UID}})
	Expect(t, TypesOf(preempt(s, request("rival", corev1.PreemptLowerPriority), victim).Causes),
		CauseTypes{api.CauseInsufficientResource, api.CauseVictimTaken})
	s.World.SeePod(seen.UID, nil)
	Expect(t, TypesOf(s.Bind(request("rival", corev1.PreemptNever)).Causes), CauseTypes{api.CauseInsufficientResource})
}

func TestARecordOnlyCountsTheVictimsOfOtherNamespaces(t *testing.T) {
	s := NewScene(t, ANode("n", "cpu=1"))
	low := AClusterPod("low", "cpu=1", func(p *constraint.ClusterPod) {
		p.Pod.Namespace, p.Pod.Spec.Host, p.Pod.Spec.Priority = "other", "n", -1
	})
	s.See(low, "n", "11")
	preempt := func(name string) CauseTypes {
		causes := s.BindSet(fit.Set{
			Requests: []fit.Request{AClusterRequest(AClusterPod(name, "cpu=500m"), "n")},
			Victims:  []fit.Victim{{Namespace: "other", Name: "low", Cluster: low}},
		})[0].Causes
		Expect(t, strings.Contains(world.Summary(world.NamingWithin(causes, "default")), "low"), false)
		return TypesOf(causes)
	}
	Expect(t, preempt("web"), nil)
	stored := s.Pod("web")
	Expect(t, fmt.Sprint(stored.Status.ClusterPod.Victims, stored.Status.ClusterPod.OtherVictims), "[] 1")
	Expect(t, record.Victims(s.World, stored), []api.Victim{{Namespace: "other", Name: "low", UID: low.Pod.UID}})
	s.Settle()
	Expect(t, preempt("rival"), CauseTypes{api.CauseVictimTaken})
	s.Step(stored, ReleaseStep)
	Expect(t, preempt("rival"), nil)
	s.Settle()
	Expect(t, record.Victims(s.World, stored), nil)
}
