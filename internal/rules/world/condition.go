package world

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

// Problem is why an object cannot be as its spec says.
type Problem struct{ Reason, Message string }

// ShowSynced sets the condition Synced: False with the problem, or True if that is nil.
func (tx *Tx) ShowSynced(conditions *[]metav1.Condition, trouble *Problem) {
	if trouble != nil {
		tx.SetCondition(conditions, api.ConditionSynced, false, trouble.Reason, trouble.Message)
		return
	}
	tx.SetCondition(conditions, api.ConditionSynced, true, api.ConditionSynced, "")
}
