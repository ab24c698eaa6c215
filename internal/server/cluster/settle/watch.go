package settle

import (
	"context"
	"time"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"

	"berth.dev/berth/internal/rules/reservation"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
	"berth.dev/berth/internal/server/ledger"
)

// watch is a cache of the cluster, in the terms of reservations. A subject is nil if there is none with its UID.
type watch interface {
	cached(*world.Reservation) *reservation.Subject
	live(context.Context, *world.Reservation) (*reservation.Subject, error)
	Version() string
	CurrentVersion(context.Context) (string, error)
	Relist()
}

type watchOf[T any] struct {
	*core.Cache[T]
	describe func(*T) (types.UID, *reservation.Subject)
}

func follow[T any](
	s *Settler, resource reservation.Resource, cache *core.Cache[T], describe func(*T) (types.UID, *reservation.Subject),
) watch {
	cache.OnProgress(func(version string, listed bool) {
		s.ledger.Inform(func(w *world.World) { reservation.Advance(w, resource, version, listed) })
	})
	cache.OnChange(func(change core.Change[T]) {
		if change.Witnessed {
			uid, last := describe(change.Old)
			last.Deleted = true
			s.edit(uid, func(e *entry) { e.deleted = last })
		}
	})
	return watchOf[T]{cache, describe}
}

func (w watchOf[T]) cached(r *world.Reservation) *reservation.Subject {
	return w.subject(r, w.Cached(r.Namespace, r.Subject))
}

func (w watchOf[T]) live(ctx context.Context, r *world.Reservation) (*reservation.Subject, error) {
	object, err := w.Live(ctx, r.Namespace, r.Subject)
	return w.subject(r, object), err
}

func (w watchOf[T]) subject(r *world.Reservation, object *T) *reservation.Subject {
	if object == nil {
		return nil
	}
	if uid, subject := w.describe(object); uid == r.SubjectUID {
		return subject
	}
	return nil
}

func podSubject(pod *core.Pod) (types.UID, *reservation.Subject) {
	return pod.UID, &reservation.Subject{
		Version: pod.ResourceVersion, Host: pod.Spec.Host, Terminating: pod.DeletionTimestamp != nil,
	}
}

func claimSubject(claim *resourcev1.ResourceClaim) (types.UID, *reservation.Subject) {
	return claim.UID, &reservation.Subject{Version: claim.ResourceVersion, Allocated: claim.Status.Allocation != nil}
}

const restorePeriod = 10 * time.Second

// noticeRestore finds out whether the cluster's resourceVersions have gone back. A watch from a later version would
// stay silent, and a watermark would be out of reach.
func (s *Settler) noticeRestore(ctx context.Context) {
	for resource, w := range s.watches {
		reached := w.Version()
		mark, err := ledger.Decide(ctx, s.ledger, ledger.Options{Background: true}, func(tx *world.Tx) *world.Watermark {
			return reservation.WatermarkOf(tx.World, resource)
		})
		if err != nil {
			return
		}
		current, err := w.CurrentVersion(ctx)
		if err == nil && world.Later(mark.Version, current) {
			err = ledger.Do(ctx, s.ledger, func(tx *world.Tx) { reservation.Rewind(tx, mark, current) })
		}
		if err == nil && world.Later(reached, current) {
			klog.InfoS("The cluster has gone back to an older copy, and is read again", "resource", resource)
			w.Relist()
		}
	}
}
