package audit

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// writer places pods of one to three CPUs by a view that lags. Its writes take a while too.
type writer struct {
	name string
	// believes is how many CPUs it takes a node to have.
	believes int
	kinds    map[Kind]int
}

type placement struct {
	by         *writer
	pod        *constraint.ClusterPod
	node       string
	cpus       int
	sent, seen time.Time
}

// simulate has writers fill ten nodes of eight CPUs under audit.
func simulate(t *testing.T, seed uint64, writers ...*writer) {
	s, random, a := NewScene(t), rand.New(rand.NewPCG(seed, 0)), newActivity()
	for i := range 10 {
		s.Add(ANode(fmt.Sprint("n", i), "cpu=8"))
	}
	within := func(d time.Duration) time.Time { return s.Now.Add(time.Duration(random.Int64N(int64(d)))) }
	var all []*placement
	for step := range 600 {
		s.Now = s.Now.Add(time.Duration(random.IntN(300)) * time.Millisecond)
		next := &placement{
			by: writers[random.IntN(len(writers))], node: fmt.Sprint("n", random.IntN(10)), cpus: 1 + random.IntN(3),
			sent: within(2 * time.Second),
		}
		used := next.cpus
		for _, p := range all {
			if p.node == next.node && (p.by == next.by || !p.seen.IsZero() && p.seen.Before(s.Now)) {
				used += p.cpus
			}
		}
		if used <= next.by.believes && step < 500 {
			next.pod, all = AClusterPod(fmt.Sprint("p", step), fmt.Sprint("cpu=", next.cpus)), append(all, next)
		}
		for _, p := range all {
			if p.seen.IsZero() && p.sent.Before(s.Now) {
				p.seen = within(2 * time.Second)
				p.by.kinds[land(s, a, p)]++
			}
		}
	}
}

func land(s *Scene, a *activity, p *placement) Kind {
	guard := &fit.Guarded{Audit: true, Scheduler: p.by.name, Since: a.write(p.by.name, p.pod, s.Now)}
	verdict := s.BindSet(fit.Set{Requests: []fit.Request{AClusterRequest(p.pod, p.node)}, Guard: guard})[0]
	seen := world.HoldingOf(p.pod.Pod)
	seen.Host, seen.Source, seen.Since = p.node, world.Seen, s.Now.Unix()
	s.World.SeePod(seen.UID, seen)
	kind, _, _ := Classify(Evidence{Causes: verdict.Causes, Rivalry: verdict.Rivalry, OthersActive: true})
	return kind
}

func TestSchedulersThatRaceNeverDisagreeAndAnOverfillerDoes(t *testing.T) {
	races := 0
	for seed := range uint64(50) {
		for _, overfiller := range []bool{false, true} {
			writers := []*writer{{"a", 8, map[Kind]int{}}, {"b", 8, map[Kind]int{}}}
			if overfiller {
				writers = append(writers, &writer{"packer", 24, map[Kind]int{}})
			}
			simulate(t, seed, writers...)
			for _, w := range writers {
				if races += w.kinds[Race]; (w.kinds[Disagreement] > 0) != (w.believes > 8) {
					t.Errorf("seed %d: %s has %v", seed, w.name, w.kinds)
				}
			}
		}
	}
	Expect(t, races > 100, true)
}

func TestWhatExplainsACause(t *testing.T) {
	of := func(cause metav1.CauseType) []world.Cause { return world.Because(cause, "") }
	for want, cases := range map[Kind][]Evidence{
		Moot: {{Causes: of(api.CausePodNotFound)}, {Causes: of(api.CauseHostMismatch)}},
		Race: {
			{Causes: of(api.CauseUntoleratedTaint), NodeChanged: true},
			{Causes: of(api.CauseTopologySpreadViolated), OthersActive: true},
			{Causes: []world.Cause{{Type: api.CauseInsufficientResource, ByNominee: true}}},
		},
		Disagreement: {
			{Causes: of(api.CauseUntoleratedTaint), OthersActive: true},
			{Causes: of(api.CauseTopologySpreadViolated)},
			{Causes: []world.Cause{{Type: api.CausePodAntiAffinityConflict, Unsettled: true}}, OthersActive: true},
		},
	} {
		for _, e := range cases {
			if kind, _, _ := Classify(e); kind != want {
				t.Errorf("%+v is a %s, and not a %s", e, kind, want)
			}
		}
	}
}

func TestOnlyThePodsThatASpreadSelectsExplainIt(t *testing.T) {
	web, now := map[string]string{"app": "web"}, time.Now()
	pod := AClusterPod("web", "", func(p *constraint.ClusterPod) {
		p.Spec = &corev1.PodSpec{TopologySpreadConstraints: []corev1.TopologySpreadConstraint{
			{LabelSelector: &metav1.LabelSelector{MatchLabels: web}},
		}}
	})
	for name, c := range map[string]struct {
		move
		want bool
	}{
		"a rival's pod":        {move{now, "rival", pod.Pod.Namespace, web}, true},
		"a departure":          {move{now, "", pod.Pod.Namespace, web}, true},
		"a node":               {move{at: now}, true},
		"its own pod":          {move{now, "packer", pod.Pod.Namespace, web}, false},
		"another application":  {move{now, "rival", pod.Pod.Namespace, nil}, false},
		"another namespace":    {move{now, "rival", "other", web}, false},
		"one that it has seen": {move{now.Add(-time.Minute), "rival", pod.Pod.Namespace, web}, false},
	} {
		var latest moves
		latest.add(c.move)
		Expect(t, fmt.Sprint(name, latest.concern(pod, "packer", now.Add(-watchLag))), fmt.Sprint(name, c.want))
	}
}

func TestASchedulerKnowsItsOwnAllocationsAndOldOnes(t *testing.T) {
	a, now := newActivity(), time.Now()
	a.allocate("first", "claim", now)
	Expect(t, []bool{a.knows("first", "claim"), a.knows("second", "claim")}, []bool{true, false})
	a.forget(now.Add(time.Hour))
	Expect(t, a.knows("second", "claim"), true)
}

func TestAnotherUserUnderTheSameSchedulerNameIsARival(t *testing.T) {
	for user, want := range map[string]Kind{"tool": Race, "scheduler": Disagreement} {
		s := NewScene(t, ANode("n", "cpu=1"))
		bind := func(name, user string) fit.Verdict {
			guard := &fit.Guarded{Audit: true, Scheduler: "default", Writer: "default//" + user, Since: s.Now}
			return s.BindSet(fit.Set{Requests: []fit.Request{AClusterRequest(AClusterPod(name, "cpu=1"), "n")}, Guard: guard})[0]
		}
		bind("first", user)
		verdict := bind("second", "scheduler")
		kind, _, _ := Classify(Evidence{Causes: verdict.Causes, Rivalry: verdict.Rivalry})
		Expect(t, kind, want)
	}
}
