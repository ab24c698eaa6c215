package fit

import (
	"slices"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// mayBeOutOfTurn reports whether a request could have been refused for the members that earlier ones of its set chose.
func mayBeOutOfTurn(v Verdict) bool {
	return !v.InCluster && slices.ContainsFunc(v.Causes, func(c Cause) bool {
		return c.Type == api.CauseNoMemberAvailable || c.Type == api.CauseClaimHostMismatch
	})
}

// rematch decides a refused Atomic set again, with the claims of all its pods matched together.
// If that cannot serve them all either, the verdicts stand.
func (b binder) rematch(verdicts []Verdict) []Verdict {
	b.tx.Rollback()
	grants, firstUser := b.waitingClaims()
	if len(grants) == 0 || outnumber(b.tx.World, grants) || match(b.tx.World, grants) != nil {
		return verdicts
	}
	b.tx.events = nil
	served := make([]Verdict, len(verdicts))
	for i, g := range grants {
		g.give(b.tx, &served[firstUser[i]])
	}
	verdicts = b.bindEach()
	for i := range verdicts {
		verdicts[i].Static = append(verdicts[i].Static, served[i].Static...)
		verdicts[i].Dynamic = append(verdicts[i].Dynamic, served[i].Dynamic...)
	}
	return verdicts
}

// waitingClaims lists each claim of the set's pods that waits for a host, and the first request that uses it.
func (b binder) waitingClaims() (grants []grant, firstUser []int) {
	positions := map[*api.Claim]int{}
	for i := range b.set.Requests {
		r := &b.set.Requests[i]
		s, _ := resolve(b.tx, r)
		host := b.tx.Host(r.Host)
		if s == nil || s.cluster != nil || host == nil {
			continue
		}
		if _, settled := settle(s, r); settled {
			continue
		}
		own, _ := checkClaims(b.tx, s.pod, host)
		for _, g := range own {
			at, shared := positions[g.claim]
			switch {
			case !shared:
				positions[g.claim], grants, firstUser = len(grants), append(grants, g), append(firstUser, i)
			case !slices.Contains(grants[at].hosts, host):
				grants[at].hosts = append(grants[at].hosts, host)
			}
		}
	}
	return grants, firstUser
}

// outnumber spares the matching in the usual case, in which a pool is simply short of members.
func outnumber(w *World, grants []grant) bool {
	needed := map[string]int32{}
	for _, g := range grants {
		if g.provisions() {
			continue
		}
		if needed[g.pool.Name]++; needed[g.pool.Name] > w.shelf(g.pool.Name).ready() {
			return true
		}
	}
	return false
}
