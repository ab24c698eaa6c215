package fit

import "berth.dev/berth/internal/rules/world"

// The steps that it takes to check a part of a pod.
const (
	itemCost  = 20
	claimCost = 16 * itemCost
	// byteCost is for selectors and affinity terms, which must be parsed.
	byteCost = 1
)

// BindWithinLimit is Bind, unless a set of several pods is more work than one decision may be. Each part of a pod has a
// limit, and so has a set, but their product would hold up all other commits for seconds.
// It then edits nothing, and returns nil.
func BindWithinLimit(tx *world.Tx, set Set) []Verdict {
	if len(set.Requests) < 2 {
		return Bind(tx, set)
	}
	for i := range set.Requests {
		if tx.Spend(cost(tx.World, &set.Requests[i])); tx.Steps() > world.MaxSteps {
			return nil
		}
	}
	verdicts := Bind(tx, set)
	if tx.Steps() > world.MaxSteps {
		tx.Rollback()
		return nil
	}
	return verdicts
}

func cost(w *world.World, r *Request) (steps int) {
	pod := w.Pod(world.PodKey(r.Namespace, r.Pod))
	if c := r.Cluster; c != nil {
		pod, steps = c.Pod, claimCost*(len(c.Claims)+len(c.DeviceClaims))+byteCost*c.Spec.Size()
	}
	if pod == nil {
		return 0
	}
	spec := &pod.Spec
	if target := w.Host(r.Host); target != nil {
		steps += len(spec.Tolerations) * len(target.Spec.Taints)
	}
	return steps + itemCost*(len(spec.HostPorts)+len(spec.Requests)) + claimCost*len(spec.Claims) +
		byteCost*spec.HostSelector.Size()
}
