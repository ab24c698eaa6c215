package fit

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit/host"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// peers are the pods of an Atomic set. The zero value is for a pod that is placed alone.
type peers struct {
	// uids has the cluster pods, whose nominations the set overrules.
	uids sets.Set[types.UID]
	// lowest is, by host, the least priority among them. Using it for them all keeps their order from mattering.
	lowest map[string]int32
}

func peersOf(w *world.World, requests []Request) peers {
	p := peers{uids: sets.New[types.UID](), lowest: map[string]int32{}}
	for i := range requests {
		r := &requests[i]
		pod := world.Get[*api.Pod](w, world.PodKey(r.Namespace, r.Pod))
		if uid := r.Preconditions.UID; r.Cluster != nil && (uid == nil || *uid == r.Cluster.Pod.UID) {
			pod = r.Cluster.Pod
			p.uids.Insert(pod.UID)
		}
		if least, known := p.lowest[r.Host]; pod != nil && (!known || pod.Spec.Priority < least) {
			p.lowest[r.Host] = pod.Spec.Priority
		}
	}
	return p
}

// nominees are the pods of no lower priority that a scheduler has made room for on a host.
func (p peers) nominees(w *world.World, pod *api.Pod, host string) []*world.Holding {
	priority, inSet := p.lowest[host]
	if !inSet {
		priority = pod.Spec.Priority
	}
	return slices.DeleteFunc(w.NominatedOn(host), func(h *world.Holding) bool {
		return h.UID == pod.UID || p.uids.Has(h.UID) || h.Priority < priority
	})
}

// nominationCauses checks a pod that fits once more, beside its host's nominees. They may never come, so the pod must
// not depend on them, and the first check left them out.
func (c checker) nominationCauses(target *api.Host) (causes []world.Cause) {
	nominees := c.peers.nominees(c.tx.World, c.candidate.Pod, target.Name)
	if len(nominees) == 0 || c.candidate.Route == constraint.ByCreation {
		return nil
	}
	if c.candidate.Assuming {
		return c.displacementCauses(target, nominees)
	}
	c.tx.World.With(nominees, func() { causes, _ = c.check(target) })
	return blame(nominees, causes)
}

// displacementCauses is the second check for a pod that its scheduler may have placed before the nominees. It asks only
// whether they will still have their room, once the pods that are terminating have gone.
func (c checker) displacementCauses(target *api.Host, nominees []*world.Holding) (causes []world.Cause) {
	if c.candidate.Cluster.NominatedNode == target.Name {
		// Otherwise two equals that are nominated for one place would refuse each other. The first to be bound has it.
		nominees = slices.DeleteFunc(nominees, func(h *world.Holding) bool {
			return h.Priority == c.candidate.Pod.Spec.Priority
		})
	}
	if len(nominees) == 0 {
		return nil
	}
	w := c.tx.World
	leaving := slices.DeleteFunc(w.HoldingsOn(target.Name), func(h *world.Holding) bool { return !h.Terminating })
	w.Without(leaving, func() { w.With(nominees, func() { causes, _ = c.check(target) }) })
	// The pod's own affinity and spread take nothing from a nominee.
	causes = slices.DeleteFunc(causes, world.Cause.OfCompany)
	if len(causes) == 0 {
		return nil
	}
	return blame(nominees, causes)
}

// verify is a verifier's judgement of a set, with the same second check for the pods that pass.
func (p peers) verify(w *world.World, verifier constraint.Verifier, placements []constraint.Placement) [][]world.Cause {
	causes, passedOn := verifier.Verify(placements), map[string][]int{}
	for i, placement := range placements {
		if causes[i] == nil && placement.Cluster != nil {
			passedOn[placement.Host.Name] = append(passedOn[placement.Host.Name], i)
		}
	}
	for host, passed := range passedOn {
		nominees := p.nominees(w, placements[passed[0]].Pod, host)
		if len(nominees) == 0 {
			continue
		}
		var here []constraint.Placement
		for _, i := range passed {
			here = append(here, placements[i])
		}
		w.With(nominees, func() {
			for n, found := range verifier.Verify(here) {
				causes[passed[n]] = blame(nominees, found)
			}
		})
	}
	return causes
}

// blame names one of the nominees, unless a cause has a pod of its own to name.
func blame(nominees []*world.Holding, causes []world.Cause) []world.Cause {
	first := slices.MinFunc(nominees, func(a, b *world.Holding) int { return cmp.Compare(a.UID, b.UID) })
	for i := range causes {
		c := &causes[i]
		if c.Unsettled, c.ByNominee = true, true; c.Other.Name != "" {
			c.Message = "counting the pods nominated for it, " + c.Message
			continue
		}
		c.Message += ", counting a pod that is nominated for it"
		c.Other = types.NamespacedName{Namespace: first.Namespace, Name: first.Name}
	}
	return causes
}

// AgeNominations must be called every few seconds. A pod's room is not free while pods that may be its victims are
// still terminating.
func AgeNominations(w *world.World, now time.Time) {
	w.AgeNominations(now, func(nominee *world.Holding) bool {
		return host.HasRoom(w, nominee) && !slices.ContainsFunc(w.HoldingsOn(nominee.Host), func(h *world.Holding) bool {
			return h.Terminating && h.Priority < nominee.Priority
		})
	})
}
