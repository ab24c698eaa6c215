package host

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"berth.dev/berth/internal/rules/world"
)

// Allocated is what the pods on a host hold in total, or nil if there are none.
func Allocated(w *world.World, host string) corev1.ResourceList {
	u := Constraint.In(w).usage[host]
	if u == nil {
		return nil
	}
	allocated := u.requests.DeepCopy()
	allocated[corev1.ResourcePods] = *resource.NewQuantity(u.pods, resource.DecimalSI)
	return allocated
}

// Misreporting names the hosts whose status.allocated is out of date.
func Misreporting(w *world.World) []string {
	return slices.DeleteFunc(Names(w, false), func(name string) bool { return !misreports(w, name) })
}

func misreports(w *world.World, name string) bool {
	host := w.Host(name)
	return host != nil && !maps.EqualFunc(host.Status.Allocated, Allocated(w, name), resource.Quantity.Equal)
}

// Report brings a host's status.allocated up to date.
func Report(tx *world.Tx, name string) {
	if !misreports(tx.World, name) {
		return
	}
	next := *tx.Host(name)
	next.Status.Allocated = world.Share(Allocated(tx.World, name))
	tx.Put(&next)
}

// Names lists the hosts, in no order: all of them, or only those of nodes.
func Names(w *world.World, nodesOnly bool) (names []string) {
	for name, node := range Constraint.In(w).hosts {
		if node || !nodesOnly {
			names = append(names, name)
		}
	}
	return names
}
