// Package queue decides, in one pass over the gangs that wait, which of them start, whom they evict, and what room is
// kept for the others. It has no I/O and no clock: the scheduler sends the commits that it makes, and tells it the
// answers.
//
// Each gang takes its turn in the order of podgroup.Rank, and the first of these that works ends the turn:
//
//	place     it fits the room that is free and not kept          commit
//	preempt   it fits once pods of a lower priority are evicted   commit with them as victims
//	keep      it fits once the pods that will end have ended      later gangs stay out of that room
//	          otherwise it keeps nothing
//
// Room is kept by putting the waiting pods into the view, for the rest of the pass. A commit is counted as made at
// once, so the pass goes on while berth decides.
//
// # What a gang waits for
//
// A gang keeps room only if waiting can get it the rest. It waits for pods that end by themselves: those with the
// restartPolicy Never or OnFailure, or with activeDeadlineSeconds. It also waits for a pod that is being deleted, until
// 30 seconds after its grace period. It does not wait for a Deployment's pods. Nor does it wait for an incomplete gang
// whose missing pods have no room, or have been missing for 90 seconds.
//
// The room that is kept for a pod which does not exist yet includes no volumes or ResourceClaims.
//
// # Limits of the search
//
//   - It is bounded, so it can miss a placement for a large gang of many different pods. It says that a gang would not
//     fit empty nodes only when counting proves that.
//   - Pods that each require affinity to the other, and do not match their own term, cannot start. kube-scheduler
//     cannot start them either.
//   - It counts every resource that a pod requests, also one that berth leaves out, unless its profile ignores it. So a
//     gang that needs GPUs waits as Unschedulable while no node has any.
//
// # Limits of preemption
//
//   - The pods of another scheduler's gang are preempted singly.
//   - Preemption does not cure a node's limit of attached volumes.
package queue
