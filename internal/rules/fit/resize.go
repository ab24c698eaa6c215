package fit

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Resize reserves the growth of a cluster pod, unless there are causes against it. The pod is as the write will leave
// it, with the resourceVersion that the write replaces.
//
// A resize that does not fit is legal: the kubelet defers it. But a kubelet does not know of the pods that are on their
// way, and would grant it their room. So that alone is refused, and any growth of a pod that is itself on its way.
func Resize(
	tx *world.Tx, pod *constraint.ClusterPod, before corev1.ResourceList, guard *Guarded,
) (causes []world.Cause, turn reservation.Turn) {
	w, grown := tx.World, corev1.ResourceList{}
	for name, amount := range pod.Pod.Spec.Requests {
		if amount.Cmp(before[name]) > 0 {
			grown[name] = amount
		}
	}
	if len(grown) == 0 {
		return nil, reservation.Now
	}
	c := newChecker(tx, &constraint.Candidate{Pod: pod.Pod, Cluster: pod, Route: constraint.ByCreation})
	shortage := func(host string) []world.Cause {
		return slices.DeleteFunc(c.place(host).causes, func(c world.Cause) bool {
			_, grows := grown[corev1.ResourceName(c.Subject)]
			return c.Type != api.CauseInsufficientResource || !grows
		})
	}
	if host := pod.Pod.Spec.Host; host != "" {
		short := shortage(host)
		w.Without(slices.DeleteFunc(w.HoldingsOn(host), w.Landed), func() {
			if len(short) > 0 && len(shortage(host)) == 0 {
				causes = append(causes, short...)
			}
		})
	} else {
		for _, host := range reservation.Hosts(w, pod.Pod.UID) {
			causes = append(causes, shortage(host)...)
		}
	}
	if causes != nil {
		if guard.report(tx, podReference(pod.Pod), "a resize", causes); !guard.Audit {
			return causes, reservation.Now
		}
	}
	if turn = reserveGrowth(tx, pod.Pod, grown, guard); guard.Audit {
		turn = reservation.Now
	}
	return causes, turn
}

// reserveGrowth stores nothing unless it gives Now.
func reserveGrowth(tx *world.Tx, pod *api.Pod, grown corev1.ResourceList, guard *Guarded) reservation.Turn {
	next := reservation.New(world.Resize, pod, "")
	next.Time.Time, next.Writer = tx.ClusterNow, guard.Writer
	turn := reservation.TurnOf(tx, next, guard.Audit)
	if turn > reservation.AsProbe {
		return turn
	}
	if earlier := reservation.Of(tx, pod, ""); earlier != nil {
		if grown = world.Larger(grown, earlier.Takes.Requests); world.Later(earlier.Version, next.Version) {
			next.Version = earlier.Version
		}
	}
	next.Takes, next.Probe = &world.Holding{Requests: grown}, turn == reservation.AsProbe
	tx.Put(next)
	// The resize may land and be settled while the pod is still on its way.
	for _, host := range reservation.Hosts(tx.World, pod.UID) {
		if placement := reservation.Of(tx, pod, host); placement != nil && placement.Takes != nil {
			raised := placement.DeepCopyObject().(*world.Reservation)
			raised.Takes = new(*placement.Takes)
			raised.Takes.Requests = world.Larger(placement.Takes.Requests, grown)
			tx.Put(raised)
		}
	}
	return reservation.Now
}

func podReference(pod *api.Pod) *corev1.ObjectReference {
	return &corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID}
}
