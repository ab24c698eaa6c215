package pool_test

import (
	"fmt"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/internal/rules/pool"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// A queue adds its ith waiter to a pool whose members are all held.
var queues = map[string]struct {
	pool func(*api.PoolSpec)
	wait func(s *Scene, name string, i int)
}{
	"alike": {urgent, func(s *Scene, name string, _ int) { s.Add(AClaim(name, "")) }},
	"unlike selectors": {urgent, func(s *Scene, name string, i int) {
		s.Add(AClaim(name, "", Wanting(fmt.Sprint("id=", i))))
	}},
	"unlike requests": {urgent, func(s *Scene, name string, i int) { s.Add(AClaim(name, fmt.Sprint("disk=", i+1))) }},
	"hopeless": {urgent, func(s *Scene, name string, i int) {
		s.Add(AClaim(name, "", Wanting(fmt.Sprint("absent=", i))))
	}},
	"a limit": {Limited(100_000), func(s *Scene, name string, i int) {
		s.Add(AClaim(name, "", Wanting(fmt.Sprint("id=", i))))
	}},
	"a namespace each": {Limited(100_000), func(s *Scene, name string, _ int) { s.Add(In(name, AClaim(name, ""))) }},
	"sets": {urgent, func(s *Scene, name string, i int) {
		s.CreateSet(name, AClaim(name+"a", "", Wanting(fmt.Sprint("id=", i))), AClaim(name+"b", "", From("q")))
	}},
}

func queued(t *testing.T, queue string, size int) *Scene {
	s := NewScene(t, APool(reusing, urgent, queues[queue].pool), Called("q", APool(reusing)),
		AMember("phone", "", Of("q")), AClaim("caller", "", From("q")))
	for i := range size {
		member := fmt.Sprint("m", i)
		s.Add(AMember(member, "disk=1M", Labelled(fmt.Sprint("id=", i))), AClaim("holder-"+member, "", Naming(member)))
	}
	for i := range size {
		queues[queue].wait(s, fmt.Sprint("w", i), i)
	}
	syncPools(s)
	return s
}

func syncPools(s *Scene) {
	for s.Edited = 1; s.Edited > 0; {
		s.Do(func(tx *world.Tx) { pool.Sync(tx, world.PoolKey("q")) })
		s.Do(func(tx *world.Tx) { pool.Sync(tx, world.PoolKey("p")) })
	}
}

func release(s *Scene, claim string) {
	s.MarkDeleted(world.ClaimKey(NS, claim))
	s.Do(func(tx *world.Tx) { pool.Sync(tx, world.ClaimKey(NS, claim)) })
	syncPools(s)
}

// Allocations also show work that a rule forgets to count.
func TestAClaimAndAReleaseCostTheSameBehindAnyQueue(t *testing.T) {
	for queue := range queues {
		t.Run(queue, func(t *testing.T) {
			cost := func(size int) (steps int, allocations float64) {
				s, holder, turn := queued(t, queue, size), "holder-m0", 0
				s.Steps = 0
				allocations = testing.AllocsPerRun(10, func() {
					turn++
					next := fmt.Sprint("next", turn)
					s.Add(AClaim(next, "", Wanting("id=0"), Priority(1)))
					release(s, holder)
					Expect(t, s.Holdings(next), []string{"m0"})
					holder = next
				})
				return s.Steps, allocations
			}
			few, fewAllocations := cost(100)
			many, manyAllocations := cost(1000)
			if few == 0 || 2*many > 3*few || manyAllocations > 1.5*fewAllocations {
				t.Errorf("%d steps and %v allocations behind 1,000, and %d and %v behind 100",
					many, manyAllocations, few, fewAllocations)
			}
		})
	}
}

func TestLongWorkIsDoneInSlicesAndGrowsAsTheQueue(t *testing.T) {
	changes := map[string]func(*Scene) *Scene{
		"a start": func(s *Scene) *Scene { return (&fleet{Scene: s}).restarted() },
		"a change to the pool": func(s *Scene) *Scene {
			Change(s, world.PoolKey("p"), func(p *api.Pool) { p.Spec.Namespaces = append(p.Spec.Namespaces, "more") })
			return s
		},
	}
	for queue := range queues {
		t.Run(queue, func(t *testing.T) {
			small, large := queued(t, queue, 300), queued(t, queue, 3000)
			for name, change := range changes {
				small, large := change(small), change(large)
				for _, s := range []*Scene{small, large} {
					s.Steps, s.MostSteps = 0, 0
					syncPools(s)
				}
				if large.Steps < world.Slice || large.Steps > 15*small.Steps || large.MostSteps > 2*world.Slice {
					t.Errorf("%s takes %d steps, %d of them at once, and %d at a tenth of the size",
						name, large.Steps, large.MostSteps, small.Steps)
				}
			}
		})
	}
}

func TestTheLargestSelectorKeepsNobodyWaiting(t *testing.T) {
	s := NewScene(t, APool())
	for i := range 10_000 {
		s.Add(AMember(fmt.Sprint("m", i), "", Labelled(fmt.Sprintf("id=%d,rack=%d", i, i%100))))
	}
	claim := AClaim("c", "", func(c *api.ClaimSpec) {
		for i := range 32 {
			c.Selectors = append(c.Selectors, metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: "id", Operator: metav1.LabelSelectorOpNotIn, Values: []string{fmt.Sprint(i), "a", "b"}},
				{Key: "rack", Operator: metav1.LabelSelectorOpExists},
				{Key: "id", Operator: metav1.LabelSelectorOpDoesNotExist},
			}})
		}
	})
	s.MostSteps = 0
	s.Add(claim)
	Expect(t, why(s, "c").Causes[0].MayPass, false)
	if s.MostSteps == 0 || s.MostSteps > 2*world.Slice {
		t.Errorf("one decision took %d steps", s.MostSteps)
	}
}

// Each set has two members to choose from, and would give way to the next.
func TestAClaimThatDisplacesTheWholeQueueKeepsNobodyWaiting(t *testing.T) {
	s := queued(t, "alike", 0)
	const sets = 3000
	for i := range sets + 1 {
		s.Add(AMember(fmt.Sprint("m", i), "", Labelled(fmt.Sprint("id=", i))))
	}
	for i := range sets {
		name := fmt.Sprint("s", i)
		s.CreateSet(name, AClaim(name+"a", "", Wanting(fmt.Sprint("id=", i), fmt.Sprint("id=", i+1))),
			AClaim(name+"b", "", From("q")))
	}
	s.Steps, s.MostSteps = 0, 0
	Expect(t, s.CreateClaim(AClaim("urgent", "", Wanting("id=0"), Priority(1))).Object.Status.Member, "m0")
	Expect(t, s.CreateClaim(AClaim("late", "")).Object.Status.Member, "")
	if s.Steps < 3*world.Slice || s.MostSteps > 2*world.Slice {
		t.Errorf("it took %d steps, %d of them at once", s.Steps, s.MostSteps)
	}
}

func TestFullStorageServesOnlyClaimsThatAddLittle(t *testing.T) {
	s := NewScene(t, APool(), AMember("m", "", Starting(api.MemberInstalling)),
		AMember("n", "", Starting(api.MemberInstalling)), AClaim("large", "", func(c *api.ClaimSpec) {
			c.MemberAnnotations = map[string]string{api.MemberAnnotationPrefix + "notes": strings.Repeat("x", 60<<10)}
		}), AClaim("small", ""))
	s.Report("m", api.MemberRunning)
	s.Report("n", api.MemberRunning)
	s.Do(func(tx *world.Tx) { tx.Full = true; pool.Sync(tx, world.PoolKey("p")) })
	Expect(t, s.Holdings("large", "small"), []string{"Pending", "n"})
	s.Settle()
	Expect(t, s.Holdings("large"), []string{"m"})
}
