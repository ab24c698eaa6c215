package world

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Uptime is stored, once, for replicas to tell each other how long berth has served. Package uptime has the protocol.
type Uptime struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`

	// SinceOutage and SinceStall are as of the write.
	SinceOutage time.Duration `json:"sinceOutage"`
	SinceStall  time.Duration `json:"sinceStall"`
}

// DeepCopyObject implements runtime.Object.
func (u *Uptime) DeepCopyObject() runtime.Object {
	duplicate := *u
	u.DeepCopyInto(&duplicate.ObjectMeta)
	return &duplicate
}
