package queue

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/gang-scheduler/internal/cluster"
)

// job is a gang with its controller, which replaces every pod that goes. It makes progress only while it is whole.
type job struct {
	name       string
	size, cpu  int
	priority   int32
	born       time.Time
	work, made int
	pods       []types.UID
}

// simulation advances a second at a time.
type simulation struct {
	*world
	*rand.Rand
	nodes         []string
	jobs          []*job
	serial        int
	victims, lost int
}

const nodeCPUs = 4

func (s *simulation) addNode() {
	s.serial++
	s.nodes = append(s.nodes, fmt.Sprint("n", s.serial))
	s.node(s.nodes[len(s.nodes)-1], fmt.Sprint(nodeCPUs))
}

func (s *simulation) arrive(size, cpu int, priority int32) *job {
	s.serial++
	j := &job{
		name: fmt.Sprint("j", s.serial, "-"), size: size, cpu: cpu, priority: priority, born: s.now, work: 2 + s.IntN(8),
	}
	s.jobs = append(s.jobs, j)
	return j
}

// replaceNode loses a node with its pods, and adds an empty one.
func (s *simulation) replaceNode() {
	i := s.IntN(len(s.nodes))
	for _, pod := range slices.Collect(s.view.Pods()) {
		if pod.Node == s.nodes[i] {
			s.remove(pod.UID)
			s.lost++
		}
	}
	s.view.SetNode(s.nodes[i], nil)
	s.nodes = slices.Delete(s.nodes, i, i+1)
	s.addNode()
}

// control does what the job's controller and kubelets do, and reports whether the job has finished.
func (s *simulation) control(j *job) bool {
	j.pods = slices.DeleteFunc(j.pods, func(uid types.UID) bool {
		return s.view.Pod(uid) == nil || s.view.Pod(uid).DeletionTimestamp != nil
	})
	for ; len(j.pods) < j.size; j.made++ {
		pod := aGang(j.name, fmt.Sprint(j.cpu), j.priority, "").with(minimum(j.size))[0]
		pod.Name = fmt.Sprint(j.name, j.made)
		pod.UID, pod.CreationTimestamp.Time = types.UID(pod.Name), j.born
		s.view.SetPod(pod.UID, pod)
		j.pods = append(j.pods, pod.UID)
	}
	if slices.ContainsFunc(j.pods, func(uid types.UID) bool { return s.view.Pod(uid).Node == "" }) {
		return false
	}
	if j.work--; j.work > 0 {
		return false
	}
	s.remove(j.pods...)
	return true
}

func (s *simulation) step() {
	s.now = s.now.Add(time.Second)
	for _, pod := range slices.Collect(s.view.Pods()) {
		if pod.DeletionTimestamp != nil && s.now.Sub(pod.DeletionTimestamp.Time) > time.Second {
			s.remove(pod.UID)
		}
	}
	s.jobs = slices.DeleteFunc(s.jobs, s.control)
	s.pass()
	for _, c := range s.commits {
		s.check(c)
	}
	for _, name := range s.nodes {
		free := int64(nodeCPUs * 1000)
		for _, pod := range s.view.Actual.Node(name).GetPods() {
			if pod.GetPod().DeletionTimestamp == nil {
				free -= cluster.Request(pod, corev1.ResourceCPU)
			}
		}
		if free < 0 || len(s.view.Open.Node(name).GetPods()) != len(s.view.Actual.Node(name).GetPods()) {
			s.t.Fatalf("node %s is overfull, or still has kept room", name)
		}
	}
}

func (s *simulation) check(c *Commit) {
	if g := s.view.Gang(c.Gang); len(g.Waiting) > 0 {
		s.t.Fatalf("gang %s started with %d pods left waiting", g.Name, len(g.Waiting))
	}
	for _, victim := range c.Victims {
		if s.victims++; victim.Priority() >= *c.Plan[0].Pod.Pod.Spec.Priority {
			s.t.Fatalf("%s was evicted for a gang that is not above it", victim.Name)
		}
		if left := s.view.Gang(victim.Gang).Placed; len(left) > 0 {
			s.t.Fatalf("%s was evicted, and %s was left", victim.Name, left[0].Name)
		}
	}
}

// Small gangs keep arriving faster than the cluster can run them, so a large one starts only if room is kept for it.
func TestNoGangWaitsForEverOrIsPartlyEvicted(t *testing.T) {
	const nodes, arrivals, patience = 5, 60, 600
	var victims, lost int
	for seed := range uint64(20) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := &simulation{world: newWorld(t, ""), Rand: rand.New(rand.NewPCG(seed, 0))}
			for range nodes {
				s.addNode()
			}
			s.arrive(nodes+1, nodeCPUs, 2) // It never fits, and must stop nobody.
			var watched []*job
			for i := 0; i < arrivals || slices.ContainsFunc(watched, func(j *job) bool { return j.work > 0 }); i++ {
				if i == patience {
					t.Fatalf("after %d s, these wait: %v", patience, s.waits)
				}
				if i < arrivals && s.IntN(4) == 0 {
					cpu := 1 + s.IntN(nodeCPUs)
					watched = append(watched, s.arrive(1+s.IntN(nodes*(nodeCPUs/cpu)), cpu, int32(s.IntN(3))))
				}
				if i < arrivals && s.IntN(12) == 0 {
					s.replaceNode()
				}
				for len(s.jobs) < 30 && s.IntN(4) > 0 {
					s.arrive(1+s.IntN(2), 1, 0)
				}
				s.step()
			}
			expect(t, s.waits["j6-"].Reason, unschedulable)
			victims, lost = victims+s.victims, lost+s.lost
		})
	}
	t.Logf("%d pods were evicted, and %d lost with their nodes", victims, lost)
	expect(t, victims > 100 && lost > 100, true)
}
