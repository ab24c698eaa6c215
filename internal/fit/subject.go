package fit

import (
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/apimachinery/pkg/util/validation"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// subject is the pod that a request means, whether berth's own or the cluster's.
type subject struct {
	// pod is a cluster pod as it will be once its record, if live, is delivered.
	pod *api.Pod
	// stored is the ordinary pod itself or the cluster pod's live record, if any.
	stored *api.Pod

	cluster    *ClusterPod
	recordName string
}

// resolve finds the pod that a request means, or the cause why there is none.
func resolve(tx *Tx, r *Request) (*subject, []Cause) {
	stored := tx.Pod(PodKey(r.Namespace, r.Pod))
	ordinary := stored != nil && stored.Status.ClusterPod == nil
	uid := r.Preconditions.UID
	switch {
	case ordinary && r.Cluster != nil && uid == nil:
		return nil, []Cause{
			cause(api.CauseAmbiguousPod, "both berth and the cluster have a pod %q: give preconditions.uid to pick one", r.Pod),
		}
	case ordinary && (r.Cluster == nil || *uid != r.Cluster.Pod.UID):
		return &subject{pod: stored, stored: stored}, nil
	case r.Cluster == nil || recordsName(stored, r.Pod) && supersedes(stored, r.Cluster.Pod):
		return nil, []Cause{cause(api.CausePodNotFound, "pod %q not found", r.Pod)}
	}
	s := &subject{cluster: r.Cluster, recordName: r.Pod}
	// A record may replace only that of an earlier pod of the same name.
	for tries := 1; stored != nil && !recordsName(stored, r.Pod); tries++ {
		suffix := string(r.Cluster.Pod.UID)
		if tries > 1 {
			suffix += "-" + strconv.Itoa(tries)
		}
		s.recordName = withSuffix(r.Pod, suffix)
		stored = tx.Pod(PodKey(r.Namespace, s.recordName))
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

func (s *subject) overlayRecord(tx *Tx) {
	pod := *s.cluster.Pod
	s.pod = &pod
	if seen := tx.World.footprints[pod.UID]; seen != nil && pod.Spec.Host == "" {
		pod.Spec.Host = seen.Host
	}
	record := tx.World.Record(pod.UID)
	if record == nil {
		return
	}
	s.recordName = record.Name
	tx.Pod(keyOf(record))
	switch {
	case record.Status.ClusterPod.Delivery == api.DeliveryReleased:
	case Finished(record):
		pod.Status.Phase = record.Status.Phase
	case pod.Spec.Host == "" || pod.Spec.Host == record.Spec.Host:
		s.stored = record
		pod.Spec.Host = record.Spec.Host
		pod.Annotations, pod.Labels = merged(pod.Annotations, record.Annotations), merged(pod.Labels, record.Labels)
	}
}

// releasing reports whether the pod's only tie to its host is a binding that is being withdrawn.
func (s *subject) releasing() bool {
	return s.cluster != nil && s.cluster.Pod.Spec.Host == "" &&
		s.stored != nil && s.stored.Status.ClusterPod.Delivery == api.DeliveryReleasing
}

func (s *subject) reference() *corev1.ObjectReference {
	ref := Reference(s.pod)
	if s.cluster != nil {
		ref.APIVersion = corev1.SchemeGroupVersion.String()
	}
	return ref
}

// newRecord starts the record of a cluster pod. Its annotations and labels are the binding's alone: what is to be
// delivered.
func (s *subject) newRecord(tx *Tx, gang types.UID, reservations []api.VolumeReservation) *api.Pod {
	record := &api.Pod{
		ObjectMeta: newMeta(tx, s.recordName),
		Spec:       s.pod.Spec,
		Status: api.PodStatus{ClusterPod: &api.ClusterPodStatus{
			Name: s.pod.Name, UID: s.pod.UID, ResourceVersion: s.pod.ResourceVersion, Delivery: api.DeliveryPending, Gang: gang,
			VolumeClaims: s.cluster.claimNames(), Reservations: reservations,
		}},
	}
	record.Namespace = s.pod.Namespace
	tx.SetCondition(&record.Status.Conditions, api.ConditionSynced, false, "DeliveryPending",
		"the binding is committed, and not yet delivered to the cluster")
	return record
}

// newMeta is the metadata of an object that the rules create.
func newMeta(tx *Tx, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, UID: uuid.NewUUID(), CreationTimestamp: *tx.Stamp(), Generation: 1, Finalizers: []string{api.Finalizer},
	}
}

// withSuffix joins two names, shortening the first so that the result is a valid name.
func withSuffix(name, suffix string) string {
	name = name[:min(len(name), validation.DNS1123SubdomainMaxLength-len(suffix)-1)]
	if name[len(name)-1] == '.' {
		name = name[:len(name)-1]
	}
	return name + "-" + suffix
}

// merged leaves both maps as they are, and the second wins.
func merged[M ~map[K]V, K comparable, V any](base, over M) M {
	if len(over) == 0 {
		return base
	}
	all := make(M, len(base)+len(over))
	maps.Copy(all, base)
	maps.Copy(all, over)
	return all
}
