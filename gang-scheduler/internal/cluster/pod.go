package cluster

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/internal/client/podgroup"
)

// maxOverstay is how long after the end of its grace period a terminating pod is still waited for.
const maxOverstay = 30 * time.Second

// Pod is a pod with what the view knows of it. A change makes a new one.
type Pod struct {
	*podgroup.Member
	Info *framework.PodInfo
	// Ours is true for a pod of the gang scheduler. Only such a pod has a Gang.
	Ours bool
	Gang podgroup.ID
	// Leaving is true for a victim or a terminating pod that is worth waiting for.
	Leaving bool
}

func (v *View) describe(pod *corev1.Pod) *Pod {
	p := &Pod{Member: podgroup.NewMember(pod, v.records[pod.UID]), Ours: v.schedulers.Has(pod.Spec.SchedulerName)}
	p.Info, _ = framework.NewPodInfo(pod) // The plugins report a term that cannot be parsed.
	if p.Ours {
		p.Gang = podgroup.IDOf(pod)
	}
	node, assumed := v.assumed[pod.UID]
	if p.Node == "" {
		p.Node = node
	}
	victim := assumed && node == "" || v.victims[pod.UID] > 0
	p.Leaving = (victim || pod.DeletionTimestamp != nil) && !p.Ended() && !v.overstayed(pod)
	return p
}

// overstayed rests on the deletion timestamp being the end of the grace period.
func (v *View) overstayed(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && v.now.Sub(pod.DeletionTimestamp.Time) > maxOverstay
}

// ofTheNode is true of static pods and daemons. Evicting one frees nothing, since it comes back to the same node.
func (p *Pod) ofTheNode() bool {
	owner := metav1.GetControllerOfNoCopy(p)
	return metav1.HasAnnotation(p.ObjectMeta, corev1.MirrorPodAnnotationKey) || owner != nil && owner.Kind == "DaemonSet"
}

// lasts reports whether the pod stays until somebody deletes it.
func (p *Pod) lasts() bool {
	if p.Leaving {
		return false
	}
	ends := p.Spec.RestartPolicy == corev1.RestartPolicyNever || p.Spec.RestartPolicy == corev1.RestartPolicyOnFailure ||
		p.Spec.ActiveDeadlineSeconds != nil
	return !ends || p.ofTheNode() || p.DeletionTimestamp != nil
}

// Evictable reports whether evicting the pod would free its room.
func (p *Pod) Evictable() bool {
	return p.Node != "" && !p.Ended() && !p.Leaving && p.DeletionTimestamp == nil && !p.ofTheNode()
}
