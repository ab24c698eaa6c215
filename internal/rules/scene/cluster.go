package scene

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	storagehelpers "k8s.io/component-helpers/storage/volume"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/fit/host"
	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func ANode(name, allocatable string, edits ...func(*api.Host)) *api.Host {
	node := AHost(name, allocatable)
	node.Labels, node.Status.NodeUID = map[string]string{corev1.LabelHostname: name}, "node-"+node.UID
	return With(node, edits)
}

func AClusterPod(name, requests string, edits ...func(*constraint.ClusterPod)) *constraint.ClusterPod {
	pod := APod(name, requests)
	pod.UID, pod.ResourceVersion = "real-"+pod.UID, "10"
	return With(&constraint.ClusterPod{Pod: pod}, edits)
}

func Mounting(claims ...constraint.VolumeClaim) func(*constraint.ClusterPod) {
	return func(p *constraint.ClusterPod) { p.Claims = claims }
}

func AClusterRequest(pod *constraint.ClusterPod, host string, edits ...func(*fit.Request)) fit.Request {
	r := ARequest(pod.Pod.Name, host, edits...)
	r.Cluster = pod
	return r
}

// AVolumeClaim waits for a pod, in a class that has no provisioner.
func AVolumeClaim(name, size string, edits ...func(*constraint.VolumeClaim)) constraint.VolumeClaim {
	return *With(&constraint.VolumeClaim{
		Name: name,
		Claim: &corev1.PersistentVolumeClaim{ObjectMeta: Named(NS, name), Spec: corev1.PersistentVolumeClaimSpec{
			StorageClassName: new("disks"), AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{Requests: Amounts("storage=" + size)},
		}},
		Class: &storagev1.StorageClass{
			ObjectMeta: Named("", "disks"), Provisioner: storagehelpers.NotSupportedProvisioner,
			VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
		},
	}, edits)
}

func BoundTo(pv *corev1.PersistentVolume) func(*constraint.VolumeClaim) {
	return func(c *constraint.VolumeClaim) {
		c.Volume, c.Claim.Spec.VolumeName = pv, pv.Name
		metav1.SetMetaDataAnnotation(&c.Claim.ObjectMeta, storagehelpers.AnnBindCompleted, "yes")
	}
}

func WithProvisioner(c *constraint.VolumeClaim) { c.Class.Provisioner = "example.com/disks" }

// AVolume is local to a node or, without one, reached from everywhere.
func AVolume(name, size, node string, edits ...func(*corev1.PersistentVolume)) *corev1.PersistentVolume {
	pv := &corev1.PersistentVolume{
		ObjectMeta: Named("", name),
		Spec: corev1.PersistentVolumeSpec{
			StorageClassName: "disks", Capacity: Amounts("storage=" + size),
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		},
		Status: corev1.PersistentVolumeStatus{Phase: corev1.VolumeAvailable},
	}
	if node != "" {
		ReachedWhere(corev1.LabelHostname, corev1.NodeSelectorOpIn, node)(pv)
	}
	return With(pv, edits)
}

func ReachedWhere(key string, operator corev1.NodeSelectorOperator, values ...string) func(*corev1.PersistentVolume) {
	term := corev1.NodeSelectorTerm{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: operator, Values: values}},
	}
	return func(pv *corev1.PersistentVolume) {
		pv.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{
			Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{term}},
		}
	}
}

func (s *Scene) AddVolumes(volumes ...*corev1.PersistentVolume) {
	for _, pv := range volumes {
		s.World.See(nil, pv)
	}
}

// RecordState sums up a record: its delivery, its phase, and the reasons of Synced and of GangBroken.
func (s *Scene) RecordState(name string) string {
	record := s.Pod(name)
	if record == nil {
		return "gone"
	}
	state := fmt.Sprint(record.Status.ClusterPod.Delivery, " ", record.Status.Phase, ", ",
		Condition(record.Status.Conditions, api.ConditionSynced))
	if broken := Condition(record.Status.Conditions, api.ConditionGangBroken); broken != "absent" {
		state += ", " + broken
	}
	return state
}

func (s *Scene) HeldCPU(name string) string {
	allocated := host.Allocated(s.World, name)
	return allocated.Cpu().String()
}

// The steps that delivery takes a record through.
var (
	DeliverStep  = func(tx *world.Tx, r *api.Pod) { record.MarkDelivered(tx, r, "") }
	WithdrawStep = func(tx *world.Tx, r *api.Pod) { record.Withdraw(tx, r, api.ReasonDeliveryRefused, "no") }
	ReleaseStep  = func(tx *world.Tx, r *api.Pod) { record.Release(tx, r, api.ReasonDeliveryRefused, "no") }
	ForgetStep   = func(tx *world.Tx, r *api.Pod) { record.Forget(tx, r, "") }
)

func FollowStep(phase api.PodPhase) func(*world.Tx, *api.Pod) {
	return func(tx *world.Tx, r *api.Pod) { record.Follow(tx, r, &api.Pod{Status: api.PodStatus{Phase: phase}}) }
}

type RecordSteps = []func(*world.Tx, *api.Pod)

func (s *Scene) Step(record *api.Pod, steps ...func(*world.Tx, *api.Pod)) {
	for _, step := range steps {
		s.Do(func(tx *world.Tx) { step(tx, record) })
	}
}

// Guard sends a pod to a node as the guard does, and sums up the verdict. A pod without a version is being created.
func (s *Scene) Guard(pod *constraint.ClusterPod, node string, edits ...func(*fit.Guarded)) string {
	r := AClusterRequest(pod, node, func(r *fit.Request) { r.Preconditions.UID = &pod.Pod.UID })
	guard := With(&fit.Guarded{}, edits)
	if pod.Pod.ResourceVersion == "" {
		guard.Route = constraint.ByCreation
	}
	verdict := s.BindSet(fit.Set{Requests: []fit.Request{r}, Guard: guard})[0]
	return fmt.Sprint(verdict.Result, TypesOf(verdict.Causes))
}

// Reservation is nil if the pod has none for the node.
func (s *Scene) Reservation(pod *constraint.ClusterPod, node string) *world.Reservation {
	return world.Get[*world.Reservation](s.World, reservation.KeyOf(pod.Pod.Namespace, pod.Pod.UID, node))
}

// See has the watch show a pod on a node at a version or, without a node, that it is gone.
func (s *Scene) See(pod *constraint.ClusterPod, node, version string) {
	var seen *world.Holding
	if node != "" {
		seen = world.HoldingOf(pod.Pod)
		seen.Host, seen.Source, seen.Labels = node, world.Seen, pod.Pod.Labels
	}
	s.World.SeePod(pod.Pod.UID, seen)
	reservation.Advance(s.World, reservation.Pods, version, false)
}

// End settles a reservation of a pod. landedAt is empty for one that is void.
func (s *Scene) End(r *world.Reservation, landedAt string) {
	s.Do(func(tx *world.Tx) {
		reservation.Settle(tx, reservation.Pods, []reservation.End{{Reservation: r, LandedAt: landedAt}})
	})
}
