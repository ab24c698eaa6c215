// Package storage keeps Kubernetes objects in etcd, and can write many of them in one transaction, each with a resource
// version of its own. The watch cache shares the objects that are given to Put, or returned by Change.Object.
// Deep-copy one before changing it.
//
// # Keys
//
// These are under the prefix, which is /berth unless --etcd-prefix says otherwise.
//
//	format                       3, or "restoring". Every write compares it
//	origin                       when the store began or last went back, and its first offset for fencing tokens.
//	                             Every write compares it. Data from format 1 has none
//	janitor/                     the lock of the replica that is defragmenting
//	compacted, skipped           empty; written to move the revision on, without comparing anything
//	objects/RESOURCE/[NS/]NAME   hosts, pods, pools, members, claims, and the ledger's markers, which are empty
//	objects/hosts                in data that had format 1: a value that stops that format's replicas. Leave it there
//	objects/membersecrets/NAME   a member's secrets
//	journal/claimrecords/POOL/TIME.NS.UID   the record of a claim that has ended
//	unwatched/events/NS/NAME     a standalone server's events, with a lease
//
// These are not served, and the last three are not encrypted.
//
//	objects/reservations/NS/UID.NODE   the guard's reservations
//	objects/audits/guard               the guard's report
//	objects/evictions/                 a binding's victims in other namespaces
//	objects/watermarks/RESOURCE        how far a watch of the cluster must have come, and each scheduler's writes
//	objects/tokenoffsets/store         how far above the revision fencing tokens now are
//	objects/uptimes/replicas           how long berth has served without an outage
//
// The key compact_rev_key, outside the prefix, has the last compacted revision. It is shared with any kube-apiserver on
// the same etcd.
//
// # Values
//
// A value is Kubernetes' protobuf, which starts with "k8s" and a zero byte, or JSON for a kind that is not served.
// Encryption covers that part. If the object's index is below 4095, four bytes come first: 00 62 and the index,
// big-endian. Drop them if you edit a value by hand.
//
// JSON is always read, bare as in format 1 or after "berth:json:" as in format 2. Such a value becomes protobuf at its
// next write, even one that changes nothing else.
//
// A host's status.allocated is stored only while somebody gets, lists or watches hosts. The first read waits for that.
//
// # Resource versions
//
// Objects written in one transaction share an etcd revision, so a revision cannot tell a watcher where it stopped. A
// resourceVersion is therefore the revision times 4096, plus an index. Indexes count per resource and end at 4095,
// which is also the index of a single write and of a list. So a transaction holds at most 4,096 objects of one
// resource.
//
//   - A watch resumes from any event. It sees a transaction's deletes first, then its other writes.
//   - Each replica keeps the last 75 seconds of a resource's changes. When they come faster, it keeps as many as the
//     resource has objects, but at least 8,192 and at most 102,400. Of large objects it keeps 64 to 256 MiB, or the
//     last 100. A watcher that is further behind gets 410, and lists again.
//   - A watch from a version that the store has not reached gets 410, because that version is from a store that was
//     lost.
//   - A list, streamed or not, shows all of a transaction or none. Asked for a version inside one, it answers at its
//     end.
//   - Lists of two resources are separate reads. To see one moment, give the second the first's version, with
//     resourceVersionMatch=Exact. Such a list, or a later page of any list, comes from memory for at least 4,096 more
//     changes of its resource, and then from etcd.
//
// # Fencing tokens
//
// A token is etcd's revision plus an offset. Whenever a replica loads the data, it raises the offset so that tokens go
// on from 50 for each millisecond since the start of 2026. No etcd writes that fast, so they exceed those of any
// earlier store, and those that an older copy of this one has forgotten. They need 64-bit integers, and stay below
// 2^53, which JSON tools keep exact.
package storage
