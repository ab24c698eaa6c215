// Package delivery carries committed bindings to the cluster, and keeps each record true to its pod. record.Next says
// what is to be done, and this package reads for it and acts.
//
// # Delivery
//
// There is no leader. The replica that commits a record delivers it, and any other steps in if it is neglected. Two
// that overlap do no harm.
//
// A reserved volume gets its claimRef, or the claim its selected node, and the pod waits until the cluster has bound
// its claims. A slow volume holds up no pod outside its gang.
//
// berth looks at the node again before each attempt. The record is released with HostChanged if the node was deleted or
// replaced, or was cordoned or tainted against the pod. After a wait or a failed attempt that also holds if the kubelet
// would now turn the pod away, for labels, resources or ports. It is released with DeliveryRefused if the cluster
// denies the binding or an eviction, or answers only 404, 409 or 500 for 30 seconds.
//
// A deliveryTimeout goes by kube-apiserver's clock, which each replica follows to within a second through the Date of
// its replies.
//
// To release a record, berth sets the condition berth.dev/BindingWithdrawn on the pod. That moves the resourceVersion
// which every earlier attempt names. If admission denies berth that patch of pods/status, the record stays Releasing
// until the pod is bound or deleted.
//
// The condition GangBroken reaches only the records that the set made: not entries that were AlreadyBound, nor ordinary
// berth pods.
package delivery
