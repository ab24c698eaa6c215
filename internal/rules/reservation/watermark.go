package reservation

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/world"
)

// Resource is one of the cluster's whose writes are reserved.
type Resource string

// The resources.
const (
	Pods   Resource = "pods"
	Claims Resource = "resourceclaims"
)

// ResourceOf says whose watch shows a reservation's write.
func ResourceOf(r *world.Reservation) Resource {
	if r.Write == world.DeviceAllocation {
		return Claims
	}
	return Pods
}

func (r Resource) key() world.Key { return world.Key{Resource: world.Watermarks, Name: string(r)} }

// WatermarkOf is empty while none is stored.
func WatermarkOf(w *world.World, r Resource) *world.Watermark {
	if mark := world.Get[*world.Watermark](w, r.key()); mark != nil {
		return mark
	}
	return &world.Watermark{ObjectMeta: metav1.ObjectMeta{Name: string(r)}}
}

func readWatermark(tx *world.Tx, r Resource) *world.Watermark {
	world.Read[*world.Watermark](tx, r.key())
	return WatermarkOf(tx.World, r)
}

// watch is how far this replica's watch of one resource has come, and what it has yet to show.
type watch struct {
	// version is no number without a cluster, or while that does not serve the resource. Nothing is ahead of it then.
	version string
	// outdated is true from a restore of the cluster until the next list.
	outdated bool
	// loaded is the watermark as it was loaded, and awaited the version that the watch must reach.
	loaded  *world.Watermark
	awaited string
	// settled has the replica's copies of deleted reservations, in the order of their versions.
	settled []settled
}

type settled struct {
	*world.Reservation
	until string
}

func (x *watch) reached(version string) bool { return !x.outdated && !world.Later(version, x.version) }

type watchIndex struct{ pods, claims watch }

var watches = world.Register(func() *watchIndex { return &watchIndex{} })

func (*watchIndex) AccountObject(world.Object, bool)    {}
func (*watchIndex) AccountHolding(*world.Holding, bool) {}

func (x *watchIndex) of(r Resource) *watch {
	if r == Claims {
		return &x.claims
	}
	return &x.pods
}

// Advance says that the world has been told of a resource up to a version. listed is true if that was by a list.
func Advance(w *world.World, r Resource, version string, listed bool) {
	x := watches.In(w).of(r)
	x.version, x.outdated = version, x.outdated && !listed
	for len(x.settled) > 0 && x.reached(x.settled[0].until) {
		w.See(x.settled[0].Reservation, nil)
		x.settled[0], x.settled = settled{}, x.settled[1:]
	}
}

// Stored must hear of each change once it is in storage, and the world has the rest of its transaction.
func Stored(w *world.World, change world.Edit) {
	if r, ok := change.Old.(*world.Reservation); ok && change.New == nil {
		x, mark := watches.In(w).of(ResourceOf(r)), WatermarkOf(w, ResourceOf(r))
		landed := !slices.Contains(mark.Void, r.Name)
		if landed {
			windows.In(w).landed(r, mark.Time.Time)
		}
		if !x.reached(mark.Version) && landed {
			own := *r
			own.Settled = true
			x.settled = append(x.settled, settled{&own, mark.Version})
			w.See(nil, &own)
		}
	}
	if r, rewound := Rewound(change); rewound {
		x := watches.In(w).of(r)
		x.outdated, x.awaited = x.version != "", WatermarkOf(w, r).Version
		for i := range x.settled {
			x.settled[i].until = x.awaited
		}
	}
}

// Loaded says that the stored objects were read afresh, so that deletions may have been missed.
func Loaded(w *world.World) {
	for _, r := range []Resource{Pods, Claims} {
		x := watches.In(w).of(r)
		x.loaded = WatermarkOf(w, r)
		x.awaited = x.loaded.Version
	}
}

// Behind returns an error while the world may lack a write that has landed.
func Behind(w *world.World) error {
	for _, r := range []Resource{Pods, Claims} {
		if x := watches.In(w).of(r); !x.reached(x.awaited) {
			return fmt.Errorf("the watch of the cluster's %s has not reached resourceVersion %s yet", r, x.awaited)
		}
	}
	return nil
}

// Rewind takes a watermark back to the cluster's current version, if that is lower, as it is after a restore of the
// cluster's etcd. before is the watermark from before the cluster was asked.
func Rewind(tx *world.Tx, before *world.Watermark, current string) {
	if mark := *readWatermark(tx, Resource(before.Name)); world.Later(before.Version, current) &&
		mark.Version == before.Version {
		mark.Version, mark.Void = current, nil
		tx.Put(&mark)
	}
}

// Rewound reports whether a change is that of Rewind. Every replica must then list the resource again.
func Rewound(change world.Edit) (Resource, bool) {
	old, _ := change.Old.(*world.Watermark)
	current, _ := change.New.(*world.Watermark)
	return Resource(change.Key.Name), old != nil && current != nil && world.Later(old.Version, current.Version)
}
