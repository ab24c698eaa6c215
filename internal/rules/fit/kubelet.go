package fit

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit/host"
	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// KubeletCauses says why a node's kubelet would now turn away the pod of an undelivered record. It edits nothing.
//
// The undelivered bindings on a node have an order. Each is judged with those before it landed and their victims gone,
// and without those after it. So if the node has shrunk, those that still fit are kept.
func KubeletCauses(
	tx *world.Tx, own *api.Pod, pod *constraint.ClusterPod, node *api.Host, departed []types.UID,
) (causes []world.Cause) {
	w, absent := tx.World, append(slices.Clip(departed), pod.Pod.UID)
	for _, h := range w.HoldingsOn(node.Name) {
		other := w.Record(h.UID)
		if h.Source != world.Recorded || !record.Undelivered(other) {
			continue
		}
		order := compareCommits(other, own)
		if cmp.Or(order, cmp.Compare(h.UID, pod.Pod.UID)) > 0 {
			absent = append(absent, h.UID)
		}
		if order <= 0 {
			for _, victim := range record.Victims(w, other) {
				absent = append(absent, victim.UID)
			}
		}
	}
	// A pod that has outgrown its record is released for that.
	committed := *pod.Pod
	committed.Spec.Requests = own.Spec.Requests
	candidate := &constraint.Candidate{Pod: &committed, Cluster: pod, Route: constraint.ByCreation}
	w.Without(w.HoldingsOf(absent...), func() { causes = host.Constraint.In(w).Prepare(tx, candidate)(node).Causes })
	return pod.Unskipped(causes)
}

// compareCommits gives zero for the records of one gang, which share their victims.
func compareCommits(a, b *api.Pod) int {
	commit := func(p *api.Pod) types.UID { return cmp.Or(p.Status.ClusterPod.Gang, p.Status.ClusterPod.UID) }
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(commit(a), commit(b)))
}
