package queue

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestWhoIsPreempted(t *testing.T) {
	const host = corev1.LabelHostname
	one := func(cpu string) gang { return aGang("g", cpu, 5, "") }
	for name, c := range map[string]struct {
		gangs []gang
		want  string
	}{
		"the lowest": {[]gang{aGang("low", "2", 1, "b"), aGang("middle", "2", 2, "a"), one("2")}, "placed low0"},
		"the fewest": {[]gang{aGang("pair", "1", 1, "a", "a"), aGang("one", "2", 1, "b"), one("2")}, "placed one0"},
		"no more than it needs": {
			[]gang{aGang("x", "1", 1, "a"), aGang("y", "1", 1, "a"), aGang("z", "1", 1, "b"), one("2")}, "placed z0",
		},
		"not what a budget protects": {
			[]gang{aGang("low", "2", 1, "a").with(labelled("protected=yes")), aGang("middle", "2", 2, "b"), one("2")},
			"placed middle0",
		},
		"unless it must": {
			[]gang{aGang("low", "2", 1, "a").with(labelled("protected=yes")), aGang("peer", "2", 5, "b"), one("2")},
			"placed low0",
		},
		"and then as few of those as it can": {[]gang{
			aGang("x", "1", 1, "a").with(labelled("protected=yes")), aGang("y", "1", 1, "a").with(labelled("protected=yes")),
			aGang("middle", "2", 2, "b"), aGang("g", "1", 5, "", "", ""),
		}, "placed middle0 y0"},
		"another gang whole": {
			[]gang{aGang("pair", "1", 1, "a", "b"), aGang("peer", "1", 5, "b"), one("2")}, "placed pair0 pair1",
		},
		"one gang rather than two": {[]gang{
			aGang("p", "1", 1, "a", "b"), aGang("q", "1", 1, "b", "a"), aGang("g", "1", 5, "", "").with(listening),
		}, "placed q0 q1"},
		"a pod above the minimum first, and singly": {[]gang{
			aGang("elastic", "1", 1, "a", "a", "b").with(minimum(2)), aGang("lone", "1", 1, "b"), one("1"),
		}, "placed elastic2"},
		"and with its gang, if that must go": {[]gang{
			aGang("elastic", "1", 1, "a", "a", "b").with(minimum(2)), aGang("peer", "1", 5, "b"), one("2"),
		}, "placed elastic0 elastic1 elastic2"},
		"no static pod": {[]gang{aGang("x", "2", 1, "a").with(static), aGang("y", "2", 2, "b"), one("2")}, "placed y0"},
		"no daemon": {[]gang{
			aGang("x", "1", 1, "a"), aGang("y", "1", 1, "a").with(daemon), aGang("z", "2", 5, "b"), one("1"),
		}, "placed x0"},
		"no peer":                      {[]gang{aGang("peer", "1", 5, "a", "b"), one("2")}, unschedulable},
		"nobody if it may not":         {[]gang{aGang("x", "1", 1, "a", "b"), one("2").with(peaceful)}, unschedulable},
		"nobody if that is not enough": {[]gang{aGang("x", "1", 1, "a"), aGang("g", "2", 5, "", "", "")}, unschedulable},
		"for a host port": {[]gang{
			aGang("x", "100m", 1, "a").with(listening), aGang("y", "100m", 1, "a"), aGang("g", "1", 5, "", "").with(listening),
		}, "placed x0"},
		"for anti-affinity, on another node": {[]gang{
			aGang("x", "100m", 1, "b").with(labelled("noisy=yes")), aGang("y", "100m", 1, "b"),
			one("1").with(avoiding("noisy=yes", "zone"), selecting(host+"=a")),
		}, "placed x0"},
		"not the pod that it must be near": {[]gang{
			aGang("x", "1", 1, "a").with(labelled("role=cache")), aGang("y", "1", 2, "a"),
			one("1").with(near("role=cache", host)),
		}, "placed y0"},
		"nobody for a plan that rests on a pod which only waits": {[]gang{
			aGang("x", "1", 1, "a"), aGang("y", "1", 1, "a"), aGang("z", "2", 9, "b"),
			aGang("high", "2", 9, "").with(peaceful, labelled("role=cache"), selecting(host+"=b")),
			one("1").with(near("role=cache", "zone")),
		}, unschedulable},
		"nobody for room that is coming free": {[]gang{
			aGang("x", "2", 1, "a"),
			aGang("y", "2", 9, "b").with(overstays(0)),
			one("2"),
		}, unschedulable},
		"nobody for room that is only kept": {[]gang{
			aGang("x", "1", 0, "a"), aGang("y", "1", 1, "a"), aGang("z", "2", 1, "b"),
			aGang("high", "1", 9, "").with(peaceful, selecting(host+"=a")), one("1"),
		}, "placed x0"},
		"not on a node that a higher gang needs whole": {[]gang{
			aGang("x", "2", 0, "a"), aGang("z", "2", 1, "b"),
			aGang("high", "2", 9, "").with(peaceful, selecting(host+"=a")), one("1"),
		}, "placed z0"},
		"what is kept for a higher gang stays so": {[]gang{
			aGang("x", "1", 0, "a"), aGang("z", "2", 9, "b"), aGang("high", "1", 9, "", "").with(peaceful), one("1"),
		}, queued},
		"what is kept for a lower gang is taken first": {[]gang{aGang("x", "2", 0, "a").with(minimum(2)), one("1")}, placed},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, "")
			w.node("a", "2", "zone=z")
			w.node("b", "2", "zone=z")
			w.budgets = []*policyv1.PodDisruptionBudget{{
				ObjectMeta: metav1.ObjectMeta{Namespace: "ns"},
				Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: pairs("protected=yes")}},
			}}
			expect(t, w.add(c.gangs...).pass()["g"], c.want)
		})
	}
}

func TestNobodyIsPreemptedWithoutTheRight(t *testing.T) {
	w := nodesOf(t, "2").add(aGang("x", "2", 0, "a"), aGang("g", "2", 5, ""))
	w.preempts = false
	expect(t, w.pass(), outcomes{"g": unschedulable})
}

func TestAGangIsPreemptedWithTheReplacementsOfTheSamePass(t *testing.T) {
	nodes := make([]string, 64)
	for i := range 32 {
		nodes[i] = "a"
	}
	w := nodesOf(t, "32").add(aGang("wide", "1", 0, nodes...), aGang("g", "32", 5, "", ""))
	expect(t, w.pass(), outcomes{"wide": unschedulable, "g": unschedulable})
	w.node("new", "64")
	w.now = w.now.Add(preemptionPause)
	w.pass()
	expect(t, len(strings.Fields(w.pass()["g"])), 1+64)
	for i := range 64 {
		expect(t, w.view.Pod(types.UID(fmt.Sprint("wide", i))).Leaving, true)
	}
}
