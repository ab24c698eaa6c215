package gang

import (
	"maps"
	"math"
)

// keep takes room that is free, or comes free, from the gangs that are later in the pass.
func (n *node) keep(g *gang, needs amounts, times int) {
	if n.kept == nil {
		n.kept = map[int32]amounts{}
	}
	if n.kept[g.priority] == nil {
		n.kept[g.priority] = amounts{}
	}
	n.kept[g.priority].add(needs, times)
	n.free.add(needs, -times)
}

// keptBetween is what is kept for the gangs whose priority is in a range, both ends included.
func (n *node) keptBetween(lowest, highest int32) amounts {
	sum := amounts{}
	for priority, kept := range n.kept {
		if lowest <= priority && priority <= highest {
			sum.add(kept, 1)
		}
	}
	return sum
}

func kept(n *node) amounts { return n.keptBetween(math.MinInt32, math.MaxInt32) }

// roomToPreempt is the room of a gang that may evict those of a lower priority, and so may take what is kept for them.
// It evicts nobody for what is kept for the others, which have their own turn at that. But most leaves them theirs.
func roomToPreempt(priority int32) (now, most room) {
	unkept := freeWith(leaving, func(n *node) amounts { return n.keptBetween(math.MinInt32, priority-1) })
	now = func(n *node) amounts {
		free := unkept(n)
		for name, amount := range n.keptBetween(priority, math.MaxInt32) {
			free[name] += min(amount, max(-free[name], 0))
		}
		return free
	}
	most = func(n *node) amounts {
		free := unkept(n)
		for _, g := range n.gangs {
			if g.priority < priority {
				free.add(g.shareOf(n), 1)
			}
		}
		return free
	}
	return now, most
}

// attainable is the most that waiting can bring. Daemons stay, and so do the gang's own pods.
func (s *search) attainable() room {
	own := map[*node]amounts{}
	for _, m := range s.gang.placed {
		if own[m.node] == nil {
			own[m.node] = amounts{}
		}
		own[m.node].add(m.needs, 1)
	}
	return func(n *node) amounts {
		if len(n.daemons)+len(own[n]) == 0 {
			return n.all
		}
		rest := maps.Clone(n.all)
		rest.add(n.daemons, -1)
		rest.add(own[n], -1)
		return rest
	}
}

// keep keeps later gangs from all the room that this one might come to need, in each domain that could hold it.
// To keep less, such as the nodes that are emptiest now, could mean waiting for ever on pods that never end.
func (s *search) keep() {
	most := s.attainable()
	for _, domain := range s.domains(most) {
		if len(s.keys) > 0 && s.packInto(domain, most, nil) == nil {
			continue
		}
		for each, nodes := range domain {
			for _, n := range nodes {
				n.keep(s.gang, each.needs, min(most(n).holds(each.needs), len(each.members)))
			}
		}
	}
}

// keepForReplacements takes the pods that are yet to be made to be like one that runs.
func keepForReplacements(snap *snapshot, g *gang, missing int) {
	expected := make([]*member, missing)
	for i := range expected {
		expected[i] = new(*g.placed[0])
	}
	if p := newSearch(g, expected, snap.nodes).pack(freeWith(leaving), nil); p != nil {
		for m, n := range p.nodes {
			n.keep(g, m.needs, 1)
		}
	}
}
