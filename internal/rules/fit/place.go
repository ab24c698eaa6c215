package fit

import (
	"slices"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit/device"
	"berth.dev/berth/internal/rules/fit/host"
	"berth.dev/berth/internal/rules/fit/topology"
	"berth.dev/berth/internal/rules/fit/volume"
	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// constraints lists every hard constraint, in the order in which their causes are reported.
func constraints(w *world.World) []constraint.Constraint {
	return []constraint.Constraint{
		host.Constraint.In(w),
		pool.Constraint.In(w),
		volume.Constraint.In(w),
		device.Constraint.In(w),
		topology.Constraint.In(w),
	}
}

// checker holds one pod against hosts. Bindings, admission, dry runs and screening all come through it.
type checker struct {
	tx        *world.Tx
	candidate *constraint.Candidate
	checks    []constraint.Check
	peers     peers
}

func newChecker(tx *world.Tx, candidate *constraint.Candidate) checker {
	c := checker{tx: tx, candidate: candidate}
	for _, each := range constraints(tx.World) {
		if check := each.Prepare(tx, candidate); check != nil {
			c.checks = append(c.checks, check)
		}
	}
	return c
}

// placement is what putting one pod on one host takes, or every cause why it cannot be done.
type placement struct {
	host   string
	causes []world.Cause
	takes  []func(*api.Pod, *constraint.Given)
	given  constraint.Given
}

// place edits nothing.
func (c checker) place(name string) placement {
	p := placement{host: name, given: c.candidate.Given}
	target := c.tx.Host(name)
	switch {
	case target == nil:
		p.causes = world.Because(api.CauseHostNotFound, "host %q not found", name)
	case c.candidate.Cluster != nil && target.Status.NodeUID == "":
		target, p.causes = nil, world.Because(api.CauseHostNotFound, "host %q is not a node of the cluster", name)
	}
	c.tx.World.Without(c.ignored(name), func() {
		causes, takes := c.check(target)
		if p.causes, p.takes = append(p.causes, causes...), takes; p.causes == nil {
			p.causes = c.nominationCauses(target)
		}
	})
	return p
}

func (c checker) check(target *api.Host) (causes []world.Cause, takes []func(*api.Pod, *constraint.Given)) {
	for _, check := range c.checks {
		result := check(target)
		if causes = append(causes, result.Causes...); result.Take != nil {
			takes = append(takes, result.Take)
		}
	}
	return c.candidate.Cluster.Unskipped(causes), takes
}

// ignored is what does not count against the candidate: the pods that are taken as gone, and its own reservations.
func (c checker) ignored(host string) []*world.Holding {
	w := c.tx.World
	if c.candidate.Cluster == nil {
		return w.HoldingsOf(c.candidate.Gone...)
	}
	pod := c.candidate.Pod
	ignored := append(w.HoldingsOf(c.candidate.Gone...), w.HoldingsOf(pod.UID)...)
	if c.candidate.Route != constraint.ByCreation {
		return ignored
	}
	// An earlier attempt to create a pod of this name cannot be there at the same time.
	return append(ignored, slices.DeleteFunc(w.HoldingsOn(host), func(h *world.Holding) bool {
		return h.Source != world.Reserved || h.Namespace != pod.Namespace || h.Name != pod.Name
	})...)
}

// take stores pod, which is the caller's own copy, as bound, with all that the constraints found for it.
func (p placement) take(tx *world.Tx, pod *api.Pod) Verdict {
	pod.Spec.Host, pod.Spec.Requests = p.host, world.Share(pod.Spec.Requests)
	pod.Status.Phase, pod.Status.Reason, pod.Status.Message = api.PodBound, "", ""
	tx.SetCondition(&pod.Status.Conditions, api.ConditionScheduled, true, string(api.PodBound), "")
	for _, take := range p.takes {
		take(pod, &p.given)
	}
	tx.Put(pod)
	return Verdict{Result: api.ResultBound, Pod: pod, Given: p.given}
}
