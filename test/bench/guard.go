package main

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/test/internal/harness"
)

// guard compares core's bindings under the guard with those under a webhook that does nothing, and under none.
func (b *bench) guard(t harness.T) {
	core, coreOne := b.core(t)
	enter := func(id, title string, c *harness.Cluster, answered func() int, replicas ...*harness.Berth) (
		many, one *measurement,
	) {
		f := newFleet(t, newClient(t, c.Admin.Config), coreAPI, b.hosts(500))
		together, alone := f.pending(t, "many", b.count(4800)), f.pending(t, "one", b.count(1000))
		together.uids = f.list(t, f.podsPath)
		alone.uids = together.uids
		b.then(func() {
			// A webhook that times out lets the binding through, and would look fast.
			if together.check(t, alone); answered() < together.count+alone.count {
				t.Fatalf("%s: only %d bindings were allowed by the webhook", id, answered())
			}
		})
		loads := []load{
			together.singles(id, title, manyClients, c.APIServer), alone.singles(id+"-one", title, 1, c.APIServer),
		}
		for i := range loads {
			for _, replica := range replicas {
				l := &loads[i]
				l.subject, l.servers = ofClusterPods, append(l.servers, replica.Process)
				l.profiled, l.profiledCore = newClient(t, replica.Config), f.client
			}
		}
		return b.enter(loads[0]), b.enter(loads[1])
	}
	idle, reviews := startIdleServer(t)
	idle.Admin.Kubectl(t, "apply", "-k", harness.Path(t, "artifacts/guard/enforce"))
	ceiling, _ := enter("webhook", "Core pods/binding, under an aggregated webhook that does nothing", idle, reviews)
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	replica := cluster.InstallBerth(t, harness.InstallOptions{}).Replicas[0]
	cluster.InstallGuard(t, "enforce")
	many, one := enter("guard", "Core pods/binding, under the guard", cluster, func() int {
		return int(replica.Metrics(t)[`berth_guard_decisions_total{mode="enforce",result="Allowed"}`])
	}, replica)
	b.then(func() {
		b.atLeast("Guarded bindings: rate against the webhook that does nothing", many.rate/ceiling.rate, 0.9)
		b.atLeast("Guarded bindings: rate against unguarded core", many.rate/core.rate, 0.42)
		b.note("Guarded bindings, one client: added to the p50", fmt.Sprintf("%.1f ms, which makes %s",
			1000*(one.p50-coreOne.p50).Seconds(), times(one.p50.Seconds()/coreOne.p50.Seconds())))
	})
}

// overhead compares two clusters that have berth, one of them with the guard.
func (b *bench) overhead(t harness.T) {
	var creations [2]*measurement
	var placing [2]func() time.Duration
	for i, title := range []string{"without the guard", "under the guard"} {
		cluster := harness.StartCluster(t, harness.ClusterOptions{})
		replica := cluster.InstallBerth(t, harness.InstallOptions{}).Replicas[0]
		if i == 1 {
			cluster.InstallGuard(t, "enforce")
		}
		withNodes := coreAPI
		withNodes.host = node("", allocatable)
		f, count := newFleet(t, newClient(t, cluster.Admin.Config), withNodes, b.hosts(500)), b.count(5000)
		creations[i] = b.enter(load{
			id: fmt.Sprint("creations-", i), title: "Core pods created without a node, " + title,
			subject: ofClusterPods,
			clients: manyClients, requests: count, servers: []*harness.Process{cluster.APIServer, replica.Process},
			send: func(_, i int) error { return f.post(f.podsPath, fmt.Appendf(nil, f.pod, fmt.Sprint("pod-", i))) },
		})
		placing[i] = func() time.Duration {
			bound, start := watchCore(t, cluster.Admin.Config), time.Now()
			cluster.StartExampleScheduler(t, harness.SchedulerOptions{Name: corev1.DefaultSchedulerName})
			if seen := bound.await(count); seen < count {
				t.Fatalf("%s, kube-scheduler bound %d of %d pods", title, seen, count)
			}
			return time.Since(start)
		}
	}
	b.then(func() {
		b.atLeast("Pod creations that the guard ignores: rate against no guard", creations[1].rate/creations[0].rate, 0.95)
		b.atLeast("One kube-scheduler at its default settings: rate against no guard",
			placing[0]().Seconds()/placing[1]().Seconds(), 0.97)
	})
}

// outage sends two bindings a second under enforce, from the moment at which berth hangs, and at which it is killed.
func (b *bench) outage(t harness.T) {
	const bindings, pause = 120, 500 * time.Millisecond
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	replica := cluster.InstallBerth(t, harness.InstallOptions{}).Replicas[0]
	cluster.InstallGuard(t, "enforce")
	f := newFleet(t, newClient(t, cluster.Admin.Config), coreAPI, 4)
	measure := func(what string, begin func()) {
		p, start := f.pending(t, what, bindings), time.Now()
		begin()
		var delays [bindings]time.Duration
		drive(t, bindings, 0, bindings, func(_, i int) error {
			due := start.Add(time.Duration(i) * pause)
			time.Sleep(time.Until(due))
			defer func() { delays[i] = time.Since(due) }()
			return p.bind(f.client, i)
		})
		slow := len(delays)
		for slow > 0 && delays[slow-1] < time.Second {
			slow--
		}
		b.note("Once berth is "+what+": the longest binding, and from when none takes a second",
			fmt.Sprintf("%.2f s, from %v", slices.Max(delays[:]).Seconds(), time.Duration(slow)*pause))
	}
	measure("killed", replica.Kill)
	replica.Start(t)
	cluster.WaitForBerth(t)
	measure("frozen", replica.Pause)
}
