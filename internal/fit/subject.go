package fit

import (
	"cmp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"berth.dev/berth/internal/constraint"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// subject is the pod that a request means, whether berth's own or the cluster's.
type subject struct {
	// The Pod of a cluster pod is as it will be once its record, if live, is delivered.
	constraint.Candidate
	// stored is the ordinary pod itself or the cluster pod's live record, if any.
	stored     *api.Pod
	recordName string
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
	case r.Cluster == nil || recordsName(stored, r.Pod) && supersedes(stored, r.Cluster.Pod):
		return nil, world.Because(api.CausePodNotFound, "pod %q not found", r.Pod)
	}
	s := &subject{Candidate: constraint.Candidate{Cluster: r.Cluster}, recordName: r.Pod}
	// A record may replace only that of an earlier pod of the same name.
	for tries := 1; stored != nil && !recordsName(stored, r.Pod); tries++ {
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

// recordsName reports whether a stored pod, which may be nil, is the record of a cluster pod of that name.
func recordsName(stored *api.Pod, name string) bool {
	return stored != nil && stored.Status.ClusterPod != nil && stored.Status.ClusterPod.Name == name
}

// supersedes reports whether a record is of a later pod of the same name, which shows that this one is gone.
// A record of an earlier pod is the reverse, so a binding may replace it.
func supersedes(record, pod *api.Pod) bool {
	if record.Status.ClusterPod.UID == pod.UID {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(record.Status.ClusterPod.ResourceVersion, pod.ResourceVersion)
	return err != nil || order >= 0
}

func (s *subject) overlayRecord(tx *world.Tx) {
	pod := *s.Cluster.Pod
	s.Pod = &pod
	pod.Spec.Host = cmp.Or(pod.Spec.Host, tx.World.SeenOn(pod.UID))
	record := tx.World.Record(pod.UID)
	if record == nil {
		return
	}
	s.recordName = record.Name
	tx.Pod(world.KeyOf(record))
	switch {
	case record.Status.ClusterPod.Delivery == api.DeliveryReleased:
	case world.Finished(record):
		pod.Status.Phase = record.Status.Phase
	case pod.Spec.Host == "" || pod.Spec.Host == record.Spec.Host:
		s.stored = record
		pod.Spec.Host = record.Spec.Host
		pod.Annotations, pod.Labels = world.Merged(pod.Annotations, record.Annotations), world.Merged(pod.Labels,
			record.Labels)
	}
}

// releasing reports whether the pod's only tie to its host is a binding that is being withdrawn.
func (s *subject) releasing() bool {
	return s.Cluster != nil && s.Cluster.Pod.Spec.Host == "" &&
		s.stored != nil && s.stored.Status.ClusterPod.Delivery == api.DeliveryReleasing
}

func (s *subject) reference() *corev1.ObjectReference {
	ref := world.Reference(s.Pod)
	if s.Cluster != nil {
		ref.APIVersion = corev1.SchemeGroupVersion.String()
	}
	return ref
}
