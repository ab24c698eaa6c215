package delivery

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// podRef names a pod of the cluster.
type podRef struct {
	namespace string
	uid       types.UID
}

func refOf(stored *api.Pod) podRef { return podRef{stored.Namespace, stored.Status.ClusterPod.UID} }

// entry is one record, and what this replica knows besides.
type entry struct {
	// record is as committed.
	record *api.Pod
	// arrived is when this replica first saw it.
	arrived time.Time
	// mine is true if this replica is to deliver or release it.
	mine bool
	// attempted is true once this replica has sent it, or has adopted it from one that may have.
	attempted bool
	// deleted is the pod's last state, once the cluster has reported its deletion.
	deleted *core.Pod
	// victims are those that the record was known to have when it arrived. They serve only to wake it.
	victims []api.Victim
	// victimsGone is how many of the record's first victims are known to be gone.
	victimsGone int
	unclear     unclearRun
	// settled is closed once the record is delivered, released or gone. It is nil if it already was on arrival.
	settled chan struct{}
}

// tracker has every record, by the UID of its pod.
type tracker struct {
	mu      sync.Mutex
	entries map[types.UID]*entry
	// open has the undelivered records, and others those of them that are not mine.
	open   sets.Set[types.UID]
	others backlogs
	// waiting has the open records by what they wait for.
	waiting world.MultiMap[awaited, types.UID]
}

func newTracker() *tracker {
	return &tracker{
		entries: map[types.UID]*entry{}, open: sets.New[types.UID](), others: backlogs{},
		waiting: world.MultiMap[awaited, types.UID]{},
	}
}

// put stores a record, and reports whether it now needs a look.
func (t *tracker) put(stored *api.Pod, victims []api.Victim, now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	uid := stored.Status.ClusterPod.UID
	e := t.entries[uid]
	if e == nil || e.record.UID != stored.UID || record.Undelivered(stored) && !record.Undelivered(e.record) {
		t.drop(uid, now)
		t.add(stored, victims, now)
		return !record.Undelivered(stored) || record.Ending(stored)
	}
	before, after := e.record.Status.ClusterPod, stored.Status.ClusterPod
	if t.open.Has(uid) &&
		(e.record.Spec.Host != stored.Spec.Host || !slices.Equal(before.Reservations, after.Reservations)) {
		t.index(e.record, e.victims, false)
		t.index(stored, e.victims, true)
	}
	deleted := e.record.DeletionTimestamp == nil && stored.DeletionTimestamp != nil
	e.record = stored
	if !record.Undelivered(stored) {
		t.settle(e, now)
	}
	return deleted || record.MustBeDeleted(stored) ||
		before.Delivery != after.Delivery || before.VolumesRequested != after.VolumesRequested
}

func (t *tracker) add(stored *api.Pod, victims []api.Victim, now time.Time) {
	uid, e := stored.Status.ClusterPod.UID, &entry{record: stored, victims: victims, arrived: now}
	t.entries[uid] = e
	if !record.Undelivered(stored) {
		return
	}
	e.settled = make(chan struct{})
	t.open.Insert(uid)
	t.others.add(refOf(stored), now)
	pending.Set(float64(len(t.open)))
	t.index(stored, victims, true)
}

func (t *tracker) settle(e *entry, now time.Time) {
	uid := e.record.Status.ClusterPod.UID
	if !t.open.Has(uid) {
		return
	}
	close(e.settled)
	t.open.Delete(uid)
	t.others.settled(refOf(e.record), now)
	pending.Set(float64(len(t.open)))
	t.index(e.record, e.victims, false)
}

// remove forgets a record, unless another for the same pod has taken its place.
func (t *tracker) remove(stored *api.Pod, now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if uid := stored.Status.ClusterPod.UID; t.entries[uid] != nil && t.entries[uid].record.UID == stored.UID {
		t.drop(uid, now)
	}
}

func (t *tracker) drop(uid types.UID, now time.Time) {
	if e := t.entries[uid]; e != nil {
		t.settle(e, now)
		delete(t.entries, uid)
	}
}

// get returns a copy of a pod's entry.
func (t *tracker) get(uid types.UID) (entry, bool) {
	var found entry
	ok := t.edit(uid, func(e *entry) { found = *e })
	return found, ok
}

// edit changes a pod's entry, and reports whether there is one.
func (t *tracker) edit(uid types.UID, change func(*entry)) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	e := t.entries[uid]
	if e != nil {
		change(e)
	}
	return e != nil
}

// take makes a pod's record this replica's to deliver, and returns a copy of its entry.
func (t *tracker) take(uid types.UID) (taken entry, ok bool) {
	ok = t.edit(uid, func(e *entry) {
		e.mine = true
		t.others.take(refOf(e.record))
		taken = *e
	})
	return taken, ok
}

// adopt lists the records of other replicas that choose picks.
func (t *tracker) adopt(choose func(backlogs) []podRef) []podRef {
	t.mu.Lock()
	defer t.mu.Unlock()
	adopted := choose(t.others)
	for _, pod := range adopted {
		t.entries[pod.uid].attempted = true
	}
	return adopted
}

// awaited is one of a claim, a volume, a victim or a node.
type awaited struct {
	claim  types.NamespacedName
	volume string
	victim types.UID
	node   string
}

func (t *tracker) index(stored *api.Pod, victims []api.Victim, present bool) {
	status := stored.Status.ClusterPod
	t.waiting.Set(awaited{node: stored.Spec.Host}, status.UID, present)
	for _, r := range status.Reservations {
		t.waiting.Set(awaited{claim: types.NamespacedName{Namespace: stored.Namespace, Name: r.Claim}}, status.UID, present)
		if r.Volume != "" {
			t.waiting.Set(awaited{volume: r.Volume}, status.UID, present)
		}
	}
	for _, victim := range victims {
		t.waiting.Set(awaited{victim: victim.UID}, status.UID, present)
	}
}

// waitingFor lists the pods whose undelivered records wait for something.
func (t *tracker) waitingFor(what awaited) []types.UID {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Keys(t.waiting[what]))
}
