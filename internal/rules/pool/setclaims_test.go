package pool_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"berth.dev/berth/internal/rules/fit"
	. "berth.dev/berth/internal/rules/scene"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func atomically(requests ...fit.Request) fit.Set { return fit.Set{Atomic: true, Requests: requests} }

func TestClaimsOfASetAreMatchedTogether(t *testing.T) {
	s := NewScene(t, APool(WaitingForHost), AHost("g", ""), AHost("h", ""), AMember("anywhere", "disk=1"),
		AMember("local", "disk=2", Pinned("g")),
		AClaim("x", ""), AClaim("y", ""), APod("a", "", Using("x")), APod("b", "", Using("y")), APod("large", "cpu=1"))

	verdicts := s.BindSet(atomically(ARequest("a", "g"), ARequest("b", "h"), ARequest("large", "h")))
	Expect(t, TypesOf(slices.Concat(verdicts[0].Causes, verdicts[1].Causes, verdicts[2].Causes)),
		CauseTypes{api.CauseInsufficientResource})
	Expect(t, s.Holdings("x", "y"), []string{"Pending", "Pending"})

	verdicts = s.BindSet(atomically(ARequest("a", "g"), ARequest("b", "h")))
	Expect(t, verdicts[0].Static, []api.ClaimBinding{{Claim: "x", Member: "local"}})
	Expect(t, verdicts[1].Static, []api.ClaimBinding{{Claim: "y", Member: "anywhere"}})
	Expect(t, s.Holdings("x", "y"), []string{"local", "anywhere"})
	Expect(t, s.EventReasons(), []string{"large BindingRefused"})
}

func TestAnEntryProvisionsSoThatALaterOneFits(t *testing.T) {
	s := NewScene(t, APool(Provisioning), AHost("h", ""), AMember("ssd", "", Labelled("kind=ssd")),
		AClaim("any", ""), AClaim("fast", "", Wanting("kind=ssd")), APod("a", "", Using("any")), APod("b", "", Using("fast")))
	verdicts := s.BindSet(atomically(ARequest("a", "h"), ARequest("b", "h")))
	Expect(t, s.Holdings("any", "fast"), []string{verdicts[0].Dynamic[0].Member, "ssd"})
}

func TestASharedClaimGetsAMemberThatEveryHostReaches(t *testing.T) {
	s := NewScene(t, APool(Provisioning), AHost("g", ""), AHost("h", ""), AMember("local", "", Pinned("g")),
		AClaim("c", ""), APod("a", "", Using("c")), APod("b", "", Using("c")))
	set := atomically(ARequest("a", "g"), ARequest("b", "h"))
	Expect(t, TypesOf(s.BindSet(set)[1].Causes), CauseTypes{api.CauseClaimHostMismatch})
	Expect(t, s.Edited, 0)
	s.Add(AMember("anywhere", ""))
	s.BindSet(set)
	Expect(t, s.Holdings("c"), []string{"anywhere"})
}

func TestTheLargestSetIsMatchedWhenEveryFirstChoiceIsWrong(t *testing.T) {
	s := NewScene(t, APool(WaitingForHost), AHost("h", ""))
	set := atomically()
	for i := range api.MaxBindingSetSize {
		name, kind, wants := fmt.Sprint("n", i), "kind=ssd", Wanting()
		if i >= api.MaxBindingSetSize/2 {
			kind, wants = "kind=hdd", Wanting("kind=ssd")
		}
		s.Add(AMember(name, "", Labelled(kind)), AClaim(name, "", wants), APod(name, "", Using(name)))
		set.Requests = append(set.Requests, ARequest(name, "h"))
	}
	s.BindSet(set)
	Expect(t, s.Edited, 3*api.MaxBindingSetSize)
}

func TestPropertySetIsRefusedOnlyIfNoMatchingExists(t *testing.T) {
	outcomes := map[bool]int{}
	EachSeed(t, func(t *testing.T, r *rand.Rand) {
		for range 25 {
			s := NewScene(t, APool(WaitingForHost), AHost("h0", ""), AHost("h1", ""))
			for i := range 8 {
				s.Add(RandomMember(r, fmt.Sprint("m", i)))
			}
			set, hostsOf := atomically(), map[string][]string{}
			var claims []*api.Claim
			for i := range 4 {
				pod, claim, host := fmt.Sprint("p", i), fmt.Sprint("c", r.IntN(6)), Pick(r, "h0", "h1")
				if hostsOf[claim] == nil {
					claims = append(claims, RandomClaim(r, claim))
					s.Add(claims[len(claims)-1])
				}
				s.Add(APod(pod, "", Using(claim)))
				set.Requests, hostsOf[claim] = append(set.Requests, ARequest(pod, host)), append(hostsOf[claim], host)
			}
			var exists func(claims []*api.Claim, members []*api.Member) bool
			exists = func(claims []*api.Claim, members []*api.Member) bool {
				return len(claims) == 0 || slices.ContainsFunc(members, func(m *api.Member) bool {
					rest := slices.DeleteFunc(slices.Clone(members), func(o *api.Member) bool { return o == m })
					misses := func(host string) bool { return !Satisfies(m, claims[0], host) }
					return !slices.ContainsFunc(hostsOf[claims[0].Name], misses) && exists(claims[1:], rest)
				})
			}
			want := exists(claims, s.MembersOfPool())
			s.BindSet(set)
			Expect(t, s.Edited > 0, want)
			outcomes[want]++
		}
	})
	if outcomes[true] == 0 || outcomes[false] == 0 {
		t.Fatalf("the cases are one-sided: %v", outcomes)
	}
}
