package fit

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Victim is a pod that must go for a set to be bound.
type Victim struct {
	Namespace, Name string
	// UID is empty for whichever pod has the name.
	UID types.UID
	// Cluster is the cluster's pod that is meant, if there is one. Unless it has finished, the caller may delete it.
	Cluster *constraint.ClusterPod
	// Denial has the cluster's words, if it has denied a dry run of the eviction.
	Denial string
	// Departed says that the cluster has no pod with the name and the UID, whether or not the world shows that yet.
	Departed bool
	// MayFail says that the caller may delete a pod of berth's own of this name.
	MayFail bool
}

// preemption is what a set's victims come to.
type preemption struct {
	own      []*api.Pod
	cluster  []*constraint.ClusterPod
	departed []*world.Holding
	causes   []world.Cause
	// unauthorized has the positions of berth's own pods that are not known to be the caller's to delete.
	unauthorized []int
}

// preemptor is the weakest claim to preempt among the pods that a set would bind.
type preemptor struct {
	lowest *api.Pod
	// never names a pod that may not preempt, and own one that could not wait for a cluster pod to go.
	never, own string
}

// preemptor has no lowest pod if the set would bind none, as when it is sent again.
func (b binder) preemptor() (p preemptor) {
	for i := range b.set.Requests {
		r := &b.set.Requests[i]
		s, _ := resolve(b.tx, r)
		if s == nil {
			continue
		}
		if _, settled := settle(s, r); settled {
			continue
		}
		if p.lowest == nil || s.Pod.Spec.Priority < p.lowest.Spec.Priority {
			p.lowest = s.Pod
		}
		if s.Cluster == nil {
			p.own = r.Pod
		} else if spec := s.Cluster.Spec; spec != nil && ptr.Deref(spec.PreemptionPolicy, "") == corev1.PreemptNever {
			p.never = r.Pod
		}
	}
	return p
}

// judgeVictims edits nothing. It leaves out the victims that are gone, or hold nothing.
func (b binder) judgeVictims() (p preemption) {
	if len(b.set.Victims) == 0 {
		return p
	}
	by := b.preemptor()
	for i := 0; by.lowest != nil && i < len(b.set.Victims); i++ {
		v := &b.set.Victims[i]
		own := b.tx.Pod(world.PodKey(v.Namespace, v.Name))
		if own != nil && (own.Status.ClusterPod != nil || v.UID != "" && v.UID != own.UID) {
			own = nil
		}
		var causes []world.Cause
		switch {
		case own != nil && !v.MayFail:
			p.unauthorized = append(p.unauthorized, i)
		case own != nil && v.Cluster != nil:
			causes = world.Because(api.CauseAmbiguousPod,
				"both berth and the cluster have a pod %s: give the victim's uid to pick one", v)
		case own != nil && own.Status.Phase == api.PodFailed && own.Status.Reason == api.ReasonPreempted:
			causes = taken(v)
		case own != nil && world.Live(own):
			p.own, causes = append(p.own, own), by.mayPreempt(v, own)
		case v.Departed:
			// The UID may be that of a live pod of another name.
			p.departed = append(p.departed, slices.DeleteFunc(b.tx.World.HoldingsOf(v.UID), func(h *world.Holding) bool {
				return h.Namespace != v.Namespace || h.Name != v.Name || h.Source == world.Reserved
			})...)
		case v.Cluster == nil:
		case world.Finished(v.Cluster.Pod):
			p.departed = append(p.departed, b.tx.World.HoldingsOf(v.Cluster.Pod.UID)...)
		case record.IsVictim(b.tx.World, v.Cluster.Pod.UID):
			p.cluster, causes = append(p.cluster, v.Cluster), taken(v)
		case v.Cluster.Pod.Spec.Host != "" || b.tx.World.HoldingsOf(v.Cluster.Pod.UID) != nil:
			p.cluster, causes = append(p.cluster, v.Cluster), by.mayPreempt(v, v.Cluster.Pod)
			if v.Denial != "" {
				causes = append(causes,
					world.Because(api.CauseDeliveryRefused, "the cluster denies the eviction of pod %s: %s", v, v.Denial)...)
			}
		}
		for _, c := range causes {
			c.Field, c.VictimNamespace = field.NewPath("victims").Index(i).String(), v.Namespace
			p.causes = append(p.causes, c)
		}
	}
	return p
}

func (v *Victim) String() string { return v.Namespace + "/" + v.Name }

func taken(v *Victim) []world.Cause {
	return world.Because(api.CauseVictimTaken, "pod %s is the victim of another binding", v)
}

func (p preemptor) mayPreempt(v *Victim, pod *api.Pod) []world.Cause {
	switch {
	case p.never != "":
		return world.Because(api.CauseVictimNotPreemptible, "pod %q has the preemptionPolicy Never", p.never)
	case pod.Spec.Priority >= p.lowest.Spec.Priority:
		return world.Because(api.CauseVictimNotPreemptible,
			"pod %s has the priority %d, which is not below the %d of pod %q", v, pod.Spec.Priority, p.lowest.Spec.Priority,
			p.lowest.Name)
	case v.Cluster != nil && p.own != "":
		return world.Because(api.CauseVictimNotPreemptible,
			"pod %s is the cluster's, and berth's own pod %q cannot wait for it to go", v, p.own)
	}
	return nil
}

// failOwn frees the room of berth's own victims, within the decision.
func (p preemption) failOwn(tx *world.Tx) {
	for _, pod := range p.own {
		// The preemptor is not named: it may be in a namespace that the victim's owner cannot see.
		message := fmt.Sprintf("preempted from host %q by a pod of higher priority", pod.Spec.Host)
		tx.Put(world.Failed(pod, api.ReasonPreempted, message))
		tx.Tell(world.Reference(pod), corev1.EventTypeWarning, api.ReasonPreempted, message)
	}
}

// holdings are those of the cluster's victims. They go on counting after the commit, beside the
// preemptors', so that nobody else finds the room free when the victims have gone.
func (p preemption) holdings(w *world.World) []*world.Holding {
	all := slices.Clip(p.departed)
	for _, victim := range p.cluster {
		all = append(all, w.HoldingsOf(victim.Pod.UID)...)
	}
	return all
}
