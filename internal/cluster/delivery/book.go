package delivery

import (
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/fit"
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

// book has every record, by the UID of its pod.
type book struct {
	mu      sync.Mutex
	entries map[types.UID]*entry
	// open has the undelivered records, and others those of them that are not mine.
	open, others sets.Set[types.UID]
	// reserving has the open records with reservations, by claim and by volume. A volume has no namespace.
	reserving map[types.NamespacedName]sets.Set[types.UID]
	// progressAt is when another replica last settled a record, and frontier is the latest arrival among those.
	progressAt, frontier time.Time
}

func newBook() *book {
	return &book{
		entries: map[types.UID]*entry{}, open: sets.New[types.UID](), others: sets.New[types.UID](),
		reserving: map[types.NamespacedName]sets.Set[types.UID]{},
	}
}

// put stores a record, and reports whether it now needs a look.
func (b *book) put(record *api.Pod, now time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	uid := record.Status.ClusterPod.UID
	e := b.entries[uid]
	if e == nil || e.record.UID != record.UID || fit.Undelivered(record) && !fit.Undelivered(e.record) {
		b.drop(uid, now)
		b.add(record, now)
		return !fit.Undelivered(record)
	}
	before, after := e.record.Status.ClusterPod, record.Status.ClusterPod
	if b.open.Has(uid) && !slices.Equal(before.Reservations, after.Reservations) {
		b.unindex(e.record)
		b.index(record)
	}
	e.record = record
	if !fit.Undelivered(record) {
		b.settle(e, now)
	}
	return before.Delivery != after.Delivery || before.VolumesRequested != after.VolumesRequested
}

func (b *book) add(record *api.Pod, now time.Time) {
	uid, e := record.Status.ClusterPod.UID, &entry{record: record, arrived: now}
	b.entries[uid] = e
	if !fit.Undelivered(record) {
		return
	}
	e.settled = make(chan struct{})
	b.open.Insert(uid)
	b.others.Insert(uid)
	pending.Set(float64(len(b.open)))
	b.index(record)
}

func (b *book) index(record *api.Pod) {
	for _, name := range reserved(record) {
		if b.reserving[name] == nil {
			b.reserving[name] = sets.New[types.UID]()
		}
		b.reserving[name].Insert(record.Status.ClusterPod.UID)
	}
}

func (b *book) unindex(record *api.Pod) {
	for _, name := range reserved(record) {
		if b.reserving[name].Delete(record.Status.ClusterPod.UID).Len() == 0 {
			delete(b.reserving, name)
		}
	}
}

func reserved(record *api.Pod) []types.NamespacedName {
	var names []types.NamespacedName
	for _, r := range record.Status.ClusterPod.Reservations {
		names = append(names, types.NamespacedName{Namespace: record.Namespace, Name: r.Claim})
		if r.Volume != "" {
			names = append(names, types.NamespacedName{Name: r.Volume})
		}
	}
	return names
}

func (b *book) settle(e *entry, now time.Time) {
	uid := e.record.Status.ClusterPod.UID
	if !b.open.Has(uid) {
		return
	}
	if !e.mine {
		b.progressAt = now
		if e.arrived.After(b.frontier) {
			b.frontier = e.arrived
		}
	}
	close(e.settled)
	b.open.Delete(uid)
	b.others.Delete(uid)
	pending.Set(float64(len(b.open)))
	b.unindex(e.record)
}

// remove forgets a record, unless another for the same pod has taken its place.
func (b *book) remove(record *api.Pod, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if uid := record.Status.ClusterPod.UID; b.entries[uid] != nil && b.entries[uid].record.UID == record.UID {
		b.drop(uid, now)
	}
}

func (b *book) drop(uid types.UID, now time.Time) {
	if e := b.entries[uid]; e != nil {
		b.settle(e, now)
		delete(b.entries, uid)
	}
}

// get returns a copy of a pod's entry.
func (b *book) get(uid types.UID) (entry, bool) {
	var found entry
	ok := b.edit(uid, func(e *entry) { found = *e })
	return found, ok
}

// edit changes a pod's entry, and reports whether there is one.
func (b *book) edit(uid types.UID, change func(*entry)) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := b.entries[uid]
	if e != nil {
		change(e)
	}
	return e != nil
}

// take makes a pod's record this replica's to deliver.
func (b *book) take(uid types.UID) {
	b.edit(uid, func(e *entry) {
		e.mine = true
		b.others.Delete(uid)
	})
}

// neglected lists the records that no other replica seems to be coming to. Each delivers its own in order, so under
// a backlog a record is neglected only when deliveries have stopped altogether, or have passed it by.
func (b *book) neglected(now time.Time) []types.UID {
	b.mu.Lock()
	defer b.mu.Unlock()
	stalled := now.Sub(b.progressAt) > grace
	var uids []types.UID
	for uid := range b.others {
		if due := b.entries[uid].arrived.Add(grace); now.After(due) && (stalled || b.frontier.After(due)) {
			uids = append(uids, uid)
		}
	}
	return uids
}

// waitingFor lists the pods whose undelivered records reserve a claim or a volume.
func (b *book) waitingFor(name types.NamespacedName) []types.UID {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.reserving[name].UnsortedList()
}
