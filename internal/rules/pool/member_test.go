package pool_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/pool"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

var minute = metav1.Duration{Duration: time.Minute}

func pass(s *Scene, d time.Duration) {
	s.Now = s.Now.Add(d)
	s.Settle()
}

func stalled(s *Scene) string {
	s.Settle()
	return Condition(s.Pool().Status.Conditions, api.ConditionStalled)
}

func TestABrokenMemberStaysBrokenWhenReleased(t *testing.T) {
	for _, policy := range []api.ReclaimPolicy{api.ReclaimClean, api.ReclaimReuse, api.ReclaimDelete} {
		s := NewScene(t, APool(Reclaiming(policy)), AMember("m", ""), AClaim("a", ""), AClaim("b", ""))
		s.Report("m", api.MemberBroken)
		end(s, "a")
		Expect(t, s.Holdings("b"), []string{"Pending"})
		if m := s.Member("m"); (m == nil) != (policy == api.ReclaimDelete) || m != nil && m.Status.State != api.MemberBroken {
			t.Errorf("%s left %+v", policy, m)
		}
	}
}

func TestHistoryHasTheLastFiveHolders(t *testing.T) {
	s := NewScene(t, APool(reusing), AMember("m", ""))
	var want []api.MemberHolder
	for i := range 7 {
		claim := AClaim(fmt.Sprint("c", i), "")
		claim.Status.RequestedBy = fmt.Sprint("user", i)
		s.Add(claim)
		holder := api.MemberHolder{
			Claim: NS + "/" + claim.Name, User: claim.Status.RequestedBy, From: &metav1.MicroTime{Time: s.Now},
		}
		if s.Now = s.Now.Add(time.Minute); i < 6 {
			end(s, claim.Name)
			holder.Until = &metav1.MicroTime{Time: s.Now}
		}
		want = append(want, holder)
	}
	Expect(t, s.Member("m").Status.History, want[2:])
}

func TestAPoolHealsFromAHungInstall(t *testing.T) {
	s := NewScene(t, APool(Sized(0), Capped(1), func(p *api.PoolSpec) {
		p.Timeouts, p.DeleteBrokenAfter = map[api.MemberState]metav1.Duration{api.MemberInstalling: minute}, &minute
		p.Template.Finalizers = []string{"example.com/teardown"}
	}), AClaim("c", ""))
	Expect(t, stalled(s), "absent")
	key := world.KeyOf(s.MembersOfPool()[0])
	Expect(t, Decide(s, func(tx *world.Tx) time.Time { return pool.Sync(tx, key) }), s.Now.Add(time.Minute))

	pass(s, time.Minute)
	status := s.Member(key.Name).Status
	Expect(t, string(status.State)+" "+status.Reason, "Broken TimedOut")
	Expect(t, status.FencingToken > status.CleanedToken, true)
	Expect(t, s.Pool().Status.Backoff.Failures, int32(1))
	Expect(t, stalled(s), "True MaxSizeReached")

	pass(s, time.Minute)
	Expect(t, s.Member(key.Name).Finalizers, []string{"example.com/teardown"})
	Expect(t, len(s.MembersOfPool()), 1)
	s.World.Set(key, nil)
	Expect(t, stalled(s), "False NotStalled")
	Expect(t, s.Pool().Status.Installing, int32(1))
}

func TestAMemberThatIsDeletedAtOnceStillSlowsCreation(t *testing.T) {
	s := NewScene(t, APool(Sized(1), func(p *api.PoolSpec) { p.DeleteBrokenAfter = &metav1.Duration{} }))
	for _, delay := range []time.Duration{2 * time.Second, 4 * time.Second} {
		s.Settle()
		s.Report(s.MembersOfPool()[0].Name, api.MemberBroken)
		pass(s, 0)
		pass(s, delay-time.Second)
		Expect(t, len(s.MembersOfPool()), 0)
		Expect(t, Condition(s.Pool().Status.Conditions, api.ConditionSynced), "False BackingOff")
		s.Now = s.Now.Add(time.Second)
	}
}

func TestAHolderKeepsItsMemberAndTokenThroughATimeout(t *testing.T) {
	s := NewScene(t, APool(func(p *api.PoolSpec) {
		p.Timeouts, p.DeleteBrokenAfter = map[api.MemberState]metav1.Duration{api.MemberResuming: minute}, &minute
	}), AMember("m", "", Starting(api.MemberResuming)), AClaim("c", ""))
	token := s.Claim("c").Status.FencingToken
	pass(s, time.Minute)
	Expect(t, Condition(s.Claim("c").Status.Conditions, api.ConditionReady), "False MemberBroken")
	Expect(t, s.Claim("c").Status.FencingToken, token)
	end(s, "c")
	pass(s, time.Hour)
	Expect(t, s.Member("m").Status.Reason, api.ReasonTimedOut) // The server did not make it.
}

func TestAPoolStallsOnAClaimThatNothingSuits(t *testing.T) {
	s := NewScene(t, APool(), AMember("m", ""), AClaim("holder", ""), AClaim("next", ""))
	Expect(t, stalled(s), "absent")
	s.Add(AClaim("large", "disk=1"))
	Expect(t, stalled(s), "True NoSuitableMember")
	Expect(t, why(s, "large").Causes[0].MayPass, false)
	s.Add(AMember("n", "disk=1", Starting(api.MemberInstalling)))
	Expect(t, stalled(s), "False NotStalled")
}

func TestEndedClaimsAreDeleted(t *testing.T) {
	s := NewScene(t, APool(func(p *api.PoolSpec) { p.DeleteClaimsAfter = &minute }), AMember("m", ""),
		AClaim("lost", ""), AClaim("expired", "", Leased(time.Hour)), AClaim("waiting", ""))
	s.World.Set(world.MemberKey("m"), nil)
	pass(s, time.Hour)
	pass(s, time.Minute-time.Second)
	Expect(t, s.Holdings("lost", "expired"), []string{"Lost", "Expired"})
	pass(s, 2*time.Second)
	Expect(t, s.Holdings("lost", "expired", "waiting"), []string{"gone", "gone", "Pending"})
}

func version(v string) func(*api.PoolSpec) {
	return func(p *api.PoolSpec) { p.Template.Labels = Pairs("v=" + v) }
}

// install settles, describes the members by their versions, and then finishes every installation.
func install(s *Scene) (fleet string) {
	s.Settle()
	for _, m := range s.MembersOfPool() {
		if fleet += m.Labels["v"]; m.Status.State == api.MemberInstalling {
			fleet += "*"
			s.Report(m.Name, api.MemberRunning)
		}
	}
	return fleet
}

func TestRollout(t *testing.T) {
	for name, test := range map[string]struct {
		rollout api.RolloutPolicy
		maxSize int32
		want    []string
	}{
		"never":          {api.RolloutNever, 9, []string{"111", "111", "111", "11"}},
		"new before old": {api.RolloutReplace, 9, []string{"1112*", "1122*", "122", "22"}},
		"no room":        {api.RolloutReplace, 3, []string{"112*", "122*", "122", "22"}},
	} {
		t.Run(name, func(t *testing.T) {
			policy := func(p *api.PoolSpec) { p.Rollout = test.rollout }
			s := NewScene(t, APool(reusing, Sized(2), Capped(test.maxSize), policy, version("1")), AClaim("c", ""))
			install(s)
			s.Settle()
			s.Add(APool(reusing, Sized(2), Capped(test.maxSize), policy, version("2")))
			got := []string{install(s), install(s), install(s)}
			end(s, "c")
			Expect(t, append(got, install(s)), test.want)
		})
	}
}

func TestARolloutHaltsAtABadTemplateAndGoesOnOnceItIsCorrected(t *testing.T) {
	at := func(v string) *api.Pool {
		return APool(reusing, Sized(3), Capped(3), version(v), func(p *api.PoolSpec) {
			p.Rollout, p.DeleteBrokenAfter = api.RolloutReplace, &metav1.Duration{Duration: time.Hour}
		})
	}
	s := NewScene(t, at("1"))
	install(s)
	s.Add(at("x"))
	s.Settle()
	s.Report(s.MembersOfPool()[2].Name, api.MemberBroken)
	s.Settle()
	pass(s, time.Minute)
	Expect(t, install(s), "11x")

	claim := AClaim("c", "")
	claim.Spec.Selectors = []metav1.LabelSelector{*Selecting("v=x")}
	s.Add(claim)
	s.Settle()
	Expect(t, stalled(s), "True MaxSizeReached")
	end(s, "c")

	// Neither a release nor a second bad template costs a member that works.
	s.Add(AClaim("job", ""))
	end(s, "job")
	Expect(t, install(s), "11x")
	edit := func(v string) { Change(s, world.PoolKey("p"), func(p *api.Pool) { p.Spec = at(v).Spec }) }
	edit("y")
	s.Settle()
	s.Report(s.MembersOfPool()[2].Name, api.MemberBroken)
	s.Settle()
	pass(s, time.Minute)
	Expect(t, install(s), "11y")

	edit("3")
	Expect(t, []string{install(s), install(s), install(s), install(s)}, []string{"113*", "133*", "333*", "333"})
}

func TestAHealthyRolloutIsNoStall(t *testing.T) {
	at := func(v string) *api.Pool {
		return APool(Sized(4), Capped(4), version(v), func(p *api.PoolSpec) { p.Rollout = api.RolloutReplace })
	}
	s := NewScene(t, at("1"))
	install(s)
	s.Add(at("2"))
	for _, name := range []string{"a", "b", "c", "d"} {
		claim := AClaim(name, "")
		claim.Spec.Selectors = []metav1.LabelSelector{*Selecting("v=2")}
		s.Add(claim)
	}
	for range 4 {
		install(s)
	}
	Expect(t, install(s), "2222")
	Expect(t, stalled(s), "absent")
}

func TestACordonKeepsABrokenMemberForRepair(t *testing.T) {
	s := NewScene(t, APool(Sized(1), Capped(1), func(p *api.PoolSpec) { p.DeleteBrokenAfter = &minute }))
	s.Settle()
	name := s.MembersOfPool()[0].Name
	s.Report(name, api.MemberBroken)
	s.Add(AClaim("c", ""))
	for _, cordoned := range []bool{true, false} {
		Change(s, world.MemberKey(name), func(m *api.Member) { m.Spec.Unschedulable = cordoned })
		Expect(t, why(s, "c").Causes[0].MayPass, !cordoned)
		pass(s, time.Hour)
		Expect(t, s.Member(name) != nil, cordoned)
	}
}

func TestARefusalSaysIfWaitingWouldNotHelp(t *testing.T) {
	s := NewScene(t, APool(), AMember("m", ""), AClaim("holder", ""))
	refused := func(requests, member string) string {
		claim := AClaim("c", requests)
		claim.Spec.Member, claim.Spec.WhenEmpty = member, api.WhenEmptyRefuse
		return s.CreateClaim(claim).Causes[0].Message
	}
	const tooFew = `pool "p" has too few usable members that suit, free or not, and cannot make them`
	const busy = `pool "p" has no free member that satisfies the claim`
	Expect(t, refused("", ""), busy)
	Expect(t, refused("", "typo"), `pool "p" has no usable member "typo" that suits the claim`)
	Expect(t, refused("disk=1", ""), tooFew)
	pair := pool.ClaimSet{Name: "s", Claims: []*api.Claim{AClaim("a", ""), AClaim("b", "")}, Refuse: true}
	answer := Decide(s, func(tx *world.Tx) pool.SetAnswer { return pool.CreateClaimSet(tx, pair) })
	Expect(t, answer.Causes[0][0].Message, tooFew)

	s = NewScene(t, APool())
	Expect(t, refused("", ""), tooFew)
	s = NewScene(t, APool(Sized(0)))
	Expect(t, refused("", ""), busy)
}

func TestTrimmingTakesOutdatedMembersFirst(t *testing.T) {
	for _, hashed := range []bool{true, false} {
		s := NewScene(t, APool(Sized(2), version("1")))
		install(s)
		s.Add(APool(Sized(4), version("2")))
		Expect(t, install(s), "112*2*")
		for _, m := range s.MembersOfPool() {
			if !hashed {
				Change(s, world.KeyOf(m), func(m *api.Member) { m.Status.TemplateHash = "" })
			}
		}
		s.Add(APool(Sized(2), version("2")))
		Expect(t, install(s), "22")
	}
}

func TestAClaimGetsTheCurrentTemplateFirst(t *testing.T) {
	at := func(v string) *api.Pool {
		return APool(Sized(3), version(v), func(p *api.PoolSpec) { p.Rollout = api.RolloutReplace })
	}
	s := NewScene(t, at("1"))
	install(s)
	s.Add(at("2"))
	Expect(t, install(s), "1112*")
	given := func(claim string) string {
		return s.Member(s.CreateClaim(AClaim(claim, "")).Object.Status.Member).Labels["v"]
	}
	Expect(t, []string{given("first"), given("second")}, []string{"2", "1"})

	// A member that is awake still goes before one that sleeps.
	install(s)
	for _, m := range s.MembersOfPool() {
		if m.Labels["v"] == "2" && m.Status.ClaimRef == nil {
			s.Report(m.Name, api.MemberHibernating)
		}
	}
	Expect(t, given("third"), "1")
}

func TestATeardownTimesOutEachTimeThatItHangs(t *testing.T) {
	s := NewScene(t, APool(func(p *api.PoolSpec) {
		p.Timeouts = map[api.MemberState]metav1.Duration{api.TimeoutTerminating: minute}
	}), AMember("m", "", func(m *api.Member) { m.Finalizers = append(m.Finalizers, "example.com/teardown") }))
	timeouts := func() int {
		return len(slices.DeleteFunc(s.EventReasons(), func(event string) bool { return event != "m TimedOut" }))
	}
	pass(s, time.Hour)
	s.MarkDeleted(world.MemberKey("m"))
	pass(s, time.Minute)
	Expect(t, timeouts(), 0)
	pass(s, time.Second)
	Expect(t, s.Member("m").Status.Reason, api.ReasonTimedOut)
	pass(s, time.Minute-time.Second)
	Expect(t, timeouts(), 1)
	pass(s, time.Second)
	Expect(t, timeouts(), 2)
}
