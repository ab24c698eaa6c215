package reports

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// HoldersPath has a Holder for each reservation on the host that the parameter "host" names.
const HoldersPath = prefix + "guard/holders"

// Holder is a pod for which the guard keeps room.
type Holder struct {
	Namespace string              `json:"namespace"`
	Name      string              `json:"name"`
	UID       types.UID           `json:"uid"`
	Requests  corev1.ResourceList `json:"requests,omitempty"`
}
