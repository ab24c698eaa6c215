package main

import (
	"fmt"
	"slices"
	"sync/atomic"

	"berth.dev/berth/test/internal/harness"
)

// startBerth starts berth as kube-apiserver is started, with etcd in a process of its own.
func startBerth(t harness.T) (*harness.Berth, *client) {
	server := harness.StartBerth(t, harness.BerthOptions{Etcd: harness.StartEtcd(t, harness.EtcdOptions{})})
	return server, newClient(t, server.Config)
}

func (b *bench) berthSingles(t harness.T, id string, clients, count int) *measurement {
	return b.once(id, func() {
		server, c := startBerth(t)
		p := newFleet(t, c, berthAPI, b.hosts(500)).pending(t, "pod", b.count(count))
		b.enter(p.singles(id, "Single bindings", clients, server.Process))
		b.then(func() { p.check(t) })
	})
}

func (b *bench) oneReplica(t harness.T) *measurement {
	return b.berthSingles(t, "single", manyClients, 19200)
}

func (b *bench) singleBindings(t harness.T) {
	core, _ := b.core(t)
	m := b.oneReplica(t)
	b.then(func() {
		b.atLeast("Single bindings, 64 clients: rate against core", m.rate/core.rate, 2.5)
		b.below("Single bindings, 64 clients: p99 against core", m.p99.Seconds()/core.p99.Seconds(), 1)
	})
}

func (b *bench) oneClient(t harness.T) {
	_, core := b.core(t)
	m := b.berthSingles(t, "single-one", 1, 1500)
	b.then(func() { b.atMost("One client: p50 against core", m.p50.Seconds()/core.p50.Seconds(), 1.1) })
}

func (b *bench) bindingSets(t harness.T) {
	core, _ := b.core(t)
	server, c := startBerth(t)
	sets := b.count(51200) / setSize
	p := newFleet(t, c, berthAPI, b.hosts(500)).pending(t, "pod", sets*setSize)
	m := b.enter(load{
		id: "sets", title: "Sets of 64", subject: ofBerth, clients: setClients, requests: sets, each: setSize,
		send:    func(_, set int) error { return p.bindSet(c, set) },
		servers: []*harness.Process{server.Process}, profiled: c,
	})
	b.then(func() {
		p.check(t)
		b.atLeast("Sets of 64: pods a second against core", m.rate/core.rate, 10)
	})
}

// threeReplicas gives each replica a third of the clients. They take pods from one list, so a
// starved replica shows as a small share of the bindings.
func (b *bench) threeReplicas(t harness.T) {
	const replicas = 3
	one := b.oneReplica(t)
	etcd := harness.StartEtcd(t, harness.EtcdOptions{})
	var servers []*harness.Process
	var clients []*client
	for range replicas {
		server := harness.StartBerth(t, harness.BerthOptions{Etcd: etcd})
		servers, clients = append(servers, server.Process), append(clients, newClient(t, server.Config))
	}
	p := newFleet(t, clients[0], berthAPI, b.hosts(500)).pending(t, "pod", b.count(12800))
	var served [replicas]atomic.Int64
	l := p.singles("replicas", "Single bindings, three replicas", manyClients, servers...)
	l.send = func(client, i int) error {
		served[client%replicas].Add(1)
		return p.bind(clients[client%replicas], i)
	}
	m := b.enter(l)
	b.then(func() {
		p.check(t)
		least := slices.Min([]int64{served[0].Load(), served[1].Load(), served[2].Load()})
		b.atLeast("Three replicas: rate against one", m.rate/one.rate, 0.6)
		b.atLeast("Three replicas: the smallest share against an even one", float64(least*replicas)/float64(p.count), 0.5)
	})
}

func (b *bench) manyPods(t harness.T) {
	small, _, checkSmall := b.onTopOf(t, "small", b.count(15000), b.hosts(500))
	large, server, checkLarge := b.onTopOf(t, "large", b.count(150000), b.hosts(5000))
	b.then(func() {
		b.atLeast("Ten times the pods and hosts: rate against the smaller", large.rate/small.rate, 0.8)
		if peak := peakResidentMiB(server); peak > 0 {
			b.add("Ten times the pods and hosts: peak resident memory, etcd included", thousands(peak)+" MiB",
				"at most 2,048 MiB", peak <= 2048)
		}
		checkSmall()
		checkLarge()
	})
}

// onTopOf measures single bindings on a berth, with embedded etcd, that already holds bound pods.
func (b *bench) onTopOf(t harness.T, id string, bound, hosts int) (m *measurement, p *harness.Process, check func()) {
	// Fewer would often fall between two garbage collections of a large heap.
	const bindings = 25600
	server := harness.StartBerth(t, harness.BerthOptions{})
	f := newFleet(t, newClient(t, server.Config), berthAPI, hosts)
	t.Logf("Placing %s pods on %s hosts", thousands(bound), thousands(hosts))
	old, pending := f.bound(t, "old", bound), f.pending(t, "pod", b.count(bindings))
	title := fmt.Sprintf("Single bindings, %s pods on %s hosts, embedded etcd", thousands(bound), thousands(hosts))
	return b.enter(pending.singles(id, title, manyClients, server.Process)), server.Process, func() {
		pending.check(t, old)
	}
}
