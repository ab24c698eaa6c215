package main

import (
	"slices"
	"time"

	"berth.dev/berth/test/internal/harness"
)

// turns is how many parts each load is measured in. The speed of a shared machine can halve from one
// minute to the next, and loads that take turns are slowed alike. More turns would be shorter than
// the period in which berth gathers the changes to hosts' status.
const turns = 4

// entrant is a load, and what its turns have added up to.
type entrant struct {
	load
	result *measurement

	sent         int
	latencies    []time.Duration
	elapsed, cpu time.Duration
}

// enter adds a load to the heat. The measurement is empty until the functions given to then are called.
func (b *bench) enter(l load) *measurement {
	m := &measurement{id: l.id, title: l.title, subject: l.subject, clients: l.clients}
	b.entered, b.measurements = append(b.entered, &entrant{load: l, result: m}), append(b.measurements, m)
	return m
}

// once returns the measurement with this id, and has it entered first if no scenario of the heat has yet.
func (b *bench) once(id string, enter func()) *measurement {
	find := func(e *entrant) bool { return e.id == id }
	if !slices.ContainsFunc(b.entered, find) {
		enter()
	}
	return b.entered[slices.IndexFunc(b.entered, find)].result
}

// then calls f once the heat is measured, while its servers are still up.
func (b *bench) then(f func()) { b.afterwards = append(b.afterwards, f) }

// run measures a heat, and ends its servers.
func (b *bench) run(heat []scenario) {
	b.entered, b.afterwards = nil, nil
	harness.Run(func(t harness.T) int {
		for _, s := range heat {
			t.Logf("%s Setting up %s", time.Now().Format(time.TimeOnly), s.name)
			s.enter(b, t)
		}
		b.takeTurns(t)
		for _, e := range b.entered {
			e.sumUp()
			t.Logf("%s %s", time.Now().Format(time.TimeOnly), e.result.row())
		}
		for _, f := range b.afterwards {
			f()
		}
		return 0
	})
}

// takeTurns freezes the servers whose turn it is not, so that the work they put off counts against their own load.
func (b *bench) takeTurns(t harness.T) {
	parts := turns
	if b.profileDir != "" {
		parts = 1 // A profile needs its server to keep running.
	}
	for _, e := range b.entered {
		e.each = max(1, e.each)
		// The first twentieth opens connections and warms caches, and is not timed.
		e.advance(t, e.requests/20)
	}
	for _, e := range b.entered {
		e.signal((*harness.Process).Pause)
		defer e.signal((*harness.Process).Resume)
	}
	for left := parts; left > 0; left-- {
		for _, e := range b.entered {
			e.signal((*harness.Process).Resume)
			saved := b.profile(t, e.load)
			cpu, start := cpuTime(e.servers), time.Now()
			e.latencies = append(e.latencies, e.advance(t, (e.requests-e.sent)/left)...)
			e.elapsed, e.cpu = e.elapsed+time.Since(start), e.cpu+cpuTime(e.servers)-cpu
			saved()
			e.signal((*harness.Process).Pause)
		}
	}
}

func (e *entrant) signal(send func(*harness.Process)) {
	for _, server := range e.servers {
		send(server)
	}
}

// advance sends the next requests, and returns their latencies once their work is done.
func (e *entrant) advance(t harness.T, requests int) []time.Duration {
	latencies := drive(t, e.clients, e.sent, e.sent+requests, e.send)
	if e.sent += requests; e.finish != nil {
		e.finish(e.sent)
	}
	return latencies
}

func (e *entrant) sumUp() {
	slices.Sort(e.latencies)
	m := e.result
	m.objects = len(e.latencies) * e.each
	m.rate, m.cpu = float64(m.objects)/e.elapsed.Seconds(), e.cpu/time.Duration(m.objects)
	m.p50, m.p99 = percentile(e.latencies, 50), percentile(e.latencies, 99)
}
