package pool

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/uptime"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// reasonRepaired is the reason of the event for a claim and a member that disagreed in storage.
const reasonRepaired = "Repaired"

// assign points a claim and a member at each other, and returns the claim as stored. It is the only place that does.
func assign(tx *world.Tx, claim *api.Claim, member *api.Member) *api.Claim {
	held := *member
	held.Annotations = world.Merged(withoutClaimAnnotations(member.Annotations), claim.Spec.MemberAnnotations)
	held.Status.ClaimRef = &api.ClaimReference{Namespace: claim.Namespace, Name: claim.Name, UID: claim.UID}
	held.Status.FencingToken = tx.FencingToken()
	held.Status.History = withHolder(member.Status.History, api.MemberHolder{
		Claim: claim.Namespace + "/" + claim.Name, User: claim.Status.RequestedBy, From: tx.MicroStamp(),
	})
	tx.Put(&held)

	bound := *claim
	showBound(tx, &bound, &held, tx.Pool(claim.Spec.Pool))
	bound.Status.LastSyncTime = tx.Stamp()
	tx.Put(&bound)
	return &bound
}

const historyLength = 5

func withHolder(history []api.MemberHolder, holder api.MemberHolder) []api.MemberHolder {
	return append(slices.Clone(history[max(0, len(history)+1-historyLength):]), holder)
}

// release takes a member from its claim and applies the reclaim policy. The caller sees to the claim.
func release(tx *world.Tx, member *api.Member) {
	next := *member
	if next.Status.Report = ""; member.Status.Report != "" {
		setState(tx, &next, api.MemberBroken, api.ReasonReported, member.Status.Report)
		tx.Tell(world.Reference(member), corev1.EventTypeWarning, api.ReasonReported,
			"the member is Broken, because its holder reported it")
	}
	policy, broken := api.ReclaimClean, next.Status.State == api.MemberBroken
	if pool := tx.Pool(member.Spec.Pool); pool != nil {
		policy = pool.Spec.ReclaimPolicy
		if !broken && !member.Spec.Unschedulable && replaces(pool) && !failing(pool) &&
			indexOf(tx.World, pool.Name).outdated(member) {
			policy = api.ReclaimDelete
		}
	}
	next.Annotations = withoutClaimAnnotations(member.Annotations)
	next.Status.ClaimRef, next.Status.History = nil, closedHistory(tx, member)
	switch {
	case policy == api.ReclaimReuse:
		next.Status.CleanedToken = next.Status.FencingToken
	case broken:
		next.Status.CleanedToken = 0
	case member.Status.State == api.MemberInstalling:
		next.Status.CleanedToken = 0
		setState(tx, &next, api.MemberDirty, api.ReasonNotInstalled, "")
	default:
		next.Status.CleanedToken = 0
		setState(tx, &next, api.MemberDirty, "", "")
	}
	if policy == api.ReclaimDelete || next.DeletionTimestamp != nil {
		world.RemoveCopy(tx, withFinalizers(tx, &next))
		return
	}
	tx.Put(&next)
}

// closedHistory ends the entry of the present holder. A member that was assigned without one gains it now.
func closedHistory(tx *world.Tx, member *api.Member) []api.MemberHolder {
	history := slices.Clone(member.Status.History)
	if last := len(history) - 1; last >= 0 && history[last].Until == nil {
		history[last].Until = tx.MicroStamp()
	} else if ref := member.Status.ClaimRef; ref != nil {
		history = withHolder(history, api.MemberHolder{Claim: ref.Namespace + "/" + ref.Name, Until: tx.MicroStamp()})
	}
	return history
}

// setState writes into the caller's own copy of a member.
func setState(tx *world.Tx, member *api.Member, state api.MemberState, reason, message string) {
	status := &member.Status
	status.Uninstalled = Uninstalled(status, state)
	status.State, status.StateTime, status.Reason, status.Message = state, tx.MicroStamp(), reason, message
}

// Uninstalled is the field of that name, for a member that goes to a state.
func Uninstalled(before *api.MemberStatus, state api.MemberState) bool {
	return state == api.MemberBroken &&
		(before.Uninstalled || before.State == api.MemberInstalling || before.Reason == api.ReasonNotInstalled)
}

func withoutClaimAnnotations(annotations map[string]string) map[string]string {
	kept := maps.Clone(annotations)
	maps.DeleteFunc(kept, func(key, _ string) bool { return strings.HasPrefix(key, api.MemberAnnotationPrefix) })
	return kept
}

// syncMember releases a member that no claim really holds, lets a deleted one go once it is free, and applies the
// pool's timers. It returns when it must run again even if nothing changes, or the zero time for never.
func syncMember(tx *world.Tx, name string) time.Time {
	member := tx.Member(name)
	if member == nil {
		return time.Time{}
	}
	if next := withFinalizers(tx, member); next != member {
		tx.Put(next)
		member = next
	}
	switch status, ref := &member.Status, member.Status.ClaimRef; {
	case ref != nil:
		if claim := tx.Claim(world.ClaimKey(ref.Namespace, ref.Name)); claim != nil && claim.UID == ref.UID {
			return applyTimers(tx, member)
		}
		repairByRelease(tx, member, "its claim is gone")
	case member.DeletionTimestamp != nil:
		if world.Remove(tx, member); tx.Member(name) == member {
			return timeTeardown(tx, member)
		}
	case status.State.Choosable() && status.CleanedToken != status.FencingToken:
		repairByRelease(tx, member, "it names no claim, but was never released by its last one")
	default:
		return applyTimers(tx, member)
	}
	return time.Time{}
}

// applyTimers breaks or deletes a member that has been in its state for too long, or returns when that is.
func applyTimers(tx *world.Tx, member *api.Member) time.Time {
	pool, status := tx.Pool(member.Spec.Pool), &member.Status
	if pool == nil || status.StateTime == nil {
		return time.Time{}
	}
	limit, limited := pool.Spec.Timeouts[status.State]
	due := uptime.Since(tx, status.StateTime.Time).Add(limit.Duration)
	deletes := pool.Spec.DeleteBrokenAfter != nil && disposable(member)
	if deletes {
		due = status.StateTime.Add(pool.Spec.DeleteBrokenAfter.Duration)
	}
	switch {
	case !limited && !deletes:
	case tx.Now.Before(due):
		return due
	case deletes:
		countFailure(tx, pool)
		world.Remove(tx, withFinalizers(tx, member))
	default:
		timeOut(tx, member, fmt.Sprintf("it was %s for longer than the pool's timeout of %s", status.State, limit.Duration))
	}
	return time.Time{}
}

// timeTeardown times out a deleted member that others' finalizers have kept for too long, or returns when that is.
func timeTeardown(tx *world.Tx, member *api.Member) time.Time {
	pool, status := tx.Pool(member.Spec.Pool), &member.Status
	if pool == nil {
		return time.Time{}
	}
	limit, limited := pool.Spec.Timeouts[api.TimeoutTerminating]
	if !limited {
		return time.Time{}
	}
	// It counts from the last of the deletion, which was rounded down, the release and the last attempt's end.
	since := member.DeletionTimestamp.Add(time.Second)
	for _, at := range []*metav1.MicroTime{status.StateTime, lastRelease(member)} {
		if at != nil && at.After(since) {
			since = at.Time
		}
	}
	if due := uptime.Since(tx, since).Add(limit.Duration); tx.Now.Before(due) {
		return due
	}
	timeOut(tx, member, fmt.Sprintf("its teardown took longer than the pool's timeout of %s", limit.Duration))
	return time.Time{}
}

func lastRelease(member *api.Member) *metav1.MicroTime {
	if history := member.Status.History; len(history) > 0 {
		return history[len(history)-1].Until
	}
	return nil
}

// disposable reports whether deleteBrokenAfter applies to a member. One that is cordoned is being repaired.
func disposable(member *api.Member) bool {
	status := &member.Status
	return status.State == api.MemberBroken && status.ServerMade && status.ClaimRef == nil && !member.Spec.Unschedulable
}

// timeOut also gives an unclaimed member a new token, so that a report from the worker that overstayed is refused even
// after another worker has taken the member. A holder keeps its token.
func timeOut(tx *world.Tx, member *api.Member, message string) {
	next := *member
	setState(tx, &next, api.MemberBroken, api.ReasonTimedOut, message)
	if next.Status.ClaimRef == nil {
		next.Status.FencingToken = tx.FencingToken()
	}
	tx.Put(&next)
	tx.Tell(world.Reference(member), corev1.EventTypeWarning, api.ReasonTimedOut, "the member is Broken, because "+message)
}

// repairByRelease is told in the namespace default, whose tenants may read events, so why must name no claim.
func repairByRelease(tx *world.Tx, member *api.Member, why string) {
	release(tx, member)
	tx.Tell(world.Reference(member), corev1.EventTypeWarning, reasonRepaired, "released the member, because "+why)
}
