package decide

import (
	"context"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/fit/device"
	"berth.dev/berth/internal/rules/world"
	"berth.dev/berth/internal/server/ledger"
)

// ReserveDevices checks a claim's new allocation, and reserves it unless there are causes against it. Under audit it is
// reserved even then. Before it gives a cause it reads the claims that stand in the way, which may just have let go.
// seen is true if the writer must have known of those.
func (d *Decider) ReserveDevices(
	ctx context.Context, claim *resourcev1.ResourceClaim, guard fit.Guarded, dryRun bool,
) (causes []world.Cause, seen bool, err error) {
	if err := d.Ready(); err != nil {
		return nil, false, err
	}
	if !dryRun {
		d.Auditor.Allocate(guard.Scheduler, claim.UID)
	}
	type outcome struct {
		causes []world.Cause
		seen   bool
		rivals map[types.UID]types.NamespacedName
	}
	try := func(w device.Write, final bool) (outcome, error) {
		defer d.Settler.Own(claim.UID)
		options := ledger.Options{DryRun: dryRun, Lane: ledger.BindingLane}
		return ledger.Decide(ctx, d.Ledger, options, func(tx *world.Tx) (o outcome) {
			if o.causes, o.rivals = device.Check(tx, w); o.causes == nil || final && guard.Audit {
				device.Reserve(tx, claim)
			}
			if o.causes != nil && final {
				o.seen = device.Seen(tx.World, claim, o.rivals,
					func(rival types.UID) bool { return d.Auditor.Knows(guard.Scheduler, rival) })
				guard.ReportDevices(tx, claim, o.causes)
			}
			return o
		})
	}
	first, err := try(device.Write{Claim: claim}, false)
	if err != nil || first.causes == nil {
		return nil, false, err
	}
	vacated := map[types.UID]string{}
	err = confirm(ctx, d.Cluster.DeviceClaims.HeardAt, func(ctx context.Context) error {
		for uid, name := range first.rivals {
			switch rival, err := d.Cluster.DeviceClaims.Live(ctx, name.Namespace, name.Name); {
			case err != nil:
				return unreadable(err)
			case rival == nil || rival.UID != uid:
				vacated[uid] = ""
			case rival.Status.Allocation == nil:
				vacated[uid] = rival.ResourceVersion
			}
		}
		return nil
	})
	if err != nil {
		return nil, false, err
	}
	last, err := try(device.Write{Claim: claim, Vacated: vacated}, true)
	return last.causes, last.seen, err
}
