package fit

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func atomically(requests ...Request) Set { return Set{Atomic: true, Requests: requests} }

func TestClaimsOfASetAreMatchedTogether(t *testing.T) {
	s := newScene(t, aPool(waitingForHost), aHost("g", ""), aHost("h", ""), aMember("anywhere", "disk=1"),
		aMember("local", "disk=2", pinned("g")),
		aClaim("x", ""), aClaim("y", ""), aPod("a", "", using("x")), aPod("b", "", using("y")), aPod("large", "cpu=1"))

	verdicts := s.bindSet(atomically(aRequest("a", "g"), aRequest("b", "h"), aRequest("large", "h")))
	expect(t, typesOf(slices.Concat(verdicts[0].Causes, verdicts[1].Causes, verdicts[2].Causes)),
		causeTypes{api.CauseInsufficientResource})
	expect(t, s.holdings("x", "y"), []string{"Pending", "Pending"})

	verdicts = s.bindSet(atomically(aRequest("a", "g"), aRequest("b", "h")))
	expect(t, verdicts[0].Static, []api.ClaimBinding{{Claim: "x", Member: "local"}})
	expect(t, verdicts[1].Static, []api.ClaimBinding{{Claim: "y", Member: "anywhere"}})
	expect(t, s.holdings("x", "y"), []string{"local", "anywhere"})
	expect(t, s.eventReasons(), []string{"large BindingRefused"})
}

func TestAnEntryProvisionsSoThatALaterOneFits(t *testing.T) {
	s := newScene(t, aPool(provisioning), aHost("h", ""), aMember("ssd", "", labelled("kind=ssd")),
		aClaim("any", ""), aClaim("fast", "", wanting("kind=ssd")), aPod("a", "", using("any")), aPod("b", "", using("fast")))
	verdicts := s.bindSet(atomically(aRequest("a", "h"), aRequest("b", "h")))
	expect(t, s.holdings("any", "fast"), []string{verdicts[0].Dynamic[0].Member, "ssd"})
}

func TestASharedClaimGetsAMemberThatEveryHostReaches(t *testing.T) {
	s := newScene(t, aPool(provisioning), aHost("g", ""), aHost("h", ""), aMember("local", "", pinned("g")),
		aClaim("c", ""), aPod("a", "", using("c")), aPod("b", "", using("c")))
	set := atomically(aRequest("a", "g"), aRequest("b", "h"))
	expect(t, typesOf(s.bindSet(set)[1].Causes), causeTypes{api.CauseClaimHostMismatch})
	expect(t, s.edited, 0)
	s.add(aMember("anywhere", ""))
	s.bindSet(set)
	expect(t, s.holdings("c"), []string{"anywhere"})
}

func TestTheLargestSetIsMatchedWhenEveryFirstChoiceIsWrong(t *testing.T) {
	s := newScene(t, aPool(waitingForHost), aHost("h", ""))
	set := atomically()
	for i := range api.MaxBindingSetSize {
		name, kind, wants := fmt.Sprint("n", i), "kind=ssd", wanting()
		if i >= api.MaxBindingSetSize/2 {
			kind, wants = "kind=hdd", wanting("kind=ssd")
		}
		s.add(aMember(name, "", labelled(kind)), aClaim(name, "", wants), aPod(name, "", using(name)))
		set.Requests = append(set.Requests, aRequest(name, "h"))
	}
	s.bindSet(set)
	expect(t, s.edited, 3*api.MaxBindingSetSize)
}

func TestPropertySetIsRefusedOnlyIfNoMatchingExists(t *testing.T) {
	outcomes := map[bool]int{}
	eachSeed(t, func(t *testing.T, r *rand.Rand) {
		for range 25 {
			s := newScene(t, aPool(waitingForHost), aHost("h0", ""), aHost("h1", ""))
			for i := range 8 {
				s.add(randomMember(r, fmt.Sprint("m", i)))
			}
			set, hostsOf := atomically(), map[string][]string{}
			var claims []*api.Claim
			for i := range 4 {
				pod, claim, host := fmt.Sprint("p", i), fmt.Sprint("c", r.IntN(6)), pick(r, "h0", "h1")
				if hostsOf[claim] == nil {
					claims = append(claims, randomClaim(r, claim))
					s.add(claims[len(claims)-1])
				}
				s.add(aPod(pod, "", using(claim)))
				set.Requests, hostsOf[claim] = append(set.Requests, aRequest(pod, host)), append(hostsOf[claim], host)
			}
			var exists func(claims []*api.Claim, members []*api.Member) bool
			exists = func(claims []*api.Claim, members []*api.Member) bool {
				return len(claims) == 0 || slices.ContainsFunc(members, func(m *api.Member) bool {
					rest := slices.DeleteFunc(slices.Clone(members), func(o *api.Member) bool { return o == m })
					misses := func(host string) bool { return !satisfies(m, claims[0], host) }
					return !slices.ContainsFunc(hostsOf[claims[0].Name], misses) && exists(claims[1:], rest)
				})
			}
			want := exists(claims, s.membersOfPool())
			s.bindSet(set)
			expect(t, s.edited > 0, want)
			outcomes[want]++
		}
	})
	if outcomes[true] == 0 || outcomes[false] == 0 {
		t.Fatalf("the cases are one-sided: %v", outcomes)
	}
}
