package record

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// gangBytes keeps the breaking of a gang within the size of request that any etcd takes.
	gangBytes = 512 << 10
	// recordBytes is about what a record takes besides its annotations.
	recordBytes = 2 << 10
)

// gangIndex is what ties records to each other.
type gangIndex struct {
	// members has the live records of each gang that have not heard that it is broken.
	members world.MultiMap[types.UID, world.Key]
	// blocking counts a gang's records that keep the others from being delivered, and givenUp those that are being
	// cancelled or withdrawn. victims counts the undelivered records that have a pod for their victim.
	blocking, givenUp, victims world.Counts[types.UID]
	foreignVictims             world.MultiMap[types.UID, *world.Evictions]
}

var gangs = world.Register(func() *gangIndex {
	return &gangIndex{
		world.MultiMap[types.UID, world.Key]{}, world.Counts[types.UID]{}, world.Counts[types.UID]{},
		world.Counts[types.UID]{}, world.MultiMap[types.UID, *world.Evictions]{},
	}
})

func (*gangIndex) AccountHolding(*world.Holding, bool) {}

func (x *gangIndex) AccountObject(obj world.Object, present bool) {
	if foreign, ok := obj.(*world.Evictions); ok {
		for _, victim := range foreign.Victims {
			x.foreignVictims.Set(victim.UID, foreign, present)
		}
	}
	record, ok := obj.(*api.Pod)
	if !ok || record.Status.ClusterPod == nil {
		return
	}
	gang := record.Status.ClusterPod.Gang
	if Undelivered(record) {
		for _, victim := range record.Status.ClusterPod.Victims {
			x.victims.Count(victim.UID, present)
		}
	}
	if Blocks(record) {
		x.blocking.Count(gang, present)
	}
	if gang != "" && Ending(record) {
		x.givenUp.Count(gang, present)
	}
	if gang != "" && world.Live(record) && !meta.IsStatusConditionTrue(record.Status.Conditions, api.ConditionGangBroken) {
		x.members.Set(gang, world.KeyOf(record), present)
	}
}

// breakGang withdraws the pending records of the culprit's gang, and marks all the others. It stops
// after about so many bytes of records, and reports whether it has reached them all.
func breakGang(tx *world.Tx, culprit *api.Pod, reason string, budget int) bool {
	message := fmt.Sprintf("pod %q of the set %q could not be delivered: %s", culprit.Status.ClusterPod.Name,
		culprit.Status.BindingSet, reason)
	for _, key := range slices.Collect(maps.Keys(gangs.In(tx.World).members[culprit.Status.ClusterPod.Gang])) {
		if key == world.KeyOf(culprit) {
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
func markBroken(tx *world.Tx, next *api.Pod, message string) {
	tx.SetCondition(&next.Status.Conditions, api.ConditionGangBroken, true, api.ReasonGangBroken, message)
	switch next.Status.ClusterPod.Delivery {
	case api.DeliveryPending:
		// The records of a set time out together, and none of them is more to blame than the others.
		reason, own := Abandoned(next, tx.ClusterNow)
		withdraw(tx, next, cmp.Or(reason, api.ReasonGangBroken), cmp.Or(own, message))
	case api.DeliveryDelivered:
		tx.Put(next)
		tellOfBrokenGang(tx, next, message)
	default:
		tx.Put(next)
	}
}

// tellOfBrokenGang tells those who look at the pod, and those who look at its record.
func tellOfBrokenGang(tx *world.Tx, record *api.Pod, message string) {
	tx.Tell(clusterPodOf(record), corev1.EventTypeWarning, api.ReasonGangBroken, message)
	tx.Tell(world.Reference(record), corev1.EventTypeWarning, api.ReasonGangBroken, message)
}

// displace prepares for a new record to replace that of an earlier pod of the same name, which may never have been
// delivered.
func displace(tx *world.Tx, key world.Key) {
	if old := tx.Pod(key); old != nil && old.Status.ClusterPod != nil && Undelivered(old) {
		breakGang(tx, old, api.ReasonPodEnded, math.MaxInt)
	}
}
