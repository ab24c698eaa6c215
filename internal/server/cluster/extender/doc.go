// Package extender lets a stock kube-scheduler commit through berth, by the verbs filter, preempt and bind.
//
// # The extender's verbs
//
// The verb filter gives causes without names or amounts, such as "Insufficient cpu", so that kube-scheduler can add
// them up. It calls a node unresolvable unless evicting pods that the cluster shows there would cure it.
//
// kube-scheduler leaves a pod that no node takes until the next change that it cares about, or for five minutes. So
// before filter or preempt turns down every node, berth reads afresh up to 16 that look missing, cordoned, tainted or
// wrongly labelled, and looks again after 100 ms.
//
// The verb bind gives a delivery 25 seconds, and withdraws the binding after that, or at once if the scheduler hangs
// up. kube-scheduler sends its bindings out of order, so one that fails only on affinity, spread or a nominated pod
// waits up to a second for the others. It also binds a pod's volumes itself, so on this route they are checked, and not
// reserved.
//
// A replica serves at most 128 MiB of calls larger than 256 KiB at a time, and answers 429 beyond that. A call to
// filter may have 64 MiB, and counts as that if it has no Content-Length.
package extender
