package record

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Prepare gives a set's new records, which the decision has stored and still owns, the victims to evict: each
// victim to a record on its node, if there is one. If any record has something to wait for, all of a gang wait.
func Prepare(tx *world.Tx, records []*api.Pod, victims []*constraint.ClusterPod) {
	if len(records) == 0 || len(victims) == 0 && !slices.ContainsFunc(records, waits) {
		return
	}
	onNode := map[string]*api.Pod{}
	for _, record := range slices.Backward(records) {
		tx.Delete(record) // The indexes must hear of it again, as it is after the changes.
		onNode[record.Spec.Host] = record
	}
	shares := map[*api.Pod][]api.Victim{}
	for _, victim := range victims {
		record := cmp.Or(onNode[victim.Pod.Spec.Host], records[0])
		shares[record] = append(shares[record],
			api.Victim{Namespace: victim.Pod.Namespace, Name: victim.Pod.Name, UID: victim.Pod.UID})
	}
	for _, record := range records {
		SetVictims(tx, record, shares[record])
		switch status := record.Status.ClusterPod; {
		case status.Gang == "" || len(records) == 1:
		case waits(record):
			status.Barrier = api.BarrierPreparing
		default:
			status.Barrier = api.BarrierReady
			tx.ShowSynced(&record.Status.Conditions, waitingForGang)
		}
		tx.Put(record)
	}
}

func waits(record *api.Pod) bool {
	status := record.Status.ClusterPod
	return len(status.Reservations)+len(status.Victims)+int(status.OtherVictims) > 0
}

// Delayed reports whether a record has had to wait for volumes or victims, its own or those of its gang.
func Delayed(record *api.Pod) bool { return waits(record) || record.Status.ClusterPod.Barrier != "" }

var waitingForGang = &world.Problem{
	Reason: "WaitingForGang", Message: "other pods of the set wait for their volumes or their victims",
}

// Blocks reports whether a record keeps the rest of its gang from being delivered.
func Blocks(record *api.Pod) bool {
	status := record.Status.ClusterPod
	return status.Barrier != "" &&
		(status.Delivery == api.DeliveryReleasing ||
			status.Delivery == api.DeliveryPending && status.Barrier == api.BarrierPreparing)
}

// Unblocked lists the records of a gang, if none of them Blocks.
func Unblocked(w *world.World, gang types.UID) (records []*api.Pod) {
	if x := gangs.In(w); x.blocking[gang] == 0 {
		for key := range x.members[gang] {
			records = append(records, w.Pod(key))
		}
	}
	return records
}

// Arrive notes that a record's own volumes are ready and its own victims gone.
// It reports whether the record may be sent.
func Arrive(tx *world.Tx, record *api.Pod) bool {
	next := rereadPending(tx, record)
	if next == nil {
		return false
	}
	if next.Status.ClusterPod.Barrier == api.BarrierPreparing {
		next.Status.ClusterPod.Barrier = api.BarrierReady
		putAttempt(tx, next, waitingForGang)
	}
	return gangs.In(tx.World).blocking[next.Status.ClusterPod.Gang] == 0
}

// MayEvict reports whether, at some moment after the call began, neither a record nor any of its gang was given up.
func MayEvict(tx *world.Tx, record *api.Pod) bool {
	return StillPending(tx, record) && gangs.In(tx.World).givenUp[record.Status.ClusterPod.Gang] == 0
}

// AwaitVictims notes that a record waits for its victims.
func AwaitVictims(tx *world.Tx, record *api.Pod) {
	const reason = "WaitingForVictims"
	next := rereadPending(tx, record)
	if next != nil && meta.FindStatusCondition(next.Status.Conditions, api.ConditionSynced).Reason != reason {
		putAttempt(tx, next, &world.Problem{Reason: reason, Message: "the pod's victims have not all gone yet"})
	}
}

// MustBeDeleted reports whether a record's pod was delivered, and its set asked for its deletion if the gang broke.
func MustBeDeleted(record *api.Pod) bool {
	status := record.Status.ClusterPod
	return status.WhenBroken == api.WhenBrokenDelete && status.Delivery == api.DeliveryDelivered && world.Live(record) &&
		meta.IsStatusConditionTrue(record.Status.Conditions, api.ConditionGangBroken)
}
