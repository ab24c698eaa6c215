package fit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The steps that delivery takes a record through.
var (
	deliverStep  = func(tx *Tx, r *api.Pod) { MarkDelivered(tx, r, "") }
	withdrawStep = func(tx *Tx, r *api.Pod) { Withdraw(tx, r, api.ReasonDeliveryRefused, "no") }
	releaseStep  = func(tx *Tx, r *api.Pod) { Release(tx, r, api.ReasonDeliveryRefused, "no") }
	forgetStep   = func(tx *Tx, r *api.Pod) { Forget(tx, r, "") }
)

func followStep(phase api.PodPhase) func(*Tx, *api.Pod) {
	return func(tx *Tx, r *api.Pod) { Follow(tx, r, &api.Pod{Status: api.PodStatus{Phase: phase}}) }
}

type recordSteps = []func(*Tx, *api.Pod)

func (s *scene) step(record *api.Pod, steps ...func(*Tx, *api.Pod)) {
	for _, step := range steps {
		s.do(func(tx *Tx) { step(tx, record) })
	}
}

func TestRecordLifeCycle(t *testing.T) {
	const delivered, released = "Delivered Bound, True Synced", "Released Failed, False DeliveryRefused"
	tests := map[string]struct {
		steps       recordSteps
		state, held string
		// again is the answer to the same binding, sent once more.
		again string
	}{
		"committed": {nil, "Pending Bound, False DeliveryPending", "1", "AlreadyBound []"},
		"delivered": {recordSteps{deliverStep}, delivered, "1", "AlreadyBound []"},
		"withdrawn, and still held": {
			recordSteps{withdrawStep}, "Releasing Bound, False DeliveryRefused", "1", "Refused [ReleasePending]",
		},
		"released":               {recordSteps{withdrawStep, releaseStep}, released, "0", "Bound []"},
		"landed while withdrawn": {recordSteps{withdrawStep, deliverStep}, delivered, "1", "AlreadyBound []"},
		"too late to release": {
			recordSteps{deliverStep, withdrawStep, releaseStep}, delivered, "1", "AlreadyBound []",
		},
		"too late to deliver": {recordSteps{releaseStep, deliverStep}, released, "0", "Bound []"},
		"running": {
			recordSteps{deliverStep, followStep(api.PodRunning), followStep(api.PodPending)}, "Delivered Running, True Synced",
			"1", "AlreadyBound []",
		},
		"finished, and then stale": {
			recordSteps{deliverStep, followStep(api.PodSucceeded), followStep(api.PodRunning)},
			"Delivered Succeeded, True Synced", "0", "Refused [PodFinished]",
		},
		"its pod was deleted":        {recordSteps{deliverStep, forgetStep}, "gone", "0", "Bound []"},
		"deleted before it was sent": {recordSteps{forgetStep}, "gone", "0", "Bound []"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s, r := newScene(t, aNode("n", "cpu=1")), aClusterRequest(aClusterPod("a", "cpu=1"), "n", annotating("task=17"))
			s.step(s.bind(r).Pod, test.steps...)
			expect(t, s.recordState("a"), test.state)
			expect(t, s.heldCPU("n"), test.held)
			again := s.bind(r)
			expect(t, fmt.Sprint(again.Result, " ", typesOf(again.Causes)), test.again)
		})
	}
}

func TestAReplacedRecordIsOutOfReach(t *testing.T) {
	s, r := newScene(t, aNode("n", "cpu=1")), aClusterRequest(aClusterPod("a", "cpu=1"), "n")
	old := s.bind(r).Pod
	s.step(old, releaseStep)
	current := s.bind(r).Pod
	s.step(old, withdrawStep, deliverStep, releaseStep, forgetStep)
	expect(t, s.pod("a"), current)
	for record, want := range map[*api.Pod]bool{old: false, current: true} {
		s.do(func(tx *Tx) {
			expect(t, []bool{StillPending(tx, record), StillUndelivered(tx, record)}, []bool{want, want})
		})
	}
}

func TestAClusterPodCountsOnce(t *testing.T) {
	s, pod := newScene(t, aNode("n", "cpu=4"), aNode("other", "cpu=4")), aClusterPod("a", "cpu=1")
	record := s.bind(aClusterRequest(pod, "n")).Pod
	seen := func(host, requests string) string {
		s.world.SetFootprint(pod.Pod.UID, &Footprint{Host: host, Requests: amounts(requests)})
		return s.heldCPU("n") + " " + s.heldCPU("other")
	}
	expect(t, seen("n", "cpu=1"), "1 0")
	expect(t, seen("n", "cpu=3"), "3 0")
	expect(t, seen("other", "cpu=1"), "1 1")
	s.step(record, releaseStep)
	expect(t, seen("other", "cpu=1"), "0 1")
	expect(t, typesOf(s.bind(aClusterRequest(pod, "n")).Causes), causeTypes{api.CauseHostMismatch})
}

func TestClusterPodRefusals(t *testing.T) {
	gated := func(p *ClusterPod) { p.Gated = true }
	choosy := func(p *ClusterPod) { p.Selects = func(*api.Host) bool { return false } }
	placed := func(p *ClusterPod) { p.Pod.Spec.Host = "elsewhere" }
	tests := map[string]struct {
		pod    *ClusterPod
		host   string
		policy api.FailurePolicy
		want   metav1.CauseType
		fails  bool
	}{
		"an ordinary host":  {aClusterPod("a", ""), "h", "", api.CauseHostNotFound, false},
		"unfit, by default": {aClusterPod("a", "", choosy), "n", "", api.CauseHostSelectorMismatch, false},
		"unfit, on request": {
			aClusterPod("a", "", choosy), "n", api.FailOnUnfit, api.CauseHostSelectorMismatch, true,
		},
		"contention":                {aClusterPod("a", "cpu=2"), "n", api.FailOnUnfit, api.CauseInsufficientResource, false},
		"contention, always":        {aClusterPod("a", "cpu=2"), "n", api.FailAlways, api.CauseInsufficientResource, true},
		"gates never fail it":       {aClusterPod("a", "", gated), "n", api.FailAlways, api.CauseSchedulingGated, false},
		"nor is one on a node hurt": {aClusterPod("a", "", placed), "n", api.FailAlways, api.CauseHostMismatch, false},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, aNode("n", "cpu=1"), aHost("h", "cpu=1"))
			r := aClusterRequest(test.pod, test.host, policy(test.policy))
			r.Cached = true
			expect(t, s.bind(r).Undecided, true)
			expect(t, s.events, nil)

			r.Cached = false
			verdict := s.bind(r)
			expect(t, typesOf(verdict.Causes), causeTypes{test.want})
			expect(t, verdict.Failure != "", test.fails)
			expect(t, s.edited, 0)
		})
	}
}

func TestWhichPodANameMeans(t *testing.T) {
	s, pod := newScene(t, aNode("n", ""), aPod("a", "")), aClusterPod("a", "")
	byUID := func(uid types.UID) Request {
		return aClusterRequest(pod, "n", func(r *Request) { r.Preconditions.UID = &uid })
	}
	expect(t, typesOf(s.bind(aClusterRequest(pod, "n")).Causes), causeTypes{api.CauseAmbiguousPod})
	expect(t, typesOf(s.bind(byUID("neither")).Causes), causeTypes{api.CausePreconditionFailed})
	expect(t, s.bind(byUID(pod.Pod.UID)).Pod.Name, "a-real-uid-a")
	expect(t, s.pod("a").Spec.Host, "")
	expect(t, s.bind(byUID("uid-a")).Pod.Name, "a")
}

func TestARecordNeverOverwritesAPodOfAnotherName(t *testing.T) {
	s := newScene(t, aNode("n", "cpu=3"), aPod("a", ""), aPod("a-real-uid-a", "cpu=1", on("n")))
	first := aClusterPod("a", "cpu=1")
	name := s.bind(aClusterRequest(first, "n", func(r *Request) { r.Preconditions.UID = &first.Pod.UID })).Pod.Name
	expect(t, name, "a-real-uid-a-2")
	second := aClusterPod(name, "cpu=1", func(p *ClusterPod) { p.Pod.UID, p.Pod.ResourceVersion = "later", "11" })
	expect(t, s.bind(aClusterRequest(second, "n")).Pod.Name, name+"-later")
	expect(t, s.heldCPU("n"), "3")
}

func TestOnlyALaterPodOfTheSameNameReplacesARecord(t *testing.T) {
	s := newScene(t, aNode("n", "cpu=1"), aNode("other", "cpu=1"))
	s.bind(aClusterRequest(aClusterPod("a", "cpu=1"), "n"))
	namesake := func(version string) Request {
		return aClusterRequest(aClusterPod("a", "cpu=1", func(p *ClusterPod) {
			p.Pod.UID, p.Pod.ResourceVersion = "namesake", version
		}), "other")
	}
	expect(t, typesOf(s.bind(namesake("9")).Causes), causeTypes{api.CausePodNotFound})
	expect(t, s.bind(namesake("11")).Result, api.ResultBound)
	expect(t, s.heldCPU("n")+" "+s.heldCPU("other"), "0 1")
}

func TestATaintEvictsNoClusterPod(t *testing.T) {
	s := newScene(t, aNode("n", ""))
	s.step(s.bind(aClusterRequest(aClusterPod("a", ""), "n")).Pod, deliverStep)
	change(s, HostKey("n"), tainted("gpu", api.TaintEffectNoExecute))
	s.settle()
	expect(t, Live(s.pod("a")), true)
}

func (s *scene) bindGang(atomic bool, names []string, edits ...func(*Request)) {
	set := Set{Name: "job", Atomic: atomic}
	for _, name := range names {
		set.Requests = append(set.Requests, aClusterRequest(aClusterPod(name, "cpu=1"), "n", edits...))
	}
	s.bindSet(set)
}

func TestWhatBreaksAGang(t *testing.T) {
	whole := []string{"Delivered Bound, True Synced", "Pending Bound, False DeliveryPending"}
	broken := []string{
		"Delivered Bound, True Synced, True GangBroken", "Releasing Bound, False GangBroken, True GangBroken",
	}
	tests := map[string]struct {
		atomic bool
		steps  recordSteps
		want   []string
	}{
		"a release":                         {true, recordSteps{releaseStep}, broken},
		"a pod deleted before its delivery": {true, recordSteps{forgetStep}, broken},
		"a withdrawal that may yet land":    {true, recordSteps{withdrawStep}, whole},
		"a pod deleted after its delivery":  {true, recordSteps{deliverStep, forgetStep}, whole},
		"a pod deleted on its node":         {true, recordSteps{func(tx *Tx, r *api.Pod) { Forget(tx, r, "n") }}, whole},
		"an independent set":                {false, recordSteps{releaseStep}, whole},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, aNode("n", "cpu=3"))
			s.bindGang(test.atomic, []string{"first", "culprit", "slow"})
			s.step(s.pod("first"), deliverStep)
			s.step(s.pod("culprit"), test.steps...)
			expect(t, []string{s.recordState("first"), s.recordState("slow")}, test.want)
			expect(t, slices.Contains(s.eventReasons(), "first GangBroken"), slices.Equal(test.want, broken))
		})
	}
}

func TestALargeGangIsBrokenInSteps(t *testing.T) {
	s, names := newScene(t, aNode("n", "cpu=9")), strings.Fields("a b c d e f g h i")
	s.bindGang(true, names, annotating("bulk="+strings.Repeat("x", gangBytes/4)))
	release := func() Step {
		return decide(s, func(tx *Tx) Step { return Release(tx, s.pod("a"), api.ReasonDeliveryRefused, "no") })
	}
	expect(t, []Step{release(), release(), release()}, []Step{Partial, Done, Moot})
	for _, name := range names[1:] {
		expect(t, s.pod(name).Status.ClusterPod.Delivery, api.DeliveryReleasing)
	}
}

func TestMirrorNode(t *testing.T) {
	s := newScene(t, aHost("n", "cpu=1"))
	mirror := func(before, node *api.Host) bool {
		return decide(s, func(tx *Tx) bool { return MirrorNode(tx, "n", before, node) })
	}
	ordinary := s.world.Host("n")
	expect(t, mirror(ordinary, nil), true)
	expect(t, s.world.Host("n"), ordinary)

	expect(t, mirror(ordinary, aNode("n", "cpu=2")), true)
	taken := s.world.Host("n")
	expect(t, Mirrors(taken, aNode("n", "cpu=2000m")), true)
	expect(t, []bool{mirror(ordinary, aNode("n", "cpu=3")), mirror(nil, aNode("n", "cpu=3")), mirror(ordinary, nil)},
		[]bool{false, false, false})
	expect(t, s.world.Host("n"), taken)

	expect(t, mirror(taken, nil), true)
	expect(t, s.world.Host("n"), nil)
}
