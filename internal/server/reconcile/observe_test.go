package reconcile

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/pool"
	"berth.dev/berth/internal/rules/world"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const ns = "default"

// agenda is the loops' queue on a clock that the test moves.
type agenda struct {
	workqueue.TypedRateLimitingInterface[job]
	now time.Time
	due map[world.Key]time.Time
}

func (a *agenda) Add(j job) { a.AddAfter(j, 0) }

func (a *agenda) AddAfter(j job, delay time.Duration) {
	if at, queued := a.due[j.Key]; !queued || a.now.Add(delay).Before(at) {
		a.due[j.Key] = a.now.Add(delay)
	}
}

// walk changes a small world at random, and looks only at the objects that the loops ask for.
type walk struct {
	*testing.T
	*agenda
	r     *rand.Rand
	world *world.World
	loops *Loops
	// acted counts the looks that changed something, by resource.
	acted map[string]int
}

func (w *walk) commit(rule func(*world.Tx)) (edited bool) {
	tx := w.world.Begin(w.now)
	rule(tx)
	w.world.SetRevision(w.world.Revision() + 1)
	for _, edit := range tx.Edits() {
		w.loops.observe(w.world, edit)
	}
	return len(tx.Edits()) > 0
}

// rest lets time pass until nothing has been due for a while.
func (w *walk) rest() {
	for range 1000 {
		w.loops.sweep(w.world)
		keys := slices.SortedFunc(maps.Keys(w.due), func(a, b world.Key) int {
			return cmp.Or(w.due[a].Compare(w.due[b]), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Name, b.Name))
		})
		if len(keys) == 0 || w.due[keys[0]].After(w.now.Add(poolDelay)) {
			return
		}
		key := keys[0]
		if w.due[key].After(w.now) {
			w.now = w.due[key]
		}
		delete(w.due, key)
		var again time.Time
		if w.commit(func(tx *world.Tx) { again = fit.Sync(tx, key) }) {
			w.acted[key.Resource]++
		}
		if !again.IsZero() {
			w.AddAfter(job{Key: key}, again.Sub(w.now))
		}
	}
	w.Fatal("the loops never come to rest")
}

func (w *walk) expectNothingLeftToDo() {
	for key := range maps.Collect(w.world.All()) {
		if w.commit(func(tx *world.Tx) { fit.Sync(tx, key) }) {
			w.Fatalf("%v had something to do, and was not queued", key)
		}
	}
}

func pick[T any](w *walk, options ...T) T { return options[w.r.IntN(len(options))] }

func (w *walk) meta(key world.Key) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: key.Namespace, Name: key.Name, UID: types.UID(fmt.Sprint(key.Name, "-", w.world.Revision())),
		Finalizers: []string{api.Finalizer},
	}
}

// update is a plain write, or an edit made straight in storage.
func update[T world.Object](w *walk, key world.Key, edit func(T)) {
	if obj, exists := maps.Collect(w.world.All())[key]; exists {
		next := obj.DeepCopyObject().(T)
		edit(next)
		w.commit(func(tx *world.Tx) { tx.Put(next) })
	}
}

func (w *walk) aPool() *api.Pool {
	soon := metav1.Duration{Duration: 3 * time.Second}
	return &api.Pool{ObjectMeta: w.meta(world.PoolKey(pick(w, "p", "p", "q"))), Spec: api.PoolSpec{
		Namespaces:    []string{pick(w, "*", "*", "*", "other")},
		BindingMode:   pick(w, api.BindImmediate, api.BindImmediate, api.BindWaitForHost),
		ReclaimPolicy: pick(w, api.ReclaimClean, api.ReclaimReuse, api.ReclaimDelete),
		Size:          pick(w, nil, nil, new(int32(0)), new(int32(1))),
		MaxLifetime:   pick(w, nil, &metav1.Duration{Duration: 5 * time.Second}),

		MaxPerNamespace: pick(w, nil, nil, new(int32(1))),
		Timeouts: pick(w, nil,
			map[api.MemberState]metav1.Duration{api.MemberInstalling: soon, api.MemberDirty: soon}),
		DeleteBrokenAfter: pick(w, nil, &soon),
		DeleteClaimsAfter: pick(w, nil, &soon),
		Rollout:           pick(w, api.RolloutNever, api.RolloutReplace),
		Template:          api.MemberTemplate{Labels: map[string]string{"v": pick(w, "1", "2")}},
	}}
}

func (w *walk) step() {
	pod, claim, member := world.PodKey(ns, pick(w, "a", "b")), world.ClaimKey(ns,
		pick(w, "x", "y", "z")), world.MemberKey(pick(w, "m", "n"))
	put := func(obj world.Object) func() { return func() { w.commit(func(tx *world.Tx) { tx.Put(obj) }) } }
	toleration := api.Toleration{Key: "drain", TolerationSeconds: new(int64(2))}
	lease := pick(w, nil, &metav1.Duration{Duration: 3 * time.Second})
	pick(w,
		func() { w.now = w.now.Add(2 * time.Second) },
		put(w.aPool()),
		put(&api.Host{
			ObjectMeta: w.meta(world.HostKey("h")),
			Spec:       api.HostSpec{Taints: pick(w, nil, []api.Taint{{Key: "drain", Effect: api.TaintEffectNoExecute}})},
		}),
		func() {
			spec := api.PodSpec{
				Host: "h", Claims: pick(w, nil, []string{claim.Name}), Tolerations: pick(w, nil, []api.Toleration{toleration}),
			}
			w.commit(func(tx *world.Tx) { fit.Admit(tx, &api.Pod{ObjectMeta: w.meta(pod), Spec: spec}) })
		},
		func() {
			w.commit(func(tx *world.Tx) {
				pool.CreateClaim(tx, &api.Claim{ObjectMeta: w.meta(claim), Spec: api.ClaimSpec{Pool: "p", LeaseDuration: lease}})
			})
		},
		func() {
			w.commit(func(tx *world.Tx) {
				pool.CreateMember(tx,
					&api.Member{
						ObjectMeta: w.meta(member), Spec: api.MemberSpec{Pool: pick(w, "p", "p", "q"), InitialState: api.MemberRunning},
					})
			})
		},
		func() {
			set := pool.ClaimSet{Name: "s", Claims: []*api.Claim{
				{ObjectMeta: w.meta(claim), Spec: api.ClaimSpec{Pool: "p", LeaseDuration: lease}},
				{ObjectMeta: w.meta(world.ClaimKey(ns, claim.Name+"2")), Spec: api.ClaimSpec{Pool: pick(w, "p", "q")}},
			}}
			w.commit(func(tx *world.Tx) { pool.CreateClaimSet(tx, set) })
		},
		func() { w.commit(func(tx *world.Tx) { pool.Renew(tx, claim, metav1.Preconditions{}) }) },
		func() { update(w, pod, func(p *api.Pod) { p.Status.Phase = api.PodSucceeded }) },
		func() {
			update(w, member, func(m *api.Member) {
				m.Status.State, m.Status.CleanedToken = pick(w, api.MemberRunning, api.MemberRunning,
					api.MemberBroken), m.Status.FencingToken
			})
		},
		func() {
			update(w, pick(w, claim, claim, member, world.PoolKey("p")), func(obj world.Object) {
				obj.SetDeletionTimestamp(&metav1.Time{Time: w.now})
			})
		},
		func() {
			if obj, exists := maps.Collect(w.world.All())[pick(w, pod, pod, pod, claim, member, world.HostKey("h"))]; exists {
				w.commit(func(tx *world.Tx) { tx.Delete(obj) })
			}
		},
		func() { w.corrupt(claim, member) },
	)()
}

func (w *walk) corrupt(claim, member world.Key) {
	ref := &api.ClaimReference{Namespace: ns, Name: claim.Name}
	if obj, exists := maps.Collect(w.world.All())[claim]; exists {
		ref.UID = obj.GetUID()
	}
	if w.r.IntN(2) == 0 {
		update(w, member, func(m *api.Member) { m.Status.ClaimRef = pick(w, nil, ref) })
		return
	}
	update(w, claim, func(c *api.Claim) {
		c.Status.Phase, c.Status.Member = pick(w, api.ClaimPending, api.ClaimBound), member.Name
	})
}

func TestEveryChangeQueuesAllThatItGivesSomethingToDo(t *testing.T) {
	acted := map[string]int{}
	for seed := range uint64(100) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			queue := &agenda{now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), due: map[world.Key]time.Time{}}
			w := &walk{
				T: t, agenda: queue, r: rand.New(rand.NewPCG(seed, 0)), world: world.New(),
				loops: &Loops{queue: queue, metrics: newPoolMetrics()},
				acted: acted,
			}
			for range 200 {
				for range 1 + w.r.IntN(3) {
					w.step()
				}
				w.rest()
				w.expectNothingLeftToDo()
			}
		})
	}
	if len(acted) != 4 {
		t.Fatalf("not every kind had work: %v", acted)
	}
}
