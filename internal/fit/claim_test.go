package fit

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestOrderOfChoice(t *testing.T) {
	linux := labelled("os=linux")
	s := newScene(t, aPool(),
		aMember("second-selector", "disk=10", labelled("os=bsd")),
		aMember("no-selector", "disk=10"),
		aMember("too-small", "disk=9", linux),
		aMember("asleep", "disk=10", linux, starting(api.MemberHibernating)),
		aMember("waking-last", "disk=10", linux, starting(api.MemberHibernating)),
		aMember("waking-first", "disk=10", linux, starting(api.MemberResuming)),
		aMember("large", "disk=30", linux),
		aMember("z-older", "disk=20", linux),
		aMember("a-newer", "disk=20", linux),
		aMember("terminating", "disk=10", linux),
	)
	for _, state := range []api.MemberState{api.MemberInstalling, api.MemberDirty, api.MemberCleaning, api.MemberBroken} {
		s.add(aMember(string(state), "disk=10", linux, starting(state)))
	}
	s.markDeleted(MemberKey("terminating"))
	s.now = s.now.Add(time.Millisecond)
	s.report("waking-last", api.MemberResuming)
	for i, want := range []string{
		"z-older", "a-newer", "large", "waking-first", "waking-last", "asleep", "second-selector", "",
	} {
		claim := s.createClaim(aClaim(fmt.Sprint("c", i), "disk=10", wanting("os=linux", "os=bsd"))).Object
		expect(t, claim.Status.Member, want)
	}
}

func TestObjectionsToAClaim(t *testing.T) {
	s := newScene(t)
	refusing := aClaim("c", "", func(c *api.ClaimSpec) { c.WhenEmpty = api.WhenEmptyRefuse })
	expect(t, s.createClaim(refusing).Objection, PoolNotFound)
	s.add(aPool(func(p *api.PoolSpec) { p.Namespaces = []string{"other"} }))
	expect(t, s.createClaim(refusing).Objection, PoolClosed)
	s.add(aPool())
	expect(t, typesOf(s.createClaim(refusing).Causes), causeTypes{api.CauseNoMemberAvailable})
	expect(t, s.edited, 0)
	s.add(aClaim("c", ""))
	expect(t, s.createClaim(refusing).Objection, AlreadyExists)
	s.markDeleted(PoolKey("p"))
	expect(t, s.createClaim(aClaim("d", "")).Objection, PoolTerminating)
}

func TestQueue(t *testing.T) {
	s := newScene(t, aPool(), aMember("m1", "disk=5", starting(api.MemberInstalling)),
		aMember("m2", "disk=5", starting(api.MemberInstalling)),
		aClaim("hopeless", "disk=99"), aClaim("z-first", "disk=2"), aClaim("a-second", "disk=1"))
	expect(t, condition(s.claim("z-first").Status.Conditions, api.ConditionAssigned), "False NoMemberAvailable")

	s.report("m1", api.MemberRunning)
	s.add(aClaim("newcomer", "")) // before any loop has seen m1
	expect(t, s.holdings("hopeless", "z-first", "a-second", "newcomer"), []string{"Pending", "m1", "Pending", "Pending"})
	s.report("m2", api.MemberRunning)
	s.settle()
	s.add(aMember("m3", ""))
	expect(t, s.holdings("hopeless", "a-second", "newcomer"), []string{"Pending", "m2", "m3"})
}

func TestNewClaimWaitsForALongQueueToBeServed(t *testing.T) {
	s := newScene(t, aPool(waitingForHost))
	const n = 3 * stride
	for i := range n {
		s.add(aClaim(fmt.Sprint("c", i), ""), aMember(fmt.Sprint("m", i), ""))
	}
	s.add(aMember("last", ""), aPool())
	expect(t, s.createClaim(aClaim("new", "")).Object.Status.Member, "last")
}

func TestReclaimPolicies(t *testing.T) {
	annotated := func(c *api.ClaimSpec) { c.MemberAnnotations = pairs("claim.berth.dev/job=7") }
	for p, want := range map[api.ReclaimPolicy]string{
		api.ReclaimClean: "Pending", api.ReclaimReuse: "m", api.ReclaimDelete: "Pending",
	} {
		t.Run(string(p), func(t *testing.T) {
			s := newScene(t, aPool(reclaiming(p)), aMember("m", "", func(m *api.Member) { m.Annotations = pairs("own=1") }),
				aClaim("a", "", annotated), aClaim("b", ""))
			expect(t, s.member("m").Annotations, pairs("own=1 claim.berth.dev/job=7"))
			first := s.claim("a").Status.FencingToken
			s.markDeleted(ClaimKey(ns, "a"))
			s.settle()
			expect(t, s.holdings("a", "b"), []string{"gone", want})
			switch p {
			case api.ReclaimDelete:
				expect(t, s.member("m"), nil)
				s.add(aMember("m", "", func(m *api.Member) { m.Annotations = pairs("own=1") }))
			case api.ReclaimClean:
				expect(t, s.member("m").Status.State, api.MemberDirty)
				change(s, MemberKey("m"), func(m *api.Member) { m.Status.State, m.Status.CleanedToken = api.MemberRunning, first })
				s.settle()
			}
			expect(t, s.member("m").Annotations, pairs("own=1"))
			expect(t, s.claim("b").Status.FencingToken > first, true)
		})
	}
}

func TestDeletionsWait(t *testing.T) {
	s := newScene(t, aPool(), aHost("h", ""), aMember("m", ""), aClaim("c", ""), aPod("a", "", using("c")))
	s.bind(aRequest("a", "h"))
	for _, key := range []Key{PoolKey("p"), MemberKey("m"), ClaimKey(ns, "c")} {
		s.markDeleted(key)
	}
	s.settle()
	expect(t, s.holdings("c"), []string{"m"})
	expect(t, condition(s.pool().Status.Conditions, api.ConditionSynced), "False Terminating")
	s.finish("a")
	s.settle()
	expect(t, [3]bool{s.claim("c") == nil, s.member("m") == nil, s.pool() == nil}, [3]bool{true, true, true})
}

func TestOthersFinalizersHoldTheClaimButNotItsMember(t *testing.T) {
	s := newScene(t, aPool(reclaiming(api.ReclaimReuse)), aMember("m", ""), aClaim("a", ""), aClaim("b", ""))
	change(s, ClaimKey(ns, "a"), func(c *api.Claim) { c.Finalizers = append(c.Finalizers, "example.com/audit") })
	s.markDeleted(ClaimKey(ns, "a"))
	s.settle()
	expect(t, s.holdings("a", "b"), []string{"Expired", "m"})
	expect(t, s.claim("a").Finalizers, []string{"example.com/audit"})
}

func TestLeasesAndLifetimes(t *testing.T) {
	capped := func(p *api.PoolSpec) { p.MaxLifetime = &metav1.Duration{Duration: 150 * time.Second} }
	s := newScene(t, aPool(capped), aMember("m", ""), aClaim("held", "", leased(time.Minute)),
		aClaim("waiting", "", leased(time.Minute)))
	start := s.now
	renewAt := func(after time.Duration, want metav1.Preconditions) Answer[*api.Claim] {
		s.now = start.Add(after)
		return decide(s, func(tx *Tx) Answer[*api.Claim] { return Renew(tx, ClaimKey(ns, "held"), want) })
	}
	expect(t, typesOf(renewAt(0, metav1.Preconditions{UID: new(types.UID("other"))}).Causes),
		causeTypes{api.CausePreconditionFailed})
	expect(t, renewAt(49500*time.Millisecond, metav1.Preconditions{}).Object.Status.ExpiresAt.Sub(start), 110*time.Second)
	expect(t, renewAt(100*time.Second, metav1.Preconditions{}).Object.Status.ExpiresAt.Sub(start), 150*time.Second)
	s.settle()
	expect(t, s.holdings("held", "waiting"), []string{"m", "Expired"})
	expect(t, typesOf(renewAt(150*time.Second, metav1.Preconditions{}).Causes), causeTypes{api.CauseClaimUnusable})
	s.settle()
	expect(t, s.holdings("held"), []string{"Expired"})
	expect(t, s.member("m").Status.ClaimRef, nil)
}

func TestOverdueClaimIsPassedOver(t *testing.T) {
	s := newScene(t, aPool(), aClaim("late", "", leased(time.Second)), aClaim("next", ""))
	s.now = s.now.Add(time.Second)
	s.add(aMember("m", ""))
	expect(t, s.holdings("late", "next"), []string{"Expired", "m"})
}

func TestConditionsFollowTheMember(t *testing.T) {
	s := newScene(t, aPool(), aMember("m", "", starting(api.MemberHibernating)), aClaim("c", ""))
	assignedAt := s.now
	for _, step := range []struct {
		state              api.MemberState
		ready, initialized string
	}{
		{api.MemberHibernating, "False MemberHibernating", "False MemberHibernating"},
		{api.MemberRunning, "True MemberRunning", "True MemberRunning"},
		{api.MemberBroken, "False MemberBroken", "True MemberRunning"},
	} {
		s.now = s.now.Add(time.Minute)
		s.report("m", step.state)
		s.settle()
		conditions := s.claim("c").Status.Conditions
		expect(t, []string{condition(conditions, api.ConditionReady), condition(conditions, api.ConditionInitialized)},
			[]string{step.ready, step.initialized})
		expect(t, meta.FindStatusCondition(conditions, api.ConditionAssigned).LastTransitionTime.Time, assignedAt)
	}
}

func TestRepair(t *testing.T) {
	editClaim := func(edit func(*api.Claim)) func(*scene) { return func(s *scene) { change(s, ClaimKey(ns, "c"), edit) } }
	tests := map[string]struct {
		corrupt func(*scene)
		claim   string
		held    [2]bool
	}{
		"claim names another member": {
			editClaim(func(c *api.Claim) { c.Status.Member = "spare" }), "m", [2]bool{true, false},
		},
		"claim lost its status": {
			editClaim(func(c *api.Claim) { c.Status = api.ClaimStatus{} }), "m", [2]bool{true, false},
		},
		"claim is waiting again": {
			editClaim(func(c *api.Claim) { c.Status.Phase = api.ClaimPending }), "m", [2]bool{true, false},
		},
		"claim has another token": {editClaim(func(c *api.Claim) { c.Status.FencingToken++ }), "m", [2]bool{true, false}},
		"claim has another uid":   {editClaim(func(c *api.Claim) { c.UID = "other" }), "Lost", [2]bool{}},
		"claim is gone":           {func(s *scene) { s.world.Set(ClaimKey(ns, "c"), nil) }, "gone", [2]bool{}},
		"member is gone":          {func(s *scene) { s.world.Set(MemberKey("m"), nil) }, "Lost", [2]bool{}},
		"member lost its reference": {func(s *scene) {
			change(s, MemberKey("m"), func(m *api.Member) { m.Status.ClaimRef = nil })
		}, "Lost", [2]bool{}},
		"two members name the claim": {func(s *scene) {
			change(s, MemberKey("spare"), func(m *api.Member) {
				m.Status.ClaimRef, m.Status.FencingToken = s.member("m").Status.ClaimRef, 99
			})
		}, "m", [2]bool{true, false}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, aPool(), aMember("m", ""), aMember("spare", ""), aClaim("c", ""))
			test.corrupt(s)
			s.do(func(tx *Tx) { Sync(tx, PoolKey("p")) }) // The queue may be served before the repair.
			s.settle()
			expect(t, s.holdings("c"), []string{test.claim})
			m := s.member("m")
			expect(t, [2]bool{m != nil && m.Status.ClaimRef != nil, s.member("spare").Status.ClaimRef != nil}, test.held)
			if m != nil && !test.held[0] {
				expect(t, m.Status.State, api.MemberDirty)
			}
			expect(t, s.events[0].Reason, reasonRepaired)
		})
	}
}

func TestErrorsShowOnTheObject(t *testing.T) {
	s := newScene(t, aPool(), aClaim("bad", "", wanting("no/such/key=1")), aClaim("good", ""), aMember("m", ""))
	expect(t, s.holdings("bad", "good"), []string{"Pending", "m"})
	expect(t, condition(s.claim("bad").Status.Conditions, api.ConditionSynced), "False InvalidSelector")
	for _, wantEdits := range []int{1, 0} {
		s.do(func(tx *Tx) { ShowFailure(tx, PoolKey("p"), "too large") })
		expect(t, s.edited, wantEdits)
	}
	expect(t, condition(s.pool().Status.Conditions, api.ConditionSynced), "False ReconcileError")
}

func TestAPoolThatWaitsForAHostRefusesOnlyWhatNoHostCouldGet(t *testing.T) {
	full := func(p *api.PoolSpec) { p.MaxSize = new(int32(0)) }
	for name, test := range map[string]struct {
		objects []Object
		want    string
	}{
		"empty":         {[]Object{aPool(waitingForHost)}, "gone"},
		"too small":     {[]Object{aPool(waitingForHost), aMember("m", "disk=1")}, "gone"},
		"on some host":  {[]Object{aPool(waitingForHost), aMember("m", "disk=2", pinned("h"))}, "Pending"},
		"can provision": {[]Object{aPool(provisioning)}, "Pending"},
		"at maxSize":    {[]Object{aPool(provisioning, full)}, "gone"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, test.objects...)
			answer := s.createClaim(aClaim("c", "disk=2", func(c *api.ClaimSpec) { c.WhenEmpty = api.WhenEmptyRefuse }))
			expect(t, s.holdings("c"), []string{test.want})
			expect(t, answer.Objection == Refused, test.want == "gone")
		})
	}
}
