package pool_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"berth.dev/berth/internal/rules/pool"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

var reusing = Reclaiming(api.ReclaimReuse)

func urgent(p *api.PoolSpec) { p.MaxPriority = 9 }

func end(s *Scene, claims ...string) {
	for _, name := range claims {
		s.MarkDeleted(world.ClaimKey(NS, name))
	}
	s.Settle()
}

func why(s *Scene, claim string) *api.Explanation {
	return Decide(s, func(tx *world.Tx) *api.Explanation { return pool.Explain(tx, world.ClaimKey(NS, claim)) })
}

func TestPriority(t *testing.T) {
	s := NewScene(t, APool(reusing, urgent), AMember("m", ""), AClaim("holder", "", Priority(-1)),
		AClaim("low", "", Priority(-1)), AClaim("plain", ""), AClaim("z-high", "", Priority(9)),
		AClaim("a-high", "", Priority(9)))
	Expect(t, s.CreateClaim(AClaim("higher", "", Priority(10))).Objection, world.PriorityTooHigh)
	order := []string{"holder", "z-high", "a-high", "plain", "low"}
	for i, name := range order[1:] {
		Expect(t, why(s, name).Position, int32(i+1))
	}
	for _, name := range order {
		Expect(t, s.Holdings(name), []string{"m"})
		end(s, name)
	}
}

func TestAnUnschedulableMemberGoesOnlyToAClaimThatNamesIt(t *testing.T) {
	s := NewScene(t, APool(reusing, Sized(1)), AMember("m", "", Cordoned), AClaim("any", ""))
	s.Settle()
	Expect(t, [2]int32{s.Pool().Status.Ready, s.Pool().Status.Installing}, [2]int32{0, 2})
	s.Add(AClaim("too-large", "disk=1", Naming("m")), AClaim("repair", "", Naming("m")), AClaim("next", "", Naming("m")),
		AClaim("absent", "", Naming("n")))
	Expect(t, s.Holdings("any", "too-large", "repair", "next"), []string{"Pending", "Pending", "m", "Pending"})
	end(s, "repair")
	s.Add(AMember("n", "", Cordoned))
	Expect(t, s.Holdings("any", "next", "absent"), []string{"Pending", "m", "n"})
}

func TestClaimsOverTheLimitBlockNobody(t *testing.T) {
	s := NewScene(t, APool(reusing, Limited(1)), AMember("m", ""), AMember("n", ""), AClaim("a", ""), AClaim("b", ""))
	Expect(t, why(s, "b").Causes[0].Reason, "NamespaceLimitReached")
	refusing := AClaim("c", "", func(c *api.ClaimSpec) { c.WhenEmpty = api.WhenEmptyRefuse })
	Expect(t, strings.Contains(world.Summary(s.CreateClaim(refusing).Causes), "maxPerNamespace is 1"), true)
	Expect(t, s.CreateClaim(In("other", AClaim("d", ""))).Object.Status.Member, "n")
	end(s, "a")
	Expect(t, s.Holdings("b"), []string{"m"})
}

func TestTheLimitHoldsForBindingsAndBoundsDemand(t *testing.T) {
	s := NewScene(t, APool(Provisioning, Limited(1), Sized(0)), AHost("h", ""), AClaim("a", ""), AClaim("b", ""),
		APod("both", "", Using("a", "b")), APod("one", "", Using("a")))
	s.Settle()
	Expect(t, s.Pool().Status.Members, int32(1))
	Expect(t, TypesOf(s.Bind(ARequest("both", "h")).Causes), CauseTypes{api.CauseNoMemberAvailable})
	Expect(t, s.Bind(ARequest("one", "h")).Result, api.ResultBound)
}

func TestLeastRecentlyUsed(t *testing.T) {
	s := NewScene(t, APool(reusing), AMember("a", ""), AMember("b", ""), AMember("c", ""))
	use := func(times int) (got []string) {
		for range times {
			got = append(got, s.CreateClaim(AClaim("job", "")).Object.Status.Member)
			s.Now = s.Now.Add(time.Millisecond)
			end(s, "job")
		}
		return got
	}
	Expect(t, use(2), []string{"a", "a"})
	s.Add(APool(reusing, func(p *api.PoolSpec) { p.Choice = api.ChooseLeastRecentlyUsed }))
	Expect(t, use(4), []string{"b", "c", "a", "b"})
}

func TestASetIsServedWholeAndKeepsWhatItNeeds(t *testing.T) {
	s := NewScene(t, APool(reusing, urgent), Called("q", APool(reusing)), AMember("m", ""), AMember("big", "disk=1"),
		AMember("phone", "", Of("q")), AClaim("holder", "", From("q")))
	set := func() pool.SetAnswer { return s.CreateSet("s", AClaim("s1", ""), AClaim("s2", "", From("q"))) }
	set()
	Expect(t, len(set().Claims), 2)
	Expect(t, s.Edited, 0)
	Expect(t, s.CreateSet("s", AClaim("s1", "")).Objection, world.AlreadyExists)
	s.Add(AClaim("later", ""), AClaim("last", ""))
	Expect(t, s.Holdings("s1", "s2", "later", "last"), []string{"Pending", "Pending", "big", "Pending"})
	Expect(t, why(s, "s1").Summary, `number 1 in the queue: set "s" has no member for s2`)
	Expect(t, why(s, "last").Summary, `number 2 in the queue: pool "p" has no free member for the claim; `+
		`2 would suit it (1 claimed, 1 kept for other claims); no holder has a time limit`)

	s.Add(AClaim("urgent", "", Priority(1)))
	Expect(t, s.Holdings("urgent"), []string{"m"})
	end(s, "holder", "urgent")
	Expect(t, s.Holdings("s1", "s2", "last"), []string{"m", "phone", "Pending"})
	end(s, "s1")
	Expect(t, s.Holdings("s2", "last"), []string{"phone", "m"})
}

func TestTheClaimsOfASetAreMatchedTogether(t *testing.T) {
	s := NewScene(t, APool(), AMember("ssd", "", Labelled("kind=ssd")), AMember("hdd", "disk=1"))
	s.CreateSet("s", AClaim("any", ""), AClaim("fast", "", Wanting("kind=ssd")))
	Expect(t, s.Holdings("any", "fast"), []string{"hdd", "ssd"})
}

func TestARefusedSetNamesTheEntriesThatLack(t *testing.T) {
	s := NewScene(t, APool(), Called("q", APool()), AMember("m", ""))
	answer := Decide(s, func(tx *world.Tx) pool.SetAnswer {
		return pool.CreateClaimSet(tx,
			pool.ClaimSet{Name: "s", Refuse: true, Claims: []*api.Claim{AClaim("a", "", From("q")), AClaim("b", "")}})
	})
	Expect(t, []CauseTypes{TypesOf(answer.Causes[0]), TypesOf(answer.Causes[1])},
		[]CauseTypes{{api.CauseNoMemberAvailable}, nil})
	Expect(t, s.Edited, 0)
}

func TestASetThatCannotBeServedKeepsNothing(t *testing.T) {
	for name, test := range map[string]struct {
		other []world.Object
		keeps bool
	}{
		"members are busy":    {[]world.Object{APool(), AMember("a", ""), AMember("b", ""), AClaim("h", "")}, true},
		"members can be made": {[]world.Object{APool(Sized(0), Capped(2))}, true},
		"too few members":     {[]world.Object{APool(), AMember("a", "")}, false},
		"one is Broken": {
			[]world.Object{APool(), AMember("a", ""), AMember("b", "", Starting(api.MemberBroken))}, false,
		},
		"one is unschedulable":  {[]world.Object{APool(), AMember("a", ""), AMember("b", "", Cordoned)}, false},
		"maxSize is too low":    {[]world.Object{APool(Sized(0), Capped(1))}, false},
		"larger than the limit": {[]world.Object{APool(Limited(1)), AMember("a", ""), AMember("b", "")}, false},
		"over the limit now": {
			[]world.Object{APool(Limited(2)), AMember("a", ""), AMember("b", ""), AMember("c", ""), AClaim("h", "")}, false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := NewScene(t, append(test.other, Called("q", APool()), AMember("phone", "", Of("q")))...)
			s.CreateSet("s", AClaim("s1", ""), AClaim("s2", ""), AClaim("s3", "", From("q")))
			s.Add(AClaim("later", "", From("q")))
			Expect(t, s.Claim("later").Status.Phase == api.ClaimPending, test.keeps)
		})
	}
}

func TestIfOneWaitingClaimOfASetEndsTheOthersExpire(t *testing.T) {
	for name, lose := range map[string]func(*Scene){
		"deleted": func(s *Scene) { s.MarkDeleted(world.ClaimKey(NS, "a")) },
		"expired": func(s *Scene) { s.Now = s.Now.Add(time.Hour) },
		"gone":    func(s *Scene) { s.World.Set(world.ClaimKey(NS, "a"), nil) },
	} {
		t.Run(name, func(t *testing.T) {
			s := NewScene(t, APool(), AMember("m", ""))
			s.CreateSet("s", AClaim("a", "", Leased(time.Minute)), AClaim("b", ""))
			lose(s)
			s.Add(AMember("n", ""))
			s.Settle()
			Expect(t, Condition(s.Claim("b").Status.Conditions, api.ConditionAssigned), "False ClaimSetEnded")
			Expect(t, s.Pool().Status.Ready, int32(2))
		})
	}
}

func TestSetsOverAnotherPoolsLimitCostNoWorkAndNoMembers(t *testing.T) {
	s := NewScene(t, APool(Sized(0)), Called("q", APool(reusing, Limited(1))), AMember("m", "cpu=900"),
		AMember("phone", "", Of("q")), AClaim("holder", "", From("q")))
	cost := func(from, to int) float64 {
		for i := from; i < to; i++ {
			name := fmt.Sprint("s", i)
			s.CreateSet(name, AClaim(name+"a", fmt.Sprint("cpu=", i)),
				AClaim(name+"b", "", From("q")))
		}
		return testing.AllocsPerRun(5, func() { s.Do(func(tx *world.Tx) { pool.Sync(tx, world.PoolKey("p")) }) })
	}
	if few, many := cost(0, 5), cost(5, 400); many > 2*few {
		t.Errorf("a look at the pool makes %v allocations with 400 sets, and %v with 5", many, few)
	}
	Expect(t, s.Pool().Status.Members, int32(1))
	end(s, "holder")
	Expect(t, s.Holdings("s0a", "s0b"), []string{"m", "phone"})
}

func TestAMemberFreedWhileANamespaceIsAtItsLimitIsNotForgotten(t *testing.T) {
	s := NewScene(t, APool(Limited(1), urgent), AMember("small", ""),
		AMember("large", "disk=1", Starting(api.MemberInstalling)),
		AClaim("waiting", "disk=1"), AClaim("later", ""), AClaim("holder", "", Priority(1)))
	Expect(t, s.Holdings("waiting", "later", "holder"), []string{"Pending", "Pending", "small"})
	s.Report("large", api.MemberRunning)
	s.Settle()
	end(s, "holder")
	Expect(t, s.Holdings("waiting"), []string{"large"})
}

func TestSetsKeepNoMoreThanAnotherPoolsLimitLetsThemUse(t *testing.T) {
	s := NewScene(t, APool(reusing, Sized(0)), Called("q", APool(reusing, Limited(1))), AMember("m", ""), AMember("n", ""),
		AMember("phone", "", Of("q")), In("other", AClaim("holder", "", From("q"))))
	for _, name := range []string{"a", "b", "c", "d"} {
		s.CreateSet(name, AClaim(name+"1", ""), AClaim(name+"2", "", From("q")))
	}
	s.Settle()
	Expect(t, s.Pool().Status.Members, int32(2))
	Expect(t, why(s, "c1").Summary, `number 3 in the queue: set "c" has no member for c2`)
	Expect(t, s.CreateClaim(In("other", AClaim("later", ""))).Object.Status.Member, "n")
	s.MarkDeleted(world.ClaimKey("other", "holder"))
	end(s, "a1", "a2")
	Expect(t, s.Holdings("b1", "b2", "c1"), []string{"m", "phone", "Pending"})
}
