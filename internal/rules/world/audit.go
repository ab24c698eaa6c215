package world

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/internal/reports"
)

// Audit is what the guards of all replicas have objected to. It is stored once.
type Audit struct {
	metav1.TypeMeta    `json:",inline"`
	metav1.ObjectMeta  `json:"metadata"`
	reports.Objections `json:",inline"`
}

// AuditKey names it.
var AuditKey = Key{Resource: Audits, Name: "guard"}

// DeepCopyObject implements runtime.Object. Objections are never changed, and so are shared.
func (a *Audit) DeepCopyObject() runtime.Object {
	duplicate := *a
	a.DeepCopyInto(&duplicate.ObjectMeta)
	return &duplicate
}
