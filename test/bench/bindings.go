package main

import (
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
		b.atLeast("Single bindings, 64 clients: rate against core", m.rate/core.rate, 3.3)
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
		b.atLeast("Sets of 64: pods a second against core", m.rate/core.rate, 15)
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
		b.atLeast("Three replicas: rate against one", m.rate/one.rate, 0.75)
		b.atLeast("Three replicas: the smallest share against an even one", float64(least*replicas)/float64(p.count), 0.5)
	})
}
