package fit

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

var (
	firstSeed = flag.Uint64("seed", 1, "first seed of the property tests")
	seeds     = flag.Uint64("seeds", 40, "number of seeds of the property tests")
)

func eachSeed(t *testing.T, test func(*testing.T, *rand.Rand)) {
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(seed, 0))) })
	}
}

func pick[T any](r *rand.Rand, options ...T) T { return options[r.IntN(len(options))] }

func randomMember(r *rand.Rand, name string) *api.Member {
	return aMember(name, pick(r, "", "disk=1", "disk=2", "cpu=1 disk=1", "cpu=2"),
		labelled(pick(r, "", "os=a", "os=b", "os=a gen=2")),
		pinned(pick(r, "", "", "h0", "h1")),
		starting(pick(r, api.MemberRunning, api.MemberRunning, api.MemberHibernating, api.MemberInstalling)))
}

func randomClaim(r *rand.Rand, name string) *api.Claim {
	return aClaim(name, pick(r, "", "", "disk=1", "disk=2", "cpu=1"),
		pick(r, wanting(), wanting(), wanting("os=a"), wanting("gen=2", "os=b")))
}

// satisfies is the rule of choice, without any index.
func satisfies(m *api.Member, c *api.Claim, host string) bool {
	free := m.Status.ClaimRef == nil && m.Status.State.Choosable() && m.DeletionTimestamp == nil
	selected := slices.ContainsFunc(selectorsOf(c), func(s labels.Selector) bool {
		return s.Matches(labels.Set(m.Labels))
	})
	return free && selected && covers(m.Spec.Capacity, c.Spec.Requests) &&
		(host == "" || m.Spec.Host == "" || m.Spec.Host == host)
}

func TestPropertyPodIsRefusedOnlyIfNoMatchingExists(t *testing.T) {
	outcomes := map[bool]int{}
	eachSeed(t, func(t *testing.T, r *rand.Rand) {
		for range 25 {
			s := newScene(t, aPool(waitingForHost), aHost("h0", ""), aPod("a", "", using("c0", "c1", "c2")))
			for i := range 7 {
				s.add(randomMember(r, fmt.Sprint("m", i)))
			}
			claims := []*api.Claim{randomClaim(r, "c0"), randomClaim(r, "c1"), randomClaim(r, "c2")}
			s.add(claims[0], claims[1], claims[2])
			var exists func(claims []*api.Claim, members []*api.Member) bool
			exists = func(claims []*api.Claim, members []*api.Member) bool {
				return len(claims) == 0 || slices.ContainsFunc(members, func(m *api.Member) bool {
					rest := slices.DeleteFunc(slices.Clone(members), func(o *api.Member) bool { return o == m })
					return satisfies(m, claims[0], "h0") && exists(claims[1:], rest)
				})
			}
			want := exists(claims, s.membersOfPool())
			expect(t, s.bind(aRequest("a", "h0")).Result == api.ResultBound, want)
			outcomes[want]++
		}
	})
	if outcomes[true] == 0 || outcomes[false] == 0 {
		t.Fatalf("the cases are one-sided: %v", outcomes)
	}
}

// walk makes random requests of a small, crowded world.
type walk struct {
	*scene
	r      *rand.Rand
	serial int
	tokens map[string]int64
}

func (w *walk) name(prefix string, n int) string { return fmt.Sprint(prefix, w.r.IntN(n)) }

func (w *walk) randomSet() Set {
	set := Set{Atomic: w.r.IntN(2) == 0}
	for _, i := range w.r.Perm(10)[:1+w.r.IntN(3)] {
		set.Requests = append(set.Requests,
			aRequest(fmt.Sprint("p", i), w.name("h", 2), policy(pick(w.r, api.FailNever, api.FailNever, api.FailAlways))))
	}
	return set
}

func (w *walk) create(obj Object) {
	if w.world.objects[keyOf(obj)] == nil {
		w.serial++
		obj.SetUID(types.UID(fmt.Sprint("uid", w.serial)))
		w.add(obj)
	}
}

func (w *walk) step() {
	r := w.r
	pod, claim, member := w.name("p", 10), w.name("c", 8), w.name("m", 5)
	switch r.IntN(12) {
	case 0, 1:
		w.create(aPod(pod, pick(r, "cpu=1", "cpu=1500m", ""), pick(r, using(), using(claim)),
			pick(r, listening(), listening(api.HostPort{Port: 80}))))
	case 2, 3:
		w.bindSet(w.randomSet())
	case 4:
		w.world.Set(PodKey(ns, pod), nil)
	case 5:
		c := randomClaim(r, claim)
		pick(r, leased(5*time.Second), func(c *api.ClaimSpec) { c.SinglePod = true })(&c.Spec)
		w.create(c)
	case 6:
		w.create(randomMember(r, member))
	case 7:
		if key := pick(r, ClaimKey(ns, claim), ClaimKey(ns, claim), MemberKey(member)); w.world.objects[key] != nil {
			w.markDeleted(key)
		}
	case 8:
		if m := w.member(member); m != nil && m.Status.ClaimRef == nil {
			change(w.scene, MemberKey(member), func(m *api.Member) {
				m.Status.State, m.Status.CleanedToken = api.MemberRunning, m.Status.FencingToken
			})
		}
	case 9:
		w.now = w.now.Add(time.Second)
		w.do(func(tx *Tx) { Sync(tx, pick(r, ClaimKey(ns, claim), MemberKey(member), PoolKey("p"))) })
	case 10:
		before := maps.Clone(w.world.objects)
		tx := w.world.Begin(w.now)
		Bind(tx, w.randomSet())
		CreateClaim(tx, randomClaim(r, "tentative"))
		tx.Rollback()
		expect(w.T, maps.Equal(before, w.world.objects), true)
	case 11:
		w.settle()
		w.checkAtRest()
	}
}

// checkHosts works out usage from the pods alone.
func (w *walk) checkHosts() {
	for _, host := range []string{"h0", "h1"} {
		var milli, pods, ports int64
		for _, obj := range w.world.All() {
			if pod, ok := obj.(*api.Pod); ok && Live(pod) && pod.Spec.Host == host {
				milli, pods, ports = milli+pod.Spec.Requests.Cpu().MilliValue(), pods+1, ports+int64(len(pod.Spec.HostPorts))
				for _, name := range pod.Spec.Claims {
					expect(w.T, w.claim(name).Status.Phase, api.ClaimBound)
					expect(w.T, !w.claim(name).Spec.SinglePod || len(w.world.claimUsers[ClaimKey(ns, name)]) == 1, true)
				}
			}
		}
		if milli > 3000 || pods > 3 || ports > 1 {
			w.Fatalf("host %s is overfilled: %dm, %d pods, port held %d times", host, milli, pods, ports)
		}
		allocated := w.world.Allocated(host)
		expect(w.T, [2]int64{allocated.Cpu().MilliValue(), allocated.Name(corev1.ResourcePods, resource.DecimalSI).Value()},
			[2]int64{milli, pods})
	}
}

func (w *walk) checkAssignments() {
	for _, obj := range w.world.All() {
		switch obj := obj.(type) {
		case *api.Claim:
			if obj.Status.Phase == api.ClaimBound {
				expect(w.T, w.member(obj.Status.Member).Status.ClaimRef.UID, obj.UID)
			}
		case *api.Member:
			ref := obj.Status.ClaimRef
			if ref == nil {
				continue
			}
			expect(w.T, w.claim(ref.Name).Status.Member, obj.Name)
			if holding := obj.Name + string(ref.UID); w.tokens[holding] == 0 {
				expect(w.T, obj.Status.FencingToken > w.tokens[obj.Name], true)
				w.tokens[holding], w.tokens[obj.Name] = obj.Status.FencingToken, obj.Status.FencingToken
			}
		}
	}
	expect(w.T, slices.ContainsFunc(w.events, func(e Event) bool { return e.Reason == reasonRepaired }), false)
}

func (w *walk) checkAtRest() {
	var ready, waiting int32
	for _, member := range w.membersOfPool() {
		if satisfies(member, aClaim("", ""), "") {
			ready++
		}
	}
	for key := range w.world.ClaimsOf("p") {
		claim := w.claim(key.Name)
		if claim.Status.Phase != api.ClaimPending {
			continue
		}
		waiting++
		idle := slices.ContainsFunc(w.membersOfPool(), func(m *api.Member) bool { return satisfies(m, claim, "") })
		expect(w.T, idle && w.pool().Spec.BindingMode == api.BindImmediate, false)
	}
	expect(w.T, [2]int32{w.pool().Status.Ready, w.pool().Status.Waiting}, [2]int32{ready, waiting})
}

func TestPropertyInvariantsHoldOnARandomWalk(t *testing.T) {
	assignments := 0
	eachSeed(t, func(t *testing.T, r *rand.Rand) {
		pool := aPool(reclaiming(pick(r, api.ReclaimClean, api.ReclaimReuse, api.ReclaimDelete)),
			pick(r, sized(2), waitingForHost, provisioning, func(*api.PoolSpec) {}))
		w := &walk{
			scene: newScene(t, pool, aHost("h0", "cpu=3 pods=3"), aHost("h1", "cpu=3 pods=3")), r: r, tokens: map[string]int64{},
		}
		for range 600 {
			w.step()
			w.checkHosts()
			w.checkAssignments()
		}
		assignments += len(w.tokens)
		for key := range w.world.All() {
			w.world.Set(key, nil)
		}
		world := w.world
		expect(t, len(world.usage)+len(world.podsOnHost)+len(world.claimUsers)+len(world.shelves)+len(world.holders), 0)
	})
	if assignments == 0 {
		t.Fatal("no member was ever assigned")
	}
}
