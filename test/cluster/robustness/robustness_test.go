// Package robustness_test checks berth's promises for real pods, behind a real kube-apiserver and under faults.
package robustness_test

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"berth.dev/berth/test/cluster/robustness/internal/interpose"
	"berth.dev/berth/test/cluster/robustness/internal/traffic"
	"berth.dev/berth/test/cluster/robustness/internal/witness"
	"berth.dev/berth/test/internal/harness"
)

var (
	seed = flag.Uint64("seed", 1, "the seed of the traffic and the faults; 0 draws one")
	long = flag.Bool("long", false, "play every fault for longer, and wait for reservations to expire")
	soak = flag.Duration("soak", 0, "as -long, and then go on with drawn faults for this long")
)

const (
	replicaCount = 3
	// extraRounds bounds the traffic after the faults, for the kinds that have been too rare.
	extraRounds = 30
)

// run is a control plane with the strict guard, and the traffic on it.
type run struct {
	*harness.Cluster
	replicas []*harness.Berth
	proxies  []*interpose.Proxy
	webhook  *interpose.Webhook
	witness  *witness.Witness
	traffic  *traffic.Traffic
	random   *rand.Rand
}

func start(t *testing.T) *run {
	r := &run{Cluster: harness.StartCluster(t, harness.ClusterOptions{}), random: rand.New(rand.NewPCG(*seed, 0))}
	r.witness = witness.Start(t, r.Etcd.Client(t))
	traffic.Prepare(t, r.Cluster)
	// Over HTTP/2 the aggregator would send all its calls, the guard's among them, to one replica.
	options := harness.InstallOptions{Replicas: replicaCount, Etcd: r.Etcd, Flags: []string{"--disable-http2-serving"}}
	for i := range replicaCount {
		r.proxies = append(r.proxies, interpose.StartProxy(t, r.Cluster))
		options.ThroughEach = append(options.ThroughEach, r.proxies[i].URL)
	}
	r.Admin.Kubectl(t, "apply", "--validate=false", "-k", harness.Path(t, "artifacts/preemption"))
	r.replicas = r.InstallBerth(t, options).Replicas
	r.webhook = interpose.StartWebhook(t, r.Cluster)
	r.InstallGuard(t, "strict")
	t.Cleanup(func() {
		if t.Failed() {
			r.leaveEvidence(t)
		}
	})
	r.traffic = traffic.Start(t, r.Cluster, r.replicas, r.witness, *seed)
	return r
}

func (r *run) leaveEvidence(t *testing.T) {
	dir, err := os.MkdirTemp("", "berth-cluster-run-")
	harness.Must(t, err)
	history, err := os.ReadFile(r.witness.File)
	files := map[string]string{"history.jsonl": string(history), "kube-apiserver.log": r.APIServer.Log()}
	for i, replica := range r.replicas {
		files[fmt.Sprintf("berth-%d.log", i)] = replica.Log()
	}
	for name, content := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	harness.Must(t, err)
	t.Logf("The history and the logs of -seed=%d are in %s\n%s", *seed, dir, r.witness.Tally())
}

// need is a count that must grow by so much.
type need struct {
	what  string
	count func() int
	more  int
}

func (r *run) tallied(what string, more int) need {
	if *long {
		more *= 2
	}
	return need{what, func() int { return r.witness.Count(what) }, more}
}

// await waits until each count has grown as it must, and says by how much they did. On a slow machine it waits for as
// long as the count keeps growing.
func (r *run) await(t *testing.T, needs ...need) {
	t.Helper()
	before := make([]int, len(needs))
	for i, n := range needs {
		before[i] = n.count()
	}
	for i, n := range needs {
		for seen := n.count(); seen-before[i] < n.more; seen = n.count() {
			r.witness.Await(t, n.what, func() error {
				return unless(n.count() > seen, fmt.Sprintf("only %d of %d were seen", seen-before[i], n.more))
			})
		}
	}
	for i, n := range needs {
		t.Logf("%s: %d", n.what, n.count()-before[i])
	}
}

func TestPromisesHoldForRealPods(t *testing.T) {
	if *seed == 0 {
		*seed = rand.Uint64()
	}
	*long = *long || *soak > 0
	t.Logf("-seed=%d", *seed)
	r := start(t)
	// A fault that failed may have left the control plane broken, so it is the last.
	play := func(f fault) {
		if !t.Run(f.name, func(t *testing.T) { f.play(r, t) }) {
			t.FailNow()
		}
	}
	for _, f := range faults {
		if f.short || *long {
			play(f)
		}
	}
	for end := time.Now().Add(*soak); time.Now().Before(end); {
		play(faults[r.random.IntN(len(faults))])
	}
	for i := 0; i < extraRounds && r.witness.Enough() != nil; i++ {
		r.await(t, r.tallied("answers", 200))
	}
	harness.Must(t, r.witness.Enough())
	r.traffic.Stop()
	r.witness.CheckAnswers(t)
	r.traffic.Settle(t, !*long)
	r.witness.CheckAnswers(t)
	t.Log(r.witness.Tally())
	fmt.Printf("%s: checked %d answers\n", t.Name(), r.witness.Count("answers"))
}
