// Package device is the constraint of dynamically allocated devices: no device goes to two claims, and a pod goes only
// where its allocation is. It allocates nothing.
//
// # Device claims
//
// Each ResourceClaim of a pod must:
//
//   - be allocated, and reserved for the pod or its PodGroup, or else it is DeviceNotAllocated;
//   - have its devices' binding conditions met and no failure condition, or else the same;
//   - have a node selector that the node matches, or else it is ClaimHostMismatch;
//   - have its devices to itself, or share them by admin access, within their capacity, or as partitions within their
//     counters, or else it is DeviceConflict.
//
// A pod that joins a claim which is in use on a node gets no DeviceConflict. Device taints are left to the scheduler's
// allocation and the cluster's eviction, and compatibility groups are not checked.
//
// # Extended resources
//
// A pod that asks for an extended resource which a DeviceClass stands in for needs the claim that kube-scheduler makes
// for it, unless the node has that resource from a device plugin.
//
// If its binding fails, kube-scheduler deletes that claim, but the name stays in the pod's status for good. The pod can
// then start only on a node where it gets a new claim, and is ClaimUnusable on the others. So that a lost race does not
// lead to this, the guard judges the binding at the allocation already. That lasts as long as a reservation, so a pod
// that waits longer for a device's binding conditions can still lose its node.
package device
