package topology_test

import (
	"fmt"
	"runtime"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/fit"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
)

var small = Amounts("cpu=100m")

func aHolding(name, node, app string, terms []corev1.PodAffinityTerm) *world.Holding {
	return &world.Holding{
		Host: node, Source: world.Seen, Namespace: NS, Name: name, UID: types.UID(name), Requests: small,
		Labels: map[string]string{"app": app}, AntiAffinity: terms,
	}
}

// crowd is 30 pods for each node, in workloads of 150 that may each avoid themselves.
type crowd struct {
	*world.World
	nodes, apps int
	heapPerPod  float64
}

func newCrowd(nodes int, constrained bool) *crowd {
	heap := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc)
	}
	c := &crowd{World: world.New(), nodes: nodes, apps: nodes / 5}
	for i := range nodes {
		c.Set(world.HostKey(fmt.Sprint("n", i)), ANode(fmt.Sprint("n", i), "cpu=64"))
	}
	before := heap()
	for i := range 30 * nodes {
		h := aHolding(fmt.Sprint("p", i), fmt.Sprint("n", i%nodes), fmt.Sprint("app-", i/150), nil)
		if constrained {
			h.AntiAffinity = terms(h.Labels["app"], corev1.LabelHostname)
		} else {
			h.Labels = nil
		}
		c.SeePod(h.UID, h)
	}
	c.heapPerPod = (heap() - before) / float64(30*nodes)
	return c
}

// decide times the ith decision, about a pod of one of the workloads on a node that is free of it, and takes it back.
func (c *crowd) decide(b *testing.B, i int, constrained bool) time.Duration {
	app, pod := i%c.apps, aPod("new", "other")
	if name := fmt.Sprint("app-", app); constrained {
		pod = aPod("new", name, avoiding(name, corev1.LabelHostname))
	}
	set := fit.Set{Requests: []fit.Request{AClusterRequest(pod, fmt.Sprint("n", (150*app+150+i%200)%c.nodes))}}
	start, tx := time.Now(), c.Begin(time.Now())
	causes := fit.Bind(tx, set)[0].Causes
	elapsed := time.Since(start)
	if tx.Rollback(); causes != nil {
		b.Fatal(causes)
	}
	return elapsed
}

// BenchmarkCrowdedDecision takes turns, so that its ratios hold on a machine whose speed drifts.
func BenchmarkCrowdedDecision(b *testing.B) {
	large, tenth, plain := newCrowd(5000, true), newCrowd(500, true), newCrowd(5000, false)
	var inLarge, inTenth, bystander, inPlain time.Duration
	i := 0
	for ; b.Loop(); i++ {
		inLarge, inTenth = inLarge+large.decide(b, i, true), inTenth+tenth.decide(b, i, true)
		bystander, inPlain = bystander+large.decide(b, i+1, false), inPlain+plain.decide(b, i+1, false)
	}
	b.ReportMetric(float64(inLarge.Microseconds())/float64(i), "µs/decision")
	b.ReportMetric(inLarge.Seconds()/inTenth.Seconds(), "x-of-a-tenth")
	b.ReportMetric(bystander.Seconds()/inPlain.Seconds(), "x-for-a-bystander")
	b.ReportMetric(large.heapPerPod-plain.heapPerPod, "added-B/pod")
}

// BenchmarkCrowdedScreening is the committer's work for one pods/why.
func BenchmarkCrowdedScreening(b *testing.B) {
	c := newCrowd(5000, true)
	pod := aPod("new", "app-1", avoiding("app-1", corev1.LabelHostname))
	questions := make([]fit.Question, c.nodes)
	for i := range questions {
		questions[i].Host = fmt.Sprint("n", i)
	}
	for b.Loop() {
		if answers := fit.Screen(c.Begin(time.Now()), AClusterRequest(pod, ""), questions); answers[150].Causes == nil {
			b.Fatal("a node of the workload was accepted")
		}
	}
}
