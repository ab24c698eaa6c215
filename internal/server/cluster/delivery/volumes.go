package delivery

import (
	"context"
	"fmt"
	"time"

	"berth.dev/berth/internal/rules/record"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/cluster/core"
	"berth.dev/berth/internal/server/cluster/volumes"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// prepareVolumes takes the record's reservations one step further, and reports whether all its claims are bound.
// It never waits: a change to a claim or a volume, or the deadline, brings about the next task.
func (t *task) prepareVolumes(ctx context.Context) (ready bool, err error) {
	if len(t.record.Status.ClusterPod.Reservations) == 0 {
		return true, nil
	}
	left := t.volumeTimeout + time.Second - t.age()
	progress, err := volumes.Inspect(ctx, t.cluster, core.FromCache, t.record)
	if progress.Failure != "" || len(progress.Writes) > 0 || left <= 0 {
		progress, err = volumes.Inspect(ctx, t.cluster, core.FromCluster, t.record)
	}
	if err == nil && len(progress.Substitutes) > 0 {
		err = t.commit(ctx, func(tx *world.Tx) { record.Substitute(tx, t.record, progress.Substitutes) })
	}
	switch {
	case err != nil:
		return false, err
	case progress.Failure != "":
		return false, t.withdraw(ctx, api.ReasonVolumeBindingFailed, progress.Failure)
	case len(progress.Unbound) == 0:
		return true, nil
	case left <= 0:
		return false, t.withdraw(ctx, api.ReasonVolumeBindingTimeout,
			fmt.Sprintf("after %v the cluster had not bound the claims %q", t.volumeTimeout, progress.Unbound))
	}
	t.queue.AddAfter(t.job, left)
	return false, t.requestVolumes(ctx, progress.Writes)
}

func (t *task) requestVolumes(ctx context.Context, writes []func(context.Context) error) error {
	for _, write := range writes {
		// A volume that is delivered stays bound, so none is sent for a binding that is already given up.
		if pending, err := t.stillPending(ctx); !pending {
			return err
		}
		if err := write(ctx); err != nil {
			return t.refused(ctx, stepVolumes, api.ReasonVolumeBindingFailed, err)
		}
		t.resetUnclear()
	}
	if t.record.Status.ClusterPod.VolumesRequested {
		return nil
	}
	return t.commit(ctx, func(tx *world.Tx) { record.AwaitVolumes(tx, t.record) })
}
