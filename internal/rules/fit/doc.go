// Package fit decides bindings: which pod a request means, the order of the checks, and what a refusal does. Each
// constraint is a package of its own.
//
// # The order of the checks
//
// The first of these that applies gives the reply.
//
//   - 422 for a malformed binding, or one that would leave its pod with over 256 KiB of annotations, or over 4,096
//     annotations or labels.
//   - 404 if the pod is missing.
//   - 409 for the uid precondition, and then for the pod's state.
//   - 201 with the result AlreadyBound, if the pod is on this host with this metadata.
//   - 409 for other metadata, the resourceVersion precondition, or another host.
//   - 409 with every cause that the host, the claims, the pods nearby and the victims give.
//   - 201 with the result Bound.
//
// A pod that its failurePolicy fails has the reason HostAssignmentFailed, the condition Scheduled=False, and neither
// the binding's host nor its metadata. The reply is still 409, and its message ends with "; the pod was failed". A
// cluster pod is failed only while it has no node.
//
// A pod that is created with spec.host gets the same checks. If they refuse it, it is stored as Failed with the first
// cause as its reason. Of several tolerations that match a NoExecute taint the most generous applies. It holds across
// restarts, and ends up to a second late.
//
// # Sets
//
// Entries are checked in order, and each sees what the earlier ones took. A malformed entry, or a pod named twice,
// makes the whole set 422.
//
// An Atomic set is judged by where it leaves its pods. Its claims and volumes are matched together, and affinity and
// spread are judged once all are placed. Pods that satisfy their affinity only through each other must share one
// domain. Each cause of a refusal names its entry, as in "bindings[3]".
//
// An Independent set gets 201, with a status for each entry and a warning if any was refused. A large one may take
// several transactions.
//
// The checks of one set may do about a quarter of a second's work. That is counted and not timed: 1,024 pods may each
// have 4 KB of affinity terms, 200 host ports or 14 claims. An Atomic set beyond that gets 413, and any other is
// decided in parts.
//
// # Victims
//
// A berth pod's priority is its spec.priority, and a cluster pod has the one that the cluster gave it. A cause about a
// victim names it, as in "victims[0]".
//
//   - A victim that is gone, has finished or is on no host is ignored.
//   - VictimNotPreemptible: its priority is not below that of every pod to be bound, or one of those has
//     preemptionPolicy Never. A cluster pod is also no victim for a berth pod, which is bound at once and cannot wait
//     for it to go.
//   - VictimTaken: it belongs to another binding that is under way, or is a berth pod that was already preempted.
//   - AmbiguousPod: it has no uid, and both berth and the cluster have a pod of its name.
//   - Any other berth pod is failed in the same transaction, with the reason Preempted. Any other cluster pod is
//     deleted after the commit.
//
// A victim makes no room for a volume that is attached or a device that is allocated. Those are free only when the
// cluster has taken them back.
//
// # Nominated pods
//
// A pod with status.nominatedNodeName counts on that node against pods of the same or a lower priority, whichever
// scheduler nominated it. It stops counting once its room has been free and unused for a minute. As in kube-scheduler,
// its anti-affinity counts only against a pod that has required terms itself, or that a placed pod's anti-affinity
// selects.
//
// From Kubernetes 1.35, kube-scheduler also nominates each pod that waits for volumes, devices or its gang, and counts
// it as placed. So the guard and the extender are more lenient than a Binding:
//
//   - A pod is refused only if a nominee would lack room once the node's terminating pods have gone.
//   - A pod that is itself nominated for the node yields only to a higher priority. Among equals the first binding
//     wins.
//   - Nominees on any node can satisfy a pod's affinity and even out its spread. If one never lands, the pod stays
//     where it is, as it would without berth. An affinity that the pod itself satisfies needs a pod that is placed, or
//     none anywhere.
//
// Against an Atomic set of several pods, a nominee's anti-affinity always counts, and the nominations of the set's own
// pods do not. All of a set's pods on one node have the lowest priority among them.
//
// # Where berth differs from kube-scheduler
//
//   - It checks spec.os and the pod's label kubernetes.io/os against the node's, as the kubelet does.
//   - It does not check a feature that no node declares. It takes a kubelet newer than 1.37 to have all those of 1.37.
//   - A term that cannot be parsed refuses its own pod with HostSelectorMismatch, which names the field. It forbids
//     nothing to other pods.
//   - berth's own pods take room on a node, but no part in affinity or spread.
//   - From Kubernetes 1.35 the labels that a binding gives its pod count, except its zone and region. A committed pod
//     keeps the labels that it had at the commit until it is seen on its node.
//
// # Fields that berth does not know
//
// If a pod has an unknown field or operator in its tolerations, its required affinity or its spread constraints, the
// checks that rest on that part are left out for that pod. So is a node selector of a volume or an allocation that
// cannot be read. Checks are left out by cause: an unknown field in a pod's affinity or spread also lifts its node
// selector, and one in its anti-affinity lifts that of other pods against it.
package fit
