package robustness_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// fault goes on until it has been seen to happen, and is then undone.
type fault struct {
	name string
	// short is true of those that are played without -long.
	short bool
	play  func(*run, *testing.T)
}

// A kill may leave a reservation for a pod that is never created. It comes first, so that this ends during the others.
var faults = []fault{
	{"replica killed", true, (*run).killReplica},
	{"second webhook denies", true, (*run).denyWrites},
	{"second webhook stalls", true, (*run).stallWrites},
	{"pod watch lags", true, (*run).lagEachReplica},
	{"replies lost", true, (*run).loseReplies},
	{"every node watch lags", false, (*run).lagNodes},
	{"replica paused", false, (*run).pauseReplica},
	{"kube-apiserver restarted", false, (*run).restartAPIServer},
}

func counted(what string, counter *atomic.Int64, more int) need {
	return need{what, func() int { return int(counter.Load()) }, more}
}

func (r *run) acceptedBy(replica, more int) need {
	return counted(fmt.Sprint("bindings accepted by replica ", replica), &r.traffic.Door(replica).Accepted, more)
}

func isDelivery(request *http.Request) bool {
	return request.Method == http.MethodPost && path.Base(request.URL.Path) == "binding" &&
		!request.URL.Query().Has("dryRun")
}

// strikeInDelivery stops a replica that is sending a binding, and waits until the others have dealt with that record.
// The cluster gets the binding only when release is called, and only if the replica is still there.
func (r *run) strikeInDelivery(t *testing.T, replica int, strike func()) (release func()) {
	struck, released := make(chan string, 1), make(chan struct{})
	var chosen atomic.Bool
	end := r.proxies[replica].Intercept(func(w http.ResponseWriter, request *http.Request, forward http.Handler) {
		if isDelivery(request) && chosen.CompareAndSwap(false, true) {
			r.traffic.Door(replica).Closed.Store(true)
			strike()
			struck <- path.Base(path.Dir(request.URL.Path))
			<-released
		}
		forward.ServeHTTP(w, request)
	})
	release = sync.OnceFunc(func() {
		end()
		close(released)
	})
	t.Cleanup(release)
	r.witness.Await(t, "the replica to send a binding", func() error { return unless(len(struck) > 0, "it sent none") })
	pod := <-struck
	r.witness.CatchUp(t)
	r.witness.Await(t, "the others to settle the record of "+pod, func() error {
		record := r.witness.State().Records[pod]
		return unless(record == nil || !record.Undelivered(), fmt.Sprintf("it is %+v", record))
	})
	t.Logf("replica %d was stopped in the delivery of %s, and the others settled its record", replica, pod)
	return release
}

func unless(fine bool, problem string) error {
	if fine {
		return nil
	}
	return errors.New(problem)
}

func (r *run) killReplica(t *testing.T) {
	i := r.random.IntN(replicaCount)
	r.strikeInDelivery(t, i, r.replicas[i].Kill)()
	if code := r.replicas[i].Wait(t); code != -1 {
		t.Fatalf("the replica ended with the code %d, and not by a signal", code)
	}
	r.await(t, r.tallied("landings", 10))
	r.replicas[i].Start(t)
	r.traffic.Door(i).Closed.Store(false)
	r.await(t, r.acceptedBy(i, 3))
}

func (r *run) pauseReplica(t *testing.T) {
	i := r.random.IntN(replicaCount)
	t.Cleanup(r.replicas[i].Resume)
	release := r.strikeInDelivery(t, i, r.replicas[i].Pause)
	r.await(t, r.tallied("landings", 20))
	release()
	r.replicas[i].Resume()
	r.traffic.Door(i).Closed.Store(false)
	r.await(t, r.acceptedBy(i, 3), r.tallied("core binding accepted", 5))
}

func (r *run) freeze(t *testing.T, replica int, resource string) (thaw func()) {
	freeze := r.proxies[replica].Freeze(resource)
	t.Cleanup(freeze.Thaw)
	r.witness.Await(t, "the watch of "+resource+" to be held back", func() error {
		return unless(freeze.Holding.Load(), "it has had nothing to pass on")
	})
	return freeze.Thaw
}

// lagEachReplica lets one fall far behind, and the others a little. Far behind, a replica takes most nodes to be full.
func (r *run) lagEachReplica(t *testing.T) {
	landings := []int{20, 20, 60}
	for turn, i := range r.random.Perm(replicaCount) {
		thawPods, thawClaims := r.freeze(t, i, "pods"), r.freeze(t, i, "resourceclaims")
		r.traffic.Lagging.Store(r.traffic.Door(i))
		r.await(t, r.tallied("landings", landings[turn]), r.tallied("allocation accepted", 2),
			counted(fmt.Sprint("bindings decided by the lagging replica ", i), &r.traffic.Door(i).Decided, 10))
		r.traffic.Lagging.Store(nil)
		thawPods()
		thawClaims()
	}
}

// lagNodes leaves berth to learn of nodes only by the reads that its requests make.
func (r *run) lagNodes(t *testing.T) {
	for i := range replicaCount {
		r.freeze(t, i, "nodes")
	}
	r.await(t, r.tallied("landings", 40), r.tallied("nodes cordoned", 1))
}

// loseReplies loses those that berth gets from the cluster, and those that clients get from berth.
func (r *run) loseReplies(t *testing.T) {
	var calls, deliveries, others atomic.Int64
	for _, proxy := range r.proxies {
		t.Cleanup(proxy.Intercept(func(w http.ResponseWriter, request *http.Request, forward http.Handler) {
			if request.Method == http.MethodGet || !strings.Contains(request.URL.Path, "/pods/") || calls.Add(1)%2 == 0 {
				forward.ServeHTTP(w, request)
				return
			}
			lost := httptest.NewRecorder()
			forward.ServeHTTP(lost, request)
			if lost.Code < http.StatusMultipleChoices && isDelivery(request) {
				deliveries.Add(1)
			} else if lost.Code < http.StatusMultipleChoices {
				others.Add(1)
			}
			http.Error(w, "injected", http.StatusGatewayTimeout)
		}))
	}
	r.traffic.LoseReplies.Store(true)
	defer r.traffic.LoseReplies.Store(false)
	r.await(t, r.tallied("landings", 30), counted("deliveries that landed and lost their reply", &deliveries, 5),
		counted("evictions and withdrawals that lost their reply", &others, 3),
		counted("accepted bindings that lost their reply and were sent again", &r.traffic.Retries, 5))
}

func (r *run) restartAPIServer(t *testing.T) {
	r.traffic.Outage.Store(true)
	r.APIServer.Kill()
	r.await(t, r.tallied("core binding unknown", 5), r.tallied("Binding unknown", 1))
	r.APIServer.Start(t)
	r.WaitForBerth(t)
	r.await(t, r.tallied("core binding accepted", 5), r.tallied("evictions", 2), r.acceptedBy(0, 3), r.acceptedBy(1, 3),
		r.acceptedBy(2, 3))
	r.traffic.Outage.Store(false)
}
