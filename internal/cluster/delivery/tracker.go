package delivery

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/record"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// grace is how long an undelivered record is left to the replica that committed it, if that shows no sign of life.
const grace = 2 * time.Second

// entry is one record, and what this replica knows besides.
type entry struct {
	// record is as committed.
	record *api.Pod
	// arrived is when this replica first saw it.
	arrived time.Time
	// mine is true if this replica is to deliver or release it.
	mine bool
	// deleted is the pod's last state, once the cluster has reported its deletion.
	deleted *core.Pod
	unclear unclearRun
	// settled is closed once the record is delivered, released or gone. It is nil if it already was on arrival.
	settled chan struct{}
}

// tracker has every record, by the UID of its pod.
type tracker struct {
	mu      sync.Mutex
	entries map[types.UID]*entry
	// open has the undelivered records, and others those of them that are not mine.
	open, others sets.Set[types.UID]
	// reserving has the open records with reservations, by claim and by volume. A volume has no namespace.
	reserving map[types.NamespacedName]sets.Set[types.UID]
	// progressAt is when another replica last settled a record, and frontier is the latest arrival among those.
	progressAt, frontier time.Time
}

func newTracker() *tracker {
	return &tracker{
		entries: map[types.UID]*entry{}, open: sets.New[types.UID](), others: sets.New[types.UID](),
		reserving: map[types.NamespacedName]sets.Set[types.UID]{},
	}
}

// put stores a record, and reports whether it now needs a look.
func (t *tracker) put(stored *api.Pod, now time.Time) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	uid := stored.Status.ClusterPod.UID
	e := t.entries[uid]
	if e == nil || e.record.UID != stored.UID || record.Undelivered(stored) && !record.Undelivered(e.record) {
		t.drop(uid, now)
		t.add(stored, now)
		return !record.Undelivered(stored)
	}
	before, after := e.record.Status.ClusterPod, stored.Status.ClusterPod
	if t.open.Has(uid) && !slices.Equal(before.Reservations, after.Reservations) {
		t.unindex(e.record)
		t.index(stored)
	}
	e.record = stored
	if !record.Undelivered(stored) {
		t.settle(e, now)
	}
	return before.Delivery != after.Delivery || before.VolumesRequested != after.VolumesRequested
}

func (t *tracker) add(stored *api.Pod, now time.Time) {
	uid, e := stored.Status.ClusterPod.UID, &entry{record: stored, arrived: now}
	t.entries[uid] = e
	if !record.Undelivered(stored) {
		return
	}
	e.settled = make(chan struct{})
	t.open.Insert(uid)
	t.others.Insert(uid)
	pending.Set(float64(len(t.open)))
	t.index(stored)
}

func (t *tracker) index(stored *api.Pod) {
	for _, name := range reserved(stored) {
		if t.reserving[name] == nil {
			t.reserving[name] = sets.New[types.UID]()
		}
		t.reserving[name].Insert(stored.Status.ClusterPod.UID)
	}
}

func (t *tracker) unindex(stored *api.Pod) {
	for _, name := range reserved(stored) {
		if t.reserving[name].Delete(stored.Status.ClusterPod.UID).Len() == 0 {
			delete(t.reserving, name)
		}
	}
}

func reserved(stored *api.Pod) []types.NamespacedName {
	var names []types.NamespacedName
	for _, r := range stored.Status.ClusterPod.Reservations {
		names = append(names, types.NamespacedName{Namespace: stored.Namespace, Name: r.Claim})
		if r.Volume != "" {
			names = append(names, types.NamespacedName{Name: r.Volume})
		}
	}
	return names
}

func (t *tracker) settle(e *entry, now time.Time) {
	uid := e.record.Status.ClusterPod.UID
	if !t.open.Has(uid) {
		return
	}
	if !e.mine {
		t.progressAt = now
		if e.arrived.After(t.frontier) {
			t.frontier = e.arrived
		}
	}
	close(e.settled)
	t.open.Delete(uid)
	t.others.Delete(uid)
	pending.Set(float64(len(t.open)))
	t.unindex(e.record)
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

// take makes a pod's record this replica's to deliver.
func (t *tracker) take(uid types.UID) {
	t.edit(uid, func(e *entry) {
		e.mine = true
		t.others.Delete(uid)
	})
}

// neglected lists the records that no other replica seems to be coming to. Each delivers its own in order, so under
// a backlog a record is neglected only when deliveries have stopped altogether, or have passed it by.
func (t *tracker) neglected(now time.Time) []types.UID {
	t.mu.Lock()
	defer t.mu.Unlock()
	stalled := now.Sub(t.progressAt) > grace
	var uids []types.UID
	for uid := range t.others {
		if due := t.entries[uid].arrived.Add(grace); now.After(due) && (stalled || t.frontier.After(due)) {
			uids = append(uids, uid)
		}
	}
	return uids
}

// waitingFor lists the pods whose undelivered records reserve a claim or a volume.
func (t *tracker) waitingFor(name types.NamespacedName) []types.UID {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.reserving[name].UnsortedList()
}
