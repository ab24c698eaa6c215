package gang

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
)

// search looks for a plan for one gang. It knows of room and of little else, and learns the rest from berth's refusals.
type search struct {
	gang   *gang
	shapes []*shape
	// keys has the node labels whose value all members must share.
	keys []string
	// barred has the nodes that a pod was refused on, and most how many members a node was found to take.
	// allowed, if it has a pod, has the only nodes that berth says would take it.
	barred  map[*member]sets.Set[*node]
	allowed map[*member]sets.Set[string]
	most    map[*node]int
	// spared has the gangs with a pod that the cluster will not have evicted.
	spared sets.Set[id]
}

func newSearch(g *gang, members []*member, nodes []*node) *search {
	s := &search{
		gang: g, shapes: shapesOf(members, nodes), barred: map[*member]sets.Set[*node]{},
		allowed: map[*member]sets.Set[string]{}, most: map[*node]int{}, spared: sets.New[id](),
	}
	if key, _ := g.agreed(topologyAnnotation); key != "" {
		s.keys = []string{key}
	}
	for _, each := range s.shapes {
		s.keys = append(s.keys, each.together...)
	}
	return s
}

// room says what a node has to offer.
type room func(*node) amounts

func freeNow(n *node) amounts { return n.free }

// freeWith is the room once more is given back.
func freeWith(more ...room) room {
	return func(n *node) amounts {
		sum := maps.Clone(n.free)
		for _, each := range more {
			sum.add(each(n), 1)
		}
		return sum
	}
}

// plan is a node for each member, and the gangs that must go for that.
type plan struct {
	nodes   map[*member]*node
	victims []*gang

	room room
	// changed has the room of the nodes that the plan has touched.
	changed map[*node]amounts
	onNode  map[*node]int
	// allowance has what is left of an evictor's most.
	allowance map[*node]amounts
	// inDomain counts each shape's members, and those of the gang that are placed already.
	inDomain map[*shape]map[domain]int
}

func (p *plan) free(n *node) amounts {
	if free, ok := p.changed[n]; ok {
		return free
	}
	return p.room(n)
}

func (p *plan) charge(n *node, needs amounts, times int) {
	if p.changed[n] == nil {
		p.changed[n] = maps.Clone(p.room(n))
	}
	p.changed[n].add(needs, -times)
}

func (p *plan) count(s *shape, m *member, n *node) {
	for _, r := range slices.Concat(s.apart, s.spread) {
		if r.selects(m) {
			p.inDomain[s][n.domain(r.key)]++
		}
	}
}

// pack returns the plan for the tightest domain that fits, or nil. With an evictor it is the one that costs least.
func (s *search) pack(r room, e *evictor) (best *plan) {
	for _, nodes := range s.domains(r) {
		p := s.packInto(nodes, r, e)
		if p != nil && (best == nil || e.costOf(p.victims) < e.costOf(best.victims)) {
			best = p
		}
		if best != nil && best.victims == nil {
			break
		}
	}
	return best
}

// domains lists each shape's nodes, for each domain that the gang may be in. Both come in order of least room.
func (s *search) domains(r room) []map[*shape][]*node {
	name := func(n *node) (name string, whole bool) {
		for _, key := range s.keys {
			value, has := n.Labels[key]
			if name += "/" + value; !has {
				return "", false
			}
		}
		return name, true
	}
	byName, slots := map[string]map[*shape][]*node{}, map[string]int{}
	for _, each := range s.shapes {
		fits := map[*node]int{}
		for _, n := range each.nodes {
			fits[n] = r(n).holds(each.needs)
		}
		for _, n := range slices.SortedStableFunc(slices.Values(each.nodes), func(a, b *node) int {
			return fits[a] - fits[b]
		}) {
			if at, whole := name(n); whole {
				if byName[at] == nil {
					byName[at] = map[*shape][]*node{}
				}
				byName[at][each], slots[at] = append(byName[at][each], n), slots[at]+fits[n]
			}
		}
	}
	for _, m := range s.gang.placed {
		if m.node != nil {
			at, _ := name(m.node)
			return []map[*shape][]*node{byName[at]}
		}
	}
	var all []map[*shape][]*node
	for _, at := range slices.SortedFunc(maps.Keys(byName), func(a, b string) int {
		return cmp.Or(slots[a]-slots[b], cmp.Compare(a, b))
	}) {
		all = append(all, byName[at])
	}
	return all
}

func (s *search) packInto(nodes map[*shape][]*node, r room, e *evictor) *plan {
	p := &plan{
		nodes: map[*member]*node{}, room: r, changed: map[*node]amounts{}, onNode: map[*node]int{},
		allowance: map[*node]amounts{}, inDomain: map[*shape]map[domain]int{},
	}
	for _, each := range s.shapes {
		p.inDomain[each] = map[domain]int{}
		for _, m := range s.gang.placed {
			if m.node != nil {
				p.count(each, m, m.node)
			}
		}
		open, evictions := nodes[each], e.forShape(p, each)
		// Those with the least choice go first.
		choice := func(m *member) int { return cmp.Or(len(s.allowed[m]), len(each.nodes)) - len(s.barred[m]) }
		for _, m := range slices.SortedStableFunc(slices.Values(each.members), func(a, b *member) int {
			return choice(a) - choice(b)
		}) {
			for len(open) > 0 && e == nil && p.free(open[0]).holds(each.needs) == 0 {
				open = open[1:]
			}
			n := s.choose(p, each, m, open, evictions)
			if n == nil {
				return nil
			}
			evictions.apply(n)
			p.nodes[m] = n
			p.onNode[n]++
			p.charge(n, m.needs, 1)
			p.count(each, m, n)
		}
	}
	p.spareVictims()
	return p
}

// choose takes the node that is best for the spread, then the one whose victims cost least, and then the first.
func (s *search) choose(p *plan, each *shape, m *member, nodes []*node, evictions *evictions) (best *node) {
	var bestCrowd, bestCost int
	for _, n := range nodes {
		most, limited := s.most[n]
		if limited && p.onNode[n] >= most || s.barred[m].Has(n) || s.allowed[m] != nil && !s.allowed[m].Has(n.Name) ||
			slices.ContainsFunc(each.apart, func(r rule) bool { return p.inDomain[each][n.domain(r.key)] > 0 }) {
			continue
		}
		crowd := 0
		for _, r := range each.spread {
			crowd += p.inDomain[each][n.domain(r.key)]
		}
		if best != nil && crowd > bestCrowd {
			continue
		}
		if cost, possible := evictions.cost(n); possible && (best == nil || crowd < bestCrowd || cost < bestCost) {
			if best, bestCrowd, bestCost = n, crowd, cost; crowd+cost == 0 {
				break
			}
		}
	}
	return best
}
