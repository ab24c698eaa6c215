package fit

import (
	"cmp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// subject is the pod that a request means, whether berth's own or the cluster's.
type subject struct {
	// The Pod of a cluster pod is as it will be once its record, if live, is delivered.
	constraint.Candidate
	// stored is the ordinary pod itself or the cluster pod's live record, if any.
	stored     *api.Pod
	recordName string
	// abandoned is true if the record is cancelled or overdue, so that its withdrawal is only a matter of time.
	abandoned bool
}

// resolve finds the pod that a request means, or the cause why there is none.
func resolve(tx *world.Tx, r *Request) (*subject, []world.Cause) {
	stored := tx.Pod(world.PodKey(r.Namespace, r.Pod))
	ordinary := stored != nil && stored.Status.ClusterPod == nil
	uid := r.Preconditions.UID
	switch {
	case ordinary && r.Cluster != nil && uid == nil:
		return nil, world.Because(api.CauseAmbiguousPod,
			"both berth and the cluster have a pod %q: give preconditions.uid to pick one", r.Pod)
	case ordinary && (r.Cluster == nil || *uid != r.Cluster.Pod.UID):
		return &subject{Candidate: constraint.Candidate{Pod: stored}, stored: stored}, nil
	case r.Cluster == nil || sameName(r.Cluster.Pod, stored) && supersedes(stored, r.Cluster.Pod):
		return nil, world.Because(api.CausePodNotFound, "pod %q not found", r.Pod)
	}
	s := &subject{
		Candidate: constraint.Candidate{Cluster: r.Cluster, Assuming: r.Assuming, Gone: r.Gone}, recordName: r.Pod,
	}
	// A record may replace only that of an earlier pod of the same name.
	for tries := 1; stored != nil && !sameName(r.Cluster.Pod, stored); tries++ {
		suffix := string(r.Cluster.Pod.UID)
		if tries > 1 {
			suffix += "-" + strconv.Itoa(tries)
		}
		s.recordName = world.WithSuffix(r.Pod, suffix)
		stored = tx.Pod(world.PodKey(r.Namespace, s.recordName))
	}
	s.overlayRecord(tx)
	return s, nil
}

// sameName reports whether a stored pod, which may be nil, is the record of a cluster pod of that pod's name, and both
// have existed, so that the earlier is gone. A pod that is yet to be created may lose its name to any other.
func sameName(pod, stored *api.Pod) bool {
	return stored != nil && stored.Status.ClusterPod != nil && stored.Status.ClusterPod.Name == pod.Name &&
		pod.ResourceVersion != ""
}

// supersedes reports whether a record is of a later pod of the same name, which shows that this one is gone.
// A record of an earlier pod is the reverse, so a binding may replace it.
func supersedes(stored, pod *api.Pod) bool {
	if stored.Status.ClusterPod.UID == pod.UID {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(stored.Status.ClusterPod.ResourceVersion, pod.ResourceVersion)
	return err != nil || order >= 0
}

func (s *subject) overlayRecord(tx *world.Tx) {
	pod := *s.Cluster.Pod
	s.Pod = &pod
	pod.Spec.Host, pod.Spec.Requests = cmp.Or(pod.Spec.Host, tx.World.SeenOn(pod.UID)), tx.World.RequestsOf(&pod)
	stored := tx.World.Record(pod.UID)
	if stored == nil {
		return
	}
	s.recordName = stored.Name
	tx.Pod(world.KeyOf(stored))
	switch {
	case stored.Status.ClusterPod.Delivery == api.DeliveryReleased:
	case world.Finished(stored):
		pod.Status.Phase = stored.Status.Phase
	case pod.Spec.Host == "" || pod.Spec.Host == stored.Spec.Host:
		reason, _ := record.Abandoned(stored, tx.ClusterNow)
		s.stored, s.abandoned = stored, reason != ""
		pod.Spec.Host = stored.Spec.Host
		pod.Annotations, pod.Labels = world.Merged(pod.Annotations, stored.Annotations), world.Merged(pod.Labels,
			stored.Labels)
	}
}

// undelivered reports whether the pod's only tie to its host is a binding in that state.
func (s *subject) undelivered(state api.DeliveryState) bool {
	return s.Cluster != nil && s.Cluster.Pod.Spec.Host == "" &&
		s.stored != nil && s.stored.Status.ClusterPod.Delivery == state
}

func (s *subject) reference() *corev1.ObjectReference {
	if s.Cluster != nil {
		return podReference(s.Pod)
	}
	return world.Reference(s.Pod)
}
