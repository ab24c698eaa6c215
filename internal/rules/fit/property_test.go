package fit_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/fit/host"
	"berth.dev/berth/internal/rules/pool"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func TestPropertyPodIsRefusedOnlyIfNoMatchingExists(t *testing.T) {
	outcomes := map[bool]int{}
	EachSeed(t, func(t *testing.T, r *rand.Rand) {
		for range 25 {
			s := NewScene(t, APool(WaitingForHost), AHost("h0", ""), APod("a", "", Using("c0", "c1", "c2")))
			for i := range 7 {
				s.Add(RandomMember(r, fmt.Sprint("m", i)))
			}
			claims := []*api.Claim{RandomClaim(r, "c0"), RandomClaim(r, "c1"), RandomClaim(r, "c2")}
			s.Add(claims[0], claims[1], claims[2])
			var exists func(claims []*api.Claim, members []*api.Member) bool
			exists = func(claims []*api.Claim, members []*api.Member) bool {
				return len(claims) == 0 || slices.ContainsFunc(members, func(m *api.Member) bool {
					rest := slices.DeleteFunc(slices.Clone(members), func(o *api.Member) bool { return o == m })
					return Satisfies(m, claims[0], "h0") && exists(claims[1:], rest)
				})
			}
			want := exists(claims, s.MembersOfPool())
			Expect(t, s.Bind(ARequest("a", "h0")).Result == api.ResultBound, want)
			outcomes[want]++
		}
	})
	if outcomes[true] == 0 || outcomes[false] == 0 {
		t.Fatalf("the cases are one-sided: %v", outcomes)
	}
}

// walk makes random requests of a small, crowded world.
type walk struct {
	*Scene
	r      *rand.Rand
	serial int
	tokens map[string]int64
}

func (w *walk) name(prefix string, n int) string { return fmt.Sprint(prefix, w.r.IntN(n)) }

func (w *walk) randomSet() fit.Set {
	set := fit.Set{Atomic: w.r.IntN(2) == 0}
	for _, i := range w.r.Perm(10)[:1+w.r.IntN(3)] {
		set.Requests = append(set.Requests,
			ARequest(fmt.Sprint("p", i), w.name("h", 2), Policy(Pick(w.r, api.FailNever, api.FailNever, api.FailAlways))))
	}
	return set
}

func (w *walk) create(obj world.Object) {
	if world.Get[world.Object](w.World, world.KeyOf(obj)) == nil {
		w.serial++
		obj.SetUID(types.UID(fmt.Sprint("uid", w.serial)))
		w.Add(obj)
	}
}

func (w *walk) step() {
	r := w.r
	pod, claim, member := w.name("p", 10), w.name("c", 8), w.name("m", 5)
	switch r.IntN(12) {
	case 0, 1:
		w.create(APod(pod, Pick(r, "cpu=1", "cpu=1500m", ""), Pick(r, Using(), Using(claim)),
			Pick(r, Listening(), Listening(api.HostPort{Port: 80}))))
	case 2, 3:
		w.BindSet(w.randomSet())
	case 4:
		w.World.Set(world.PodKey(NS, pod), nil)
	case 5:
		c := RandomClaim(r, claim)
		Pick(r, Leased(5*time.Second), func(c *api.ClaimSpec) { c.SinglePod = true })(&c.Spec)
		w.create(c)
	case 6:
		w.create(RandomMember(r, member))
	case 7:
		if key := Pick(r, world.ClaimKey(NS, claim), world.ClaimKey(NS, claim),
			world.MemberKey(member)); world.Get[world.Object](w.World, key) != nil {
			w.MarkDeleted(key)
		}
	case 8:
		if m := w.Member(member); m != nil && m.Status.ClaimRef == nil {
			Change(w.Scene, world.MemberKey(member), func(m *api.Member) {
				m.Status.State, m.Status.CleanedToken = api.MemberRunning, m.Status.FencingToken
			})
		}
	case 9:
		w.Now = w.Now.Add(time.Second)
		w.Do(func(tx *world.Tx) {
			fit.Sync(tx, Pick(r, world.ClaimKey(NS, claim), world.MemberKey(member), world.PoolKey("p")))
		})
	case 10:
		before := maps.Collect(w.World.All())
		tx := w.World.Begin(w.Now)
		fit.Bind(tx, w.randomSet())
		pool.CreateClaim(tx, RandomClaim(r, "tentative"))
		tx.Rollback()
		Expect(w.T, maps.Equal(before, maps.Collect(w.World.All())), true)
	case 11:
		w.Settle()
		w.checkAtRest()
	}
}

// checkHosts works out usage from the pods alone.
func (w *walk) checkHosts() {
	users := map[string]int{}
	for _, target := range []string{"h0", "h1"} {
		var milli, pods, ports int64
		for _, obj := range w.World.All() {
			if pod, ok := obj.(*api.Pod); ok && world.Live(pod) && pod.Spec.Host == target {
				milli, pods, ports = milli+pod.Spec.Requests.Cpu().MilliValue(), pods+1, ports+int64(len(pod.Spec.HostPorts))
				for _, name := range pod.Spec.Claims {
					Expect(w.T, w.Claim(name).Status.Phase, api.ClaimBound)
					users[name]++
					Expect(w.T, !w.Claim(name).Spec.SinglePod || users[name] == 1, true)
				}
			}
		}
		if milli > 3000 || pods > 3 || ports > 1 {
			w.Fatalf("host %s is overfilled: %dm, %d pods, port held %d times", target, milli, pods, ports)
		}
		allocated := host.Allocated(w.World, target)
		Expect(w.T, [2]int64{allocated.Cpu().MilliValue(), allocated.Name(corev1.ResourcePods, resource.DecimalSI).Value()},
			[2]int64{milli, pods})
	}
}

func (w *walk) checkAssignments() {
	for _, obj := range w.World.All() {
		switch obj := obj.(type) {
		case *api.Claim:
			if obj.Status.Phase == api.ClaimBound {
				Expect(w.T, w.Member(obj.Status.Member).Status.ClaimRef.UID, obj.UID)
			}
		case *api.Member:
			ref := obj.Status.ClaimRef
			if ref == nil {
				continue
			}
			Expect(w.T, w.Claim(ref.Name).Status.Member, obj.Name)
			if holding := obj.Name + string(ref.UID); w.tokens[holding] == 0 {
				Expect(w.T, obj.Status.FencingToken > w.tokens[obj.Name], true)
				w.tokens[holding], w.tokens[obj.Name] = obj.Status.FencingToken, obj.Status.FencingToken
			}
		}
	}
	Expect(w.T, slices.ContainsFunc(w.Events, func(e world.Event) bool { return e.Reason == "Repaired" }), false)
}

func (w *walk) checkAtRest() {
	var ready, waiting int32
	for _, member := range w.MembersOfPool() {
		if Satisfies(member, AClaim("", ""), "") {
			ready++
		}
	}
	for key := range pool.ClaimsOf(w.World, "p") {
		claim := w.Claim(key.Name)
		if claim.Status.Phase != api.ClaimPending {
			continue
		}
		waiting++
		idle := slices.ContainsFunc(w.MembersOfPool(), func(m *api.Member) bool { return Satisfies(m, claim, "") })
		Expect(w.T, idle && w.Pool().Spec.BindingMode == api.BindImmediate, false)
	}
	Expect(w.T, [2]int32{w.Pool().Status.Ready, w.Pool().Status.Waiting}, [2]int32{ready, waiting})
}

func TestPropertyInvariantsHoldOnARandomWalk(t *testing.T) {
	assignments := 0
	EachSeed(t, func(t *testing.T, r *rand.Rand) {
		p := APool(Reclaiming(Pick(r, api.ReclaimClean, api.ReclaimReuse, api.ReclaimDelete)),
			Pick(r, Sized(2), WaitingForHost, Provisioning, func(*api.PoolSpec) {}))
		w := &walk{
			Scene: NewScene(t, p, AHost("h0", "cpu=3 pods=3"), AHost("h1", "cpu=3 pods=3")), r: r, tokens: map[string]int64{},
		}
		for range 600 {
			w.step()
			w.checkHosts()
			w.checkAssignments()
		}
		assignments += len(w.tokens)
		for key := range w.World.All() {
			w.World.Set(key, nil)
		}
		ExpectNoTrace(t, w.World)
	})
	if assignments == 0 {
		t.Fatal("no member was ever assigned")
	}
}
