package fit

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// maxMessage is Kubernetes' limit on a condition's message.
const maxMessage = 32 * 1024

// SetCondition sets one condition, in a copy of the list. Its transition time moves only if its status flips.
func (tx *Tx) SetCondition(conditions *[]metav1.Condition, conditionType string, holds bool, reason, message string) {
	status := metav1.ConditionFalse
	if holds {
		status = metav1.ConditionTrue
	}
	if len(message) > maxMessage {
		message = strings.ToValidUTF8(message[:maxMessage], "")
	}
	*conditions = slices.Clone(*conditions)
	meta.SetStatusCondition(conditions, metav1.Condition{
		Type: conditionType, Status: status, Reason: reason, Message: message, LastTransitionTime: *tx.Stamp(),
	})
}

// problem is why an object cannot be as its spec says.
type problem struct{ reason, message string }

func showSynced(tx *Tx, conditions *[]metav1.Condition, trouble *problem) {
	if trouble != nil {
		tx.SetCondition(conditions, api.ConditionSynced, false, trouble.reason, trouble.message)
		return
	}
	tx.SetCondition(conditions, api.ConditionSynced, true, api.ConditionSynced, "")
}

// ShowFailure puts the error from an attempt to reconcile a claim or a pool on it, unless it is there already.
func ShowFailure(tx *Tx, key Key, message string) {
	shown := func(conditions *[]metav1.Condition, lastSync **metav1.Time) bool {
		before := *conditions
		showSynced(tx, conditions, &problem{"ReconcileError", message})
		*lastSync = tx.Stamp()
		return !slices.Equal(before, *conditions)
	}
	switch obj := read[Object](tx, key).(type) {
	case *api.Claim:
		if next := *obj; shown(&next.Status.Conditions, &next.Status.LastSyncTime) {
			tx.Put(&next)
		}
	case *api.Pool:
		if next := *obj; shown(&next.Status.Conditions, &next.Status.LastSyncTime) {
			tx.Put(&next)
		}
	}
}
