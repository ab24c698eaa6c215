// Package pool has the rules for pools, members and claims: choice, queues, sets, expiry, repair and size.
//
// # New claims
//
//   - A missing pool is 422. One that is closed to the namespace or being deleted is 403, and so is a priority above
//     its maxPriority.
//   - With whenEmpty Refuse and no member free, the reply is 409 NoMemberAvailable, and nothing is stored or recorded.
//     A WaitForHost pool refuses if it has no such member for any host and cannot provision one.
//   - A name in use is 409 AlreadyExists.
//
// # Choice
//
// The first of a claim's selectors with a match decides. Among its matches these are compared in turn:
//
//   - Running before Resuming before Hibernating;
//   - the pool's current template before an earlier one;
//   - the smallest that fits, resource by resource in the order of their names;
//   - the longest resuming;
//   - the pool's choice.
//
// A claim that names a member still needs its requests and selectors met. A cordoned member is no spare, and is never
// trimmed, replaced or deleted for being Broken.
//
// # The queue
//
// A claim never gets a member that one before it could have, and one that nothing satisfies blocks nobody. No claim or
// set that its pools could satisfy waits for ever while others of no higher priority are served, as long as holders
// release their members.
//
// Claims beyond their namespace's limit make the pool create nothing, and lowering the limit takes nothing from a
// holder. A waiting claim that the pool could satisfy keeps its share of the limit from the later claims of its
// namespace. One that is deleted may keep that share for the moment until it is gone.
//
// An Explanation of a claim has the reasons NoMemberAvailable, NamespaceLimitReached, WaitingForClaimSet,
// WaitingForHost, PoolClosed and PoolNotFound. It has no position if the claim's pools could never satisfy it, or in a
// WaitForHost pool.
//
// # Claim sets
//
// The same user may send the same set again, and gets the claims as they are now. Any other clash of names is 409. A
// claim or a member that is named twice is 422.
//
// A waiting set keeps the free members that it needs from later claims, with these exceptions:
//
//   - It keeps none if its pools could never satisfy it: with every member free that is not Broken, cordoned or being
//     deleted, and with all that the pool has room to make.
//   - It keeps none until the limit of each of its pools has room for it, after the namespace's earlier waiters.
//   - Only the first sixteen waiting sets of a pool trade what they keep for better members that become free.
//
// If one waiting claim of a set ends, the others expire with the reason ClaimSetEnded, so each needs its lease renewed.
// Serving a set writes two objects for each claim. If etcd refuses that many, the create gets 413, or a set that has
// waited expires with the reason ClaimSetTooLarge.
//
// # Ending
//
// Expiry is rounded up to a whole second. A claim that a live pod uses keeps its member until that pod ends, but takes
// no new pod and no renewal. An Expired or Lost claim keeps its name until it is deleted.
//
// A Broken member stays Broken on release, except under the policy Delete. One that is released while Installing has
// the reason NotInstalled until it has been cleaned, and its cleaner should then report it as Installing.
//
// # Size
//
// A spare is unclaimed, not Broken or cordoned, and not kept for a claim that the template would not satisfy. Only
// spares that the server made are trimmed, those of an earlier template first. While new members keep breaking,
// creation backs off from 2 seconds to 5 minutes.
//
// Under the rollout Replace, an old spare goes once the new one is installed, or first if maxSize leaves no room. A
// claimed one is deleted on release, unless it is Broken or cordoned. While new members break, no further old one makes
// room for them or is deleted on release. Once the template is corrected the rollout goes on. If it needs room, it
// first deletes the members that broke unused under an earlier template.
//
// A pool is Stalled for one of these reasons. One whose size is fixed by hand, and whose members are only busy, is not.
//
//   - MaxSizeReached: the template would do, but there is no room.
//   - BackingOff: new members keep breaking.
//   - StorageFull: etcd is too full for new members.
//   - NoSuitableMember: no usable member suits a claim, or too few suit a set, and the pool cannot make them.
//
// # With pods
//
// A binding checks that the host reaches the member of each of the pod's claims. In a WaitForHost pool a claim gets its
// member only then. The claims of one pod, and those of an Atomic set, are matched together, so that a first choice
// does not refuse what fits. Beyond 1,024 claims the search is bounded, and may miss a matching. A claim that pods of
// the set share gets a member that all their hosts reach.
//
// # Deletion
//
// Pools, members and claims carry the finalizer berth.dev/protection. Only the server removes it: a write that drops it
// gets it back, with a warning. A claim that is deleted by name releases its member before the delete is answered,
// unless a live pod uses it or it has a grace period. The reply warns of an object that has to stay.
//
// # Repair
//
// No update can move an assignment: a write that changes claimRef or status.member gets 422. If a claim and a member
// disagree in storage, the member is the truth, and a Repaired event says what was done.
//
//   - A member names a claim that says otherwise: the claim is rewritten from the member.
//   - A member names a claim that is gone: the member is released.
//   - A claim's member is gone, or does not name it: the claim is Lost, and the member, if unclaimed, is released.
//   - Two members name one claim: the one that the claim names, or else the later, stays, and the other is released.
package pool
