package fit

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
