package pool_test

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/pool"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestOrderOfChoice(t *testing.T) {
	linux := Labelled("os=linux")
	s := NewScene(t, APool(),
		AMember("second-selector", "disk=10", Labelled("os=bsd")),
		AMember("no-selector", "disk=10"),
		AMember("too-small", "disk=9", linux),
		AMember("asleep", "disk=10", linux, Starting(api.MemberHibernating)),
		AMember("waking-last", "disk=10", linux, Starting(api.MemberHibernating)),
		AMember("waking-first", "disk=10", linux, Starting(api.MemberResuming)),
		AMember("large", "disk=30", linux),
		AMember("z-older", "disk=20", linux),
		AMember("a-newer", "disk=20", linux),
		AMember("terminating", "disk=10", linux),
	)
	for _, state := range []api.MemberState{api.MemberInstalling, api.MemberDirty, api.MemberCleaning, api.MemberBroken} {
		s.Add(AMember(string(state), "disk=10", linux, Starting(state)))
	}
	s.MarkDeleted(world.MemberKey("terminating"))
	s.Now = s.Now.Add(time.Millisecond)
	s.Report("waking-last", api.MemberResuming)
	for i, want := range []string{
		"z-older", "a-newer", "large", "waking-first", "waking-last", "asleep", "second-selector", "",
	} {
		claim := s.CreateClaim(AClaim(fmt.Sprint("c", i), "disk=10", Wanting("os=linux", "os=bsd"))).Object
		Expect(t, claim.Status.Member, want)
	}
}

func TestObjectionsToAClaim(t *testing.T) {
	s := NewScene(t)
	refusing := AClaim("c", "", func(c *api.ClaimSpec) { c.WhenEmpty = api.WhenEmptyRefuse })
	Expect(t, s.CreateClaim(refusing).Objection, world.PoolNotFound)
	s.Add(APool(func(p *api.PoolSpec) { p.Namespaces = []string{"other"} }))
	Expect(t, s.CreateClaim(refusing).Objection, world.PoolClosed)
	s.Add(APool())
	Expect(t, TypesOf(s.CreateClaim(refusing).Causes), CauseTypes{api.CauseNoMemberAvailable})
	Expect(t, s.Edited, 0)
	s.Add(AClaim("c", ""))
	Expect(t, s.CreateClaim(refusing).Objection, world.AlreadyExists)
	s.MarkDeleted(world.PoolKey("p"))
	Expect(t, s.CreateClaim(AClaim("d", "")).Objection, world.PoolTerminating)
}

func TestQueue(t *testing.T) {
	s := NewScene(t, APool(), AMember("m1", "disk=5", Starting(api.MemberInstalling)),
		AMember("m2", "disk=5", Starting(api.MemberInstalling)),
		AClaim("hopeless", "disk=99"), AClaim("z-first", "disk=2"), AClaim("a-second", "disk=1"))
	Expect(t, Condition(s.Claim("z-first").Status.Conditions, api.ConditionAssigned), "False NoMemberAvailable")

	s.Report("m1", api.MemberRunning)
	s.Add(AClaim("newcomer", "")) // before any loop has seen m1
	Expect(t, s.Holdings("hopeless", "z-first", "a-second", "newcomer"), []string{"Pending", "m1", "Pending", "Pending"})
	s.Report("m2", api.MemberRunning)
	s.Settle()
	s.Add(AMember("m3", ""))
	Expect(t, s.Holdings("hopeless", "a-second", "newcomer"), []string{"Pending", "m2", "m3"})
}

func TestNewClaimWaitsForALongQueueToBeServed(t *testing.T) {
	s := NewScene(t, APool(WaitingForHost))
	const n = 3 * pool.StepObjects
	for i := range n {
		s.Add(AClaim(fmt.Sprint("c", i), ""), AMember(fmt.Sprint("m", i), ""))
	}
	s.Add(AMember("last", ""), APool())
	Expect(t, s.CreateClaim(AClaim("new", "")).Object.Status.Member, "last")
}

func TestReclaimPolicies(t *testing.T) {
	annotated := func(c *api.ClaimSpec) { c.MemberAnnotations = Pairs("claim.berth.dev/job=7") }
	for p, want := range map[api.ReclaimPolicy]string{
		api.ReclaimClean: "Pending", api.ReclaimReuse: "m", api.ReclaimDelete: "Pending",
	} {
		t.Run(string(p), func(t *testing.T) {
			s := NewScene(t, APool(Reclaiming(p)), AMember("m", "", func(m *api.Member) { m.Annotations = Pairs("own=1") }),
				AClaim("a", "", annotated), AClaim("b", ""))
			Expect(t, s.Member("m").Annotations, Pairs("own=1 claim.berth.dev/job=7"))
			first := s.Claim("a").Status.FencingToken
			s.MarkDeleted(world.ClaimKey(NS, "a"))
			s.Settle()
			Expect(t, s.Holdings("a", "b"), []string{"gone", want})
			switch p {
			case api.ReclaimDelete:
				Expect(t, s.Member("m"), nil)
				s.Add(AMember("m", "", func(m *api.Member) { m.Annotations = Pairs("own=1") }))
			case api.ReclaimClean:
				Expect(t, s.Member("m").Status.State, api.MemberDirty)
				Change(s, world.MemberKey("m"), func(m *api.Member) {
					m.Status.State, m.Status.CleanedToken = api.MemberRunning, first
				})
				s.Settle()
			}
			Expect(t, s.Member("m").Annotations, Pairs("own=1"))
			Expect(t, s.Claim("b").Status.FencingToken > first, true)
		})
	}
}

func TestDeletionsWait(t *testing.T) {
	s := NewScene(t, APool(), AHost("h", ""), AMember("m", ""), AClaim("c", ""), APod("a", "", Using("c")))
	s.Bind(ARequest("a", "h"))
	for _, key := range []world.Key{world.PoolKey("p"), world.MemberKey("m"), world.ClaimKey(NS, "c")} {
		s.MarkDeleted(key)
	}
	s.Settle()
	Expect(t, s.Holdings("c"), []string{"m"})
	Expect(t, Condition(s.Pool().Status.Conditions, api.ConditionSynced), "False Terminating")
	s.Finish("a")
	s.Settle()
	Expect(t, [3]bool{s.Claim("c") == nil, s.Member("m") == nil, s.Pool() == nil}, [3]bool{true, true, true})
}

func TestOthersFinalizersHoldTheClaimButNotItsMember(t *testing.T) {
	s := NewScene(t, APool(Reclaiming(api.ReclaimReuse)), AMember("m", ""), AClaim("a", ""), AClaim("b", ""))
	Change(s, world.ClaimKey(NS, "a"), func(c *api.Claim) { c.Finalizers = append(c.Finalizers, "example.com/audit") })
	s.MarkDeleted(world.ClaimKey(NS, "a"))
	s.Settle()
	Expect(t, s.Holdings("a", "b"), []string{"Expired", "m"})
	Expect(t, s.Claim("a").Finalizers, []string{"example.com/audit"})
}

func TestLeasesAndLifetimes(t *testing.T) {
	capped := func(p *api.PoolSpec) { p.MaxLifetime = &metav1.Duration{Duration: 150 * time.Second} }
	s := NewScene(t, APool(capped), AMember("m", ""), AClaim("held", "", Leased(time.Minute)),
		AClaim("waiting", "", Leased(time.Minute)))
	start := s.Now
	renewAt := func(after time.Duration, want metav1.Preconditions) world.Answer[api.ClaimRenewalStatus] {
		s.Now = start.Add(after)
		return Decide(s, func(tx *world.Tx) world.Answer[api.ClaimRenewalStatus] {
			return pool.Renew(tx, world.ClaimKey(NS, "held"), want)
		})
	}
	Expect(t, TypesOf(renewAt(0, metav1.Preconditions{UID: new(types.UID("other"))}).Causes),
		CauseTypes{api.CausePreconditionFailed})
	Expect(t, renewAt(49500*time.Millisecond, metav1.Preconditions{}).Object.ExpiresAt.Sub(start), 110*time.Second)
	Expect(t, renewAt(100*time.Second, metav1.Preconditions{}).Object.ExpiresAt.Sub(start), 150*time.Second)
	s.Settle()
	Expect(t, s.Holdings("held", "waiting"), []string{"m", "Expired"})
	Expect(t, TypesOf(renewAt(150*time.Second, metav1.Preconditions{}).Causes), CauseTypes{api.CauseClaimUnusable})
	s.Settle()
	Expect(t, s.Holdings("held"), []string{"Expired"})
	Expect(t, s.Member("m").Status.ClaimRef, nil)
}

func TestOverdueClaimIsPassedOver(t *testing.T) {
	s := NewScene(t, APool(), AClaim("late", "", Leased(time.Second)), AClaim("next", ""))
	s.Now = s.Now.Add(time.Second)
	s.Add(AMember("m", ""))
	Expect(t, s.Holdings("late", "next"), []string{"Expired", "m"})
}

func TestConditionsFollowTheMember(t *testing.T) {
	s := NewScene(t, APool(), AMember("m", "", Starting(api.MemberHibernating)), AClaim("c", ""))
	assignedAt := s.Now
	for _, step := range []struct {
		state              api.MemberState
		ready, initialized string
	}{
		{api.MemberHibernating, "False MemberHibernating", "False MemberHibernating"},
		{api.MemberRunning, "True MemberRunning", "True MemberRunning"},
		{api.MemberBroken, "False MemberBroken", "True MemberRunning"},
	} {
		s.Now = s.Now.Add(time.Minute)
		s.Report("m", step.state)
		s.Settle()
		conditions := s.Claim("c").Status.Conditions
		Expect(t, []string{Condition(conditions, api.ConditionReady), Condition(conditions, api.ConditionInitialized)},
			[]string{step.ready, step.initialized})
		Expect(t, meta.FindStatusCondition(conditions, api.ConditionAssigned).LastTransitionTime.Time, assignedAt)
	}
}

func TestRepair(t *testing.T) {
	editClaim := func(edit func(*api.Claim)) func(*Scene) {
		return func(s *Scene) { Change(s, world.ClaimKey(NS, "c"), edit) }
	}
	tests := map[string]struct {
		corrupt func(*Scene)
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
		"claim is gone":           {func(s *Scene) { s.World.Set(world.ClaimKey(NS, "c"), nil) }, "gone", [2]bool{}},
		"member is gone":          {func(s *Scene) { s.World.Set(world.MemberKey("m"), nil) }, "Lost", [2]bool{}},
		"member lost its reference": {func(s *Scene) {
			Change(s, world.MemberKey("m"), func(m *api.Member) { m.Status.ClaimRef = nil })
		}, "Lost", [2]bool{}},
		"two members name the claim": {func(s *Scene) {
			Change(s, world.MemberKey("spare"), func(m *api.Member) {
				m.Status.ClaimRef, m.Status.FencingToken = s.Member("m").Status.ClaimRef, 99
			})
		}, "m", [2]bool{true, false}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			s := NewScene(t, APool(), AMember("m", ""), AMember("spare", ""), AClaim("c", ""))
			test.corrupt(s)
			s.Do(func(tx *world.Tx) { fit.Sync(tx, world.PoolKey("p")) }) // The queue may be served before the repair.
			s.Settle()
			Expect(t, s.Holdings("c"), []string{test.claim})
			m := s.Member("m")
			Expect(t, [2]bool{m != nil && m.Status.ClaimRef != nil, s.Member("spare").Status.ClaimRef != nil}, test.held)
			if m != nil && !test.held[0] {
				Expect(t, m.Status.State, api.MemberDirty)
			}
			Expect(t, s.Events[0].Reason, "Repaired")
		})
	}
}

func TestErrorsShowOnTheObject(t *testing.T) {
	s := NewScene(t, APool(), AClaim("bad", "", Wanting("no/such/key=1")), AClaim("good", ""), AMember("m", ""))
	Expect(t, s.Holdings("bad", "good"), []string{"Pending", "m"})
	Expect(t, Condition(s.Claim("bad").Status.Conditions, api.ConditionSynced), "False InvalidSelector")
	for _, wantEdits := range []int{1, 0} {
		s.Do(func(tx *world.Tx) { pool.ShowFailure(tx, world.PoolKey("p"), "too large") })
		Expect(t, s.Edited, wantEdits)
	}
	Expect(t, Condition(s.Pool().Status.Conditions, api.ConditionSynced), "False ReconcileError")
}

func TestAPoolThatWaitsForAHostRefusesOnlyWhatNoHostCouldGet(t *testing.T) {
	full := func(p *api.PoolSpec) { p.MaxSize = new(int32(0)) }
	for name, test := range map[string]struct {
		objects []world.Object
		want    string
	}{
		"empty":         {[]world.Object{APool(WaitingForHost)}, "gone"},
		"too small":     {[]world.Object{APool(WaitingForHost), AMember("m", "disk=1")}, "gone"},
		"on some host":  {[]world.Object{APool(WaitingForHost), AMember("m", "disk=2", Pinned("h"))}, "Pending"},
		"can provision": {[]world.Object{APool(Provisioning)}, "Pending"},
		"at maxSize":    {[]world.Object{APool(Provisioning, full)}, "gone"},
	} {
		t.Run(name, func(t *testing.T) {
			s := NewScene(t, test.objects...)
			answer := s.CreateClaim(AClaim("c", "disk=2", func(c *api.ClaimSpec) { c.WhenEmpty = api.WhenEmptyRefuse }))
			Expect(t, s.Holdings("c"), []string{test.want})
			Expect(t, answer.Objection == world.Refused, test.want == "gone")
		})
	}
}
