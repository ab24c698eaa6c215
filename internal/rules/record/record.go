// Package record has the rules for the record of a cluster pod that berth itself binds. A record is the outbox of that
// binding, and then its receipt. Next has the transitions:
//
//	                        the pod is on the host
//	committed -> Pending ---------------------------------> Delivered --+
//	               | |                                        ^         |
//	               | | overdue, cancelled, refused,           |         | the pod
//	               | | or its gang is broken                  |         | is gone
//	               | +-----------> Releasing -----------------+         v
//	               |                   | the pod is fenced           deleted
//	               | the pod went      v                                ^
//	               +-------------> Released ----------------------------+
//	                 elsewhere, or ended
//
// Every delivery names a resourceVersion of the pod that was read while the record was Pending. A release first ends
// that state, and then moves the pod's resourceVersion, so no delivery can land after it.
//
// Each rule takes the record as its caller last saw it, and does nothing if that has been replaced or has moved on.
package record

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// New starts the record of a cluster pod, for the caller to complete and store. Its annotations and labels are the
// binding's alone: what is to be delivered. It takes the place of any record of that name.
func New(tx *world.Tx, name string, pod *constraint.ClusterPod) *api.Pod {
	displace(tx, world.PodKey(pod.Pod.Namespace, name))
	record := Draft(pod)
	record.ObjectMeta = world.NewMeta(tx, name)
	record.Namespace, record.CreationTimestamp.Time = pod.Pod.Namespace, tx.ClusterNow.Truncate(time.Second)
	tx.SetCondition(&record.Status.Conditions, api.ConditionSynced, false, "DeliveryPending",
		"the binding is committed, and not yet delivered to the cluster")
	return record
}

// Draft is the part of a record that says what its pod holds.
func Draft(pod *constraint.ClusterPod) *api.Pod {
	status := &api.ClusterPodStatus{
		Name: pod.Pod.Name, UID: pod.Pod.UID, ResourceVersion: pod.Pod.ResourceVersion, Delivery: api.DeliveryPending,
		VolumeClaims: pod.ClaimNames(), Labels: pod.Pod.Labels, AntiAffinity: pod.AntiAffinity, Disks: pod.Disks,
	}
	for _, claim := range pod.DeviceClaims {
		status.DeviceClaims = append(status.DeviceClaims, claim.Name)
	}
	draft := &api.Pod{Spec: pod.Pod.Spec, Status: api.PodStatus{ClusterPod: status}}
	draft.Spec.Record = true
	return draft
}

// Undelivered reports whether a record is still on its way to the cluster, or on its way back.
func Undelivered(record *api.Pod) bool {
	state := record.Status.ClusterPod.Delivery
	return state == api.DeliveryPending || state == api.DeliveryReleasing
}

// reread returns the caller's own copy of the stored record, or nil.
func reread(tx *world.Tx, record *api.Pod) *api.Pod {
	stored := tx.Pod(world.KeyOf(record))
	if stored == nil || stored.UID != record.UID {
		return nil
	}
	next := *stored
	next.Status.ClusterPod = new(*stored.Status.ClusterPod)
	return &next
}

func rereadPending(tx *world.Tx, record *api.Pod) *api.Pod {
	if next := reread(tx, record); next != nil && next.Status.ClusterPod.Delivery == api.DeliveryPending {
		return next
	}
	return nil
}

func putAttempt(tx *world.Tx, record *api.Pod, trouble *world.Problem) {
	tx.ShowSynced(&record.Status.Conditions, trouble)
	record.Status.LastSyncTime = tx.Stamp()
	tx.Put(record)
}

// StillPending reports whether a record was Pending, and not Abandoned, at some moment after the call began.
func StillPending(tx *world.Tx, record *api.Pod) bool {
	tx.NeedCurrent()
	next := rereadPending(tx, record)
	if next == nil {
		return false
	}
	reason, _ := Abandoned(next, tx.ClusterNow)
	return reason == ""
}

// StillUndelivered reports whether a record was Pending or Releasing at some moment after the call began.
func StillUndelivered(tx *world.Tx, record *api.Pod) bool {
	tx.NeedCurrent()
	next := reread(tx, record)
	return next != nil && Undelivered(next)
}

// Outgrown says what a pod requests beyond what its record holds. It is empty if the record covers the pod.
func Outgrown(record, pod *api.Pod) string {
	var excess []string
	for name, wanted := range pod.Spec.Requests {
		if held := record.Spec.Requests[name]; wanted.Cmp(held) > 0 {
			excess = append(excess, fmt.Sprintf("%s of %s, and the binding holds %s", wanted.String(), name, held.String()))
		}
	}
	slices.Sort(excess)
	return strings.Join(excess, "; ")
}

// ShowSetback says why an undelivered record has got no further.
func ShowSetback(tx *world.Tx, record *api.Pod, message string) {
	if next := reread(tx, record); next != nil && Undelivered(next) {
		putAttempt(tx, next, &world.Problem{Reason: "DeliveryError", Message: message})
	}
}

// AwaitVolumes notes that the cluster has been given all of a record's reservations.
func AwaitVolumes(tx *world.Tx, record *api.Pod) {
	if next := rereadPending(tx, record); next != nil && !next.Status.ClusterPod.VolumesRequested {
		next.Status.ClusterPod.VolumesRequested = true
		putAttempt(tx, next,
			&world.Problem{Reason: "WaitingForVolumes", Message: "the cluster has not yet bound all of the pod's claims"})
	}
}

// Substitute moves reservations to the volumes, given by claim, that the cluster has bound in their place.
// The volumes that were reserved are then free for other pods.
func Substitute(tx *world.Tx, record *api.Pod, volumes map[string]string) {
	next := rereadPending(tx, record)
	if next == nil {
		return
	}
	reservations := slices.Clone(next.Status.ClusterPod.Reservations)
	for i, r := range reservations {
		reservations[i].Volume = cmp.Or(volumes[r.Claim], r.Volume)
	}
	if !slices.Equal(reservations, next.Status.ClusterPod.Reservations) {
		next.Status.ClusterPod.Reservations = reservations
		tx.Put(next)
	}
}

// MarkDelivered notes that the pod is on the record's host. shortfall, if not empty, says why
// the pod lacks some of the binding's metadata. It reports whether that was news.
func MarkDelivered(tx *world.Tx, record *api.Pod, shortfall string) bool {
	next := reread(tx, record)
	if next == nil || !Undelivered(next) {
		return false
	}
	next.Status.ClusterPod.Delivery = api.DeliveryDelivered
	next.Status.Reason, next.Status.Message = "", ""
	var trouble *world.Problem
	if shortfall != "" {
		trouble = &world.Problem{Reason: "MetadataRefused", Message: shortfall}
	}
	putAttempt(tx, next, trouble)
	if broken := meta.FindStatusCondition(next.Status.Conditions, api.ConditionGangBroken); broken != nil {
		tellOfBrokenGang(tx, next, broken.Message)
	}
	return true
}

// Withdraw gives up a Pending record. It keeps its capacity, because a delivery may be in flight.
func Withdraw(tx *world.Tx, record *api.Pod, reason, message string) {
	if next := rereadPending(tx, record); next != nil {
		withdraw(tx, next, reason, message)
	}
}

func withdraw(tx *world.Tx, next *api.Pod, reason, message string) {
	next.Status.ClusterPod.Delivery = api.DeliveryReleasing
	next.Status.Reason, next.Status.Message = reason, message
	putAttempt(tx, next, &world.Problem{Reason: reason, Message: message})
}

// Step is how far a rule got that may need several commits.
type Step int

// The steps.
const (
	// Moot means that there was nothing to do.
	Moot Step = iota
	// Partial means that the rule must be run again.
	Partial
	Done
)

// Release fails an undelivered record, frees what it holds and breaks its gang.
// The caller must know that no delivery can still land.
func Release(tx *world.Tx, record *api.Pod, reason, message string) Step {
	next := reread(tx, record)
	if next == nil || !Undelivered(next) {
		return Moot
	}
	if !breakGang(tx, next, reason, gangBytes) {
		return Partial
	}
	putReleased(tx, next, reason, message)
	tx.Tell(clusterPodOf(next), corev1.EventTypeWarning, reason,
		fmt.Sprintf("the binding to node %q was not delivered: %s", next.Spec.Host, message))
	return Done
}

func putReleased(tx *world.Tx, next *api.Pod, reason, message string) {
	next.Status.ClusterPod.Delivery = api.DeliveryReleased
	next = world.Failed(next, reason, message)
	tx.SetCondition(&next.Status.Conditions, api.ConditionScheduled, false, reason, message)
	meta.RemoveStatusCondition(&next.Status.Conditions, api.ConditionGangBroken)
	putAttempt(tx, next, &world.Problem{Reason: reason, Message: message})
}

// outOfDate reports whether the pod of a delivered record has reached a later phase. A record never
// goes back, so a replica whose cache lags cannot undo another's work.
func outOfDate(record, pod *api.Pod) bool {
	return record.Status.ClusterPod.Delivery == api.DeliveryDelivered && !world.Finished(record) &&
		(world.Finished(pod) || pod.Status.Phase == api.PodRunning && record.Status.Phase != api.PodRunning)
}

// Follow gives a delivered record the phase of its pod.
func Follow(tx *world.Tx, record, pod *api.Pod) {
	if next := reread(tx, record); next != nil && outOfDate(next, pod) {
		next.Status.Phase, next.Status.Reason, next.Status.Message = pod.Status.Phase, pod.Status.Reason, pod.Status.Message
		tx.Put(next)
	}
}

// Forget removes the record of a pod that is known to be gone. lastHost is the pod's node, if that is known.
func Forget(tx *world.Tx, record *api.Pod, lastHost string) Step {
	next := reread(tx, record)
	if next == nil {
		return Moot
	}
	if Undelivered(next) && lastHost != next.Spec.Host && !breakGang(tx, next, api.ReasonPodEnded, gangBytes) {
		return Partial
	}
	// The garbage collector's finalizer may keep the record a little longer. It must hold nothing meanwhile.
	if next.Status.ClusterPod.Delivery != api.DeliveryDelivered {
		next.Status.ClusterPod.Delivery = api.DeliveryReleased
	}
	if !world.Finished(next) {
		next = world.Failed(next, api.ReasonPodEnded, "the pod was deleted")
	}
	world.Remove(tx, next)
	return Done
}

func clusterPodOf(record *api.Pod) *corev1.ObjectReference {
	pod := record.Status.ClusterPod
	return &corev1.ObjectReference{
		APIVersion: corev1.SchemeGroupVersion.String(), Kind: "Pod", Namespace: record.Namespace, Name: pod.Name,
		UID: pod.UID,
	}
}
