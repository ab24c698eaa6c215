package pool

import (
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The functions here write a phase and all that goes with it into the caller's own copy of a claim.

func showBound(tx *world.Tx, claim *api.Claim, member *api.Member, pool *api.Pool) {
	status := &claim.Status
	status.Phase, status.Member, status.Details = api.ClaimBound, member.Name, member.Spec.Details
	status.FencingToken = member.Status.FencingToken
	if status.BoundTime == nil {
		status.BoundTime = tx.MicroStamp()
		if gracePeriod(claim) > 0 {
			status.GracefulEndTime = plannedEnd(claim, pool)
		}
	}
	showExpiry(tx, claim, pool)

	running, state := member.Status.State == api.MemberRunning, "Member"+string(member.Status.State)
	tx.SetCondition(&status.Conditions, api.ConditionAssigned, true, string(api.ClaimBound), "")
	tx.SetCondition(&status.Conditions, api.ConditionReady, running, state, "")
	if !meta.IsStatusConditionTrue(status.Conditions, api.ConditionInitialized) {
		tx.SetCondition(&status.Conditions, api.ConditionInitialized, running, state, "")
	}
	tx.ShowSynced(&status.Conditions, claimProblem(claim, pool))
}

func showWaiting(tx *world.Tx, claim *api.Claim, pool *api.Pool) {
	status := &claim.Status
	status.Phase, status.Member, status.Details, status.FencingToken, status.BoundTime = api.ClaimPending, "", nil, 0, nil
	showExpiry(tx, claim, pool)

	why, trouble := waitingFor(claim, pool), claimProblem(claim, pool)
	if trouble == nil && !open(pool, claim.Namespace) {
		trouble = &why
	}
	tx.SetCondition(&status.Conditions, api.ConditionAssigned, false, why.Reason, why.Message)
	tx.SetCondition(&status.Conditions, api.ConditionReady, false, "NotAssigned", "")
	tx.SetCondition(&status.Conditions, api.ConditionInitialized, false, "NotAssigned", "")
	tx.ShowSynced(&status.Conditions, trouble)
}

// waitingFor rests on the claim and its pool alone, so that no other change has to rewrite every waiting claim.
func waitingFor(claim *api.Claim, pool *api.Pool) world.Problem {
	if trouble := claimProblem(claim, pool); trouble != nil {
		return *trouble
	}
	inSet := claim.Status.ClaimSetSize > 1
	why := world.Problem{
		Reason:  string(api.CauseNoMemberAvailable),
		Message: fmt.Sprintf("pool %q has no free member that satisfies the claim", pool.Name),
	}
	switch {
	case !open(pool, claim.Namespace):
		return world.Problem{
			Reason: "PoolClosed", Message: fmt.Sprintf("pool %q is closed to namespace %q", pool.Name, claim.Namespace),
		}
	case pool.Spec.BindingMode == api.BindWaitForHost && inSet:
		return world.Problem{Reason: "WaitingForHost", Message: "a pool that waits for a host cannot serve a set"}
	case pool.Spec.BindingMode == api.BindWaitForHost:
		return world.Problem{Reason: "WaitingForHost", Message: "the claim binds with the first pod that uses it"}
	case inSet:
		why.Message = fmt.Sprintf("set %q cannot have a member for each of its claims yet", claim.Status.ClaimSet)
	}
	if _, field := limitOf(pool, claim.Namespace); field != "" {
		why.Message += ", or the namespace holds as many as the pool's " + field + " allows"
	}
	return why
}

func showEnded(tx *world.Tx, claim *api.Claim, phase api.ClaimPhase, reason, message string) {
	status := &claim.Status
	status.Phase, status.Details = phase, nil
	tx.SetCondition(&status.Conditions, api.ConditionAssigned, false, reason, message)
	tx.SetCondition(&status.Conditions, api.ConditionReady, false, reason, "")
	if phase == api.ClaimLost {
		tx.ShowSynced(&status.Conditions, &world.Problem{Reason: reason, Message: message})
	}
}

func claimProblem(claim *api.Claim, pool *api.Pool) *world.Problem {
	if pool == nil {
		return &world.Problem{Reason: "PoolNotFound", Message: fmt.Sprintf("pool %q not found", claim.Spec.Pool)}
	}
	if meta.IsStatusConditionTrue(claim.Status.Conditions, api.ConditionSynced) {
		return nil // Its selectors have been parsed before.
	}
	for i := range claim.Spec.Selectors {
		if _, err := metav1.LabelSelectorAsSelector(&claim.Spec.Selectors[i]); err != nil {
			return &world.Problem{Reason: "InvalidSelector", Message: fmt.Sprintf("spec.selectors[%d]: %v", i, err)}
		}
	}
	return nil
}
