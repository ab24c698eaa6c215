package main

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"berth.dev/berth/test/internal/harness"
)

const (
	churnTime = 10 * time.Minute
	// churners each have at most one pod and one claim at a time.
	churners = 10
)

// churn makes and deletes pods and claims as fast as it can, so that all the memory is for what has gone.
func (b *bench) churn(t harness.T) {
	server := harness.StartBerth(t, harness.BerthOptions{})
	c := newClient(t, server.Config)
	p := pods{fleet: newFleet(t, c, berthAPI, churners), prefix: "pod"}
	harness.Must(t, c.post(berthRoot+"/pools", []byte(`{"apiVersion":"berth.dev/v1alpha1","kind":"Pool",`+
		`"metadata":{"name":"bench"},"spec":{"namespaces":["*"],"reclaimPolicy":"Reuse"}}`)))
	// A member may still be on its way back when its claimant asks again.
	c.create(t, berthRoot+"/members", 10*churners, func(i int) []byte { return fmt.Appendf(nil, memberJSON, i) })
	var cycles atomic.Int64
	var running sync.WaitGroup
	errs, lasts := make([]error, churners), time.Duration(float64(churnTime)*b.scale)
	for client, end := 0, time.Now().Add(lasts); client < churners; client++ {
		running.Go(func() {
			for errs[client] == nil && time.Now().Before(end) {
				errs[client] = p.cycle(int(cycles.Add(1)))
			}
		})
	}
	running.Wait()
	for _, err := range errs {
		harness.Must(t, err)
	}
	b.memoryAtMost(fmt.Sprintf("After %v of churn, %s pods and as many claims: memory that is not file-backed, "+
		"etcd included", lasts, thousands(int(cycles.Load()))), memoryMiB(server.Process, anonymous), 450)
	b.profile(t, load{id: "churn", profiled: c})()
}

// cycle takes one pod and one claim through their lives.
func (p pods) cycle(i int) error {
	if err := p.post(p.podsPath, fmt.Appendf(nil, p.pod, p.name(i))); err != nil {
		return err
	}
	if err := p.bind(p.client, i); err != nil {
		return err
	}
	if err := claim(p.client, i); err != nil {
		return err
	}
	for _, path := range []string{p.podsPath + "/" + p.name(i), fmt.Sprint(berthNamespace, "/claims/claim-", i)} {
		if _, err := p.do(http.MethodDelete, path, nil); err != nil {
			return err
		}
	}
	return nil
}

// realPods measures what an operator must size for: each pod has passed the guard.
func (b *bench) realPods(t harness.T) {
	const pod = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":"pod-%d","labels":{"app":"app-%d",` +
		`"pod-template-hash":"5d8f7c9b64"}},"spec":{"nodeName":%q,"containers":[{"name":"main","image":"main",` +
		`"resources":{"requests":` + requests + `}}]}}`
	cluster := harness.StartCluster(t, harness.ClusterOptions{})
	installed := cluster.InstallBerth(t, harness.InstallOptions{})
	replica, count := installed.Replicas[0], b.count(150000)
	own := newClient(t, replica.Config)
	f := newFleet(t, newClient(t, cluster.Admin.Config), coreAPI, b.hosts(5000))
	own.awaitCount(t, berthAPI.hostsPath, f.hosts)
	cluster.InstallGuard(t, "strict")
	etcd, scheduler := installed.Etcd, cluster.StartExampleScheduler(t, harness.SchedulerOptions{Name: "bystander"})
	before := writesOf(t, etcd)
	f.create(t, f.podsPath, count, func(i int) []byte { return fmt.Appendf(nil, pod, i, i/10, f.hostOf(i)) })
	store := etcd.Client(t)
	harness.Eventually(t, "berth to store nothing for the pods", func() error {
		for _, resource := range []string{"reservations", "pods"} {
			stored, err := store.Get(context.Background(), "/berth/objects/"+resource+"/default/", clientv3.WithPrefix(),
				clientv3.WithCountOnly())
			if harness.Must(t, err); stored.Count > 0 {
				return fmt.Errorf("%d %s are left", stored.Count, resource)
			}
		}
		return nil
	})
	what := fmt.Sprintf("%s cluster pods on %s nodes, under the guard: ", thousands(count), thousands(f.hosts))
	b.note(what+"keys written or deleted for each pod, of which none is left",
		fmt.Sprintf("%.2f", (writesOf(t, etcd)-before)/float64(count)))
	b.memoryAtMost(what+"berth's peak resident memory", memoryMiB(replica.Process, peakResident), 900)
	b.note(what+"that of a kube-scheduler that watches them", mebibytes(memoryMiB(scheduler, peakResident)))
	b.memoryAtMost(what+"that of berth's etcd", memoryMiB(etcd.Members[0].Process, peakResident), 200)
	b.profile(t, load{id: "real", profiled: own})()
	restart(t, replica)
	b.note(what+"berth's, through a restart", mebibytes(memoryMiB(replica.Process, peakResident)))
}

var etcdWrites = regexp.MustCompile(`(?m)^etcd_mvcc_(?:put|delete)_total (.*)$`)

func writesOf(t harness.T, etcd *harness.Etcd) (writes float64) {
	metrics, err := (&client{host: etcd.Members[0].URL, http: http.DefaultClient}).do(http.MethodGet, "/metrics", nil)
	harness.Must(t, err)
	for _, found := range etcdWrites.FindAllSubmatch(metrics, -1) {
		count, err := strconv.ParseFloat(string(found[1]), 64)
		harness.Must(t, err)
		writes += count
	}
	return writes
}

// restart returns how long a server takes from its start until it is ready.
func restart(t harness.T, server *harness.Berth) time.Duration {
	const limit = 10 * time.Minute
	server.Stop(t)
	start := time.Now()
	server.Launch(t)
	for harness.Probe(server.Config, "/readyz") != nil {
		if time.Sleep(50 * time.Millisecond); !server.Running() || time.Since(start) > limit {
			t.Fatalf("berth did not come back:\n%s", server.Log())
		}
	}
	return time.Since(start)
}
