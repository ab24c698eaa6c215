package pool

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// fullPause is how soon a pool looks again whether storage has room for new members.
const fullPause = 5 * time.Second

// syncPool does one step of serving a pool's queue, keeping its size and reporting its status; each edit
// calls for another. It returns when it must run again even if nothing changes, or the zero time for never.
func syncPool(tx *world.Tx, name string) time.Time {
	pool := tx.Pool(name)
	if pool == nil {
		return time.Time{}
	}
	if pool.DeletionTimestamp != nil && len(indexOf(tx.World, name).members) == 0 {
		world.Remove(tx, pool)
		return time.Time{}
	}
	if !caughtUp(tx, name) {
		return time.Time{}
	}
	next, x := new(*pool), indexOf(tx.World, name)
	status := &next.Status
	status.Backoff = backoff(tx, pool)
	var trouble *world.Problem
	more := serveQueue(tx, x, true)
	if !more && !stepIsFull(tx, len(tx.Log())/2) {
		trouble = resize(tx, next)
	}
	unfinished := more || stepIsFull(tx, len(tx.Log()))
	status.Ready, status.Installing, status.Claimed = x.ready(), x.installing, x.claimed
	status.Waiting, status.Members = int32(x.waiting.Len()), int32(len(x.members))
	status.Broken = int32(x.states[api.MemberBroken])
	tx.ShowSynced(&status.Conditions, trouble)
	if x.settle(tx) {
		showStalled(tx, next)
	} else {
		unfinished = true
	}
	if !equality.Semantic.DeepEqual(next.Status, pool.Status) {
		status.LastSyncTime = tx.Stamp()
		tx.Put(next)
	}
	if unfinished {
		return tx.Now
	}
	if backingOff(tx, next) {
		return status.Backoff.Until.Time
	}
	if tx.Full {
		return tx.Now.Add(fullPause)
	}
	return time.Time{}
}

// showStalled adds the condition only once it is first true, so a pool that never stalls is never rewritten for it.
func showStalled(tx *world.Tx, pool *api.Pool) {
	conditions := &pool.Status.Conditions
	if why := stall(tx, pool); why != nil {
		tx.SetCondition(conditions, api.ConditionStalled, true, why.Reason, why.Message)
	} else if meta.FindStatusCondition(*conditions, api.ConditionStalled) != nil {
		tx.SetCondition(conditions, api.ConditionStalled, false, "NotStalled", "")
	}
}

// stall says why a pool cannot make what its waiting claims need, if so.
func stall(tx *world.Tx, pool *api.Pool) *world.Problem {
	x := indexOf(tx.World, pool.Name)
	useful := int(x.spare) - x.aside
	if x.templateBreaks(pool) && pool.Spec.BindingMode != api.BindWaitForHost {
		// The queue has passed over these, and no rollout will replace them.
		useful -= int(x.open.GetCardinality())
	}
	if (pool.Spec.Size != nil || pool.Spec.Provisioning) && x.demand > useful {
		if why := cannotCreate(tx, pool); why != nil {
			if broken := x.states[api.MemberBroken]; broken > 0 {
				why.Message += fmt.Sprintf("; %d of its members are Broken", broken)
			}
			if x.terminating > 0 {
				why.Message += fmt.Sprintf("; %d are deleted, and wait for their finalizers", x.terminating)
			}
			return why
		}
	}
	switch {
	case x.shortages[noRoom] > 0:
		return &world.Problem{Reason: reasonMaxSize, Message: "claims wait, and " + shortageMessage(pool, noRoom)}
	case x.shortages[tooFewMembers] > 0:
		return &world.Problem{
			Reason: "NoSuitableMember", Message: "claims wait, and " + shortageMessage(pool, tooFewMembers),
		}
	}
	return nil
}
