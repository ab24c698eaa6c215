package fit_test

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/fit/host"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestHostChecks(t *testing.T) {
	web := api.HostPort{Port: 80}
	cordoned := func(h *api.Host) { h.Spec.Unschedulable = true }
	zoned := func(p *api.Pod) { p.Spec.HostSelector = Selecting("zone=a") }
	tests := map[string]struct {
		host       *api.Host
		pod, other *api.Pod
		want       CauseTypes
	}{
		"exact fit": {
			host: AHost("h", "cpu=2"), pod: APod("a", "cpu=1500m"), other: APod("o", "cpu=0.5", On("h")),
		},
		"one millicore too many": {
			host: AHost("h", "cpu=2"), pod: APod("a", "cpu=1501m"), other: APod("o", "cpu=0.5", On("h")),
			want: CauseTypes{api.CauseInsufficientResource},
		},
		"unlisted resource": {
			host: AHost("h", ""), pod: APod("a", "gpu=1"), want: CauseTypes{api.CauseInsufficientResource},
		},
		"zero of an overfull one": {
			host: AHost("h", "cpu=1"), pod: APod("a", "cpu=0"), other: APod("o", "cpu=2", On("h")),
		},
		"pod count": {
			host: AHost("h", "pods=1"), pod: APod("a", ""), other: APod("o", "", On("h")),
			want: CauseTypes{api.CauseInsufficientResource},
		},
		"sum beyond int64": {
			host: AHost("h", "x=7Ei"), pod: APod("a", "x=7Ei"), other: APod("o", "x=7Ei", On("h")),
			want: CauseTypes{api.CauseInsufficientResource},
		},
		"finished pods hold none": {
			host: AHost("h", "cpu=1"), pod: APod("a", "cpu=1"),
			other: APod("o", "cpu=1", On("h"), func(p *api.Pod) { p.Status.Phase = api.PodFailed }),
		},
		"terminating pods hold all": {
			host: AHost("h", "cpu=1"), pod: APod("a", "cpu=1"),
			other: APod("o", "cpu=1", On("h"), func(p *api.Pod) { p.DeletionTimestamp = &metav1.Time{} }),
			want:  CauseTypes{api.CauseInsufficientResource},
		},
		"other protocol": {
			host: AHost("h", ""), pod: APod("a", "", Listening(web)),
			other: APod("o", "", On("h"), Listening(api.HostPort{Port: 80, Protocol: corev1.ProtocolUDP})),
		},
		"other address": {
			host: AHost("h", ""), pod: APod("a", "", Listening(api.HostPort{Port: 80, HostIP: "127.0.0.1"})),
			other: APod("o", "", On("h"), Listening(api.HostPort{Port: 80, HostIP: "127.0.0.2"})),
		},
		"one address, two spellings": {
			host: AHost("h", ""), pod: APod("a", "", Listening(api.HostPort{Port: 80, HostIP: "::1"})),
			other: APod("o", "", On("h"), Listening(api.HostPort{Port: 80, HostIP: "0::0:1"})),
			want:  CauseTypes{api.CauseHostPortConflict},
		},
		"all addresses wanted": {
			host: AHost("h", ""), pod: APod("a", "", Listening(web)),
			other: APod("o", "", On("h"), Listening(api.HostPort{Port: 80, HostIP: "127.0.0.1"})),
			want:  CauseTypes{api.CauseHostPortConflict},
		},
		"all addresses held": {
			host: AHost("h", ""), pod: APod("a", "", Listening(api.HostPort{Port: 80, HostIP: "127.0.0.1"})),
			other: APod("o", "", On("h"), Listening(api.HostPort{Port: 80, HostIP: "0.0.0.0"})),
			want:  CauseTypes{api.CauseHostPortConflict},
		},
		"selected": {
			host: AHost("h", "", func(h *api.Host) { h.Labels = Pairs("zone=a") }), pod: APod("a", "", zoned),
		},
		"tolerated": {
			host: AHost("h", "", Tainted("gpu", api.TaintEffectNoExecute)), pod: APod("a", "", Tolerating("gpu", nil)),
		},
		"cordon tolerated": {
			host: AHost("h", "", cordoned), pod: APod("a", "", Tolerating(corev1.TaintNodeUnschedulable, nil)),
		},
		"cordon and its taint": {
			host: AHost("h", "", cordoned, Tainted(corev1.TaintNodeUnschedulable, api.TaintEffectNoSchedule)),
			pod:  APod("a", ""), want: CauseTypes{api.CauseHostUnschedulable},
		},
		"condition taint": {
			host: AHost("h", "", Tainted(corev1.TaintNodeNotReady, api.TaintEffectNoExecute)), pod: APod("a", ""),
			want: CauseTypes{api.CauseHostUnschedulable},
		},
		"no host": {
			host: AHost("elsewhere", ""), pod: APod("a", "", Using("c")),
			want: CauseTypes{api.CauseHostNotFound, api.CauseClaimNotFound},
		},
		"every cause": {
			host: AHost("h", "", cordoned, Tainted("gpu", api.TaintEffectNoSchedule)),
			pod:  APod("a", "cpu=1 gpu=1", zoned, Listening(web), Using("c")), other: APod("o", "", On("h"), Listening(web)),
			want: CauseTypes{
				api.CauseHostUnschedulable, api.CauseUntoleratedTaint, api.CauseHostSelectorMismatch,
				api.CauseInsufficientResource, api.CauseInsufficientResource, api.CauseHostPortConflict, api.CauseClaimNotFound,
			},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := NewScene(t, test.host, test.pod)
			if test.other != nil {
				s.Add(test.other)
			}
			screened := Decide(s, func(tx *world.Tx) []fit.Screening {
				return fit.Screen(tx, ARequest("a", ""), []fit.Question{{Host: "h"}})
			})
			verdict := s.Bind(ARequest("a", "h"))
			Expect(t, TypesOf(verdict.Causes), test.want)
			Expect(t, screened[0].Causes, verdict.Causes)
			Expect(t, world.Live(s.Pod("a")), test.want == nil)
		})
	}
}

func TestInsufficientResourceNamesTheFigures(t *testing.T) {
	s := NewScene(t, AHost("h", "memory=2Gi"), APod("o", "memory=1536Mi", On("h")), APod("a", "memory=1Gi"))
	Expect(t, s.Bind(ARequest("a", "h")).Causes[0].Message, `host "h" has too little memory: requested 1Gi, free 512Mi`)
}

func TestBindingMergesMetadataIntoACopy(t *testing.T) {
	pod := APod("a", "", func(p *api.Pod) { p.Annotations, p.Labels = Pairs("kept=1 won=pod"), Pairs("app=a") })
	s := NewScene(t, AHost("h", ""), pod)
	s.Bind(ARequest("a", "h", Annotating("won=binding new=2"), func(r *fit.Request) { r.Labels = Pairs("zone=z") }))
	Expect(t, s.Pod("a").Annotations, Pairs("kept=1 won=binding new=2"))
	Expect(t, s.Pod("a").Labels, Pairs("app=a zone=z"))
	Expect(t, Condition(s.Pod("a").Status.Conditions, api.ConditionScheduled), "True Bound")
	Expect(t, pod.Annotations, Pairs("kept=1 won=pod"))
}

func TestOrderOfChecks(t *testing.T) {
	bound := func(p *api.Pod) { On("h")(p); p.Annotations = Pairs("k=v") }
	wrongUID := func(r *fit.Request) { r.Preconditions.UID = new(types.UID("other")) }
	wrongVersion := func(r *fit.Request) { r.Preconditions.ResourceVersion = new("999") }
	done := func(p *api.Pod) { p.Status.Phase, p.DeletionTimestamp = api.PodSucceeded, &metav1.Time{} }
	tests := map[string]struct {
		pod     *api.Pod
		request fit.Request
		want    CauseTypes
	}{
		"missing": {APod("b", ""), ARequest("a", "h"), CauseTypes{api.CausePodNotFound}},
		"uid before all else": {
			APod("a", "", bound, done), ARequest("a", "h", wrongUID), CauseTypes{api.CausePreconditionFailed},
		},
		"state before retry": {
			APod("a", "", bound, done), ARequest("a", "h"), CauseTypes{api.CausePodFinished, api.CausePodTerminating},
		},
		"retry before version": {APod("a", "", bound), ARequest("a", "h", Annotating("k=v"), wrongVersion), nil},
		"other metadata": {
			APod("a", "", bound), ARequest("a", "h", Annotating("k=w")), CauseTypes{api.CauseMetadataMismatch},
		},
		"absent is not empty": {
			APod("a", "", bound), ARequest("a", "h", Annotating("e=")), CauseTypes{api.CauseMetadataMismatch},
		},
		"version before other host": {
			APod("a", "", bound), ARequest("a", "g", wrongVersion), CauseTypes{api.CausePreconditionFailed},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := NewScene(t, AHost("h", ""), test.pod)
			test.request.Policy = api.FailAlways
			verdict := s.Bind(test.request)
			Expect(t, TypesOf(verdict.Causes), test.want)
			Expect(t, verdict.Result == api.ResultAlreadyBound, test.want == nil)
			Expect(t, s.Edited, 0)
		})
	}
}

func TestOversizedMergeVoidsTheWholeSet(t *testing.T) {
	half := strings.Repeat("x", 150<<10)
	s := NewScene(t, AHost("h", ""), APod("a", ""), APod("b", "", func(p *api.Pod) { p.Annotations = Pairs("k=" + half) }))
	verdicts := s.BindSet(fit.Set{Requests: []fit.Request{ARequest("a", "h"), ARequest("b", "h", Annotating("l="+half))}})
	Expect(t, verdicts[1].Invalid[0].Field, "metadata.annotations")
	Expect(t, s.Edited, 0)
	Expect(t, s.Bind(ARequest("b", "h", Annotating("k=y"+half))).Result, api.ResultBound)
}

func TestFailurePolicy(t *testing.T) {
	hosts := []string{"unfit", "full", "mismatch"}
	for p, want := range map[api.FailurePolicy][]bool{
		"": {true, false, false}, api.FailOnUnfit: {true, false, false}, api.FailAlways: {true, true, true},
		api.FailNever: {false, false, false},
	} {
		for i, target := range hosts {
			t.Run(string(p)+"/"+target, func(t *testing.T) {
				pod := APod("a", "cpu=1")
				if target == "mismatch" {
					On("first")(pod)
				}
				s := NewScene(t, AHost("unfit", "cpu=1", Tainted("t", api.TaintEffectNoSchedule)), AHost("full", ""), pod)
				verdict := s.Bind(ARequest("a", target, Policy(p), Annotating("k=v")))
				Expect(t, verdict.Failure != "", want[i])
				if !want[i] {
					Expect(t, s.Edited, 0)
					return
				}
				got := s.Pod("a")
				Expect(t, []string{string(got.Status.Phase), got.Status.Reason, got.Spec.Host, got.Annotations["k"]},
					[]string{"Failed", "HostAssignmentFailed", pod.Spec.Host, ""})
				Expect(t, Condition(got.Status.Conditions, api.ConditionScheduled), "False Conflict")
				Expect(t, host.Allocated(s.World, "first"), nil)
			})
		}
	}
}

func TestSets(t *testing.T) {
	requests := []fit.Request{ARequest("a", "h"), ARequest("b", "h"), ARequest("c", "tainted"), ARequest("ghost", "h")}
	want := []CauseTypes{nil, {api.CauseInsufficientResource}, {api.CauseUntoleratedTaint}, {api.CausePodNotFound}}
	for atomic, phases := range map[bool][]api.PodPhase{
		true:  {api.PodPending, api.PodPending, api.PodPending},
		false: {api.PodBound, api.PodPending, api.PodFailed},
	} {
		s := NewScene(t, AHost("h", "cpu=3"), AHost("tainted", "", Tainted("t", api.TaintEffectNoSchedule)),
			APod("a", "cpu=2"), APod("b", "cpu=2"), APod("c", ""))
		for i, verdict := range s.BindSet(fit.Set{Name: "job", Atomic: atomic, Requests: requests}) {
			Expect(t, TypesOf(verdict.Causes), want[i])
		}
		Expect(t, []api.PodPhase{s.Pod("a").Status.Phase, s.Pod("b").Status.Phase, s.Pod("c").Status.Phase}, phases)
		Expect(t, s.Pod("a").Status.BindingSet, "")
	}
	s := NewScene(t, AHost("h", ""), APod("a", ""), APod("b", ""))
	s.BindSet(fit.Set{Name: "job", Atomic: true, Requests: requests[:2]})
	Expect(t, []string{s.Pod("a").Status.BindingSet, s.Pod("b").Status.BindingSet}, []string{"job", "job"})
}

func TestTaintEffects(t *testing.T) {
	for effect, want := range map[api.TaintEffect][3]bool{
		api.TaintEffectPreferNoSchedule:  {false, false, false},
		api.TaintEffectNoSchedule:        {true, false, false},
		api.TaintEffectNoScheduleNoAdmit: {true, true, false},
		api.TaintEffectNoExecute:         {true, true, true},
	} {
		t.Run(string(effect), func(t *testing.T) {
			s := NewScene(t, AHost("h", "", Tainted("t", effect)), APod("binding", ""), APod("live", "", On("h")))
			s.Bind(ARequest("binding", "h"))
			s.Do(func(tx *world.Tx) { fit.Admit(tx, APod("direct", "", func(p *api.Pod) { p.Spec.Host = "h" })) })
			refusedAtOnce := world.Finished(s.Pod("direct"))
			s.Settle()
			Expect(t, [3]bool{world.Finished(s.Pod("binding")), refusedAtOnce, world.Finished(s.Pod("live"))}, want)
		})
	}
}

func TestRefusedAdmissionHoldsNothing(t *testing.T) {
	s := NewScene(t, AHost("h", "cpu=1", Tainted("t", api.TaintEffectNoScheduleNoAdmit)))
	admit := func(tx *world.Tx) world.Answer[*api.Pod] {
		return fit.Admit(tx, APod("a", "cpu=2", func(p *api.Pod) { p.Spec.Host = "h" }))
	}
	status := Decide(s, admit).Object.Status
	Expect(t, status.Reason, "UntoleratedTaint")
	Expect(t, strings.Contains(status.Message, "InsufficientResource"), true)
	Expect(t, host.Allocated(s.World, "h"), nil)
	Expect(t, s.EventReasons(), []string{"a UntoleratedTaint"})
	Expect(t, Decide(s, admit).Objection, world.AlreadyExists)
}

func TestTolerationSeconds(t *testing.T) {
	s := NewScene(t, AHost("h", ""), APod("early", "", Tolerating("t", new(int64(60)))),
		APod("late", "", Tolerating("t", new(int64(60)))),
		APod("forever", "", Tolerating("t", new(int64(1))), Tolerating("", nil)),
		APod("huge", "", Tolerating("t", new(int64(1<<62)))))
	for _, pod := range []string{"early", "forever", "huge"} {
		s.Bind(ARequest(pod, "h"))
	}
	s.Now = s.Now.Add(time.Hour)
	added := s.Now
	Change(s, world.HostKey("h"), func(h *api.Host) {
		h.Spec.Taints = []api.Taint{{Key: "t", Effect: api.TaintEffectNoExecute, TimeAdded: &metav1.Time{Time: added}}}
	})
	s.Now = added.Add(30 * time.Second)
	s.Bind(ARequest("late", "h"))
	Expect(t, Decide(s, func(tx *world.Tx) time.Time { return fit.Sync(tx, world.PodKey(NS, "early")) }),
		added.Add(61*time.Second))
	for _, step := range []struct {
		after   time.Duration
		evicted []string
	}{
		{60 * time.Second, nil}, {61 * time.Second, []string{"early Evicted"}},
		{1000 * time.Hour, []string{"early Evicted", "late Evicted"}},
	} {
		s.Now = added.Add(step.after)
		s.Settle()
		Expect(t, s.EventReasons(), step.evicted)
	}
}

func TestPodsStillCountWhenTheirHostComesBack(t *testing.T) {
	s := NewScene(t, AHost("h", "cpu=1"), APod("o", "cpu=1", On("h")), APod("a", "cpu=1"))
	s.World.Set(world.HostKey("h"), nil)
	s.Settle()
	s.Add(AHost("h", "cpu=1"))
	Expect(t, TypesOf(s.Bind(ARequest("a", "h")).Causes), CauseTypes{api.CauseInsufficientResource})
	Expect(t, host.Misreporting(s.World), []string{"h"})
	s.Do(func(tx *world.Tx) { host.Report(tx, "h") })
	Expect(t, s.World.Host("h").Status.Allocated, Amounts("cpu=1 pods=1"))
}

func TestOnlyForBerthsOwnPodsIsTheIPv6WildcardEveryAddress(t *testing.T) {
	wildcard, v4 := Listening(api.HostPort{Port: 53, HostIP: "::"}), Listening(api.HostPort{Port: 53, HostIP: "10.0.0.1"})
	conflict := CauseTypes{api.CauseHostPortConflict}
	s := NewScene(t, AHost("h", ""), APod("a", "", On("h"), wildcard), APod("b", "", v4), ANode("n", ""))
	Expect(t, TypesOf(s.Bind(ARequest("b", "h")).Causes), conflict)

	bind := func(name string, listening func(*api.Pod)) CauseTypes {
		pod := AClusterPod(name, "", func(p *constraint.ClusterPod) { listening(p.Pod) })
		return TypesOf(s.Bind(AClusterRequest(pod, "n")).Causes)
	}
	Expect(t, []CauseTypes{bind("x", wildcard), bind("y", v4), bind("z", wildcard)}, []CauseTypes{nil, nil, conflict})
}
