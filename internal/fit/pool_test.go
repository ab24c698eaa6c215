package fit

import (
	"testing"
	"time"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestPoolKeepsItsSize(t *testing.T) {
	template := func(p *api.PoolSpec) {
		p.Template, p.MaxSize = api.MemberTemplate{Labels: pairs("os=linux"), Capacity: amounts("disk=10")}, new(int32(5))
	}
	s := newScene(t, aPool(sized(2), template), aMember("own", "", starting(api.MemberDirty)),
		aMember("broken", "", starting(api.MemberBroken)))
	counts := func() [3]int32 {
		s.settle()
		st := s.pool().Status
		return [3]int32{st.Members, st.Installing, st.Waiting}
	}
	expect(t, counts(), [3]int32{3, 1, 0})

	s.add(aClaim("too-large", "disk=11"), aClaim("other-os", "", wanting("os=bsd")),
		aClaim("a", "disk=10", wanting("os=linux")))
	expect(t, counts(), [3]int32{4, 2, 3})
	s.add(aClaim("b", ""), aClaim("c", ""))
	expect(t, counts(), [3]int32{5, 3, 5})
	expect(t, condition(s.pool().Status.Conditions, api.ConditionSynced), "False MaxSizeReached")

	for _, claim := range []string{"a", "b", "c"} {
		s.markDeleted(ClaimKey(ns, claim))
	}
	s.add(aPool(sized(0), template))
	expect(t, counts(), [3]int32{2, 0, 2})
	expect(t, s.member("own") != nil, true)
}

func TestTrimKeepsTheReadyMembers(t *testing.T) {
	s := newScene(t, aPool(sized(3)))
	s.settle()
	ready := s.membersOfPool()[1].Name
	s.report(ready, api.MemberRunning)
	s.add(aPool(sized(1)))
	s.settle()
	expect(t, len(s.membersOfPool()), 1)
	expect(t, s.membersOfPool()[0].Name, ready)
}

func TestCreationBacksOffWhileNewMembersBreak(t *testing.T) {
	s := newScene(t, aPool(sized(1)))
	s.settle()
	newest := func() string { members := s.membersOfPool(); return members[len(members)-1].Name }
	breakAndWait := func(delay time.Duration) {
		t.Helper()
		broken := newest()
		s.report(broken, api.MemberBroken)
		s.settle()
		expect(t, condition(s.pool().Status.Conditions, api.ConditionSynced), "False BackingOff")
		expect(t, decide(s, func(tx *Tx) time.Time { return Sync(tx, PoolKey("p")) }), s.now.Add(delay))
		expect(t, newest(), broken)
		s.now = s.now.Add(delay)
		s.settle()
		expect(t, newest() != broken, true)
	}
	breakAndWait(2 * time.Second)
	breakAndWait(4 * time.Second)
	breakAndWait(8 * time.Second)
	s.report(newest(), api.MemberRunning)
	s.add(aClaim("c", ""))
	s.settle()
	breakAndWait(2 * time.Second)
}

func TestClaimCausesOfABinding(t *testing.T) {
	single := func(c *api.ClaimSpec) { c.SinglePod = true }
	elsewhere := func(m *api.Member) { m.Spec.HostSelector = selecting("zone=b") }
	tests := map[string]struct {
		objects []Object
		want    causeTypes
	}{
		"bound and reached": {[]Object{aPool(), aMember("m", "", pinned("h")), aClaim("c", "")}, nil},
		"shared": {
			[]Object{aPool(), aMember("m", ""), aClaim("c", ""), aPod("o", "", on("h"), using("c"))}, nil,
		},
		"pinned elsewhere": {
			[]Object{aPool(), aMember("m", "", pinned("g")), aClaim("c", "")}, causeTypes{api.CauseClaimHostMismatch},
		},
		"other zone": {
			[]Object{aPool(), aMember("m", "", elsewhere), aClaim("c", "")}, causeTypes{api.CauseClaimHostMismatch},
		},
		"in use": {
			[]Object{aPool(), aMember("m", ""), aClaim("c", "", single), aPod("o", "", on("h"), using("c"))},
			causeTypes{api.CauseClaimInUse},
		},
		"unbound immediate": {[]Object{aPool(), aClaim("c", "")}, causeTypes{api.CauseUnboundImmediateClaim}},
		"expired": {
			[]Object{aPool(), aMember("m", ""), aClaim("c", "", leased(time.Second))}, causeTypes{api.CauseClaimUnusable},
		},
		"none reached": {
			[]Object{aPool(waitingForHost), aMember("m", "", elsewhere), aMember("n", "", pinned("g")), aClaim("c", "")},
			causeTypes{api.CauseNoMemberAvailable},
		},
		"template mismatch": {
			[]Object{aPool(provisioning), aClaim("c", "", wanting("os=bsd"))}, causeTypes{api.CauseNoMemberAvailable},
		},
		"no room to provision": {
			[]Object{aPool(provisioning, func(p *api.PoolSpec) { p.MaxSize = new(int32(0)) }), aClaim("c", "")},
			causeTypes{api.CauseNoMemberAvailable},
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, append(test.objects, aHost("h", ""), aPod("a", "", using("c")))...)
			s.now = s.now.Add(time.Minute)
			expect(t, typesOf(s.bind(aRequest("a", "h")).Causes), test.want)
		})
	}
}

func TestClaimsOfOnePodAreMatchedTogether(t *testing.T) {
	for _, mode := range []func(*api.PoolSpec){waitingForHost, provisioning} {
		s := newScene(t, aPool(mode), aHost("h", ""), aMember("ssd", "disk=1", labelled("kind=ssd")),
			aMember("hdd", "disk=2"),
			aClaim("any", ""), aClaim("fast", "", wanting("kind=ssd")), aPod("a", "", using("any", "fast")))
		expect(t, s.bind(aRequest("a", "h")).Static,
			[]api.ClaimBinding{{Claim: "any", Member: "hdd"}, {Claim: "fast", Member: "ssd"}})
	}
}

func TestProvisioningYieldsToAClaimThatCannot(t *testing.T) {
	s := newScene(t, aPool(provisioning), aHost("h", ""), aMember("ssd", "disk=5", labelled("kind=ssd")),
		aClaim("any", "disk=3"), aClaim("fast", "", wanting("kind=ssd")), aPod("a", "", using("any", "fast")))
	verdict := s.bind(aRequest("a", "h"))
	expect(t, verdict.Static, []api.ClaimBinding{{Claim: "fast", Member: "ssd"}})
	made := s.member(verdict.Dynamic[0].Member)
	expect(t, made.Spec,
		api.MemberSpec{Pool: "p", Host: "h", Capacity: amounts("disk=3"), InitialState: api.MemberInstalling})
	expect(t, s.holdings("any"), []string{made.Name})
}

func TestClaimThatFitsIsUntouchedIfThePodDoesNot(t *testing.T) {
	s := newScene(t, aPool(waitingForHost), aHost("h", ""), aMember("m", ""), aClaim("c", ""),
		aPod("a", "cpu=1", using("c")), aPod("b", "", using("c")))
	expect(t, typesOf(s.bind(aRequest("a", "h")).Causes), causeTypes{api.CauseInsufficientResource})
	expect(t, s.edited, 0)
	s.bindSet(Set{Atomic: true, Requests: []Request{aRequest("b", "h"), aRequest("a", "h")}})
	expect(t, s.edited, 0)
	expect(t, s.holdings("c"), []string{"Pending"})
}

func TestADeletedPoolKeepsItsMembersAndMakesNoMore(t *testing.T) {
	s := newScene(t, aPool(sized(2)))
	s.settle()
	s.markDeleted(PoolKey("p"))
	for left := 2; left > 0; left-- {
		s.settle()
		expect(t, len(s.membersOfPool()), left)
		expect(t, condition(s.pool().Status.Conditions, api.ConditionSynced), "False Terminating")
		s.markDeleted(MemberKey(s.membersOfPool()[0].Name))
	}
	s.settle()
	expect(t, s.pool() == nil, true)
}

func TestAFullStepAsksForTheNextAtOnce(t *testing.T) {
	s := newScene(t, aPool(sized(stride+1)))
	step := func(tx *Tx) time.Time { return Sync(tx, PoolKey("p")) }
	expect(t, decide(s, step), s.now)
	expect(t, decide(s, step), time.Time{})
	expect(t, len(s.membersOfPool()), stride+1)
}
