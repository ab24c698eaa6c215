package reports

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// TendLease is the value of v1alpha1.TendLeaseAnnotation. Other runners look only at whether it changes, so no two
// clocks need agree.
type TendLease struct {
	Runner    string           `json:"runner"`
	Heartbeat metav1.MicroTime `json:"heartbeat"`
	Duration  metav1.Duration  `json:"duration"`
}

// ParseTendLease gives the zero lease, which is nobody's, for text that no runner wrote.
func ParseTendLease(text string) (l TendLease) {
	_ = json.Unmarshal([]byte(text), &l)
	return l
}
