package e2e_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/informers"
	"berth.dev/berth/test/internal/harness"
)

func TestARefusedGangReportsEveryEntryAndBindsNone(t *testing.T) {
	f := newFixture(t)
	f.add(f.aHost("h", "3"), f.aHost("tainted", "2", api.Taint{Key: "k", Effect: api.TaintEffectNoSchedule}),
		aPod("a", "2"), aPod("b", "2"))
	f.equal("two bad entries", causes(f.tryAdd(f.aSet("s", "a", "h", "b", "tainted", "gone", "h"))),
		[]string{"bindings[1] UntoleratedTaint", "bindings[2] PodNotFound"})
	together := f.aSet("s", "a", "h", "b", "h")
	f.equal("too much together", causes(f.tryAdd(together)), []string{"bindings[1] InsufficientResource"})
	f.equal("phases", []api.PodPhase{f.pod("a").Status.Phase, f.pod("b").Status.Phase},
		[]api.PodPhase{api.PodPending, api.PodPending})

	together.Mode = api.ModeIndependent
	reply, err := f.BindingSets(f.ns).Create(f.ctx, together, create)
	harness.Must(t, err)
	first, second := reply.Bindings[0].Status, reply.Bindings[1].Status
	f.equal("independent", []any{first.Result, second.Result, second.Causes[0].Type},
		[]any{api.ResultBound, api.ResultRefused, api.CauseInsufficientResource})
}

func TestOfTwoOverlappingGangsExactlyOneLands(t *testing.T) {
	f := newFixture(t)
	const rounds, size = 12, 4
	for round := range rounds {
		// The gangs share one host, which has room for one pod.
		host := func(i int) string { return fmt.Sprintf("%d-%d", round, i) }
		f.each(2*size-1, func(i int) error { return f.tryAdd(f.aHost(host(i), "1")) })
		var gangs [2][]string
		for i := range 2 * size {
			name := fmt.Sprintf("p%d-%d", round, i)
			f.add(aPod(name, "1"))
			gangs[i/size] = append(gangs[i/size], name, host(i-i/size))
		}
		var errs [2]error
		f.each(2, func(i int) error {
			_, errs[i] = f.via(i).BindingSets(f.ns).Create(f.ctx, f.aSet(fmt.Sprintf("g%d-%d", round, i), gangs[i]...), create)
			return nil
		})
		if (errs[0] == nil) == (errs[1] == nil) || !apierrors.IsConflict(errs[0]) && !apierrors.IsConflict(errs[1]) {
			t.Fatalf("round %d: want one success and one conflict, got %v", round, errs)
		}
	}
	landed := map[string]int{}
	for _, pod := range f.boundPods() {
		landed[pod.Status.BindingSet]++
	}
	f.equal("gangs landed", len(landed), rounds)
	for gang, count := range landed {
		f.equal("pods of "+gang, count, size)
	}
}

// aGang makes a pod and a host for each entry and, if asked, a claim that waits for the host and a member for it.
func (f *fixture) aGang(size int, withClaims bool) *api.BindingSet {
	f.t.Helper()
	if withClaims {
		f.addPool(api.PoolSpec{BindingMode: api.BindWaitForHost})
	}
	var pairs []string
	var objects []any
	for i := range size {
		name := fmt.Sprint("w", i)
		pod := aPod(name, "1")
		if withClaims {
			pod.Spec.Claims = []string{name}
			objects = append(objects, f.aMember(name), f.aClaim(name))
		}
		pairs, objects = append(pairs, name, name), append(objects, pod, f.aHost(name, "1"))
	}
	f.each(len(objects), func(i int) error { return f.tryAdd(objects[i]) })
	return f.aSet("gang", pairs...)
}

// transactionOf returns the etcd revision behind a resource version.
func transactionOf(version string) uint64 {
	number, _ := strconv.ParseUint(version, 10, 64)
	return number >> 12
}

func TestTheLargestGangIsSeenWholeOrNotAtAll(t *testing.T) {
	f := newFixture(t)
	const size = api.MaxBindingSetSize
	set := f.aGang(size, false)
	for i := range set.Bindings {
		set.Bindings[i].Annotations = map[string]string{"example.com/task": strings.Repeat("t", 256)}
	}
	factory := informers.NewSharedInformerFactoryWithOptions(f.clients[1], 0, informers.WithNamespace(f.ns))
	informer := factory.Berth().V1alpha1().Pods().Informer()
	factory.Start(f.ctx.Done())
	cache.WaitForCacheSync(f.ctx.Done(), informer.HasSynced)

	var listers errgroup.Group
	for i := range f.clients {
		listers.Go(func() error { return untilWhole(size, func() (int, error) { return f.listBound(i, "") }) })
		listers.Go(func() error { return untilWhole(size, func() (int, error) { return f.listBound(i, "0") }) })
		listers.Go(func() error { return untilWhole(size, func() (int, error) { return f.streamBound(i) }) })
	}
	before, err := f.Pods(f.ns).List(f.ctx, metav1.ListOptions{Limit: 1})
	harness.Must(t, err)
	f.add(set)
	harness.Must(t, listers.Wait())

	versions := f.follow(before.ResourceVersion, size)
	f.equal("distinct versions", sets.New(versions...).Len(), size)
	f.equal("transaction of the last pod", transactionOf(versions[size-1]), transactionOf(versions[0]))
	for _, seen := range []int{1, 2, size / 2, size - 1} {
		f.equal(fmt.Sprint("the rest after ", seen), f.follow(versions[seen-1], size-seen), versions[seen:])
	}
	f.await("the informer to converge", size, func() any {
		bound := 0
		for _, pod := range informer.GetStore().List() {
			if pod.(*api.Pod).Status.Phase == api.PodBound {
				bound++
			}
		}
		return bound
	})
}

// untilWhole counts again and again while the count is zero, and then wants all.
func untilWhole(size int, count func() (int, error)) error {
	for {
		bound, err := count()
		if err != nil || bound == size {
			return err
		}
		if bound != 0 {
			return fmt.Errorf("a list shows %d of the gang's %d pods", bound, size)
		}
	}
}

func (f *fixture) listBound(replica int, version string) (int, error) {
	list, err := f.via(replica).Pods(f.ns).List(f.ctx,
		metav1.ListOptions{ResourceVersion: version, FieldSelector: "status.phase=Bound"})
	if err != nil {
		return 0, err
	}
	return len(list.Items), nil
}

func (f *fixture) streamBound(replica int) (int, error) {
	stream, err := f.via(replica).Pods(f.ns).Watch(f.ctx, metav1.ListOptions{
		FieldSelector: "status.phase=Bound", AllowWatchBookmarks: true,
		SendInitialEvents: new(true), ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan,
	})
	if err != nil {
		return 0, err
	}
	defer stream.Stop()
	bound := 0
	for event := range stream.ResultChan() {
		if event.Type == watch.Added {
			bound++
		} else if pod, ok := event.Object.(*api.Pod); ok && pod.Annotations[metav1.InitialEventsAnnotationKey] == "true" {
			return bound, nil
		}
	}
	// A list that was cut off before its end says nothing.
	return 0, nil
}

// follow returns the versions of the next count changes to pods.
// It resumes if the server drops it, as any watcher must.
func (f *fixture) follow(version string, count int) []string {
	f.t.Helper()
	var versions []string
	for len(versions) < count {
		stream, err := f.via(count).Pods(f.ns).Watch(f.ctx, metav1.ListOptions{ResourceVersion: version})
		harness.Must(f.t, err)
		for event := range stream.ResultChan() {
			pod, ok := event.Object.(*api.Pod)
			if !ok {
				f.t.Fatalf("watching from %s: %v", version, event.Object)
			}
			version = pod.ResourceVersion
			if versions = append(versions, version); len(versions) == count {
				break
			}
		}
		stream.Stop()
	}
	return versions
}

func TestTheLargestGangWithClaimsCommitsOnTheEmbeddedEtcd(t *testing.T) {
	f := newFixture(t, harness.StartBerth(t, harness.BerthOptions{}))
	reply, err := f.BindingSets(f.ns).Create(f.ctx, f.aGang(api.MaxBindingSetSize, true), create)
	harness.Must(t, err)
	claims, err := f.Claims(f.ns).List(f.ctx, metav1.ListOptions{FieldSelector: "status.phase=Bound"})
	harness.Must(t, err)
	transactions, members := sets.New[uint64](), sets.New[string]()
	for _, claim := range claims.Items {
		transactions.Insert(transactionOf(claim.ResourceVersion))
	}
	for _, entry := range reply.Bindings {
		transactions.Insert(transactionOf(entry.Status.PodResourceVersion))
		members.Insert(entry.Status.StaticBindings[0].Member)
	}
	f.equal("claims, members and transactions", []int{len(claims.Items), members.Len(), transactions.Len()},
		[]int{api.MaxBindingSetSize, api.MaxBindingSetSize, 1})
}

func TestAnEtcdWithDefaultLimitsTakesSixteenAndNamesItsFlag(t *testing.T) {
	etcd := harness.StartEtcd(t, harness.EtcdOptions{DefaultLimits: true})
	f := newFixture(t, harness.StartBerth(t, harness.BerthOptions{Etcd: etcd}))
	set := f.aGang(64, true)
	refuse := func(flag string) {
		t.Helper()
		err := f.tryAdd(set)
		f.equal("is 413", apierrors.IsRequestEntityTooLargeError(err), true)
		f.contains(fmt.Sprint(err), flag)
		f.equal("bound", len(f.boundPods()), 0)
	}
	refuse("--max-txn-ops")

	set.Bindings = set.Bindings[:16]
	for i := range set.Bindings {
		set.Bindings[i].Annotations = map[string]string{"large": strings.Repeat("x", 200<<10)}
	}
	refuse("--max-request-bytes")

	for i := range set.Bindings {
		set.Bindings[i].Annotations = nil
	}
	f.add(set)
	f.equal("bound", len(f.boundPods()), 16)
}

func TestAGangIsNotRefusedForItsFirstPodsChoice(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{BindingMode: api.BindWaitForHost})
	local := f.aMember("local")
	local.Spec.Host = f.own("g")
	f.add(f.aMember("anywhere"), local, f.aClaim("x"), f.aClaim("y"), f.aHost("g", "1"), f.aHost("h", "1"),
		aPod("a", "1", "x"), aPod("b", "1", "y"))
	for _, options := range []metav1.CreateOptions{dryRun, create} {
		reply, err := f.BindingSets(f.ns).Create(f.ctx, f.aSet("s", "a", "g", "b", "h"), options)
		harness.Must(t, err)
		f.equal("first entry", reply.Bindings[0].Status.StaticBindings, []api.ClaimBinding{{Claim: "x", Member: local.Name}})
	}
	_, byMembers := f.holdings()
	f.equal("members", byMembers, map[string]string{"x": local.Name, "y": f.own("anywhere")})
}
