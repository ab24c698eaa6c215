package pool_test

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"berth.dev/berth/internal/rules/pool"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// fleet is two small pools, and jobs of one to three claims from two namespaces.
type fleet struct {
	*Scene
	r    *rand.Rand
	jobs int
}

func newFleet(t *testing.T, r *rand.Rand) *fleet {
	f := &fleet{Scene: NewScene(t), r: r}
	f.Add(f.aPool("p"), f.aPool("q"))
	for i := range 8 {
		f.Add(f.aMember(i))
	}
	return f
}

func (f *fleet) aPool(name string) *api.Pool {
	return Called(name, APool(reusing, urgent, Pick(f.r, Limited(2), Limited(3), Capped(9)),
		func(p *api.PoolSpec) { p.MaxByNamespace = Pick(f.r, nil, map[string]int32{"other": 1}) }))
}

func (f *fleet) aMember(i int) *api.Member {
	return AMember(fmt.Sprint("m", i), Pick(f.r, "", "disk=1"), Of([]string{"p", "q"}[i%2]),
		Labelled(Pick(f.r, "os=a", "os=b")))
}

func (f *fleet) aJob(priority int32) (claims []*api.Claim) {
	f.jobs++
	namespace := Pick(f.r, NS, "other")
	for i := range Pick(f.r, 1, 1, 2, 3) {
		claim := AClaim(fmt.Sprintf("j%03d-%d", f.jobs, i), Pick(f.r, "", "", "disk=1"), From(Pick(f.r, "p", "q")),
			Pick(f.r, Wanting(), Wanting(), Wanting("os=a"), Wanting("os=b", "os=a")), Priority(priority))
		if n := f.r.IntN(40); n < 8 && i == 0 {
			claim.Spec.Member, claim.Spec.Pool = fmt.Sprint("m", n), []string{"p", "q"}[n%2]
		}
		claims = append(claims, In(namespace, claim))
	}
	return claims
}

func jobOf(claim *api.Claim) string { name, _, _ := strings.Cut(claim.Name, "-"); return name }

func submit(s *Scene, job []*api.Claim) {
	if len(job) == 1 {
		s.Add(job[0])
		return
	}
	Expect(s.T, s.CreateSet(jobOf(job[0]), job...).Objection, world.NoObjection)
}

func claimsIn(s *Scene, phase api.ClaimPhase) (claims []*api.Claim) {
	for _, obj := range s.World.All() {
		if claim, ok := obj.(*api.Claim); ok && claim.Status.Phase == phase {
			claims = append(claims, claim)
		}
	}
	slices.SortFunc(claims, func(a, b *api.Claim) int { return strings.Compare(a.Name, b.Name) })
	return claims
}

func finish(s *Scene, job string) {
	for _, claim := range slices.Concat(claimsIn(s, api.ClaimBound), claimsIn(s, api.ClaimPending)) {
		if jobOf(claim) == job {
			s.MarkDeleted(world.KeyOf(claim))
		}
	}
}

func (f *fleet) limit(claim *api.Claim) int32 {
	spec := world.Get[*api.Pool](f.World, world.PoolKey(claim.Spec.Pool)).Spec
	return cmp.Or(spec.MaxByNamespace[claim.Namespace], *cmp.Or(spec.MaxPerNamespace, new(int32(1000))))
}

// couldRun tries every way to serve a job, were all members free.
func (f *fleet) couldRun(job []*api.Claim, taken ...*api.Member) bool {
	if len(job) == 0 {
		return true
	}
	spec, inPool := &job[0].Spec, 1
	for _, m := range taken {
		if m.Spec.Pool == spec.Pool {
			inPool++
		}
	}
	if inPool > int(f.limit(job[0])) {
		return false
	}
	return slices.ContainsFunc(f.MembersOfPool(), func(m *api.Member) bool {
		free := *m
		free.Status.ClaimRef = nil
		return m.Spec.Pool == spec.Pool && (spec.Member == "" || spec.Member == m.Name) && !slices.Contains(taken, m) &&
			Satisfies(&free, job[0], "") && f.couldRun(job[1:], append(slices.Clone(taken), m)...)
	})
}

func (f *fleet) checkSetsAndLimits() {
	held, running := map[[2]string]int32{}, map[string]bool{}
	for _, claim := range claimsIn(f.Scene, api.ClaimBound) {
		key := [2]string{claim.Spec.Pool, claim.Namespace}
		held[key]++
		running[jobOf(claim)] = true
		Expect(f.T, held[key] <= f.limit(claim), true)
	}
	for _, claim := range claimsIn(f.Scene, api.ClaimPending) {
		Expect(f.T, running[jobOf(claim)], false)
	}
}

// Claims that take anything come faster than jobs end, so a job that could be overtaken for ever would be. One that
// waited for another's members while keeping its own would never run either.
func TestPropertyNoJobStarvesAndNoSetsDeadlock(t *testing.T) {
	var sets, hopeless int
	EachSeed(t, func(t *testing.T, r *rand.Rand) {
		f := newFleet(t, r)
		due := map[string]bool{}
		for round := 0; round < 6 || len(due) > 0; round++ {
			if round == 200 {
				t.Fatalf("jobs %v never ran", slices.Sorted(maps.Keys(due)))
			}
			for i := range 4 {
				job := f.aJob(Pick[int32](r, 0, 1))
				switch {
				case round >= 6:
					job = []*api.Claim{In([]string{NS, "other"}[i/2], AClaim(job[0].Name, "", From([]string{"p", "q"}[i%2])))}
				case f.couldRun(job):
					due[jobOf(job[0])] = true
					sets += min(1, len(job)-1)
				default:
					hopeless++
				}
				submit(f.Scene, job)
			}
			f.checkSetsAndLimits()
			if bound := claimsIn(f.Scene, api.ClaimBound); bound != nil {
				for _, claim := range bound {
					delete(due, jobOf(claim))
				}
				finish(f.Scene, jobOf(Pick(r, bound...)))
			}
			f.Settle()
			f.checkSetsAndLimits()
		}
	})
	if sets == 0 || hopeless == 0 {
		t.Fatalf("the cases are one-sided: %d sets, %d hopeless jobs", sets, hopeless)
	}
}

// restarted has the same objects, and an index that remembers nothing.
func (f *fleet) restarted() *Scene {
	s := NewScene(f.T)
	for key, obj := range f.World.All() {
		s.World.Set(key, obj)
	}
	s.World.SetRevision(f.World.Revision())
	return s
}

func (f *fleet) randomChange() func(*Scene) {
	r := f.r
	member, job, p := f.aMember(r.IntN(8)), f.aJob(r.Int32N(3)), f.aPool(Pick(r, "p", "q"))
	p.Spec.Namespaces = Pick(r, []string{"*"}, []string{"*"}, []string{NS, "other"})
	state := Pick(r, api.MemberRunning, api.MemberRunning, api.MemberRunning, api.MemberCleaning, api.MemberBroken)
	old, cordoned := fmt.Sprintf("j%03d", f.jobs-r.IntN(30)), r.IntN(4) == 0
	return Pick(r,
		func(s *Scene) { submit(s, job) }, func(s *Scene) { submit(s, job) },
		func(s *Scene) { finish(s, old) }, func(s *Scene) { finish(s, old); s.Settle() },
		func(s *Scene) { s.Settle() },
		func(s *Scene) { s.Add(p.DeepCopy()) },
		func(s *Scene) { s.Report(member.Name, state) },
		func(s *Scene) {
			Change(s, world.KeyOf(member), func(m *api.Member) { m.Labels, m.Spec.Unschedulable = member.Labels, cordoned })
		},
		func(s *Scene) {
			tx := s.World.Begin(s.Now)
			pool.CreateClaim(tx, job[0])
			pool.Explain(tx, world.KeyOf(job[0]))
			pool.CreateMember(tx, AMember("tentative", "disk=1"))
			tx.Rollback()
		},
	)
}

func TestPropertyWhatTheIndexRemembersChangesNoDecision(t *testing.T) {
	holdings := func(s *Scene) map[string]string {
		all := map[string]string{}
		for _, claim := range claimsIn(s, api.ClaimBound) {
			all[claim.Name] = claim.Status.Member
		}
		return all
	}
	EachSeed(t, func(t *testing.T, r *rand.Rand) {
		f := newFleet(t, r)
		for range 150 {
			fresh, change := f.restarted(), f.randomChange()
			change(f.Scene)
			change(fresh)
			Expect(t, holdings(f.Scene), holdings(fresh))
		}
		for key := range f.World.All() {
			f.World.Set(key, nil)
		}
		ExpectNoTrace(t, f.World)
	})
}

// The pools have only members of their own making, and their templates change under the jobs.
func TestPropertyAPoolMakesWhatItsJobsNeed(t *testing.T) {
	EachSeed(t, func(t *testing.T, r *rand.Rand) {
		s, current := NewScene(t), 0
		limit, maxSize := Pick(r, Limited(3), Limited(4), Sized(0)), Pick[int32](r, 3, 4, 9)
		rollout := Pick(r, api.RolloutNever, api.RolloutReplace)
		nextTemplate := func() {
			current++
			for _, name := range []string{"p", "q"} {
				s.Add(Called(name, APool(reusing, Sized(0), limit, Capped(maxSize), version(fmt.Sprint(current)),
					func(p *api.PoolSpec) { p.Rollout = rollout })))
			}
		}
		nextTemplate()
		for round := range 120 {
			if round < 20 {
				if r.IntN(6) == 0 {
					nextTemplate()
				}
				job, namespace := make([]*api.Claim, Pick(r, 1, 1, 2, 3)), Pick(r, NS, "other")
				for i := range job {
					job[i] = In(namespace, AClaim(fmt.Sprintf("j%03d-%d", round, i), "", From(Pick(r, "p", "q")),
						Pick(r, Wanting(), Wanting(fmt.Sprint("v=", current)))))
				}
				submit(s, job)
			}
			install(s)
			if bound := claimsIn(s, api.ClaimBound); bound != nil && (round >= 20 || r.IntN(2) == 0) {
				finish(s, jobOf(Pick(r, bound...)))
			}
		}
		left := map[string]bool{}
		for _, claim := range claimsIn(s, api.ClaimPending) {
			selectors := claim.Spec.Selectors
			outdated := len(selectors) > 0 && selectors[0].MatchLabels["v"] != fmt.Sprint(current)
			left[jobOf(claim)] = left[jobOf(claim)] || outdated
		}
		for job, outdated := range left {
			if !outdated {
				t.Errorf("job %s never ran, though the templates suit it", job)
			}
		}
	})
}

// The queue is much longer than its front, where sets trade members.
func TestPropertyALongQueueIsServedToItsEnd(t *testing.T) {
	EachSeed(t, func(t *testing.T, r *rand.Rand) {
		f := newFleet(t, r)
		for i := 8; i < 3*pool.Front; i++ {
			f.Add(f.aMember(i))
		}
		due := map[string]bool{}
		for range 6 * pool.Front {
			job := f.aJob(0)
			if f.couldRun(job) {
				due[jobOf(job[0])] = true
			}
			submit(f.Scene, job)
		}
		for bound := claimsIn(f.Scene, api.ClaimBound); bound != nil; bound = claimsIn(f.Scene, api.ClaimBound) {
			for range 4 {
				job := jobOf(Pick(r, bound...))
				delete(due, job)
				finish(f.Scene, job)
			}
			f.Settle()
			f.checkSetsAndLimits()
		}
		Expect(t, slices.Sorted(maps.Keys(due)), nil)
	})
}
