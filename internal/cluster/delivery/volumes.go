package delivery

import (
	"context"
	"fmt"
	"time"

	"berth.dev/berth/internal/cluster/core"
	"berth.dev/berth/internal/cluster/volumes"
	"berth.dev/berth/internal/fit"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// prepareVolumes takes the record's reservations one step further, and reports whether all its claims are bound.
// It never waits: a change to a claim or a volume, or the deadline, brings about the next errand.
func (e *errand) prepareVolumes(ctx context.Context) (ready bool, err error) {
	if len(e.record.Status.ClusterPod.Reservations) == 0 {
		return true, nil
	}
	// The creation time has lost its fraction of a second.
	left := time.Until(e.record.CreationTimestamp.Add(e.volumeTimeout + time.Second))
	progress, err := volumes.Inspect(ctx, e.cluster, core.FromCache, e.record)
	if progress.Failure != "" || len(progress.Writes) > 0 || left <= 0 {
		progress, err = volumes.Inspect(ctx, e.cluster, core.FromCluster, e.record)
	}
	if err == nil && len(progress.Substitutes) > 0 {
		err = e.commit(ctx, func(tx *fit.Tx) { fit.Substitute(tx, e.record, progress.Substitutes) })
	}
	switch {
	case err != nil:
		return false, err
	case progress.Failure != "":
		return false, e.withdraw(ctx, api.ReasonVolumeBindingFailed, progress.Failure)
	case len(progress.Unbound) == 0:
		return true, nil
	case left <= 0:
		return false, e.withdraw(ctx, api.ReasonVolumeBindingTimeout,
			fmt.Sprintf("after %v the cluster had not bound the claims %q", e.volumeTimeout, progress.Unbound))
	}
	e.queue.AddAfter(e.uid, left)
	return false, e.requestVolumes(ctx, progress.Writes)
}

func (e *errand) requestVolumes(ctx context.Context, writes []func(context.Context) error) error {
	for _, write := range writes {
		// A volume that is delivered stays bound, so none is sent for a binding that is already given up.
		if pending, err := e.stillPending(ctx); !pending {
			return err
		}
		if err := write(ctx); err != nil {
			return e.refused(ctx, stepVolumes, api.ReasonVolumeBindingFailed, err)
		}
		e.resetUnclear()
	}
	if e.record.Status.ClusterPod.VolumesRequested {
		return nil
	}
	return e.commit(ctx, func(tx *fit.Tx) { fit.AwaitVolumes(tx, e.record) })
}
