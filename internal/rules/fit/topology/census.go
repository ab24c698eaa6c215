package topology

import (
	"maps"
	"slices"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// census is some pods, by the domain of their nodes.
type census struct {
	// domainOf is false for a node whose pods do not count.
	domainOf func(node *api.Host) (string, bool)
	byDomain map[string][]*world.Holding
	total    int
	// sizes counts the domains that have so many pods, which gives the least without a look at each.
	sizes world.Counts[int]
}

func newCensus(domainOf func(*api.Host) (string, bool)) *census {
	return &census{domainOf: domainOf, byDomain: map[string][]*world.Holding{}, sizes: world.Counts[int]{}}
}

func byKey(key string) func(*api.Host) (string, bool) {
	return func(node *api.Host) (string, bool) {
		domain, has := node.Labels[key]
		return domain, has
	}
}

// account takes the holding's node, which may be nil.
func (c *census) account(h *world.Holding, node *api.Host, present bool) {
	if node == nil {
		return
	}
	domain, counts := c.domainOf(node)
	if !counts {
		return
	}
	before := len(c.byDomain[domain])
	if present {
		c.byDomain[domain] = append(c.byDomain[domain], h)
	} else {
		c.byDomain[domain] = slices.DeleteFunc(c.byDomain[domain], func(other *world.Holding) bool { return other == h })
	}
	after := len(c.byDomain[domain])
	c.total += after - before
	if before > 0 {
		c.sizes.Count(before, false)
	}
	if after > 0 {
		c.sizes.Count(after, true)
	} else {
		delete(c.byDomain, domain)
	}
}

// near lists the pods in a node's domain.
func (c *census) near(node *api.Host) []*world.Holding {
	if domain, has := c.domainOf(node); has {
		return c.byDomain[domain]
	}
	return nil
}

// query is a census that a candidate has asked for.
// It is kept up to date for the next, which is often of the same workload.
type query struct {
	*census
	selects func(*world.Holding) bool
	anchors []label
	// domains counts the domains that could have pods. Only a spread needs it.
	domains int
}

// least is the number of pods in the emptiest domain, with more pods in some domains.
func (q *query) least(more world.Counts[string]) int {
	sizes, occupied := q.sizes, len(q.byDomain)
	if len(more) > 0 {
		sizes = maps.Clone(sizes)
	}
	for domain, added := range more {
		size := len(q.byDomain[domain])
		if sizes.Count(size+added, true); size > 0 {
			sizes.Count(size, false)
		} else {
			occupied++
		}
	}
	if occupied == 0 || occupied < q.domains {
		return 0
	}
	return slices.Min(slices.Collect(maps.Keys(sizes)))
}
