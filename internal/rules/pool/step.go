package pool

import (
	"slices"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A long job goes in steps, each of which must fit an etcd with default limits: 128 operations and 1.5 MiB.
// A step that did not would be refused for ever.
const (
	stepObjects = 16
	stepBytes   = 128 << 10
)

// stepIsFull reports whether a step that has dealt with so many objects must leave the rest to the next.
func stepIsFull(tx *world.Tx, done int) bool {
	size := 0
	for _, edit := range tx.Log() {
		size += userBytes(edit.New)
	}
	return done >= stepObjects || size > stepBytes
}

// needsOwnStep reports whether a set is larger than a step. Storage may refuse such a set.
func needsOwnStep(set []assignment) bool {
	size := 0
	for _, a := range set {
		size += userBytes(a.claim) + userBytes(a.member)
	}
	return len(set) > stepObjects || len(set) > 1 && size > stepBytes
}

// userBytes is about the size of those parts of a member or a claim that its author can make large.
func userBytes(obj world.Object) int {
	if obj == nil {
		return 0
	}
	size := world.TextSize(obj.GetAnnotations()) + world.TextSize(obj.GetLabels())
	for _, entry := range obj.GetManagedFields() {
		size += entry.Size()
	}
	switch obj := obj.(type) {
	case *api.Member:
		size += world.TextSize(obj.Spec.Details) + obj.Spec.HostSelector.Size() + len(obj.Status.Message)
	case *api.Claim:
		size += world.TextSize(obj.Spec.MemberAnnotations) + world.TextSize(obj.Status.Details)
		for i := range obj.Spec.Selectors {
			size += obj.Spec.Selectors[i].Size()
		}
	}
	return size
}

// addsMuch reports whether an assignment would copy more between a claim and its member than full storage has room for.
func addsMuch(set []assignment) bool {
	return slices.ContainsFunc(set, func(a assignment) bool {
		return world.TextSize(a.claim.Spec.MemberAnnotations)+world.TextSize(a.member.Spec.Details) > 4<<10
	})
}
