package main

import (
	"fmt"
	"time"

	"berth.dev/berth/test/internal/harness"
)

// filled is a berth, with embedded etcd, that holds bound pods, and the measurement of more bindings on top of them.
type filled struct {
	*measurement
	pods int
	// These are set once the heat is measured. The memory is the peak before a restart, and the peak through it.
	mib, restartedMiB int
	restart           time.Duration
}

func (b *bench) manyPods(t harness.T) {
	small, large := b.onTopOf(t, "small", 15000, 500), b.onTopOf(t, "large", 150000, 5000)
	b.then(func() {
		b.atLeast("Ten times the pods and hosts: rate against the smaller", large.rate/small.rate, 0.85)
		b.reportSize(large, 1000)
	})
}

func (b *bench) millionPods(t harness.T) {
	small, large := b.onTopOf(t, "small", 15000, 500), b.onTopOf(t, "large", 150000, 5000)
	huge := b.onTopOf(t, "million", 1000000, 20000)
	b.then(func() {
		b.atLeast("A million pods: rate against that at 15,000", huge.rate/small.rate, 0.7)
		b.atMost("A million pods: restart time for each pod against that at 150,000",
			huge.restart.Seconds()/float64(huge.pods)/(large.restart.Seconds()/float64(large.pods)), 1.5)
		b.reportSize(huge, 7*1024)
	})
}

func (b *bench) reportSize(f *filled, targetMiB int) {
	what := thousands(f.pods) + " pods: "
	b.memoryAtMost(what+"peak resident memory, etcd included", f.mib, targetMiB)
	b.memoryAtMost(what+"the same through a restart", f.restartedMiB, targetMiB)
	b.note(what+"time from a start until ready", fmt.Sprintf("%.1f s", f.restart.Seconds()))
}

func (b *bench) onTopOf(t harness.T, id string, bound, hosts int) *filled {
	// Fewer would often fall between two garbage collections of a large heap.
	const bindings = 25600
	if b.filled[id] != nil {
		return b.filled[id]
	}
	bound, hosts = b.count(bound), b.hosts(hosts)
	server := harness.StartBerth(t, harness.BerthOptions{})
	f := newFleet(t, newClient(t, server.Config), berthAPI, hosts)
	t.Logf("Placing %s pods on %s hosts", thousands(bound), thousands(hosts))
	old, pending := f.bound(t, "old", bound), f.pending(t, "pod", b.count(bindings))
	title := fmt.Sprintf("Single bindings, %s pods on %s hosts, embedded etcd", thousands(bound), thousands(hosts))
	result := &filled{measurement: b.enter(pending.singles(id, title, manyClients, server.Process)), pods: bound}
	b.filled[id] = result
	b.then(func() {
		result.mib = memoryMiB(server.Process, peakResident)
		result.restart = restart(t, server)
		result.restartedMiB = memoryMiB(server.Process, peakResident)
		b.profile(t, load{id: id + "-restarted", profiled: f.client})()
		pending.check(t, old)
	})
	return result
}
