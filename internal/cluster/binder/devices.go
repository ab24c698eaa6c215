package binder

import (
	"context"

	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/fit"
	"berth.dev/berth/internal/fit/device"
	"berth.dev/berth/internal/ledger"
	"berth.dev/berth/internal/world"
)

// HoldDevices checks a claim's new allocation, and commits it unless there are causes against it. Under audit it is
// committed even then. Before it gives a cause it reads the claims that stand in the way, which may just have let go.
func (b *Binder) HoldDevices(
	ctx context.Context, claim *resourcev1.ResourceClaim, guard fit.Guarded, dryRun bool,
) ([]world.Cause, error) {
	if err := b.Ready(); err != nil {
		return nil, err
	}
	type outcome struct {
		causes []world.Cause
		rivals map[types.UID]types.NamespacedName
	}
	try := func(w device.Write, final bool) (outcome, error) {
		return ledger.Decide(ctx, b.Ledger, ledger.Options{DryRun: dryRun}, func(tx *world.Tx) (o outcome) {
			if o.causes, o.rivals = device.Check(tx, w); o.causes == nil || final && guard.Audit {
				device.Hold(tx, w)
			}
			if o.causes != nil && final {
				guard.ReportDevices(tx, claim, o.causes)
			}
			return o
		})
	}
	first, err := try(device.Write{Claim: claim}, false)
	if err != nil || first.causes == nil {
		return nil, err
	}
	vacated := map[types.UID]string{}
	err = secondLook(ctx, b.Cluster.DeviceClaims.HeardAt, func(ctx context.Context) error {
		for uid, name := range first.rivals {
			switch rival, err := b.Cluster.DeviceClaims.Live(ctx, name.Namespace, name.Name); {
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
		return nil, err
	}
	last, err := try(device.Write{Claim: claim, Vacated: vacated}, true)
	return last.causes, err
}
