// Package robustness_test checks berth's promises while its processes, its network and its etcd fail.
package robustness_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/client-go/rest"

	"berth.dev/berth/pkg/client/clientset"
	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/robustness/internal/history"
	"berth.dev/berth/test/robustness/internal/network"
	"berth.dev/berth/test/robustness/internal/traffic"
)

var (
	seed  = flag.Uint64("seed", 1, "the seed of the traffic and the faults; 0 draws one")
	soak  = flag.Duration("soak", 0, "after one round of each fault, go on for this long with rounds of several")
	saved = flag.String("history", "", "check the history in this file, which a failed round left, and play none")
)

const (
	replicaCount = 3
	quotaBytes   = 48 << 20
)

// site is three replicas, each with a path of its own to three etcd members.
type site struct {
	etcd     *harness.Etcd
	direct   *clientv3.Client
	replicas []*harness.Berth
	paths    []*network.Path
	clients  []rest.Interface
}

// startSite runs the given program of berth, or without one today's.
func startSite(t *testing.T, program string) *site {
	s := &site{
		etcd: harness.StartEtcd(t,
			harness.EtcdOptions{Members: 3, Flags: []string{fmt.Sprint("--quota-backend-bytes=", quotaBytes)}}),
	}
	s.direct = s.etcd.Client(t)
	for range replicaCount {
		path := network.NewPath(t, s.etcd)
		// The test does the compacting, so that its own record of etcd has no gap.
		replica := harness.NewBerth(t,
			harness.BerthOptions{Program: program, Flags: []string{path.Flag, "--etcd-compaction-interval=0"}})
		replica.Launch(t)
		s.paths, s.replicas = append(s.paths, path), append(s.replicas, replica)
	}
	for _, replica := range s.replicas {
		replica.WaitReady(t)
		s.clients = append(s.clients, clientset.NewForConfigOrDie(replica.Config).BerthV1alpha1().RESTClient())
	}
	return s
}

// call repeats a call to etcd until it succeeds.
func call(t *testing.T, what string, do func(context.Context) error) {
	t.Helper()
	harness.Eventually(t, what, func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 15*time.Second)
		defer cancel()
		return do(ctx)
	})
}

func (s *site) compact(t *testing.T, revision int64) {
	t.Helper()
	call(t, "compaction", func(ctx context.Context) error {
		if _, err := s.direct.Compact(ctx, revision, clientv3.WithCompactPhysical()); !errors.Is(err, rpctypes.ErrCompacted) {
			return err
		}
		return nil
	})
}

// round is traffic in fresh worlds, with faults in the middle.
type round struct {
	*site
	run    *traffic.Run
	random *rand.Rand
}

func (s *site) play(t *testing.T, number int, faults ...fault) history.Tally {
	random := rand.New(rand.NewPCG(*seed, uint64(number)))
	r := &round{
		site: s, random: random, run: traffic.Start(t, fmt.Sprint("r", number), random.Uint64(), s.clients, s.direct),
	}
	evidence := filepath.Join(os.TempDir(), fmt.Sprintf("berth-robustness-%d-%d", *seed, os.Getpid()))
	// Before the traffic's own cleanup, which waits for calls that a failed fault may have left hanging.
	t.Cleanup(func() {
		for i, path := range s.paths {
			path.Intercept(nil)
			path.BreakWatches()
			s.replicas[i].Resume()
		}
		if t.Failed() {
			r.leaveEvidence(t, evidence)
		}
	})
	r.run.Progress(t, 40, everyReplica...)
	s.compact(t, r.run.CatchUp(t)) // Or earlier rounds would fill the quota.
	for _, f := range faults {
		if f.resetsCaches {
			r.run.AllowExpiry()
		}
		t.Logf("%s: %s", f.name, f.inject(t, r))
		r.run.Progress(t, 60, everyReplica...)
	}
	recorded := r.run.Finish(t)
	harness.Must(t, recorded.Check(harness.Patience, evidence))
	tally := recorded.Tally()
	for _, f := range faults {
		tally["fault "+f.name]++
	}
	return tally
}

func (r *round) leaveEvidence(t *testing.T, dir string) {
	file := filepath.Join(dir, "history.json")
	errs := []error{os.MkdirAll(dir, 0o700), r.run.Save(file)}
	for i, replica := range r.replicas {
		errs = append(errs, os.WriteFile(filepath.Join(dir, fmt.Sprintf("berth-%d.log", i)), []byte(replica.Log()), 0o600))
	}
	for _, member := range r.etcd.Members {
		errs = append(errs, os.WriteFile(filepath.Join(dir, member.Name+".log"), []byte(member.Log()), 0o600))
	}
	harness.Must(t, errors.Join(errs...))
	t.Logf("The history and the logs are in %s\n"+
		"To play the same rounds again:\n\tgo test ./test/robustness -v -count=1 -timeout=0 -seed=%d -soak=%v\n"+
		"To check this history again:\n\tgo test ./test/robustness -v -count=1 -history=%s", dir, *seed, *soak, file)
}

func TestPromisesHoldUnderFaults(t *testing.T) {
	if *saved != "" {
		recorded, err := history.Load(*saved)
		harness.Must(t, err)
		harness.Must(t, recorded.Check(harness.Patience, filepath.Dir(*saved)))
		return
	}
	if *seed == 0 {
		*seed = rand.Uint64()
	}
	t.Logf("-seed=%d", *seed)
	s, total := startSite(t, ""), history.Tally{}
	// A failed round may leave the site broken, so it is the last.
	play := func(name string, faults ...fault) {
		total["rounds"]++
		if !t.Run(name, func(t *testing.T) { total.Add(s.play(t, total["rounds"], faults...)) }) {
			t.FailNow()
		}
	}
	for _, f := range faults {
		play(f.name, f)
	}
	random := rand.New(rand.NewPCG(*seed, 0))
	draw := func() fault { return faults[random.IntN(len(faults))] }
	for end := time.Now().Add(*soak); time.Now().Before(end); {
		play("mixed", draw(), draw(), draw())
	}
	t.Log(total)
}
