package e2e_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

func TestAHostsStatusIsStoredOnlyForItsReaders(t *testing.T) {
	etcd := harness.StartEtcd(t, harness.EtcdOptions{})
	f := newFixture(t, harness.StartBerth(t, harness.BerthOptions{Etcd: etcd}))
	f.add(f.aHost("h", "9"), aPod("a", "1"), aPod("b", "1"))
	writes := func() any {
		stored, err := etcd.Client(t).Get(f.ctx, "/berth/objects/hosts/"+f.own("h"))
		harness.Must(t, err)
		return stored.Kvs[0].Version
	}
	hosts := api.SchemeGroupVersion.WithResource("hosts")
	collector, err := metadata.NewForConfigOrDie(f.servers[0].Config).Resource(hosts).Watch(f.ctx, metav1.ListOptions{})
	harness.Must(t, err)
	defer collector.Stop()

	f.must(f.via(0).Bindings(f.ns).Create(f.ctx, f.aBinding("a", "h"), metav1.CreateOptions{}))
	time.Sleep(2 * time.Second) // By then a status that is kept up must have been stored.
	f.equal("the writes of a host that nobody reads", writes(), int64(1))
	host, err := f.via(0).Hosts().Get(f.ctx, f.own("h"), metav1.GetOptions{})
	harness.Must(t, err)
	f.equal("the first read", host.Status.Allocated.Cpu().String(), "1")

	changes, err := f.via(0).Hosts().Watch(f.ctx,
		metav1.ListOptions{ResourceVersion: host.ResourceVersion, TimeoutSeconds: new(int64(60))})
	harness.Must(t, err)
	defer changes.Stop()
	f.must(f.via(0).Bindings(f.ns).Create(f.ctx, f.aBinding("b", "h"), metav1.CreateOptions{}))
	host, _ = (<-changes.ResultChan()).Object.(*api.Host)
	f.equal("what a watch shows", host.Status.Allocated.Cpu().String(), "2")
}
