package pool_test

import (
	"testing"
	"time"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/pool"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestPoolKeepsItsSize(t *testing.T) {
	template := func(p *api.PoolSpec) {
		p.Template, p.MaxSize = api.MemberTemplate{Labels: Pairs("os=linux"), Capacity: Amounts("disk=10")}, new(int32(5))
	}
	s := NewScene(t, APool(Sized(2), template), AMember("own", "", Starting(api.MemberDirty)),
		AMember("broken", "", Starting(api.MemberBroken)))
	counts := func() [3]int32 {
		s.Settle()
		st := s.Pool().Status
		return [3]int32{st.Members, st.Installing, st.Waiting}
	}
	Expect(t, counts(), [3]int32{3, 1, 0})

	s.Add(AClaim("too-large", "disk=11"), AClaim("other-os", "", Wanting("os=bsd")),
		AClaim("a", "disk=10", Wanting("os=linux")))
	Expect(t, counts(), [3]int32{4, 2, 3})
	s.Add(AClaim("b", ""), AClaim("c", ""))
	Expect(t, counts(), [3]int32{5, 3, 5})
	Expect(t, Condition(s.Pool().Status.Conditions, api.ConditionSynced), "False MaxSizeReached")

	for _, claim := range []string{"a", "b", "c"} {
		s.MarkDeleted(world.ClaimKey(NS, claim))
	}
	s.Add(APool(Sized(0), template))
	Expect(t, counts(), [3]int32{2, 0, 2})
	Expect(t, s.Member("own") != nil, true)
}

func TestTrimKeepsTheReadyMembers(t *testing.T) {
	s := NewScene(t, APool(Sized(3)))
	s.Settle()
	ready := s.MembersOfPool()[1].Name
	s.Report(ready, api.MemberRunning)
	s.Add(APool(Sized(1)))
	s.Settle()
	Expect(t, len(s.MembersOfPool()), 1)
	Expect(t, s.MembersOfPool()[0].Name, ready)
}

func TestCreationBacksOffWhileNewMembersBreak(t *testing.T) {
	s := NewScene(t, APool(Sized(1)))
	s.Settle()
	newest := func() string { members := s.MembersOfPool(); return members[len(members)-1].Name }
	breakAndWait := func(delay time.Duration) {
		t.Helper()
		broken := newest()
		s.Report(broken, api.MemberBroken)
		s.Settle()
		Expect(t, Condition(s.Pool().Status.Conditions, api.ConditionSynced), "False BackingOff")
		Expect(t, Decide(s, func(tx *world.Tx) time.Time { return fit.Sync(tx, world.PoolKey("p")) }), s.Now.Add(delay))
		Expect(t, newest(), broken)
		s.Now = s.Now.Add(delay)
		s.Settle()
		Expect(t, newest() != broken, true)
	}
	breakAndWait(2 * time.Second)
	breakAndWait(4 * time.Second)
	breakAndWait(8 * time.Second)
	s.Report(newest(), api.MemberRunning)
	s.Add(AClaim("c", ""))
	s.Settle()
	breakAndWait(2 * time.Second)
}

func TestClaimCausesOfABinding(t *testing.T) {
	single := func(c *api.ClaimSpec) { c.SinglePod = true }
	elsewhere := func(m *api.Member) { m.Spec.HostSelector = Selecting("zone=b") }
	tests := map[string]struct {
		objects []world.Object
		want    CauseTypes
	}{
		"bound and reached": {[]world.Object{APool(), AMember("m", "", Pinned("h")), AClaim("c", "")}, nil},
		"shared": {
			[]world.Object{APool(), AMember("m", ""), AClaim("c", ""), APod("o", "", On("h"), Using("c"))}, nil,
		},
		"pinned elsewhere": {
			[]world.Object{APool(), AMember("m", "", Pinned("g")), AClaim("c", "")}, CauseTypes{api.CauseClaimHostMismatch},
		},
		"other zone": {
			[]world.Object{APool(), AMember("m", "", elsewhere), AClaim("c", "")}, CauseTypes{api.CauseClaimHostMismatch},
		},
		"in use": {
			[]world.Object{APool(), AMember("m", ""), AClaim("c", "", single), APod("o", "", On("h"), Using("c"))},
			CauseTypes{api.CauseClaimInUse},
		},
		"unbound immediate": {[]world.Object{APool(), AClaim("c", "")}, CauseTypes{api.CauseUnboundImmediateClaim}},
		"expired": {
			[]world.Object{APool(), AMember("m", ""), AClaim("c", "", Leased(time.Second))}, CauseTypes{api.CauseClaimUnusable},
		},
		"none reached": {
			[]world.Object{APool(WaitingForHost), AMember("m", "", elsewhere), AMember("n", "", Pinned("g")), AClaim("c", "")},
			CauseTypes{api.CauseNoMemberAvailable},
		},
		"template mismatch": {
			[]world.Object{APool(Provisioning), AClaim("c", "", Wanting("os=bsd"))}, CauseTypes{api.CauseNoMemberAvailable},
		},
		"no room to provision": {
			[]world.Object{APool(Provisioning, func(p *api.PoolSpec) { p.MaxSize = new(int32(0)) }), AClaim("c", "")},
			CauseTypes{api.CauseNoMemberAvailable},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := NewScene(t, append(test.objects, AHost("h", ""), APod("a", "", Using("c")))...)
			s.Now = s.Now.Add(time.Minute)
			Expect(t, TypesOf(s.Bind(ARequest("a", "h")).Causes), test.want)
		})
	}
}

func TestClaimsOfOnePodAreMatchedTogether(t *testing.T) {
	for _, mode := range []func(*api.PoolSpec){WaitingForHost, Provisioning} {
		s := NewScene(t, APool(mode), AHost("h", ""), AMember("ssd", "disk=1", Labelled("kind=ssd")),
			AMember("hdd", "disk=2"),
			AClaim("any", ""), AClaim("fast", "", Wanting("kind=ssd")), APod("a", "", Using("any", "fast")))
		Expect(t, s.Bind(ARequest("a", "h")).Static,
			[]api.ClaimBinding{{Claim: "any", Member: "hdd"}, {Claim: "fast", Member: "ssd"}})
	}
}

func TestProvisioningYieldsToAClaimThatCannot(t *testing.T) {
	s := NewScene(t, APool(Provisioning), AHost("h", ""), AMember("ssd", "disk=5", Labelled("kind=ssd")),
		AClaim("any", "disk=3"), AClaim("fast", "", Wanting("kind=ssd")), APod("a", "", Using("any", "fast")))
	verdict := s.Bind(ARequest("a", "h"))
	Expect(t, verdict.Static, []api.ClaimBinding{{Claim: "fast", Member: "ssd"}})
	made := s.Member(verdict.Dynamic[0].Member)
	Expect(t, made.Spec,
		api.MemberSpec{Pool: "p", Host: "h", Capacity: Amounts("disk=3"), InitialState: api.MemberInstalling})
	Expect(t, s.Holdings("any"), []string{made.Name})
}

func TestClaimThatFitsIsUntouchedIfThePodDoesNot(t *testing.T) {
	s := NewScene(t, APool(WaitingForHost), AHost("h", ""), AMember("m", ""), AClaim("c", ""),
		APod("a", "cpu=1", Using("c")), APod("b", "", Using("c")))
	Expect(t, TypesOf(s.Bind(ARequest("a", "h")).Causes), CauseTypes{api.CauseInsufficientResource})
	Expect(t, s.Edited, 0)
	s.BindSet(fit.Set{Atomic: true, Requests: []fit.Request{ARequest("b", "h"), ARequest("a", "h")}})
	Expect(t, s.Edited, 0)
	Expect(t, s.Holdings("c"), []string{"Pending"})
}

func TestADeletedPoolKeepsItsMembersAndMakesNoMore(t *testing.T) {
	s := NewScene(t, APool(Sized(2)))
	s.Settle()
	s.MarkDeleted(world.PoolKey("p"))
	for left := 2; left > 0; left-- {
		s.Settle()
		Expect(t, len(s.MembersOfPool()), left)
		Expect(t, Condition(s.Pool().Status.Conditions, api.ConditionSynced), "False Terminating")
		s.MarkDeleted(world.MemberKey(s.MembersOfPool()[0].Name))
	}
	s.Settle()
	Expect(t, s.Pool() == nil, true)
}

func TestAFullStepAsksForTheNextAtOnce(t *testing.T) {
	s := NewScene(t, APool(Sized(pool.StepObjects+1)))
	step := func(tx *world.Tx) time.Time { return fit.Sync(tx, world.PoolKey("p")) }
	Expect(t, Decide(s, step), s.Now)
	Expect(t, Decide(s, step), time.Time{})
	Expect(t, len(s.MembersOfPool()), pool.StepObjects+1)
}

func TestSparesThatSuitNobodyDoNotStopCreation(t *testing.T) {
	s := NewScene(t, APool(Sized(0), version("1")), AMember("a", ""), AMember("b", ""), AMember("c", ""))
	s.CreateSet("s", AClaim("s1", "", Wanting("v=1")), AClaim("s2", "", Wanting("v=1")))
	Expect(t, []string{install(s), install(s), install(s)}, []string{"1*", "11*", "11"})
	Expect(t, s.Claim("s2").Status.Phase, api.ClaimBound)
}

func TestASurplusSpareMakesRoomForAClaimThatItDoesNotSuit(t *testing.T) {
	s := NewScene(t, APool(reusing, Sized(0), Capped(1), version("1")), AClaim("old", ""))
	install(s)
	s.Settle()
	s.Add(APool(reusing, Sized(0), Capped(1), version("2")), AClaim("new", "", Wanting("v=2")))
	end(s, "old")
	Expect(t, []string{install(s), install(s)}, []string{"2*", "2"})
	Expect(t, s.Claim("new").Status.Phase, api.ClaimBound)
}

func TestAMemberThatIsKeptForASetIsNoSpare(t *testing.T) {
	for maxSize, want := range map[int32]string{1: "True MaxSizeReached", 2: "absent"} {
		s := NewScene(t, APool(Sized(0), Capped(maxSize)), AMember("m", ""), Called("q", APool()),
			AMember("phone", "", Of("q")), AClaim("holder", "", From("q")))
		s.CreateSet("s", AClaim("s1", "", Naming("m")), AClaim("s2", "", From("q")))
		s.Add(AClaim("plain", ""))
		Expect(t, stalled(s), want)
		Expect(t, s.Pool().Status.Members, maxSize)
	}
}
