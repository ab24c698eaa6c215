package fit

import (
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// gangBytes keeps the breaking of a gang within the size of request that any etcd takes.
	gangBytes = 512 << 10
	// recordBytes is about what a record takes besides its annotations.
	recordBytes = 2 << 10
)

func (w *World) accountGang(key Key, record *api.Pod, present bool) {
	gang := record.Status.ClusterPod.Gang
	if gang != "" && Live(record) && !meta.IsStatusConditionTrue(record.Status.Conditions, api.ConditionGangBroken) {
		w.gangs.set(gang, key, present)
	}
}

// breakGang withdraws the pending records of the culprit's gang, and marks all the others. It stops
// after about so many bytes of records, and reports whether it has reached them all.
func breakGang(tx *Tx, culprit *api.Pod, reason string, budget int) bool {
	message := fmt.Sprintf("pod %q of the set %q could not be delivered: %s", culprit.Status.ClusterPod.Name,
		culprit.Status.BindingSet, reason)
	for _, key := range slices.Collect(maps.Keys(tx.World.gangs[culprit.Status.ClusterPod.Gang])) {
		if key == keyOf(culprit) {
			continue
		}
		if budget <= 0 {
			return false
		}
		next := reread(tx, tx.World.Pod(key))
		markBroken(tx, next, message)
		budget -= recordBytes
		for name, value := range next.Annotations {
			budget -= len(name) + len(value)
		}
	}
	return true
}

// markBroken sets the condition on undelivered records too, for the case that a delivery lands all the same.
func markBroken(tx *Tx, next *api.Pod, message string) {
	tx.SetCondition(&next.Status.Conditions, api.ConditionGangBroken, true, api.ReasonGangBroken, message)
	switch next.Status.ClusterPod.Delivery {
	case api.DeliveryPending:
		withdraw(tx, next, api.ReasonGangBroken, message)
	case api.DeliveryDelivered:
		tx.Put(next)
		tellOfBrokenGang(tx, next, message)
	default:
		tx.Put(next)
	}
}

// tellOfBrokenGang tells those who look at the pod, and those who look at its record.
func tellOfBrokenGang(tx *Tx, record *api.Pod, message string) {
	tx.Tell(clusterPodOf(record), corev1.EventTypeWarning, api.ReasonGangBroken, message)
	tx.Tell(Reference(record), corev1.EventTypeWarning, api.ReasonGangBroken, message)
}

// displace prepares for a new record to replace that of an earlier pod of the same name, which may never have been
// delivered.
func displace(tx *Tx, key Key) {
	if old := tx.Pod(key); old != nil && old.Status.ClusterPod != nil && Undelivered(old) {
		breakGang(tx, old, api.ReasonPodEnded, math.MaxInt)
	}
}
