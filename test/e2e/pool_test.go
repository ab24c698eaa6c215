package e2e_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

func (f *fixture) poolStatus() api.PoolStatus {
	f.t.Helper()
	pool, err := f.Pools().Get(f.ctx, f.ns, get)
	harness.Must(f.t, err)
	return pool.Status
}

func TestADeleteIsDoneWhenItIsAnswered(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{ReclaimPolicy: api.ReclaimReuse})
	f.add(f.aMember("m"))
	claim := f.aClaim("c")
	claim.Spec.WhenEmpty = api.WhenEmptyRefuse
	for i := range 20 {
		f.must(f.via(i).Claims(f.ns).Create(f.ctx, claim, create))
		harness.Must(t, f.via(i).Claims(f.ns).Delete(f.ctx, "c", metav1.DeleteOptions{}))
	}
	for _, path := range []string{"members/NS-m", "pools/NS"} {
		f.equal("warnings", f.send("DELETE", path, "", "").warnings, "")
		f.expect(f.send("GET", path, "", ""), 404)
	}
}

func TestADeleteThatMustWaitSaysForWhat(t *testing.T) {
	f := newFixture(t)
	f.addPool(api.PoolSpec{})
	f.add(f.aMember("m"), f.aClaim("c"), f.aHost("h", "1"), aPod("p", "1", "c"), f.aBinding("p", "h"))
	f.expect(f.send("DELETE", "namespaces/NS/claims/c", "", ""), 200, "until the live pods that use it end")
	f.expect(f.send("DELETE", "members/NS-m", "", ""), 200, "until claim NS/c releases it")
	f.expect(f.send("DELETE", "pools/NS", "", ""), 200, "until its members are deleted")
	f.equal("assignment", f.assignment(), f.expand("Bound NS-m, held by c"))
	f.expect(f.send("PATCH", "namespaces/NS/pods/p/status", mergePatch, `{"status":{"phase":"Succeeded"}}`), 200)
	f.await("the pool to go", 404, func() any { return f.send("GET", "pools/NS", "", "").code })
	f.equal("assignment", f.assignment(), "no claim, no member")
}

func TestBulkyObjectsDoNotStopAPoolOnAnEtcdWithDefaultLimits(t *testing.T) {
	etcd := harness.StartEtcd(t, harness.EtcdOptions{DefaultLimits: true})
	f := newFixture(t, harness.StartBerth(t, harness.BerthOptions{Etcd: etcd}))
	const count = 12
	bulky := map[string]string{"notes": strings.Repeat("x", 200<<10)}
	f.addPool(api.PoolSpec{
		BindingMode: api.BindWaitForHost, Size: new(int32(count)), Template: api.MemberTemplate{Annotations: bulky},
	})
	f.await("the pool to fill", int32(count), func() any { return f.poolStatus().Installing })

	f.each(count, func(i int) error { return f.tryAdd(f.aMember(fmt.Sprint(i))) })
	f.each(count, func(i int) error {
		claim := f.aClaim(fmt.Sprint("c", i))
		claim.Annotations = bulky
		return f.tryAdd(claim)
	})
	f.expect(f.send("PATCH", "pools/NS", mergePatch, `{"spec":{"bindingMode":"Immediate"}}`), 200)
	f.await("the queue to be served", int32(count), func() any { return f.poolStatus().Claimed })
}

func TestAnIdleServerWritesNothing(t *testing.T) {
	etcd := harness.StartEtcd(t, harness.EtcdOptions{})
	f := newFixture(t, harness.StartBerth(t, harness.BerthOptions{Etcd: etcd}),
		harness.StartBerth(t, harness.BerthOptions{Etcd: etcd}))
	f.addPool(api.PoolSpec{MaxSize: new(int32(2))})
	leased := f.aClaim("leased")
	leased.Spec.LeaseDuration = &metav1.Duration{Duration: time.Hour}
	f.add(f.aMember("m"), leased, f.aClaim("waiting"), f.aHost("h", "1"), aPod("p", "0.5", "leased"), f.aBinding("p", "h"))
	f.expect(f.send("PATCH", "pools/NS", mergePatch, `{"spec":{"size":3}}`), 200)
	f.kubectl("", "wait", "bhost/NS-h", "--for=jsonpath={.status.allocated.cpu}=500m", "--timeout=100s")
	f.await("the pool's status", []int32{1, 1, 1}, func() any {
		status := f.poolStatus()
		return []int32{status.Installing, status.Claimed, status.Waiting}
	})
	versions := func() string {
		return f.kubectl("", "get", "berth", "-o", "jsonpath={.items[*].metadata.resourceVersion}")
	}
	before := versions()
	f.equal("exit code", f.servers[0].Stop(t), 0)
	f.servers[0].Start(t)

	client := f.etcdClient(etcd)
	revision := func() int64 {
		reply, err := client.Get(f.ctx, "none")
		harness.Must(t, err)
		return reply.Header.Revision
	}
	f.await("no writes, once the replicas have told each other their uptimes", int64(0), func() any {
		idleFrom := revision()
		time.Sleep(3 * time.Second) // Two periods of the slowest loop that runs by the clock.
		return revision() - idleFrom
	})
	f.equal("versions", versions(), before)
}
