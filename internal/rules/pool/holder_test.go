package pool_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"berth.dev/berth/internal/rules/pool"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

var job = world.ClaimKey(NS, "job")

func living(d time.Duration) func(*api.ClaimSpec) {
	return func(c *api.ClaimSpec) { c.Lifetime = &metav1.Duration{Duration: d} }
}

func deleteWithGrace(s *Scene, seconds int64) {
	Change(s, job, func(c *api.Claim) {
		c.DeletionTimestamp = &metav1.Time{Time: s.Now.Add(time.Duration(seconds) * time.Second)}
		c.DeletionGracePeriodSeconds = &seconds
	})
}

func endings(s *Scene) (all []string) {
	for _, r := range s.Records {
		all = append(all, strings.TrimSpace(fmt.Sprint(r.Name, " ", r.Spec.Ending, " ", r.Spec.Member)))
	}
	return all
}

func TestHoweverAClaimEndsItsReportCountsAndItHasOneRecord(t *testing.T) {
	renewedFor := func(s *Scene, minutes int) {
		for range minutes {
			pass(s, time.Minute)
			s.Do(func(tx *world.Tx) { pool.Renew(tx, job, metav1.Preconditions{}) })
		}
	}
	for name, test := range map[string]struct {
		end  func(*Scene)
		want []string
	}{
		"released": {func(s *Scene) { end(s, "job") }, []string{"job Released m"}},
		"revoked":  {func(s *Scene) { deleteWithGrace(s, 10); pass(s, 2*time.Minute) }, []string{"job Released m"}},
		"lease":    {func(s *Scene) { pass(s, 2*time.Minute) }, []string{"job LeaseExpired m"}},
		"lifetime": {func(s *Scene) { renewedFor(s, 60) }, []string{"job Overran m"}},
		"vanished": {func(s *Scene) { s.World.Set(job, nil) }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := NewScene(t, APool(reusing), AMember("m", ""), AClaim("job", "", Leased(2*time.Minute), living(time.Hour)),
				AClaim("next", ""))
			s.Do(func(tx *world.Tx) { pool.Report(tx, job, metav1.Preconditions{}, "it smokes") })
			s.Settle()
			Expect(t, s.Member("m").Status.State, api.MemberRunning)
			test.end(s)
			s.Settle()
			status := s.Member("m").Status
			Expect(t, []string{string(status.State), status.Reason, status.Message, status.Report},
				[]string{"Broken", "Reported", "it smokes", ""})
			if s.Claim("job") != nil {
				end(s, "job")
			}
			end(s, "next")
			Expect(t, endings(s), append(test.want, "next GaveUp"))
		})
	}
}

func TestADeletedClaimKeepsItsMemberWhileItsHolderStops(t *testing.T) {
	s := NewScene(t, APool(reusing), AMember("m", ""), AClaim("job", "", Leased(time.Minute)), AClaim("next", ""))
	deleteWithGrace(s, 80)
	pass(s, 50*time.Second)
	renewal := Decide(s, func(tx *world.Tx) api.ClaimRenewalStatus {
		return pool.Renew(tx, job, metav1.Preconditions{}).Object
	})
	Expect(t, renewal.TimeLeft.Duration, 30*time.Second)
	pass(s, 29*time.Second)
	Expect(t, s.Holdings("job", "next"), []string{"m", "Pending"})
	Expect(t, Decide(s, func(tx *world.Tx) time.Time { return pool.Sync(tx, job) }), s.Now.Add(time.Second))
	pass(s, time.Second)
	Expect(t, s.Holdings("job", "next"), []string{"gone", "m"})
}

func TestAnExtensionAtTheLastMomentCounts(t *testing.T) {
	s := NewScene(t, APool(), AMember("m", ""), AClaim("job", "", living(time.Minute)))
	Change(s, job, func(c *api.Claim) { living(time.Hour)(&c.Spec) })
	s.Now = s.Now.Add(time.Minute)
	Expect(t, Decide(s, func(tx *world.Tx) world.Objection {
		return pool.Renew(tx, job, metav1.Preconditions{}).Objection
	}), world.NoObjection)
	s.Settle()
	Expect(t, s.Holdings("job"), []string{"m"})
}

func TestARecordIsSmallWhateverTheClaim(t *testing.T) {
	long, many := strings.Repeat("n", 253), map[string]string{"large": strings.Repeat("x", 100<<10), "job": "7"}
	for i := range 500 {
		many[fmt.Sprint("key", i)] = "<\x01>"
	}
	claim := In(long[:63], AClaim(long, "", From(long)))
	claim.Annotations, claim.Status.RequestedBy = many, strings.Repeat("u", 5000)
	s := NewScene(t, Called(long, APool()), AMember(long, "", Of(long), func(m *api.Member) { m.Labels = many }), claim)
	s.MarkDeleted(world.KeyOf(claim))
	s.Settle()
	encoded, _ := json.Marshal(s.Records[0])
	Expect(t, len(encoded) < 3<<10 && s.Records[0].Annotations["job"] == "7", true)
}

func TestSecretsGoWithTheirMember(t *testing.T) {
	s := NewScene(t, APool(), AMember("m", ""))
	s.Do(func(tx *world.Tx) {
		pool.SetSecrets(tx, &api.MemberSecrets{ObjectMeta: metav1.ObjectMeta{Name: "m"}, Data: Pairs("a=b")},
			func(map[string]string) field.ErrorList { return nil })
	})
	stored := func() bool {
		s.Settle()
		return world.Get[*world.StoredSecrets](s.World, world.SecretsKey("m")) != nil
	}
	Expect(t, stored(), true)
	s.MarkDeleted(world.MemberKey("m"))
	Expect(t, stored(), false)
}

func TestACordonKeepsOutAClaimThatOnlyNamesTheMember(t *testing.T) {
	tenants := AClaim("tenant", "", Naming("m"))
	tenants.Status.IgnoresCordon = false
	s := NewScene(t, APool(reusing), AMember("m", "", Cordoned), tenants, AClaim("owner", "", Naming("m")))
	Expect(t, s.Holdings("tenant", "owner"), []string{"Pending", "m"})
	end(s, "owner")
	Expect(t, s.Holdings("tenant"), []string{"Pending"})
	Change(s, world.MemberKey("m"), func(m *api.Member) { m.Spec.Unschedulable = false })
	s.Settle()
	Expect(t, s.Holdings("tenant"), []string{"m"})
}

func TestNoMemberGoesWithoutAFinalizerThatWasJustAdded(t *testing.T) {
	s := NewScene(t, APool(Sized(2)), AMember("static", ""), AMember("deleted", ""))
	s.Add(APool(Sized(3)))
	s.Settle()
	s.Add(APool(Sized(0), func(p *api.PoolSpec) { p.Template.Finalizers = []string{"example.com/teardown"} }))
	s.MarkDeleted(world.MemberKey("deleted"))
	s.Do(func(tx *world.Tx) { pool.Sync(tx, world.PoolKey("p")) })
	s.Settle()
	var got []string
	for _, m := range s.MembersOfPool() {
		got = append(got, fmt.Sprint(m.DeletionTimestamp != nil, m.Finalizers))
	}
	Expect(t, got, []string{
		"false [berth.dev/protection example.com/teardown]", "true [example.com/teardown]", "true [example.com/teardown]",
	})
}

func TestASetWithTheDefaultLeaseCanBeSentAgain(t *testing.T) {
	s := NewScene(t, APool(func(p *api.PoolSpec) { p.DefaultLeaseDuration = &minute }))
	for range 2 {
		Expect(t, s.CreateSet("s", AClaim("a", ""), AClaim("b", "", Leased(time.Hour))).Objection, world.NoObjection)
	}
	pass(s, time.Minute)
	Expect(t, endings(s), []string{"a GaveUp", "b GaveUp"})
}

func TestALifetimeThatIsCutShortLeavesTheGracePeriod(t *testing.T) {
	second := &metav1.Duration{Duration: time.Second}
	for name, cut := range map[string]func(*Scene){
		"by the claim": func(s *Scene) { Change(s, job, func(c *api.Claim) { c.Spec.Lifetime = second }) },
		"by the pool": func(s *Scene) {
			Change(s, world.PoolKey(APool().Name), func(p *api.Pool) { p.Spec.MaxLifetime = second })
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := NewScene(t, APool(reusing), AMember("m", ""),
				AClaim("job", "", living(time.Hour), func(c *api.ClaimSpec) { c.TerminationGracePeriodSeconds = 10 }))
			pass(s, time.Minute)
			cut(s)
			s.Settle()
			pass(s, 9*time.Second)
			Expect(t, s.Claim("job").Status.Phase, api.ClaimBound)
			pass(s, 2*time.Second)
			Expect(t, endings(s), []string{"job Overran m"})
		})
	}
}

func TestADeletedClaimKeepsItsMemberUntilItsHolderMustHaveStopped(t *testing.T) {
	for name, test := range map[string]struct {
		renews bool
		kept   time.Duration
	}{"a holder that has heard of it": {true, 10 * time.Second}, "one that is cut off": {false, time.Minute}} {
		t.Run(name, func(t *testing.T) {
			s := NewScene(t, APool(reusing), AMember("m", ""), AClaim("job", "", Leased(time.Minute)), AClaim("next", ""))
			if deleteWithGrace(s, 10); test.renews {
				s.Do(func(tx *world.Tx) { pool.Renew(tx, job, metav1.Preconditions{}) })
			}
			pass(s, test.kept-time.Second)
			Expect(t, s.Claim("next").Status.Phase, api.ClaimPending)
			Expect(t, Decide(s, func(tx *world.Tx) time.Time { return pool.Sync(tx, job) }), s.Now.Add(time.Second))
			pass(s, time.Second)
			Expect(t, s.Claim("next").Status.Phase, api.ClaimBound)
		})
	}
}
