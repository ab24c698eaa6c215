package main

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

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
		"etcd included", lasts, thousands(int(cycles.Load()))), memoryMiB(server.Process, anonymous), 400)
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

// realPods measures what an operator must size for: each pod has passed the guard, so berth has its record too.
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
	f.create(t, f.podsPath, count, func(i int) []byte { return fmt.Appendf(nil, pod, i, i/10, f.hostOf(i)) })
	own.awaitCount(t, berthAPI.podsPath, count)
	what := fmt.Sprintf("%s real pods on %s nodes, under the guard: ", thousands(count), thousands(f.hosts))
	b.note(what+"berth's peak resident memory", mebibytes(memoryMiB(replica.Process, peakResident)))
	b.note(what+"that of berth's etcd", mebibytes(memoryMiB(installed.Etcd.Members[0].Process, peakResident)))
	b.profile(t, load{id: "real", profiled: own})()
	restart(t, replica)
	b.note(what+"berth's, through a restart", mebibytes(memoryMiB(replica.Process, peakResident)))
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
