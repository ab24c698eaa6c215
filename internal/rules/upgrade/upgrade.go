// Package upgrade rewrites what storage format 2 kept for writes that were in flight: the holds in records, the
// allocations, and the names of victims in other namespaces. Nothing is placed until all of that is done.
package upgrade

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// held was the delivery of a record that had only holds.
const held api.DeliveryState = "Held"

// Needs reports whether an object has something to rewrite.
func Needs(obj world.Object) bool {
	switch obj := obj.(type) {
	case *world.Allocation:
		return true
	case *api.Pod:
		status := obj.Status.ClusterPod
		return status != nil && (len(status.Holds) > 0 ||
			slices.ContainsFunc(status.Victims, func(v api.Victim) bool { return v.Namespace != obj.Namespace }))
	}
	return false
}

type index struct{ left int }

var remaining = world.Register(func() *index { return &index{} })

func (*index) AccountHolding(*world.Holding, bool) {}

func (x *index) AccountObject(obj world.Object, present bool) {
	switch {
	case !Needs(obj):
	case present:
		x.left++
	default:
		x.left--
	}
}

// Unfinished returns an error while any object Needs rewriting.
func Unfinished(w *world.World) error {
	if left := remaining.In(w).left; left > 0 {
		return fmt.Errorf("%d objects of storage format 2 are still to be rewritten", left)
	}
	return nil
}

// Rewrite rewrites one object that Needs it.
func Rewrite(tx *world.Tx, key world.Key) {
	switch old := world.Read[world.Object](tx, key).(type) {
	case *world.Allocation:
		r := reservation.New(world.DeviceAllocation, &metav1.ObjectMeta{
			Namespace: old.Namespace, Name: old.Claim, UID: types.UID(old.Name), ResourceVersion: old.ClaimVersion,
		}, "")
		r.Devices = old.Devices
		tx.Put(r)
		tx.Delete(old)
	case *api.Pod:
		rewriteRecord(tx, old)
	}
}

func rewriteRecord(tx *world.Tx, old *api.Pod) {
	status := *old.Status.ClusterPod
	for _, hold := range status.Holds {
		r := reservation.New(world.Placement, &metav1.ObjectMeta{
			Namespace: old.Namespace, Name: status.Name, UID: status.UID, ResourceVersion: status.ResourceVersion,
		}, hold.Host)
		r.Takes = world.HoldingOf(old)
		tx.Put(r)
	}
	if status.Delivery == held {
		tx.Delete(old)
		return
	}
	next, victims := *old, status.Victims
	next.Status.ClusterPod, status.Holds, status.Victims = &status, nil, nil
	record.SetVictims(tx, &next, victims)
	tx.Put(&next)
}
