package pool

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/RoaringBitmap/roaring/v2"

	"berth.dev/berth/internal/reports"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// The functions here say what keeps a waiting claim from the members that it wants, and for how long.

const (
	// namedRivals is how many holders an explanation names, and how many waiters.
	namedRivals = 20
	// untendedAfter is far longer than a worker takes to see a member that needs it.
	untendedAfter = 5 * time.Second
)

// suiting lists the members that would suit a claim, in whatever state.
func (x *poolIndex) suiting(tx *world.Tx, w *want) (found []*entry) {
	all := roaring.New()
	all.AddRange(0, uint64(len(x.slots)))
	for _, slot := range x.selectedBy(tx, w, all).ToArray() {
		if e := x.slots[slot]; e != nil && (w.member == "" || w.member == e.member.Name) &&
			w.coveredBy(e.member.Spec.Capacity) {
			found = append(found, e)
		}
	}
	return found
}

func describeStates(members []*entry, w *want) string {
	counts := map[string]int{}
	for _, e := range members {
		switch member := e.member; {
		case member.Status.ClaimRef != nil:
			counts["claimed"]++
		case member.DeletionTimestamp != nil:
			counts["terminating"]++
		case member.Spec.Unschedulable && !w.ignoresCordon:
			counts["unschedulable"]++
		case e.free():
			counts["kept for other claims"]++
		default:
			counts[string(member.Status.State)]++
		}
	}
	var parts []string
	for state, n := range counts {
		parts = append(parts, fmt.Sprint(n, " ", state))
	}
	if slices.Sort(parts); parts == nil {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// describeHolders gives times and not durations, so that the text stays the same while nothing changes.
func (x *poolIndex) describeHolders(tx *world.Tx, members []*entry) string {
	var first time.Time
	held := false
	for _, e := range members {
		if ref := e.member.Status.ClaimRef; ref != nil {
			held = true
			if claim := world.Get[*api.Claim](tx.World, world.ClaimKey(ref.Namespace, ref.Name)); claim != nil {
				deleted := claim.DeletionTimestamp
				if unaware(claim) {
					deleted = claim.Status.ExpiresAt
				}
				first = world.Earliest(first, earliest(lifetimeEnd(tx, claim, x.pool), deleted))
			}
		}
	}
	switch {
	case !held:
		return ""
	case first.IsZero():
		return "; no holder has a time limit"
	}
	return "; the first holder's time is up at " + first.UTC().Format(time.RFC3339)
}

// describeTending says so if members have been waiting for a worker, and none is at work anywhere in the pool.
func (x *poolIndex) describeTending(tx *world.Tx, members []*entry) string {
	atWork := func(e *entry) bool {
		if e == nil {
			return false
		}
		if text := e.member.Annotations[api.TendLeaseAnnotation]; text != "" {
			lease := reports.ParseTendLease(text)
			return tx.Now.Sub(lease.Heartbeat.Time) <= lease.Duration.Duration
		}
		return e.member.Status.State == api.MemberCleaning // By a worker of another kind.
	}
	needsWork := func(e *entry) bool {
		status := &e.member.Status
		return slices.Contains([]api.MemberState{api.MemberDirty, api.MemberInstalling, api.MemberCleaning}, status.State) &&
			status.StateTime != nil && tx.Now.Sub(status.StateTime.Time) > untendedAfter
	}
	if !slices.ContainsFunc(members, needsWork) || slices.ContainsFunc(x.slots, atWork) {
		return ""
	}
	return "; no worker is seen tending them"
}

func holdersOf(members []*entry) (names []string) {
	for _, e := range members {
		if ref := e.member.Status.ClaimRef; ref != nil {
			names = append(names, ref.Namespace+"/"+ref.Name)
		}
	}
	slices.Sort(names)
	return names[:min(len(names), namedRivals)]
}

func namesOf(waiters []*waiter) (names []string) {
	slices.SortFunc(waiters, func(a, b *waiter) int {
		if a.before(b) {
			return -1
		}
		return 1
	})
	for _, w := range waiters[:min(len(waiters), namedRivals)] {
		names = append(names, w.oldest.Namespace+"/"+w.oldest.Name)
	}
	return names
}
