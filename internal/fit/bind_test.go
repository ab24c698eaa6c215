package fit

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestHostChecks(t *testing.T) {
	web := api.HostPort{Port: 80}
	cordoned := func(h *api.Host) { h.Spec.Unschedulable = true }
	zoned := func(p *api.Pod) { p.Spec.HostSelector = selecting("zone=a") }
	tests := map[string]struct {
		host       *api.Host
		pod, other *api.Pod
		want       causeTypes
	}{
		"exact fit": {
			host: aHost("h", "cpu=2"), pod: aPod("a", "cpu=1500m"), other: aPod("o", "cpu=0.5", on("h")),
		},
		"one millicore too many": {
			host: aHost("h", "cpu=2"), pod: aPod("a", "cpu=1501m"), other: aPod("o", "cpu=0.5", on("h")),
			want: causeTypes{api.CauseInsufficientResource},
		},
		"unlisted resource": {
			host: aHost("h", ""), pod: aPod("a", "gpu=1"), want: causeTypes{api.CauseInsufficientResource},
		},
		"zero of an overfull one": {
			host: aHost("h", "cpu=1"), pod: aPod("a", "cpu=0"), other: aPod("o", "cpu=2", on("h")),
		},
		"pod count": {
			host: aHost("h", "pods=1"), pod: aPod("a", ""), other: aPod("o", "", on("h")),
			want: causeTypes{api.CauseInsufficientResource},
		},
		"sum beyond int64": {
			host: aHost("h", "x=7Ei"), pod: aPod("a", "x=7Ei"), other: aPod("o", "x=7Ei", on("h")),
			want: causeTypes{api.CauseInsufficientResource},
		},
		"finished pods hold none": {
			host: aHost("h", "cpu=1"), pod: aPod("a", "cpu=1"),
			other: aPod("o", "cpu=1", on("h"), func(p *api.Pod) { p.Status.Phase = api.PodFailed }),
		},
		"terminating pods hold all": {
			host: aHost("h", "cpu=1"), pod: aPod("a", "cpu=1"),
			other: aPod("o", "cpu=1", on("h"), func(p *api.Pod) { p.DeletionTimestamp = &metav1.Time{} }),
			want:  causeTypes{api.CauseInsufficientResource},
		},
		"other protocol": {
			host: aHost("h", ""), pod: aPod("a", "", listening(web)),
			other: aPod("o", "", on("h"), listening(api.HostPort{Port: 80, Protocol: corev1.ProtocolUDP})),
		},
		"other address": {
			host: aHost("h", ""), pod: aPod("a", "", listening(api.HostPort{Port: 80, HostIP: "127.0.0.1"})),
			other: aPod("o", "", on("h"), listening(api.HostPort{Port: 80, HostIP: "127.0.0.2"})),
		},
		"one address, two spellings": {
			host: aHost("h", ""), pod: aPod("a", "", listening(api.HostPort{Port: 80, HostIP: "::1"})),
			other: aPod("o", "", on("h"), listening(api.HostPort{Port: 80, HostIP: "0::0:1"})),
			want:  causeTypes{api.CauseHostPortConflict},
		},
		"all addresses wanted": {
			host: aHost("h", ""), pod: aPod("a", "", listening(web)),
			other: aPod("o", "", on("h"), listening(api.HostPort{Port: 80, HostIP: "127.0.0.1"})),
			want:  causeTypes{api.CauseHostPortConflict},
		},
		"all addresses held": {
			host: aHost("h", ""), pod: aPod("a", "", listening(api.HostPort{Port: 80, HostIP: "127.0.0.1"})),
			other: aPod("o", "", on("h"), listening(api.HostPort{Port: 80, HostIP: "0.0.0.0"})),
			want:  causeTypes{api.CauseHostPortConflict},
		},
		"selected": {
			host: aHost("h", "", func(h *api.Host) { h.Labels = pairs("zone=a") }), pod: aPod("a", "", zoned),
		},
		"tolerated": {
			host: aHost("h", "", tainted("gpu", api.TaintEffectNoExecute)), pod: aPod("a", "", tolerating("gpu", nil)),
		},
		"cordon tolerated": {
			host: aHost("h", "", cordoned), pod: aPod("a", "", tolerating(corev1.TaintNodeUnschedulable, nil)),
		},
		"cordon and its taint": {
			host: aHost("h", "", cordoned, tainted(corev1.TaintNodeUnschedulable, api.TaintEffectNoSchedule)),
			pod:  aPod("a", ""), want: causeTypes{api.CauseHostUnschedulable},
		},
		"condition taint": {
			host: aHost("h", "", tainted(corev1.TaintNodeNotReady, api.TaintEffectNoExecute)), pod: aPod("a", ""),
			want: causeTypes{api.CauseHostUnschedulable},
		},
		"no host": {
			host: aHost("elsewhere", ""), pod: aPod("a", "", using("c")),
			want: causeTypes{api.CauseHostNotFound, api.CauseClaimNotFound},
		},
		"every cause": {
			host: aHost("h", "", cordoned, tainted("gpu", api.TaintEffectNoSchedule)),
			pod:  aPod("a", "cpu=1 gpu=1", zoned, listening(web), using("c")), other: aPod("o", "", on("h"), listening(web)),
			want: causeTypes{
				api.CauseHostUnschedulable, api.CauseUntoleratedTaint, api.CauseHostSelectorMismatch,
				api.CauseInsufficientResource, api.CauseInsufficientResource, api.CauseHostPortConflict, api.CauseClaimNotFound,
			},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, test.host, test.pod)
			if test.other != nil {
				s.add(test.other)
			}
			screened := decide(s, func(tx *Tx) [][]Cause { return Screen(tx, aRequest("a", ""), []string{"h"}) })
			verdict := s.bind(aRequest("a", "h"))
			expect(t, typesOf(verdict.Causes), test.want)
			expect(t, screened[0], verdict.Causes)
			expect(t, Live(s.pod("a")), test.want == nil)
		})
	}
}

func TestInsufficientResourceNamesTheFigures(t *testing.T) {
	s := newScene(t, aHost("h", "memory=2Gi"), aPod("o", "memory=1536Mi", on("h")), aPod("a", "memory=1Gi"))
	expect(t, s.bind(aRequest("a", "h")).Causes[0].Message, `host "h" has too little memory: requested 1Gi, free 512Mi`)
}

func TestBindingMergesMetadataIntoACopy(t *testing.T) {
	pod := aPod("a", "", func(p *api.Pod) { p.Annotations, p.Labels = pairs("kept=1 won=pod"), pairs("app=a") })
	s := newScene(t, aHost("h", ""), pod)
	s.bind(aRequest("a", "h", annotating("won=binding new=2"), func(r *Request) { r.Labels = pairs("zone=z") }))
	expect(t, s.pod("a").Annotations, pairs("kept=1 won=binding new=2"))
	expect(t, s.pod("a").Labels, pairs("app=a zone=z"))
	expect(t, condition(s.pod("a").Status.Conditions, api.ConditionScheduled), "True Bound")
	expect(t, pod.Annotations, pairs("kept=1 won=pod"))
}

func TestOrderOfChecks(t *testing.T) {
	bound := func(p *api.Pod) { on("h")(p); p.Annotations = pairs("k=v") }
	wrongUID := func(r *Request) { r.Preconditions.UID = new(types.UID("other")) }
	wrongVersion := func(r *Request) { r.Preconditions.ResourceVersion = new("999") }
	done := func(p *api.Pod) { p.Status.Phase, p.DeletionTimestamp = api.PodSucceeded, &metav1.Time{} }
	tests := map[string]struct {
		pod     *api.Pod
		request Request
		want    causeTypes
	}{
		"missing": {aPod("b", ""), aRequest("a", "h"), causeTypes{api.CausePodNotFound}},
		"uid before all else": {
			aPod("a", "", bound, done), aRequest("a", "h", wrongUID), causeTypes{api.CausePreconditionFailed},
		},
		"state before retry": {
			aPod("a", "", bound, done), aRequest("a", "h"), causeTypes{api.CausePodFinished, api.CausePodTerminating},
		},
		"retry before version": {aPod("a", "", bound), aRequest("a", "h", annotating("k=v"), wrongVersion), nil},
		"other metadata": {
			aPod("a", "", bound), aRequest("a", "h", annotating("k=w")), causeTypes{api.CauseMetadataMismatch},
		},
		"absent is not empty": {
			aPod("a", "", bound), aRequest("a", "h", annotating("e=")), causeTypes{api.CauseMetadataMismatch},
		},
		"version before other host": {
			aPod("a", "", bound), aRequest("a", "g", wrongVersion), causeTypes{api.CausePreconditionFailed},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, aHost("h", ""), test.pod)
			test.request.Policy = api.FailAlways
			verdict := s.bind(test.request)
			expect(t, typesOf(verdict.Causes), test.want)
			expect(t, verdict.Result == api.ResultAlreadyBound, test.want == nil)
			expect(t, s.edited, 0)
		})
	}
}

func TestOversizedMergeVoidsTheWholeSet(t *testing.T) {
	half := strings.Repeat("x", 150<<10)
	s := newScene(t, aHost("h", ""), aPod("a", ""), aPod("b", "", func(p *api.Pod) { p.Annotations = pairs("k=" + half) }))
	verdicts := s.bindSet(Set{Requests: []Request{aRequest("a", "h"), aRequest("b", "h", annotating("l="+half))}})
	expect(t, verdicts[1].Invalid[0].Field, "metadata.annotations")
	expect(t, s.edited, 0)
	expect(t, s.bind(aRequest("b", "h", annotating("k=y"+half))).Result, api.ResultBound)
}

func TestFailurePolicy(t *testing.T) {
	hosts := []string{"unfit", "full", "mismatch"}
	for p, want := range map[api.FailurePolicy][]bool{
		"": {true, false, false}, api.FailOnUnfit: {true, false, false}, api.FailAlways: {true, true, true},
		api.FailNever: {false, false, false},
	} {
		for i, host := range hosts {
			t.Run(string(p)+"/"+host, func(t *testing.T) {
				pod := aPod("a", "cpu=1")
				if host == "mismatch" {
					on("first")(pod)
				}
				s := newScene(t, aHost("unfit", "cpu=1", tainted("t", api.TaintEffectNoSchedule)), aHost("full", ""), pod)
				verdict := s.bind(aRequest("a", host, policy(p), annotating("k=v")))
				expect(t, verdict.Failure != "", want[i])
				if !want[i] {
					expect(t, s.edited, 0)
					return
				}
				got := s.pod("a")
				expect(t, []string{string(got.Status.Phase), got.Status.Reason, got.Spec.Host, got.Annotations["k"]},
					[]string{"Failed", "HostAssignmentFailed", pod.Spec.Host, ""})
				expect(t, condition(got.Status.Conditions, api.ConditionScheduled), "False Conflict")
				expect(t, s.world.Allocated("first"), nil)
			})
		}
	}
}

func TestSets(t *testing.T) {
	requests := []Request{aRequest("a", "h"), aRequest("b", "h"), aRequest("c", "tainted"), aRequest("ghost", "h")}
	want := []causeTypes{nil, {api.CauseInsufficientResource}, {api.CauseUntoleratedTaint}, {api.CausePodNotFound}}
	for atomic, phases := range map[bool][]api.PodPhase{
		true:  {api.PodPending, api.PodPending, api.PodPending},
		false: {api.PodBound, api.PodPending, api.PodFailed},
	} {
		s := newScene(t, aHost("h", "cpu=3"), aHost("tainted", "", tainted("t", api.TaintEffectNoSchedule)),
			aPod("a", "cpu=2"), aPod("b", "cpu=2"), aPod("c", ""))
		for i, verdict := range s.bindSet(Set{Name: "job", Atomic: atomic, Requests: requests}) {
			expect(t, typesOf(verdict.Causes), want[i])
		}
		expect(t, []api.PodPhase{s.pod("a").Status.Phase, s.pod("b").Status.Phase, s.pod("c").Status.Phase}, phases)
		expect(t, s.pod("a").Status.BindingSet, "")
	}
	s := newScene(t, aHost("h", ""), aPod("a", ""), aPod("b", ""))
	s.bindSet(Set{Name: "job", Atomic: true, Requests: requests[:2]})
	expect(t, []string{s.pod("a").Status.BindingSet, s.pod("b").Status.BindingSet}, []string{"job", "job"})
}

func TestTaintEffects(t *testing.T) {
	for effect, want := range map[api.TaintEffect][3]bool{
		api.TaintEffectPreferNoSchedule:  {false, false, false},
		api.TaintEffectNoSchedule:        {true, false, false},
		api.TaintEffectNoScheduleNoAdmit: {true, true, false},
		api.TaintEffectNoExecute:         {true, true, true},
	} {
		t.Run(string(effect), func(t *testing.T) {
			s := newScene(t, aHost("h", "", tainted("t", effect)), aPod("binding", ""), aPod("live", "", on("h")))
			s.bind(aRequest("binding", "h"))
			s.do(func(tx *Tx) { Admit(tx, aPod("direct", "", func(p *api.Pod) { p.Spec.Host = "h" })) })
			refusedAtOnce := Finished(s.pod("direct"))
			s.settle()
			expect(t, [3]bool{Finished(s.pod("binding")), refusedAtOnce, Finished(s.pod("live"))}, want)
		})
	}
}

func TestRefusedAdmissionHoldsNothing(t *testing.T) {
	s := newScene(t, aHost("h", "cpu=1", tainted("t", api.TaintEffectNoScheduleNoAdmit)))
	admit := func(tx *Tx) Answer[*api.Pod] {
		return Admit(tx, aPod("a", "cpu=2", func(p *api.Pod) { p.Spec.Host = "h" }))
	}
	status := decide(s, admit).Object.Status
	expect(t, status.Reason, "UntoleratedTaint")
	expect(t, strings.Contains(status.Message, "InsufficientResource"), true)
	expect(t, s.world.Allocated("h"), nil)
	expect(t, s.eventReasons(), []string{"a UntoleratedTaint"})
	expect(t, decide(s, admit).Objection, AlreadyExists)
}

func TestTolerationSeconds(t *testing.T) {
	s := newScene(t, aHost("h", ""), aPod("early", "", tolerating("t", new(int64(60)))),
		aPod("late", "", tolerating("t", new(int64(60)))),
		aPod("forever", "", tolerating("t", new(int64(1))), tolerating("", nil)),
		aPod("huge", "", tolerating("t", new(int64(1<<62)))))
	for _, pod := range []string{"early", "forever", "huge"} {
		s.bind(aRequest(pod, "h"))
	}
	s.now = s.now.Add(time.Hour)
	added := s.now
	change(s, HostKey("h"), func(h *api.Host) {
		h.Spec.Taints = []api.Taint{{Key: "t", Effect: api.TaintEffectNoExecute, TimeAdded: &metav1.Time{Time: added}}}
	})
	s.now = added.Add(30 * time.Second)
	s.bind(aRequest("late", "h"))
	expect(t, decide(s, func(tx *Tx) time.Time { return Sync(tx, PodKey(ns, "early")) }), added.Add(61*time.Second))
	for _, step := range []struct {
		after   time.Duration
		evicted []string
	}{
		{60 * time.Second, nil}, {61 * time.Second, []string{"early Evicted"}},
		{1000 * time.Hour, []string{"early Evicted", "late Evicted"}},
	} {
		s.now = added.Add(step.after)
		s.settle()
		expect(t, s.eventReasons(), step.evicted)
	}
}

func TestPodsStillCountWhenTheirHostComesBack(t *testing.T) {
	s := newScene(t, aHost("h", "cpu=1"), aPod("o", "cpu=1", on("h")), aPod("a", "cpu=1"))
	s.world.Set(HostKey("h"), nil)
	s.settle()
	s.add(aHost("h", "cpu=1"))
	expect(t, typesOf(s.bind(aRequest("a", "h")).Causes), causeTypes{api.CauseInsufficientResource})
	s.settle()
	expect(t, s.world.Host("h").Status.Allocated, amounts("cpu=1 pods=1"))
}
