package record_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/record"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestRecordLifeCycle(t *testing.T) {
	const delivered, released = "Delivered Bound, True Synced", "Released Failed, False DeliveryRefused"
	tests := map[string]struct {
		steps       RecordSteps
		state, held string
		// again is the answer to the same binding, sent once more.
		again string
	}{
		"committed": {nil, "Pending Bound, False DeliveryPending", "1", "AlreadyBound []"},
		"delivered": {RecordSteps{DeliverStep}, delivered, "1", "AlreadyBound []"},
		"withdrawn, and still held": {
			RecordSteps{WithdrawStep}, "Releasing Bound, False DeliveryRefused", "1", "Refused [ReleasePending]",
		},
		"released":               {RecordSteps{WithdrawStep, ReleaseStep}, released, "0", "Bound []"},
		"landed while withdrawn": {RecordSteps{WithdrawStep, DeliverStep}, delivered, "1", "AlreadyBound []"},
		"too late to release": {
			RecordSteps{DeliverStep, WithdrawStep, ReleaseStep}, delivered, "1", "AlreadyBound []",
		},
		"too late to deliver": {RecordSteps{ReleaseStep, DeliverStep}, released, "0", "Bound []"},
		"running": {
			RecordSteps{DeliverStep, FollowStep(api.PodRunning), FollowStep(api.PodPending)}, "Delivered Running, True Synced",
			"1", "AlreadyBound []",
		},
		"finished, and then stale": {
			RecordSteps{DeliverStep, FollowStep(api.PodSucceeded), FollowStep(api.PodRunning)},
			"Delivered Succeeded, True Synced", "0", "Refused [PodFinished]",
		},
		"its pod was deleted":        {RecordSteps{DeliverStep, ForgetStep}, "gone", "0", "Bound []"},
		"deleted before it was sent": {RecordSteps{ForgetStep}, "gone", "0", "Bound []"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s, r := NewScene(t, ANode("n", "cpu=1")), AClusterRequest(AClusterPod("a", "cpu=1"), "n", Annotating("task=17"))
			s.Step(s.Bind(r).Pod, test.steps...)
			Expect(t, s.RecordState("a"), test.state)
			Expect(t, s.HeldCPU("n"), test.held)
			again := s.Bind(r)
			Expect(t, fmt.Sprint(again.Result, " ", TypesOf(again.Causes)), test.again)
		})
	}
}

func TestAReplacedRecordIsOutOfReach(t *testing.T) {
	s, r := NewScene(t, ANode("n", "cpu=1")), AClusterRequest(AClusterPod("a", "cpu=1"), "n")
	old := s.Bind(r).Pod
	s.Step(old, ReleaseStep)
	current := s.Bind(r).Pod
	s.Step(old, WithdrawStep, DeliverStep, ReleaseStep, ForgetStep)
	Expect(t, s.Pod("a"), current)
	for stored, want := range map[*api.Pod]bool{old: false, current: true} {
		s.Do(func(tx *world.Tx) {
			Expect(t, []bool{record.StillPending(tx, stored), record.StillUndelivered(tx, stored)}, []bool{want, want})
		})
	}
}

func TestAClusterPodCountsOnce(t *testing.T) {
	s, pod := NewScene(t, ANode("n", "cpu=4"), ANode("other", "cpu=4")), AClusterPod("a", "cpu=1")
	stored := s.Bind(AClusterRequest(pod, "n")).Pod
	seen := func(host, requests string) string {
		s.World.SeePod(pod.Pod.UID, &world.Holding{Source: world.Seen, Host: host, Requests: Amounts(requests)})
		return s.HeldCPU("n") + " " + s.HeldCPU("other")
	}
	Expect(t, seen("n", "cpu=1"), "1 0")
	Expect(t, seen("n", "cpu=3"), "3 0")
	Expect(t, seen("other", "cpu=1"), "1 1")
	s.Step(stored, ReleaseStep)
	Expect(t, seen("other", "cpu=1"), "0 1")
	Expect(t, TypesOf(s.Bind(AClusterRequest(pod, "n")).Causes), CauseTypes{api.CauseHostMismatch})
}

func TestClusterPodRefusals(t *testing.T) {
	gated := func(p *constraint.ClusterPod) {
		p.Spec = &corev1.PodSpec{SchedulingGates: []corev1.PodSchedulingGate{{Name: "gate"}}}
	}
	choosy := func(p *constraint.ClusterPod) { p.Spec = &corev1.PodSpec{NodeSelector: Pairs("zone=none")} }
	placed := func(p *constraint.ClusterPod) { p.Pod.Spec.Host = "elsewhere" }
	tests := map[string]struct {
		pod    *constraint.ClusterPod
		host   string
		policy api.FailurePolicy
		want   metav1.CauseType
		fails  bool
	}{
		"an ordinary host":  {AClusterPod("a", ""), "h", "", api.CauseHostNotFound, false},
		"unfit, by default": {AClusterPod("a", "", choosy), "n", "", api.CauseHostSelectorMismatch, false},
		"unfit, on request": {
			AClusterPod("a", "", choosy), "n", api.FailOnUnfit, api.CauseHostSelectorMismatch, true,
		},
		"contention":                {AClusterPod("a", "cpu=2"), "n", api.FailOnUnfit, api.CauseInsufficientResource, false},
		"contention, always":        {AClusterPod("a", "cpu=2"), "n", api.FailAlways, api.CauseInsufficientResource, true},
		"gates never fail it":       {AClusterPod("a", "", gated), "n", api.FailAlways, api.CauseSchedulingGated, false},
		"nor is one on a node hurt": {AClusterPod("a", "", placed), "n", api.FailAlways, api.CauseHostMismatch, false},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := NewScene(t, ANode("n", "cpu=1"), AHost("h", "cpu=1"))
			r := AClusterRequest(test.pod, test.host, Policy(test.policy))
			verdict := s.Bind(r)
			Expect(t, TypesOf(verdict.Causes), CauseTypes{test.want})
			Expect(t, verdict.Failure != "", test.fails)
			Expect(t, s.Edited, 0)
		})
	}
}

func TestWhichPodANameMeans(t *testing.T) {
	s, pod := NewScene(t, ANode("n", ""), APod("a", "")), AClusterPod("a", "")
	byUID := func(uid types.UID) fit.Request {
		return AClusterRequest(pod, "n", func(r *fit.Request) { r.Preconditions.UID = &uid })
	}
	Expect(t, TypesOf(s.Bind(AClusterRequest(pod, "n")).Causes), CauseTypes{api.CauseAmbiguousPod})
	Expect(t, TypesOf(s.Bind(byUID("neither")).Causes), CauseTypes{api.CausePreconditionFailed})
	Expect(t, s.Bind(byUID(pod.Pod.UID)).Pod.Name, "a-real-uid-a")
	Expect(t, s.Pod("a").Spec.Host, "")
	Expect(t, s.Bind(byUID("uid-a")).Pod.Name, "a")
}

func TestARecordNeverOverwritesAPodOfAnotherName(t *testing.T) {
	s := NewScene(t, ANode("n", "cpu=3"), APod("a", ""), APod("a-real-uid-a", "cpu=1", On("n")))
	first := AClusterPod("a", "cpu=1")
	name := s.Bind(AClusterRequest(first, "n", func(r *fit.Request) { r.Preconditions.UID = &first.Pod.UID })).Pod.Name
	Expect(t, name, "a-real-uid-a-2")
	second := AClusterPod(name, "cpu=1", func(p *constraint.ClusterPod) {
		p.Pod.UID, p.Pod.ResourceVersion = "later", "11"
	})
	Expect(t, s.Bind(AClusterRequest(second, "n")).Pod.Name, name+"-later")
	Expect(t, s.HeldCPU("n"), "3")
}

func TestOnlyALaterPodOfTheSameNameReplacesARecord(t *testing.T) {
	s := NewScene(t, ANode("n", "cpu=1"), ANode("other", "cpu=1"))
	s.Bind(AClusterRequest(AClusterPod("a", "cpu=1"), "n"))
	namesake := func(version string) fit.Request {
		return AClusterRequest(AClusterPod("a", "cpu=1", func(p *constraint.ClusterPod) {
			p.Pod.UID, p.Pod.ResourceVersion = "namesake", version
		}), "other")
	}
	Expect(t, TypesOf(s.Bind(namesake("9")).Causes), CauseTypes{api.CausePodNotFound})
	Expect(t, s.Bind(namesake("11")).Result, api.ResultBound)
	Expect(t, s.HeldCPU("n")+" "+s.HeldCPU("other"), "0 1")
}

func TestATaintEvictsNoClusterPod(t *testing.T) {
	s := NewScene(t, ANode("n", ""))
	s.Step(s.Bind(AClusterRequest(AClusterPod("a", ""), "n")).Pod, DeliverStep)
	Change(s, world.HostKey("n"), Tainted("gpu", api.TaintEffectNoExecute))
	s.Settle()
	Expect(t, world.Live(s.Pod("a")), true)
}

func bindGang(s *Scene, atomic bool, names []string, edits ...func(*fit.Request)) {
	set := fit.Set{Name: "job", Atomic: atomic}
	for _, name := range names {
		set.Requests = append(set.Requests, AClusterRequest(AClusterPod(name, "cpu=1"), "n", edits...))
	}
	s.BindSet(set)
}

func TestWhatBreaksAGang(t *testing.T) {
	whole := []string{"Delivered Bound, True Synced", "Pending Bound, False DeliveryPending"}
	broken := []string{
		"Delivered Bound, True Synced, True GangBroken", "Releasing Bound, False GangBroken, True GangBroken",
	}
	tests := map[string]struct {
		atomic bool
		steps  RecordSteps
		want   []string
	}{
		"a release":                         {true, RecordSteps{ReleaseStep}, broken},
		"a pod deleted before its delivery": {true, RecordSteps{ForgetStep}, broken},
		"a withdrawal that may yet land":    {true, RecordSteps{WithdrawStep}, whole},
		"a pod deleted after its delivery":  {true, RecordSteps{DeliverStep, ForgetStep}, whole},
		"a pod deleted on its node": {
			true, RecordSteps{func(tx *world.Tx, r *api.Pod) { record.Forget(tx, r, "n") }}, whole,
		},
		"an independent set": {false, RecordSteps{ReleaseStep}, whole},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := NewScene(t, ANode("n", "cpu=3"))
			bindGang(s, test.atomic, []string{"first", "culprit", "slow"})
			s.Step(s.Pod("first"), DeliverStep)
			s.Step(s.Pod("culprit"), test.steps...)
			Expect(t, []string{s.RecordState("first"), s.RecordState("slow")}, test.want)
			Expect(t, slices.Contains(s.EventReasons(), "first GangBroken"), slices.Equal(test.want, broken))
		})
	}
}

func TestARecordThatIsAsGoodAsWithdrawn(t *testing.T) {
	for reason, abandon := range map[string]func(*Scene){
		api.ReasonDeliveryTimeout: func(s *Scene) { s.Now = s.Now.Add(time.Minute) },
		api.ReasonDeliveryCancelled: func(s *Scene) {
			Change(s, world.PodKey(NS, "b"), func(p *api.Pod) { p.DeletionTimestamp = &metav1.Time{Time: s.Now} })
		},
	} {
		t.Run(reason, func(t *testing.T) {
			s := NewScene(t, ANode("n", "cpu=2"))
			a, b := AClusterRequest(AClusterPod("a", "cpu=1"), "n"), AClusterRequest(AClusterPod("b", "cpu=1"), "n")
			s.BindSet(fit.Set{Atomic: true, Requests: []fit.Request{a, b}, Deadline: s.Now.Add(time.Minute)})
			Expect(t, s.Bind(b).Result, api.ResultAlreadyBound)
			abandon(s)
			// It does not pass for a binding that will land,
			Expect(t, TypesOf(s.Bind(b).Causes), CauseTypes{api.CauseReleasePending})
			// and it keeps its own reason if a peer is released first.
			s.Step(s.Pod("a"), ReleaseStep)
			Expect(t, s.RecordState("b"), "Releasing Bound, False "+reason+", True GangBroken")
		})
	}
}

func TestALargeGangIsBrokenInSteps(t *testing.T) {
	s, names := NewScene(t, ANode("n", "cpu=9")), strings.Fields("a b c d e f g h i")
	bindGang(s, true, names, Annotating("bulk="+strings.Repeat("x", record.GangBytes/4)))
	release := func() record.Step {
		return Decide(s, func(tx *world.Tx) record.Step {
			return record.Release(tx, s.Pod("a"), api.ReasonDeliveryRefused, "no")
		})
	}
	Expect(t, []record.Step{release(), release(), release()}, []record.Step{record.Partial, record.Done, record.Moot})
	for _, name := range names[1:] {
		Expect(t, s.Pod(name).Status.ClusterPod.Delivery, api.DeliveryReleasing)
	}
}

func TestADecisionThatIsTakenBackTellsOfNoBrokenGang(t *testing.T) {
	s := NewScene(t, ANode("n", "cpu=3"))
	bindGang(s, true, []string{"first", "replaced"})
	s.Step(s.Pod("first"), DeliverStep)
	namesake := AClusterPod("replaced", "", func(p *constraint.ClusterPod) {
		p.Pod.UID, p.Pod.ResourceVersion = "later", "11"
	})
	s.BindSet(fit.Set{
		Atomic:   true,
		Requests: []fit.Request{AClusterRequest(namesake, "n"), AClusterRequest(AClusterPod("huge", "cpu=9"), "n")},
	})
	Expect(t, s.EventReasons(), []string{"huge BindingRefused"})
}
