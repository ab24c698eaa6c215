package main

import (
	"fmt"
	"net/http"
	"time"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/test/internal/harness"
)

const (
	gangRounds = 3
	jobSize    = 8
	podSpec    = `{"schedulerName":%q,"restartPolicy":"Never",` +
		`"containers":[{"name":"main","image":"main","resources":{"requests":` + requests + `}}]}`
)

// gangField is a cluster with berth and the Job controller, and without the guard, which would slow the stock
// scheduler.
type gangField struct {
	*harness.Cluster
	*fleet
	replica *client
	bound   *tally
	made    int
}

func newGangField(t harness.T, nodes int) *gangField {
	f := &gangField{Cluster: harness.StartCluster(t, harness.ClusterOptions{})}
	f.replica = newClient(t, f.InstallBerth(t, harness.InstallOptions{}).Replicas[0].Config)
	f.StartControllers(t, []string{"job"})
	f.fleet = newFleet(t, newClient(t, f.Admin.Config), coreAPI, nodes)
	f.replica.awaitCount(t, berthAPI.hostsPath, nodes)
	f.bound = watchCore(t, f.Admin.Config)
	return f
}

func (f *gangField) awaitBound(t harness.T) {
	if seen := f.bound.await(f.made); seen < f.made {
		t.Fatalf("%d of %d pods were seen to get a node", seen, f.made)
	}
}

// withGangScheduler gives run a gang scheduler that is frozen, with its caches full.
func (f *gangField) withGangScheduler(t harness.T, preflight bool, run func(*harness.Process)) {
	scheduler := f.StartGangScheduler(t, "--leader-elect=false", fmt.Sprint("--preflight=", preflight))
	defer scheduler.Kill()
	scheduler.Pause()
	run(scheduler.Process)
}

// placeJobs times a frozen scheduler from its release until core has bound the pods of so many new Jobs.
func (f *gangField) placeJobs(t harness.T, scheduler *harness.Process, name string, jobs int) time.Duration {
	first := f.made
	f.create(t, "/apis/batch/v1/namespaces/default/jobs", jobs, func(i int) []byte {
		return fmt.Appendf(nil, `{"metadata":{"name":"job-%d"},"spec":{"parallelism":%d,"template":{"spec":`+podSpec+`}}}`,
			first+i, jobSize, name)
	})
	f.made += jobs * jobSize
	f.awaitCount(t, f.podsPath, f.made)
	start := time.Now()
	scheduler.Resume()
	f.awaitBound(t)
	return time.Since(start)
}

// manyJobs compares the gang scheduler with a stock one that knows of no gangs. They take turns.
func (b *bench) manyJobs(t harness.T) {
	f, jobs := newGangField(t, b.hosts(500)), b.hosts(100)
	var stock time.Duration
	ganged := map[bool]time.Duration{}
	for round := range gangRounds {
		name := fmt.Sprint("stock-", round)
		scheduler := f.StartExampleScheduler(t, harness.SchedulerOptions{Name: name, Unthrottled: true})
		scheduler.Pause()
		stock += f.placeJobs(t, scheduler, name, jobs)
		scheduler.Kill()
		for _, preflight := range []bool{true, false} {
			f.withGangScheduler(t, preflight, func(p *harness.Process) {
				ganged[preflight] += f.placeJobs(t, p, "berth-gang", jobs)
			})
		}
	}
	const what = "100 Jobs of 8 pods, until bound: rate against a stock scheduler"
	b.atLeast(what, stock.Seconds()/ganged[true].Seconds(), 1)
	b.atLeast(what+", without preflight", stock.Seconds()/ganged[false].Seconds(), 1)
}

// commitGang times a frozen gang scheduler from its release until berth has the record of a new gang's pod.
func (f *gangField) commitGang(t harness.T, scheduler *harness.Process, size int) time.Duration {
	gang := fmt.Sprint("gang-", f.made)
	f.create(t, f.podsPath, size, func(i int) []byte {
		return fmt.Appendf(nil, `{"metadata":{"name":"%s-%d","labels":{"berth.dev/gang":%q},`+
			`"annotations":{"berth.dev/gang-size":"%d"}},"spec":`+podSpec+`}`, gang, i, gang, size, "berth-gang")
	})
	f.made += size
	start := time.Now()
	scheduler.Resume()
	for ; ; time.Sleep(5 * time.Millisecond) {
		_, err := f.replica.do(http.MethodGet, berthAPI.podsPath+"/"+gang+"-0", nil)
		if err == nil {
			break
		}
		if time.Since(start) > harness.Patience {
			t.Fatalf("the gang was not committed: %v", err)
		}
	}
	defer f.awaitBound(t)
	return time.Since(start)
}

// largeGang compares choosing and committing the largest gang with core's binding as many pods in the same cluster.
func (b *bench) largeGang(t harness.T) {
	f, size := newGangField(t, b.hosts(5000)), min(b.count(berth.MaxBindingSetSize), berth.MaxBindingSetSize)
	var core time.Duration
	ganged := map[bool]time.Duration{}
	for round := range gangRounds {
		p := f.pending(t, fmt.Sprint("plain-", round), size)
		start := time.Now()
		drive(t, manyClients, 0, size, func(_, i int) error { return p.bind(p.client, i) })
		core, f.made = core+time.Since(start), f.made+size
		for _, preflight := range []bool{true, false} {
			f.withGangScheduler(t, preflight, func(p *harness.Process) { ganged[preflight] += f.commitGang(t, p, size) })
		}
	}
	const what = "A gang of 1,024 on 5,000 nodes, until committed: time against core's binding them"
	b.below(what, ganged[true].Seconds()/core.Seconds(), 1)
	b.below(what+", without preflight", ganged[false].Seconds()/core.Seconds(), 1)
}
