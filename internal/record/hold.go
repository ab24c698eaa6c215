package record

import (
	"cmp"
	"fmt"
	"slices"

	"berth.dev/berth/internal/constraint"
	"berth.dev/berth/internal/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// MaxHolds is how many nodes one pod may hold. A write to any of them may still land, so none is dropped early.
const MaxHolds = 4

// Unborn reports whether a record is for a pod that was about to be created, and that has not been seen yet.
func Unborn(record *api.Pod) bool { return record.Status.ClusterPod.ResourceVersion == "" }

// MayHold reports whether a pod with this record, which may be nil, can hold a host as well.
func MayHold(record *api.Pod, host string) bool {
	return record == nil || len(record.Status.ClusterPod.Holds) < MaxHolds || holds(record, host)
}

func holds(record *api.Pod, host string) bool {
	return slices.ContainsFunc(record.Status.ClusterPod.Holds, func(h api.Hold) bool { return h.Host == host })
}

// Hold is New for a write that someone else is about to make. It takes a hold on the host, or renews that.
func Hold(tx *world.Tx, name string, pod *constraint.ClusterPod, host string) *api.Pod {
	record := New(tx, name, pod)
	if old := tx.World.Record(pod.Pod.UID); old != nil && old.Status.ClusterPod.Delivery == api.DeliveryHeld {
		record.ObjectMeta = old.ObjectMeta
	}
	status := record.Status.ClusterPod
	status.Delivery = api.DeliveryHeld
	status.Holds = renewed(tx, status.Holds, host)
	tx.ShowSynced(&record.Status.Conditions,
		&world.Problem{Reason: "Held", Message: "the guard has let a write through, and the pod is not yet seen on its node"})
	return record
}

// HoldOwnHost takes or renews a hold on the host of a stored record, which stays as it is otherwise.
func HoldOwnHost(tx *world.Tx, stored *api.Pod) *api.Pod {
	next := reread(tx, stored)
	next.Status.ClusterPod.Holds = renewed(tx, next.Status.ClusterPod.Holds, next.Spec.Host)
	tx.Put(next)
	return next
}

func renewed(tx *world.Tx, holds []api.Hold, host string) []api.Hold {
	return append(without(holds, func(h api.Hold) bool { return h.Host == host }),
		api.Hold{Host: host, RenewTime: *tx.MicroStamp()})
}

func without(holds []api.Hold, drop func(api.Hold) bool) []api.Hold {
	return slices.DeleteFunc(slices.Clone(holds), drop)
}

// Land settles the holds of a pod that is seen on a node. One on that node becomes the record's binding, which goes on
// counting for replicas that have not seen the pod there yet. A binding to another node must be released first.
func Land(tx *world.Tx, record, pod *api.Pod) {
	next := reread(tx, record)
	if next == nil {
		return
	}
	status, node := next.Status.ClusterPod, pod.Spec.Host
	status.ResourceVersion = cmp.Or(status.ResourceVersion, pod.ResourceVersion)
	if Undelivered(next) || !holds(next, node) {
		endHolds(tx, next, func(h api.Hold) bool {
			return h.Host != node
		}, api.ReasonHostMismatch, fmt.Sprintf("the pod was bound to node %q", node))
		return
	}
	next.Spec.Host, status.Delivery, status.Holds, status.Gang = node, api.DeliveryDelivered, nil, ""
	next.Status.Phase, next.Status.Reason, next.Status.Message = api.PodBound, "", ""
	tx.SetCondition(&next.Status.Conditions, api.ConditionScheduled, true, string(api.PodBound), "")
	putAttempt(tx, next, nil)
}

// Expire ends those of the given holds that have not been renewed since.
// The caller must know that their writes have not landed, and no longer can.
func Expire(tx *world.Tx, record *api.Pod, expired []api.Hold) {
	if next := reread(tx, record); next != nil {
		ended := func(h api.Hold) bool {
			return slices.ContainsFunc(expired, func(e api.Hold) bool { return SameHold(e, h) })
		}
		endHolds(tx, next, ended, api.ReasonHoldExpired, "the write that the guard let through did not land")
	}
}

// SameHold tells a hold from its own renewal.
func SameHold(a, b api.Hold) bool { return a.Host == b.Host && a.RenewTime.Equal(&b.RenewTime) }

func endHolds(tx *world.Tx, next *api.Pod, ended func(api.Hold) bool, reason, message string) {
	status := next.Status.ClusterPod
	if !slices.ContainsFunc(status.Holds, ended) {
		return
	}
	switch status.Holds = without(status.Holds, ended); {
	case status.Delivery != api.DeliveryHeld:
		tx.Put(next)
	case len(status.Holds) > 0:
		next.Spec.Host = status.Holds[len(status.Holds)-1].Host
		tx.Put(next)
	default:
		putReleased(tx, next, reason, message)
	}
}
