package cluster_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"berth.dev/berth/test/internal/harness"
	"berth.dev/berth/test/internal/race"
)

func (s *site) race(options race.Options) race.Result {
	options.Name = s.global("race")
	return race.Run(s.t, s.Cluster, options)
}

// inMode changes the guard's mode for a test that does not run in parallel.
func (s *site) inMode(mode string) {
	s.RemoveGuard(s.t)
	s.InstallGuard(s.t, mode)
	s.t.Cleanup(func() {
		s.RemoveGuard(s.t)
		s.InstallGuard(s.t, "enforce")
	})
}

func TestUnchangedSchedulersFillNodesExactlyUnderTheGuard(t *testing.T) {
	for name, options := range map[string]race.Options{
		"neither knows of berth": {},
		"the nodes join later":   {NodesLater: true},
		"one is on the extender": {NodesLater: true, Berth: [2]string{guardedPlane().URL}},
	} {
		t.Run(name, func(t *testing.T) { expect(t, "the race", guardedSite(t).race(options), race.Result{Bound: race.Room}) })
	}
}

func TestTheStrictGuardOutlivesAReplica(t *testing.T) {
	s := guardedSite(t)
	s.inMode("strict")
	var killed *harness.Berth
	var before []float64
	for _, replica := range s.replicas {
		before = append(before, replica.Metrics(t)[guardAllowed])
	}
	s.coreBind(s.addPod("probe", "0").Name, s.addNode("probe", "1"))
	for i, replica := range s.replicas {
		if replica.Metrics(t)[guardAllowed] > before[i] {
			killed = replica
		}
	}
	var boundAtKill int
	result := s.race(race.Options{Midway: func(bound int) { boundAtKill = bound; killed.Kill() }})
	killed.Start(t)
	expect(t, "the race", result, race.Result{Bound: race.Room})
	expect(t, "the replica that took the calls died before the end", boundAtKill > 0 && boundAtKill < race.Room, true)
}

func TestTheAuditingGuardExplainsEachOverfilledNode(t *testing.T) {
	s := guardedSite(t)
	s.inMode("audit")
	result := s.race(race.Options{})
	expect(t, "the schedulers collided", len(result.Overfilled) > 0, true)
	eventually(t, "the overfilled nodes that no event explains", func() []string {
		events := s.Admin.Kubectl(t, "get", "events", "-n", s.global("race"), "--field-selector=reason=WouldRefuse") +
			// A busy machine may not answer an audit in time.
			s.Admin.Kubectl(t, "get", "events", "-n", s.global("race"), "--field-selector=reason=LandedUnchecked")
		return slices.DeleteFunc(slices.Clone(result.Overfilled), func(node string) bool {
			return strings.Contains(events, strconv.Quote(node))
		})
	}, []string{})
	expect(t, "refusals",
		s.Admin.Kubectl(t, "get", "events", "-n", s.global("race"), "--field-selector=reason=BindingRefused", "-o=name"), "")
}

// TestOneSchedulerIsHardlyEverRefused keeps a full cluster busy: pods of three priorities come, end and are preempted.
func TestOneSchedulerIsHardlyEverRefused(t *testing.T) {
	const nodes, room, rounds = 10, 40, 40
	s, random := guardedSite(t), rand.New(rand.NewPCG(1, 2))
	for i := range nodes {
		s.addNode(fmt.Sprint("n", i), "4", s.schedulable)
	}
	priorities := []func(*corev1.Pod){s.addPriority(1), s.addPriority(2), s.addPriority(3)}
	s.StartExampleScheduler(t, harness.SchedulerOptions{Name: s.ns, Unthrottled: true})
	before, preempted, serial := s.guardMetrics(), 0, 0
	// A victim that had no node yet is listed as terminating for a moment, and then goes by itself.
	end := func(pod string) {
		if err := s.core.Pods(s.ns).Delete(s.ctx, pod, *metav1.NewDeleteOptions(0)); !apierrors.IsNotFound(err) {
			harness.Must(t, err)
		}
	}
	// settle plays the kubelets, and keeps five pods waiting, until the nodes are full again, and returns the pods on
	// them.
	settle := func() (running []string) {
		eventually(t, "the running pods", func() int {
			running = nil
			pods := must(s.core.Pods(s.ns).List(s.ctx, metav1.ListOptions{}))(t).Items
			for range room + 5 - len(pods) {
				serial++
				s.addPod(fmt.Sprint("p", serial), "1", s.scheduled, priorities[random.IntN(len(priorities))])
			}
			for _, pod := range pods {
				if pod.DeletionTimestamp != nil {
					preempted++
					end(pod.Name)
				} else if pod.Spec.NodeName != "" {
					running = append(running, pod.Name)
				}
			}
			return len(running)
		}, room)
		return running
	}
	for range rounds {
		running := settle()
		for _, i := range random.Perm(room)[:8] {
			end(running[i])
		}
	}
	settle()
	after := s.guardMetrics()
	answers := func(result string) float64 {
		series := `berth_guard_decisions_total{mode="enforce",result="` + result + `"}`
		return after[series] - before[series]
	}
	t.Logf("%v allowed, %v refused, %d preempted", answers("Allowed"), answers("Refused"), preempted)
	expect(t, "preemption, and fewer than 1 refusal in 100",
		[]bool{preempted > 0, 100*answers("Refused") < answers("Allowed")}, []bool{true, true})
}
