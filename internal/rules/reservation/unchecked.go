package reservation

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/world"
)

// Landing is a pod's arrival on a node, as a watch shows it.
type Landing struct {
	Pod           types.UID
	Host, Version string
	// Created and Time are by the cluster's clock, in whole seconds.
	Created, Time time.Time
	// Started is true once the kubelet has written to the pod, so that Version and Time may be later than the arrival.
	Started bool
}

// startTime is how long a kubelet usually takes to write to a new pod.
const startTime = 2 * time.Second

// Expected reports whether the world has a reservation or a record for a landing.
func Expected(w *world.World, l Landing) bool {
	record := w.Record(l.Pod)
	return record != nil && record.Spec.Host == l.Host ||
		slices.ContainsFunc(w.ReservationsOf(l.Pod), func(r *world.Reservation) bool { return r.Host == l.Host })
}

// BeforeLoad reports whether a landing's reservation may have been deleted before the view was loaded.
func BeforeLoad(w *world.World, l Landing) bool {
	mark := watches.In(w).pods.loaded
	switch {
	case mark == nil || mark.Version == "":
		return false
	case l.Started && l.Time.Sub(l.Created) <= startTime:
		// It may have been created on its node, and then its Time is the kubelet's.
		return l.Time.Before(mark.Time.Add(startTime))
	case l.Started:
		return l.Time.Before(mark.Time.Time)
	}
	return !world.Later(l.Version, mark.Version) || l.Time.Before(mark.Time.Truncate(time.Second))
}
