// Package events queues the events of commits, and writes them at a bounded rate.
//
// # Events
//
// Events are core v1 Events. They go to the cluster if there is one, and a standalone server keeps them for
// --event-ttl. A replica writes 50 a second after a burst of 1,024, and drops those that do not fit its queue. Those of
// broken gangs and released records go first, from a queue of their own that holds 16,384. A restart loses what is
// queued, so a program should read conditions instead.
//
// A pod, a member or a claim gets an event under the reason for which it was failed, released or broken. The other
// reasons are these:
//
//   - BindingRefused: a pod's binding was refused, and the pod was left alone.
//   - WouldRefuse: the guard let a pod's write through only because it audits.
//   - LandedUnchecked: a pod passed the guard by, and breaks a constraint.
//   - Expired: a claim's lease or lifetime ran out.
//   - ClaimSetEnded, ClaimSetTooLarge: a waiting claim of a set expired.
//   - Broken: a member's owner reported that.
//   - Repaired: a claim and a member disagreed in storage.
package events
