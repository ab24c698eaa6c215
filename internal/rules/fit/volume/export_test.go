package volume

import (
	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func Choose(w *world.World, claim constraint.VolumeClaim, host *api.Host) (name, obstacle string) {
	return Constraint.In(w).choose(claim, host, nil)
}

func SmallestMatch(w *world.World, claim constraint.VolumeClaim, host *api.Host) *corev1.PersistentVolume {
	return Constraint.In(w).smallestMatch(claim, host, nil)
}
