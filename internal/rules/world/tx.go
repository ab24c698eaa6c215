package world

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// Tx is one decision. Its edits show in the world at once, so that later decisions of the same batch see
// them, and Rollback takes them out again. Whoever commits the edits must compare every object in Reads.
type Tx struct {
	// World gives the indexes. An object read through it, and not through the Tx, is not compared at the commit.
	World *World
	// Now is the time of the decision, and ClusterNow the same by the cluster's clock, which times deliveries.
	Now, ClusterNow time.Time
	// Full says that storage has no room for new objects.
	Full bool

	reads   []Key
	log     []Edit
	journal []Edit
	events  []Event
	issued  int64
	current bool
	steps   int
	yielded bool
}

// Edit replaces Old with New. Old is nil for a create, and New for a delete.
type Edit struct {
	Key      Key
	Old, New Object
}

// Event is something to tell people once the decision stands.
type Event struct {
	About                 *corev1.ObjectReference
	Type, Reason, Message string
}

// Begin starts a decision.
func (w *World) Begin(now time.Time) *Tx {
	return &Tx{World: w, Now: now, ClusterNow: now, issued: w.issued}
}

// Reads lists the keys that the decision rests on, present or absent, with repeats. It includes every edited key.
func (tx *Tx) Reads() []Key { return tx.reads }

// Events lists what to tell people.
func (tx *Tx) Events() []Event { return tx.events }

// Edits lists the net change to each edited key, in order of first edit.
func (tx *Tx) Edits() []Edit {
	if len(tx.log) < 2 {
		return tx.log
	}
	edits := make([]Edit, 0, len(tx.log))
	position := make(map[Key]int, len(tx.log))
	for _, edit := range tx.log {
		if i, seen := position[edit.Key]; seen {
			edits[i].New = edit.New
			continue
		}
		position[edit.Key] = len(edits)
		edits = append(edits, edit)
	}
	return slices.DeleteFunc(edits, func(edit Edit) bool { return edit.Old == nil && edit.New == nil })
}

// Log lists every edit in order, also those that a later one undid.
func (tx *Tx) Log() []Edit { return tx.log }

// Rollback takes the edits out of the world, and drops the events. Decisions begun later must be rolled back first.
func (tx *Tx) Rollback() {
	for _, edit := range slices.Backward(tx.log) {
		tx.World.Set(edit.Key, edit.Old)
	}
	tx.log, tx.journal, tx.events = nil, nil, nil
	tx.World.issued = tx.issued
}

// NeedCurrent says that comparing the reads is not enough: the decision also rests on what the world lacks,
// such as free capacity or a better member, so the world must hold every write made before the request arrived.
func (tx *Tx) NeedCurrent() { tx.current = true }

// NeedsCurrent reports whether NeedCurrent was called.
func (tx *Tx) NeedsCurrent() bool { return tx.current }

// Put stores obj, which the caller must not change afterwards.
func (tx *Tx) Put(obj Object) { tx.edit(KeyOf(obj), obj) }

// Append stores obj with the decision's edits, under a new key, and leaves it out of the world.
func (tx *Tx) Append(key Key, obj Object) { tx.journal = append(tx.journal, Edit{Key: key, New: obj}) }

// Appended lists what Append was given.
func (tx *Tx) Appended() []Edit { return tx.journal }

// Delete removes obj.
func (tx *Tx) Delete(obj Object) { tx.edit(KeyOf(obj), nil) }

func (tx *Tx) edit(key Key, obj Object) {
	tx.restOn(key)
	tx.log = append(tx.log, Edit{Key: key, Old: tx.World.Set(key, obj), New: obj})
}

// maxReads is several times what the largest request needs.
const maxReads = 1 << 21

// restOn panics once a decision has clearly run away, which fails its own request and spares the others.
func (tx *Tx) restOn(key Key) {
	if len(tx.reads) == maxReads {
		panic(fmt.Sprintf("it has not ended after %d reads", maxReads))
	}
	tx.reads = append(tx.reads, key)
}

// Host reads a host, or gives nil.
func (tx *Tx) Host(name string) *api.Host { return Read[*api.Host](tx, HostKey(name)) }

// Pod reads a pod, or gives nil.
func (tx *Tx) Pod(key Key) *api.Pod { return Read[*api.Pod](tx, key) }

// Pool reads a pool, or gives nil.
func (tx *Tx) Pool(name string) *api.Pool { return Read[*api.Pool](tx, PoolKey(name)) }

// Member reads a member, or gives nil.
func (tx *Tx) Member(name string) *api.Member { return Read[*api.Member](tx, MemberKey(name)) }

// Claim reads a claim, or gives nil.
func (tx *Tx) Claim(key Key) *api.Claim { return Read[*api.Claim](tx, key) }

// Read gives the object under a key, or nil, and makes the decision rest on it.
func Read[T Object](tx *Tx, key Key) T {
	tx.restOn(key)
	return Get[T](tx.World, key)
}

// Tell queues an event.
func (tx *Tx) Tell(about *corev1.ObjectReference, eventType, reason, message string) {
	tx.events = append(tx.events, Event{About: about, Type: eventType, Reason: reason, Message: message})
}

// Stamp is the time of the decision as it will read back from storage.
func (tx *Tx) Stamp() *metav1.Time { return &metav1.Time{Time: tx.Now.Truncate(time.Second)} }

// MicroStamp is the like of Stamp, for the fields that keep microseconds.
func (tx *Tx) MicroStamp() *metav1.MicroTime {
	return &metav1.MicroTime{Time: tx.Now.Truncate(time.Microsecond)}
}
