package uptime_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/pool"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/uptime"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

type replica struct {
	*Scene
	exchange uptime.Exchange
	// others get its writes.
	others []*replica
}

func start(t *testing.T, claim *api.Claim) *replica {
	r := &replica{Scene: NewScene(t, APool(), AMember("m", ""))}
	uptime.Keep(r.World)
	serve(time.Minute, r)
	r.Add(claim, AClaim("waiter", ""))
	serve(time.Second, r)
	return r
}

// join starts another replica on the same data.
func (r *replica) join() *replica {
	other := &replica{Scene: NewScene(r.T), others: []*replica{r}}
	other.Now, r.others = r.Now, []*replica{other}
	uptime.Keep(other.World)
	r.share()
	return other
}

func (r *replica) share() {
	for _, other := range r.others {
		for key, obj := range r.World.All() {
			other.World.Set(key, obj)
		}
		other.World.SetRevision(r.World.Revision())
	}
}

func serve(d time.Duration, replicas ...*replica) {
	for ; d > 0; d -= uptime.Period {
		for _, r := range replicas {
			r.Now = r.Now.Add(uptime.Period)
			r.Do(func(tx *world.Tx) { r.exchange = uptime.Confirm(tx, r.exchange, true) })
			r.Do(func(tx *world.Tx) { pool.Sync(tx, world.ClaimKey(NS, "holder")) })
			r.share()
		}
	}
}

// heldFor serves until the holder has lost its member.
func heldFor(replicas ...*replica) time.Duration {
	r := replicas[0]
	since := r.Now
	for r.Claim("holder").Status.Phase == api.ClaimBound && r.Now.Sub(since) < 3*time.Hour {
		serve(time.Second, replicas...)
	}
	return r.Now.Sub(since)
}

func expectAbout(t *testing.T, got, want time.Duration) {
	t.Helper()
	if got < want || got > want+2*time.Second {
		t.Errorf("held for %v, want %v", got, want)
	}
}

func TestATimeWithoutCommitsCostsNoLease(t *testing.T) {
	for name, test := range map[string]struct{ lease, served, gap, want time.Duration }{
		"none":                         {10 * time.Second, 4 * time.Second, 0, 5 * time.Second},
		"longer than the lease":        {10 * time.Second, 0, 12 * time.Second, 10 * time.Second},
		"over its end":                 {10 * time.Second, 7 * time.Second, 3 * time.Second, 10 * time.Second},
		"in its middle":                {time.Hour, 30 * time.Minute, time.Minute, time.Hour},
		"a hiccup at a long one's end": {time.Hour, time.Hour - 2*time.Second, 3 * time.Second, time.Minute},
		"a hiccup in its middle":       {time.Hour, 30*time.Minute - 4*time.Second, 3 * time.Second, 30 * time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, AClaim("holder", "", Leased(test.lease)))
			serve(test.served, r)
			r.Now = r.Now.Add(test.gap)
			r.Settle() // The loops may run before the first confirmation.
			expectAbout(t, heldFor(r), test.want)
		})
	}
}

func TestAnOutageExtendsNoLifetime(t *testing.T) {
	r := start(t, AClaim("holder", "", Leased(time.Minute), func(c *api.ClaimSpec) { c.Lifetime = c.LeaseDuration }))
	r.Now = r.Now.Add(time.Minute)
	r.Settle()
	Expect(t, r.Holdings("holder"), []string{"Expired"})
}

func TestAnOutageTimesNoMemberOut(t *testing.T) {
	r := &replica{Scene: NewScene(t, APool(func(p *api.PoolSpec) {
		p.Timeouts = map[api.MemberState]metav1.Duration{api.MemberResuming: {Duration: time.Minute}}
	}), AMember("m", "", Starting(api.MemberResuming)))}
	Expect(t, pool.Timed(r.World), true)
	uptime.Keep(r.World)
	r.Now = r.Now.Add(time.Hour)
	for _, want := range []api.MemberState{api.MemberResuming, api.MemberBroken} {
		serve(59*time.Second, r)
		r.Settle()
		Expect(t, r.Member("m").Status.State, want)
	}
}

func TestARollingRestartExtendsNoLease(t *testing.T) {
	old := start(t, AClaim("holder", "", Leased(time.Minute)))
	serve(29*time.Second, old)
	joined := old.join()
	serve(5*time.Second, old, joined)
	expectAbout(t, heldFor(joined), 25*time.Second)
}

func TestARestartOfAllReplicasExtendsALease(t *testing.T) {
	old := start(t, AClaim("holder", "", Leased(time.Minute)))
	old.Now = old.Now.Add(time.Hour)
	first := old.join()
	serve(time.Second, first)
	expectAbout(t, heldFor(first.join(), first), 59*time.Second)
}
