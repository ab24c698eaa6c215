package stored

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/registry/internal/validation"
)

func hosts() *kind[*v1alpha1.Host] {
	return &kind[*v1alpha1.Host]{
		name: "Host", plural: "hosts", singular: "host", short: "bhost",
		newObject:  func() *v1alpha1.Host { return &v1alpha1.Host{} },
		newList:    func() runtime.Object { return &v1alpha1.HostList{} },
		columns:    hostColumns,
		copySpec:   func(to, from *v1alpha1.Host) { to.Spec = from.Spec },
		copyStatus: func(to, from *v1alpha1.Host) { to.Status = from.Status },
		keepAssignment: func(k *keeper, host, old *v1alpha1.Host) {
			keep(k, "nodeUID", &host.Status.NodeUID, old.Status.NodeUID)
		},
		keepStatus: func(_ *keeper, host, old *v1alpha1.Host) {
			if host.Status.Allocated == nil {
				host.Status.Allocated = old.Status.Allocated
			}
		},
		complete:       dateTaints,
		validate:       validation.Host,
		validateStatus: validation.HostStatus,
		readOnly:       nodeBacked,
		undeletable:    nodeBacked,
	}
}

func nodeBacked(host *v1alpha1.Host) string {
	if host.Status.NodeUID == "" {
		return ""
	}
	return "it follows the cluster's Node of the same name: change or delete the Node instead"
}

// dateTaints starts the clock of each new NoExecute taint. Applying the same manifest again does not restart it.
func dateTaints(host, old *v1alpha1.Host) {
	for i := range host.Spec.Taints {
		taint := &host.Spec.Taints[i]
		if taint.Effect != v1alpha1.TaintEffectNoExecute || taint.TimeAdded != nil {
			continue
		}
		taint.TimeAdded = new(now())
		before := slices.IndexFunc(old.Spec.Taints, func(t v1alpha1.Taint) bool {
			return t.Key == taint.Key && t.Value == taint.Value && t.Effect == taint.Effect && t.TimeAdded != nil
		})
		if before >= 0 {
			taint.TimeAdded = old.Spec.Taints[before].TimeAdded
		}
	}
}
