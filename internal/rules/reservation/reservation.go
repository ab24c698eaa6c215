// Package reservation has the rules for the room that is kept between the admission of a write and its end.
//
// A reservation is written once, when the guard lets a write through, and deleted once. After that the pod or the claim
// counts because it is seen, and berth stores nothing for it. Next has the transitions:
//
//	           the same write again
//	              +---------+
//	              v         |    the watch shows the write
//	admitted -> Reserved ---+------------------------------> Landed: deleted, and the watermark raised
//	              |    |
//	              |    |         the watch shows that it cannot land
//	              |    +-----------------------------------> Void: deleted
//	              v                                           ^
//	           overdue --------------------------------------+
//	                    two reads in a row do not show it
//
// An overdue reservation whose write is seen after all has Landed too.
//
// The watermark keeps the deletion safe for a replica whose watch lags. The transaction that deletes a landed
// reservation also stores the resourceVersion at which the write was seen. Each replica goes on counting its own copy
// of the reservation until its watch has reached that version. One that has just loaded its view has no copies, so it
// places nothing until its watch has reached the stored version.
package reservation

import (
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"

	"berth.dev/berth/internal/reports"
	"berth.dev/berth/internal/rules/world"
)

// MaxHosts is how many hosts one pod may have reserved. A write to any of them may land, so none is dropped early.
const MaxHosts = 4

// KeyOf names a subject's reservation. host is empty unless that is for a Placement.
func KeyOf(namespace string, subject types.UID, host string) world.Key {
	return world.Key{Resource: world.Reservations, Namespace: namespace, Name: string(subject) + "." + host}
}

// Of reads a subject's reservation, or gives nil.
func Of(tx *world.Tx, subject metav1.Object, host string) *world.Reservation {
	return world.Read[*world.Reservation](tx, KeyOf(subject.GetNamespace(), subject.GetUID(), host))
}

// New starts the reservation of a write, for the caller to complete and store. It renews any of the same key.
func New(write world.Write, subject metav1.Object, host string) *world.Reservation {
	key := KeyOf(subject.GetNamespace(), subject.GetUID(), host)
	return &world.Reservation{
		ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name, UID: uuid.NewUUID()},
		Write:      write, Subject: subject.GetName(), SubjectUID: subject.GetUID(), Version: subject.GetResourceVersion(),
		Host: host,
	}
}

// Hosts lists those to which a write of a pod may still land.
func Hosts(w *world.World, pod types.UID) (hosts []string) {
	for _, r := range w.ReservationsOf(pod) {
		if r.Write == world.Placement && !r.Settled {
			hosts = append(hosts, r.Host)
		}
	}
	return hosts
}

// End is the end of a reservation, as Next has found it.
type End struct {
	*world.Reservation
	// LandedAt is a version that shows the write. It is empty if the write is void.
	LandedAt string
}

// Settle deletes reservations for one resource, except those that have been renewed since the caller saw them.
func Settle(tx *world.Tx, resource Resource, ends []End) {
	mark, own := readWatermark(tx, resource), watches.In(tx.World).of(resource)
	next := *mark
	next.Void, next.Time.Time, next.Placements = nil, tx.ClusterNow, map[string]int64{}
	maps.Copy(next.Placements, mark.Placements)
	var ended []*world.Reservation
	for _, end := range ends {
		stored := world.Read[*world.Reservation](tx, world.KeyOf(end.Reservation))
		switch {
		case stored == nil || stored.UID != end.UID:
			continue
		case end.LandedAt == "":
			next.Void = append(next.Void, stored.Name)
		case !own.reached(end.LandedAt) || !own.reached(mark.Version):
			// Later decisions of this batch must see the write. And a watermark that is ahead may be from before a restore.
			continue
		case next.Version == "" || world.Later(end.LandedAt, next.Version):
			next.Version = end.LandedAt
		}
		if ended = append(ended, stored); stored.Scheduler != "" {
			next.Placements[reports.Slot(next.Placements, stored.Scheduler)]++
		}
	}
	if ended != nil {
		tx.Put(&next)
	}
	for _, r := range ended {
		tx.Delete(r)
	}
}
