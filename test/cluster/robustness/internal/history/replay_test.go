package history_test

import (
	"errors"
	"testing"

	"berth.dev/berth/test/cluster/robustness/internal/history"
)

type (
	objects = history.Objects
	pod     = history.Pod
	record  = history.Record
)

// script writes a history on the nodes a and b, which share a zone and take 2 CPUs and one volume each.
type script struct{ *history.Replay }

func newScript() script {
	s := script{history.NewReplay()}
	s.addNode("a")
	s.addNode("b")
	return s
}

func (s script) commit(change objects) {
	change.Revision = s.Revision + 1
	s.Apply(change)
}

func (s script) addNode(name string) {
	node := &history.Node{CPU: 2000, Pods: 3, Labels: map[string]string{"host": name, "zone": "z"}}
	s.commit(objects{Nodes: map[string]*history.Node{name: node}, AttachLimits: map[string]*int{name: new(1)}})
}

func (s script) put(p pod) { s.commit(objects{Pods: map[string]*pod{p.Name: &p}}) }

func (s script) add(name string, p pod) {
	p.Name, p.UID, p.Sent = name, name, s.Revision
	s.put(p)
}

func (s script) edit(name string, edit func(*pod)) {
	p := *s.Pods[name]
	edit(&p)
	s.put(p)
}

func (s script) remove(name string) { s.commit(objects{Pods: map[string]*pod{name: nil}}) }

func (s script) record(name string, r record) {
	r.Name, r.PodName, r.PodUID = name, name, name
	s.commit(objects{Records: map[string]*record{name: &r}})
}

func (s script) reserve(name, node string) {
	s.commit(objects{Reservations: map[string]*history.Reservation{name: {Subject: name, Node: node}}})
}

func (s script) settle(name string) {
	s.commit(objects{Reservations: map[string]*history.Reservation{name: nil}})
}

func (s script) land(name, node string) { s.edit(name, func(p *pod) { p.Node = node }) }

func (s script) bind(name, node string, p pod) {
	s.add(name, p)
	s.reserve(name, node)
	s.land(name, node)
	s.settle(name)
}

func (s script) pin(name, node string, p pod) {
	s.reserve(name, node)
	p.Node = node
	s.add(name, p)
}

func (s script) allocate(claim string, devices ...string) {
	s.commit(objects{Claims: map[string]*history.Claim{claim: {UID: claim, Devices: devices}}})
}

func (s script) answer(route history.Route, outcome history.Outcome, victims []string, pods ...string) {
	call := history.Call{Route: route, Tag: 1, Outcome: outcome, Victims: victims, Sent: s.Revision}
	for _, name := range pods {
		call.Placements = append(call.Placements, history.Placement{Name: name, UID: name, Node: "a"})
	}
	s.Answered(call)
}

// preempt has web evict low, by a call with this outcome.
func (s script) preempt(outcome history.Outcome, victims ...string) {
	s.answer(history.Binding, outcome, victims, "web")
	s.record("web", record{Node: "a", Delivery: history.Pending, Tag: 1, Victims: []string{"low"}})
	s.edit("low", func(p *pod) { p.Evicted = true })
}

func (s script) lowAndWeb(priority int32) {
	s.bind("low", "a", pod{})
	s.add("web", pod{Priority: priority})
}

// either gives the flawed value if the history is to have its flaw.
func either[T any](flaw bool, flawed, sound T) T {
	if flaw {
		return flawed
	}
	return sound
}

var (
	noisy   = pod{Labels: map[string]string{"app": "noisy"}}
	pending = record{Node: "a", Delivery: history.Pending, Tag: 1}
)

func avoiding(key string) pod {
	return pod{Avoids: []history.Term{{Labels: noisy.Labels, TopologyKey: key}}}
}

var cases = map[string]struct {
	want  error
	write func(s script, flaw bool)
}{
	"too much CPU, for a moment": {history.ErrOverfilled, func(s script, flaw bool) {
		s.bind("p", "a", pod{CPU: 1000})
		s.bind("q", "a", pod{CPU: either[int64](flaw, 1001, 1000)})
		s.remove("p")
	}},
	"too many pods": {history.ErrOverfilled, func(s script, flaw bool) {
		for _, name := range []string{"p", "q", "r"} {
			s.bind(name, "a", pod{})
		}
		s.pin("s", either(flaw, "a", "b"), pod{})
	}},
	"the room of a pod that is only terminating": {history.ErrOverfilled, func(s script, flaw bool) {
		s.bind("p", "a", pod{CPU: 2000})
		s.edit("p", func(p *pod) { p.Terminating, p.Finished = true, !flaw })
		s.bind("q", "a", pod{CPU: 2000})
	}},
	"too large for a node that had joined": {history.ErrOverfilled, func(s script, flaw bool) {
		s.reserve("p", "c")
		before := s.Revision
		s.addNode("c")
		s.put(pod{Name: "p", UID: "p", Node: "c", CPU: 3000, Sent: either(flaw, s.Revision, before)})
	}},
	"beside a pod that came before its node": {history.ErrOverfilled, func(s script, flaw bool) {
		s.add("older", pod{CPU: 1000})
		s.pin("p", "c", pod{CPU: 2000})
		s.addNode("c")
		s.add("newer", pod{CPU: 1000})
		s.reserve(either(flaw, "newer", "older"), "c")
		s.land(either(flaw, "newer", "older"), "c")
	}},
	"a shared port": {history.ErrPortShared, func(s script, flaw bool) {
		s.bind("p", "a", pod{Ports: []int32{80}})
		s.pin("q", either(flaw, "a", "b"), pod{Ports: []int32{443, 80}})
	}},
	"a second volume": {history.ErrAttachLimit, func(s script, flaw bool) {
		s.bind("p", "a", pod{Volumes: []string{"v"}})
		s.bind("q", "a", pod{Volumes: []string{either(flaw, "w", "v")}})
	}},
	"the pod's own anti-affinity": {history.ErrAntiAffinity, func(s script, flaw bool) {
		s.pin("p", "a", noisy)
		s.bind("q", "b", avoiding(either(flaw, "zone", "host")))
	}},
	"another pod's anti-affinity": {history.ErrAntiAffinity, func(s script, flaw bool) {
		s.bind("p", "a", avoiding("host"))
		either(flaw, s.bind, s.pin)("q", "a", noisy)
	}},
	"a shared device": {history.ErrDeviceShared, func(s script, flaw bool) {
		s.allocate("c", "d0")
		s.allocate("c", either(flaw, "d0", "d1"))
		s.allocate("e", "d0")
	}},
	"a landing around berth": {history.ErrUncommitted, func(s script, flaw bool) {
		s.add("p", pod{})
		s.reserve("p", "a")
		s.land("p", either(flaw, "b", "a"))
	}},
	"a landing after the release": {history.ErrLateLanding, func(s script, flaw bool) {
		s.add("p", pod{})
		s.record("p", record{Node: "a", Delivery: history.Pending})
		s.record("p", record{Node: "a", Delivery: either(flaw, history.Released, history.Releasing)})
		s.land("p", "a")
	}},
	"a released binding lands under a later reservation": {history.ErrLateLanding, func(s script, flaw bool) {
		s.add("p", pod{})
		s.answer(history.Binding, history.Accepted, nil, "p")
		s.record("p", pending)
		s.record("p", record{Node: "a", Delivery: history.Released, Tag: 1})
		s.reserve("p", "a")
		s.edit("p", func(p *pod) { p.Node, p.Tag = "a", either(flaw, 1, 0) })
	}},
	"an eviction before the commit": {history.ErrEvicted, func(s script, flaw bool) {
		s.lowAndWeb(1)
		s.edit("low", func(p *pod) { p.Evicted = flaw })
		s.preempt(history.Accepted, "low")
	}},
	"an eviction for a refusal": {history.ErrEvicted, func(s script, flaw bool) {
		s.lowAndWeb(1)
		s.preempt(either(flaw, history.Refused, history.Unknown), "low")
	}},
	"an eviction that nobody asked for": {history.ErrEvicted, func(s script, flaw bool) {
		s.lowAndWeb(1)
		s.preempt(history.Accepted, either(flaw, "other", "low"))
	}},
	"an eviction of a peer": {history.ErrEvicted, func(s script, flaw bool) {
		s.lowAndWeb(either[int32](flaw, 0, 1))
		s.preempt(history.Accepted, "low")
	}},
	"an eviction for a pod that was gone": {history.ErrEvicted, func(s script, flaw bool) {
		s.lowAndWeb(1)
		if flaw {
			s.remove("web")
		}
		s.preempt(history.Accepted, "low")
	}},
	"victims, still running, of a pod that was gone": {history.ErrEvicted, func(s script, flaw bool) {
		s.lowAndWeb(1)
		if flaw {
			s.remove("web")
		}
		s.answer(history.Binding, history.Accepted, []string{"low"}, "web")
		s.record("web", record{Node: "a", Delivery: history.Pending, Tag: 1, Victims: []string{"low"}})
	}},
	"an eviction from a gang that is whole": {history.ErrEvicted, func(s script, flaw bool) {
		s.bind("p", "a", pod{})
		s.record("p", record{Node: "a", Delivery: history.Delivered, DeleteWithGang: !flaw})
		s.edit("p", func(p *pod) { p.Evicted = true })
	}},
	"a lost binding": {history.ErrFalseAnswer, func(s script, flaw bool) {
		s.answer(history.Binding, either(flaw, history.Accepted, history.Unknown), nil, "p")
	}},
	"a stored dry run": {history.ErrFalseAnswer, func(s script, flaw bool) {
		s.Answered(history.Call{
			Route: history.Binding, Tag: 1, DryRun: flaw, Outcome: history.Accepted,
			Placements: []history.Placement{{Name: "p", Node: "a"}},
		})
		s.record("p", pending)
	}},
	"half a set": {history.ErrFalseAnswer, func(s script, flaw bool) {
		s.answer(history.AtomicSet, history.Accepted, nil, either(flaw, []string{"p", "q"}, []string{"p"})...)
		s.record("p", pending)
	}},
	"a bind that the extender only promised": {history.ErrFalseAnswer, func(s script, flaw bool) {
		s.bind("p", either(flaw, "b", "a"), pod{})
		s.answer(history.Extender, history.Accepted, nil, "p")
	}},
	"a 500": {history.ErrSurprise, func(s script, flaw bool) {
		s.answer(history.Binding, either(flaw, history.Surprised, history.Refused), nil, "p")
	}},
}

func TestEachFlawIsFoundAndNoOther(t *testing.T) {
	for name, c := range cases {
		for _, flaw := range []bool{false, true} {
			s := newScript()
			c.write(s, flaw)
			s.CheckAnswers()
			if want := either(flaw, c.want, nil); !errors.Is(s.Err(), want) {
				t.Errorf("%s, with the flaw %t: got %v, want %v", name, flaw, s.Err(), want)
			}
		}
	}
}

func TestWhatIsLeftAtRestIsFound(t *testing.T) {
	for name, c := range map[string]struct {
		spoil func(*objects)
		want  error
	}{
		"nothing":            {func(*objects) {}, nil},
		"a reservation":      {func(o *objects) { o.Reservations["p"] = &history.Reservation{} }, history.ErrLeftOver},
		"a pending record":   {func(o *objects) { o.Records["p"].Delivery = history.Pending }, history.ErrLeftOver},
		"an earlier pod's":   {func(o *objects) { o.Records["p"].PodUID = "earlier" }, history.ErrLeftOver},
		"a record elsewhere": {func(o *objects) { o.Records["p"].Node = "b" }, history.ErrLeftOver},
		"a host":             {func(o *objects) { delete(o.Nodes, "b") }, history.ErrLeftOver},
		"no host":            {func(o *objects) { delete(o.Hosts, "b") }, history.ErrUsage},
		"too much CPU":       {func(o *objects) { o.Hosts["a"].CPU++ }, history.ErrUsage},
	} {
		s := newScript()
		s.bind("p", "a", pod{CPU: 1000})
		s.record("p", record{Node: "a", Delivery: history.Delivered})
		s.commit(objects{
			Hosts: map[string]*history.Usage{"a": {CPU: 1000, Pods: 1}, "b": {}},
		})
		c.spoil(&s.Objects)
		if err := s.AtRest(); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestAQuietRunProvesNothing(t *testing.T) {
	if err := newScript().Tally.Enough(); !errors.Is(err, history.ErrTooLittle) {
		t.Errorf("got %v", err)
	}
}
