package pool

import (
	"fmt"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const poolStays = "the pool stays until its members are deleted"

// FinishDeletion does for a claim, member or pool that was marked as deleted what the loops would do a
// moment later. If berth must keep the object for now, it says why.
func FinishDeletion(tx *world.Tx, key world.Key) (stays string) {
	if obj := world.Read[world.Object](tx, key); obj == nil || obj.GetDeletionTimestamp() == nil {
		return ""
	}
	Sync(tx, key)
	switch obj := world.Read[world.Object](tx, key).(type) {
	case *api.Claim:
		if inUse(tx.World, key) {
			return "the claim stays until the live pods that use it end"
		}
		if unaware(obj) {
			return fmt.Sprintf("the claim stays until its holder has stopped: for %d seconds at most, or until its lease "+
				"ends if the holder does not renew it. A forced delete frees the member now", *obj.DeletionGracePeriodSeconds)
		}
		if inGrace(tx, obj) {
			return fmt.Sprintf("the claim stays until its holder has stopped, for %d seconds at most",
				*obj.DeletionGracePeriodSeconds)
		}
	case *api.Member:
		if ref := obj.Status.ClaimRef; ref != nil {
			return fmt.Sprintf("the member stays until claim %s/%s releases it", ref.Namespace, ref.Name)
		}
	case *api.Pool:
		if len(indexOf(tx.World, key.Name).members) > 0 {
			return poolStays
		}
	}
	return ""
}
