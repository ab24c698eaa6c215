package pool

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"berth.dev/berth/internal/constraint"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// supplyIndex is what a pool could ever give: its members, free or not, and those that it could make.
type supplyIndex struct {
	classes map[string]*class
	// changedClasses and spec say what the shapes were last judged by. The spec is nil for a pool that did not exist.
	changedClasses map[*class]struct{}
	spec           *api.PoolSpec
	template       *class
}

func newSupplyIndex() supplyIndex {
	return supplyIndex{classes: map[string]*class{}, changedClasses: map[*class]struct{}{}}
}

// class stands for the members with the same labels and capacity.
type class struct {
	key      string
	labels   map[string]string
	capacity corev1.ResourceList
	members  int32
	// supply is the members and those that the pool could make, when the shapes were last judged.
	supply int
}

func (x *poolIndex) classOf(labels map[string]string, capacity corev1.ResourceList) *class {
	key, _ := json.Marshal(api.MemberTemplate{Labels: labels, Capacity: capacity}) // The type always encodes.
	c := x.classes[string(key)]
	if c == nil {
		c = &class{key: string(key), labels: labels, capacity: capacity}
		x.classes[c.key] = c
	}
	return c
}

func usable(member *api.Member) bool {
	return member != nil && member.DeletionTimestamp == nil && member.Status.State != api.MemberBroken
}

func (x *poolIndex) accountSupply(member *api.Member, present bool) {
	if usable(member) && !member.Spec.Unschedulable {
		c := x.classOf(member.Labels, member.Spec.Capacity)
		count(&c.members, present)
		x.changedClasses[c] = struct{}{}
	}
}

// shortage is why a pool, as it is, could never satisfy a need.
type shortage int

const (
	noShortage shortage = iota
	closedPool          // or gone, or unable to serve a set
	tooManyForNamespace
	tooFewMembers // and the template would not do, or the pool makes none
	noRoom        // for the members that the template would give
)

// judgeShapes brings up to date which shapes are satisfiable. It looks only at those that a change could affect.
func (p *pools) judgeShapes(w *world.World) {
	for name := range p.changed {
		p.noteChanges(p.byName[name], world.Get[*api.Pool](w, world.PoolKey(name)))
	}
	for s := range p.unjudged {
		p.changeShape(s, func() { p.judge(w, s) })
	}
	// Ranging over a map costs as much as it ever held.
	if len(p.changed)+len(p.unjudged) > 0 {
		p.changed, p.unjudged = map[string]struct{}{}, map[*shape]struct{}{}
	}
}

func (p *pools) noteChanges(x *poolIndex, pool *api.Pool) {
	var spec *api.PoolSpec
	if pool != nil {
		spec = &pool.Spec
	}
	if spec != x.spec && !equality.Semantic.DeepEqual(spec, x.spec) {
		for n := range x.needs {
			p.unjudged[n.shape] = struct{}{}
		}
		if x.template != nil {
			x.changedClasses[x.template], x.template = struct{}{}, nil
		}
		if spec != nil {
			x.template = x.classOf(spec.Template.Labels, spec.Template.Capacity)
		}
	}
	if x.spec = spec; x.template != nil {
		x.changedClasses[x.template] = struct{}{}
	}
	for c := range x.changedClasses {
		supply := int(c.members)
		if c == x.template {
			supply += x.makeable(pool)
		} else if supply == 0 {
			delete(x.classes, c.key)
		}
		p.noteSupply(x, c, supply)
	}
	x.changedClasses = map[*class]struct{}{}
}

func (p *pools) noteSupply(x *poolIndex, c *class, supply int) {
	grew, least := supply > c.supply, min(supply, c.supply)
	if supply != c.supply && least < x.largest {
		for n := range x.needs {
			if least < len(n.wants) && grew == (n.shortage != noShortage) && n.suits(c) {
				p.unjudged[n.shape] = struct{}{}
			}
		}
	}
	c.supply = supply
}

func (n *need) suits(c *class) bool {
	return slices.ContainsFunc(n.wants, func(w want) bool { return w.fits(c.labels, c.capacity) })
}

// makeable is how many more members the pool could make, once those that are on their way out have gone.
func (x *poolIndex) makeable(pool *api.Pool) int {
	switch {
	case pool.Spec.Size == nil || pool.DeletionTimestamp != nil:
		return 0
	case pool.Spec.MaxSize == nil:
		return api.MaxClaimSetSize
	}
	staying := len(x.members) - int(x.terminating)
	if pool.Spec.DeleteBrokenAfter != nil {
		staying -= int(x.broken)
	}
	return max(0, int(*pool.Spec.MaxSize)-staying)
}

func (p *pools) judge(w *world.World, s *shape) {
	s.satisfiable = true
	for _, n := range s.needs {
		n.shortage, n.demand = p.byName[n.pool].judge(world.Get[*api.Pool](w, world.PoolKey(n.pool)), n)
		s.satisfiable = s.satisfiable && n.shortage == noShortage
	}
	if s.size > 1 && !s.satisfiable {
		for _, n := range s.needs {
			n.demand = 0
		}
	}
}

func (x *poolIndex) judge(pool *api.Pool, n *need) (_ shortage, demand int) {
	switch {
	case pool == nil || !open(pool, n.shape.namespace) || n.shape.size > 1 && pool.Spec.BindingMode == api.BindWaitForHost:
		return closedPool, 0
	case pool.Spec.MaxPerNamespace != nil && len(n.wants) > int(*pool.Spec.MaxPerNamespace):
		return tooManyForNamespace, 0
	}
	return x.judgeSupply(pool, n.wants, n.shape.first.claims[0])
}

// judgeSupply takes what is wanted together, and the first of the claims.
func (x *poolIndex) judgeSupply(pool *api.Pool, wants []want, first *api.Claim) (_ shortage, demand int) {
	for _, w := range wants {
		if x.templateSuits(w) {
			demand++
		}
	}
	switch {
	case x.couldSupply(wants):
		return noShortage, demand
	case pool.Spec.Provisioning && canProvision(pool, first):
		return noShortage, demand
	case demand == len(wants) && pool.Spec.Size != nil:
		return noRoom, demand
	}
	return tooFewMembers, demand
}

// maxClassesToExplain bounds the search that only chooses the words of a refusal.
const maxClassesToExplain = 64

// shortageFor judges a claim that is not in the queue. In a pool of many classes it finds only a wrong name.
func shortageFor(w *world.World, pool *api.Pool, claim *api.Claim) shortage {
	Constraint.In(w).judgeShapes(w)
	x := indexOf(w, pool.Name)
	if len(x.classes) > maxClassesToExplain && claim.Spec.Member == "" {
		return noShortage
	}
	if x == emptyIndex {
		x = newPoolIndex()
		Constraint.In(w).noteChanges(x, pool)
	}
	short, _ := x.judgeSupply(pool, []want{wantOf(claim)}, claim)
	return short
}

func (x *poolIndex) templateSuits(w want) bool {
	return w.member == "" && w.fits(x.template.labels, x.template.capacity)
}

// couldSupply reports whether each want could have a member of its own, were all members free.
func (x *poolIndex) couldSupply(wants []want) bool {
	named := map[*class]int{}
	for _, w := range wants {
		member := x.members[w.member]
		switch {
		case w.member == "":
		case !usable(member) || !w.suits(member):
			return false
		case !member.Spec.Unschedulable:
			named[x.classOf(member.Labels, member.Spec.Capacity)]++
		}
	}
	type slot struct {
		class *class
		index int
	}
	var choices [][]slot
	for _, w := range wants {
		if w.member != "" {
			continue
		}
		var slots []slot
		for _, c := range x.classes {
			if !w.fits(c.labels, c.capacity) {
				continue
			}
			for i := named[c]; i < c.supply && len(slots) < len(wants); i++ {
				slots = append(slots, slot{c, i})
			}
			if len(slots) == len(wants) {
				break
			}
		}
		if slots == nil {
			return false
		}
		choices = append(choices, slots)
	}
	return constraint.NewMatching(choices).ServeAll()
}
