package cluster

import (
	"k8s.io/apimachinery/pkg/types"
)

// Scene is the state of the cluster in which a question is asked: the pods of a layer, and the devices that they have.
// Devices need rules of their own, because they come free only when the cluster takes them back, after their pod has
// gone.
type Scene struct {
	*Layer
	// Later is true if the devices of the pods that are not in the layer have been taken back.
	Later bool
	// Kept is true if the devices that are kept for a pod of Open count, whatever the layer.
	Kept bool
}

// Holds reports whether, in a scene, a pod still has the devices that the cluster has allocated to it.
func (v *View) Holds(s Scene, uid types.UID) bool {
	if !s.Later || s.Has(uid) {
		return true
	}
	p := v.pods[uid]
	return p != nil && p.Node == "" && !p.Ended() // Another scheduler is about to bind it.
}

// Keeps reports whether, in a scene, a pod has the devices that the scheduler has only chosen for it.
func (v *View) Keeps(s Scene, uid types.UID) bool { return s.Has(uid) || s.Kept && v.Open.Has(uid) }
