// Package podgroup says which pods form a gang, how many of them must start together, and which gang goes first.
// The gang scheduler and "kubectl berth gangs" share it. It has no I/O and no clock.
package podgroup

import (
	"cmp"
	"slices"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	corev1helpers "k8s.io/component-helpers/scheduling/corev1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The names by which a pod asks for the gang scheduler, and describes its gang.
const (
	SchedulerName      = "berth-gang"
	GangLabel          = "berth.dev/gang"
	SizeAnnotation     = "berth.dev/gang-size"
	TopologyAnnotation = "berth.dev/gang-topology"

	kueueLabel        = "kueue.x-k8s.io/pod-group-name"
	kueueSize         = "kueue.x-k8s.io/pod-group-total-count"
	coschedulingLabel = "scheduling.x-k8s.io/pod-group"
	volcanoAnnotation = "scheduling.k8s.io/group-name"
	lwsPrefix         = "leaderworkerset.sigs.k8s.io/"
	lwsGroupLabel     = lwsPrefix + "group-key"
	lwsNameLabel      = lwsPrefix + "name"
	lwsWorkerLabel    = lwsPrefix + "worker-index"
	lwsSize           = lwsPrefix + "size"
	lwsTopology       = lwsPrefix + "exclusive-topology"
)

// Annotations are all that this package reads of a pod. A cache may drop the others.
var Annotations = []string{
	GangLabel, SizeAnnotation, TopologyAnnotation, kueueSize, volcanoAnnotation, lwsSize, lwsTopology,
}

// The reasons of PodScheduled=False, besides Unschedulable and SchedulerError. Autoscalers act on Unschedulable alone.
const (
	ReasonCommitted  = "GangCommitted"
	ReasonIncomplete = "GangIncomplete"
	ReasonInvalid    = "GangInvalid"
	ReasonQueued     = "GangQueued"
	ReasonRefused    = "GangRefused"
)

// Kind is what makes some pods a gang.
type Kind string

// The kinds of gang. A pod that matches several is of the first.
const (
	Labelled        Kind = "Label"
	Kueue           Kind = "Kueue"
	Kubernetes      Kind = "PodGroup"
	Coscheduling    Kind = "Coscheduling"
	Volcano         Kind = "Volcano"
	LeaderWorkerSet Kind = "LeaderWorkerSet"
	Job             Kind = "Job"
	Lone            Kind = "Pod"
)

// ID names a gang.
type ID struct {
	Namespace, Name string
	Kind            Kind
	// UID is that of the Job or of the lone pod, and otherwise empty.
	UID types.UID
}

// IDOf gives the gang of a pod of the gang scheduler.
func IDOf(pod *corev1.Pod) ID {
	var podGroup string
	if group := pod.Spec.SchedulingGroup; group != nil && group.PodGroupName != nil {
		podGroup = *group.PodGroupName
	}
	for _, id := range []ID{
		{Kind: Labelled, Name: pod.Labels[GangLabel]},
		{Kind: Kueue, Name: pod.Labels[kueueLabel]},
		{Kind: Kubernetes, Name: podGroup},
		{Kind: Coscheduling, Name: pod.Labels[coschedulingLabel]},
		{Kind: Volcano, Name: pod.Annotations[volcanoAnnotation]},
		{Kind: LeaderWorkerSet, Name: pod.Labels[lwsGroupLabel]},
	} {
		if id.Name != "" {
			id.Namespace = pod.Namespace
			return id
		}
	}
	owner := metav1.GetControllerOfNoCopy(pod)
	if owner != nil && owner.Kind == "Job" && owner.APIVersion == batchv1.SchemeGroupVersion.String() {
		return ID{pod.Namespace, owner.Name, Job, owner.UID}
	}
	return ID{pod.Namespace, pod.Name, Lone, pod.UID}
}

// Member is a pod of a gang.
type Member struct {
	*corev1.Pod
	// Node is where it is bound or committed. It is empty while the pod waits.
	Node string
	// Record is berth's, if the pod has ever been committed.
	Record *api.Pod
}

// NewMember joins a pod and its record, which may be nil.
func NewMember(pod *corev1.Pod, record *api.Pod) *Member {
	m := &Member{Pod: pod, Node: pod.Spec.NodeName, Record: record}
	if m.Node == "" && Live(record) {
		m.Node = record.Spec.Host
	}
	return m
}

// Live reports whether one of berth's pods, which may be nil, holds room on a host.
func Live(pod *api.Pod) bool {
	return pod != nil && pod.Spec.Host != "" && pod.Status.Phase != api.PodFailed && pod.Status.Phase != api.PodSucceeded
}

// Priority is 0 for a pod that states none.
func (m *Member) Priority() int32 { return corev1helpers.PodPriority(m.Pod) }

// Ended reports whether the pod has succeeded or failed.
func (m *Member) Ended() bool {
	return m.Status.Phase == corev1.PodSucceeded || m.Status.Phase == corev1.PodFailed
}

// Delivery is empty for a pod without a record.
func (m *Member) Delivery() api.DeliveryState {
	if m.Record == nil {
		return ""
	}
	return m.Record.Status.ClusterPod.Delivery
}

// bySeniority orders the pods of one gang. The first of them make up its minimum.
func bySeniority(a, b *Member) int {
	return cmp.Or(cmp.Compare(b.Priority(), a.Priority()), a.CreationTimestamp.Compare(b.CreationTimestamp.Time),
		cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
}

// Gang is the pods that stand or fall together.
type Gang struct {
	ID
	// Placed have a node or a committed binding, and Waiting have neither. Both are sorted with the senior pods first.
	Placed, Waiting []*Member
	// Succeeded and Failed are pods that have ended, and still exist.
	Succeeded, Failed []*Member
}

// NewGang sorts pods into a gang. It leaves out those that are being deleted.
func NewGang(id ID, members []*Member) *Gang {
	g := &Gang{ID: id}
	for _, m := range members {
		switch {
		case m.Status.Phase == corev1.PodSucceeded:
			g.Succeeded = append(g.Succeeded, m)
		case m.Status.Phase == corev1.PodFailed:
			g.Failed = append(g.Failed, m)
		case m.DeletionTimestamp != nil:
		case m.Node != "":
			g.Placed = append(g.Placed, m)
		default:
			g.Waiting = append(g.Waiting, m)
		}
	}
	slices.SortFunc(g.Placed, bySeniority)
	slices.SortFunc(g.Waiting, bySeniority)
	return g
}

// Members has the pods that are placed or wait.
func (g *Gang) Members() []*Member { return slices.Concat(g.Placed, g.Waiting) }
