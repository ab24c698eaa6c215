package record

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Abandoned gives the reason why a Pending record may no longer be sent, or nothing if it may.
func Abandoned(record *api.Pod, now time.Time) (reason, message string) {
	switch status := record.Status.ClusterPod; {
	case status.Delivery != api.DeliveryPending:
	case record.DeletionTimestamp != nil:
		return api.ReasonDeliveryCancelled, "the record was deleted before it was delivered"
	case status.Deadline != nil && !now.Before(status.Deadline.Time):
		return api.ReasonDeliveryTimeout, fmt.Sprintf("the binding was not delivered by %s: %s",
			status.Deadline.UTC().Format(time.RFC3339), Awaits(record))
	}
	return "", ""
}

// discardable reports whether a record was deleted and stands for nothing, so that it need not wait for its pod to go.
func discardable(record *api.Pod) bool {
	return record.DeletionTimestamp != nil && record.Status.ClusterPod.Delivery == api.DeliveryReleased
}

// Discard removes a released record that was deleted.
func Discard(tx *world.Tx, record *api.Pod) {
	if next := reread(tx, record); next != nil && discardable(next) {
		world.Remove(tx, next)
	}
}

// Awaits says what an undelivered record last waited for.
func Awaits(record *api.Pod) string {
	if last := meta.FindStatusCondition(record.Status.Conditions, api.ConditionSynced); last != nil {
		return last.Message
	}
	return ""
}

// Ending reports whether a record is being withdrawn, or has been deleted before its delivery.
func Ending(record *api.Pod) bool {
	return record.Status.ClusterPod.Delivery == api.DeliveryReleasing ||
		record.DeletionTimestamp != nil && Undelivered(record)
}
