package reservation_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/rules/constraint"
	"berth.dev/berth/internal/rules/fit"
	"berth.dev/berth/internal/rules/reservation"
	. "berth.dev/berth/internal/rules/scene"
	"berth.dev/berth/internal/rules/world"
)

// site is replicas that share their storage, and that each have a watch of their own.
type site struct {
	replicas []*replica
	// events is the cluster's history. The version of each is its position, from 1.
	events []event
}

type event struct {
	pod *constraint.ClusterPod
	// node is empty for a deletion.
	node string
}

type replica struct {
	*Scene
	watched int
	// cutOff keeps the changes to storage from it, until it loads its view again.
	cutOff bool
}

func newSite(t *testing.T, replicas int, room string) *site {
	s := &site{events: []event{{pod: AClusterPod("bystander", "")}}}
	for range replicas {
		s.replicas = append(s.replicas, &replica{Scene: NewScene(t, ANode("n", room))})
		s.watch(s.replicas[len(s.replicas)-1], 1)
	}
	return s
}

// commit gives the other replicas what a decision has stored.
func (s *site) commit(by *replica, decide func()) {
	decide()
	for _, r := range s.replicas {
		if r != by && !r.cutOff {
			r.copyFrom(by)
		}
	}
}

// copyFrom has the watermark in the world before it tells of the deletions, as the ledger does.
func (r *replica) copyFrom(source *replica) {
	set := func(key world.Key, obj world.Object) {
		if old := world.Get[world.Object](r.World, key); old != obj && key.Resource != world.Hosts {
			r.World.Set(key, obj)
			reservation.Stored(r.World, world.Edit{Key: key, Old: old, New: obj})
		}
	}
	for key, obj := range source.World.All() {
		set(key, obj)
	}
	for key := range r.World.All() {
		set(key, world.Get[world.Object](source.World, key))
	}
}

func (r *replica) load(source *replica) {
	r.copyFrom(source)
	reservation.Loaded(r.World)
	r.cutOff = false
}

func (s *site) watch(r *replica, events int) {
	for ; events > 0 && r.watched < len(s.events); events-- {
		r.watched++
		r.See(s.events[r.watched-1].pod, s.events[r.watched-1].node, strconv.Itoa(r.watched))
	}
}

// guard answers as the ledger does.
func (s *site) guard(r *replica, pod *constraint.ClusterPod) (verdict string) {
	if fit.Incomplete(r.World) != nil {
		return "later"
	}
	s.commit(r, func() { verdict = r.Guard(pod, "n") })
	return verdict
}

func (s *site) happen(pod *constraint.ClusterPod, node string) (version string) {
	s.events = append(s.events, event{pod, node})
	return strconv.Itoa(len(s.events))
}

// place takes a pod through a replica, from its admission to the deletion of its reservation.
func (s *site) place(r *replica, pod *constraint.ClusterPod) {
	Expect(r.T, s.guard(r, pod), "Bound[]")
	version := s.happen(pod, "n")
	s.watch(r, len(s.events))
	s.commit(r, func() { r.End(r.Reservation(pod, "n"), version) })
	Expect(r.T, r.Reservation(pod, "n") == nil, true)
}

const full = "Refused[InsufficientResource]"

func TestAReplicaWhoseWatchLagsCountsADeletedReservation(t *testing.T) {
	s := newSite(t, 2, "cpu=1")
	first, lagging := AClusterPod("first", "cpu=1"), s.replicas[1]
	s.place(s.replicas[0], first)
	Expect(t, s.guard(lagging, AClusterPod("rival", "cpu=1")), full)
	Expect(t, lagging.World.LandedOn("n"), []types.UID{first.Pod.UID})
	s.happen(first, "")
	s.watch(lagging, 1)
	Expect(t, lagging.HeldCPU("n"), "1")
	s.watch(lagging, 1)
	Expect(t, lagging.HeldCPU("n"), "0")
}

func TestAVoidReservationEndsAtOnceOnEveryReplica(t *testing.T) {
	s := newSite(t, 2, "cpu=2")
	lost, ahead := AClusterPod("lost", "cpu=1"), s.replicas[0]
	s.place(ahead, AClusterPod("first", "cpu=1"))
	s.guard(ahead, lost)
	s.commit(ahead, func() { ahead.End(ahead.Reservation(lost, "n"), "") })
	Expect(t, s.replicas[1].HeldCPU("n"), "1")
}

func TestAReplicaThatLoadsItsViewWaitsForTheWatermark(t *testing.T) {
	s := newSite(t, 2, "cpu=1")
	late := s.replicas[1]
	late.cutOff = true
	s.place(s.replicas[0], AClusterPod("first", "cpu=1"))
	late.load(s.replicas[0])
	Expect(t, s.guard(late, AClusterPod("rival", "cpu=1")), "later")
	s.watch(late, 1)
	Expect(t, s.guard(late, AClusterPod("rival", "cpu=1")), full)
}

func TestARestoredClusterTakesTheWatermarkBack(t *testing.T) {
	s := newSite(t, 2, "cpu=9")
	listed, silent := s.replicas[0], s.replicas[1]
	for _, name := range []string{"a", "b", "c"} {
		s.place(silent, AClusterPod(name, "cpu=1"))
	}
	// The cluster is back at version 1, and only one replica has listed since.
	s.events = s.events[:1]
	pod := AClusterPod("next", "cpu=1")
	s.guard(listed, pod)
	version := s.happen(pod, "n")
	s.watch(listed, 1)
	s.commit(listed, func() { listed.End(listed.Reservation(pod, "n"), version) })
	Expect(t, silent.Reservation(pod, "n") != nil, true)

	mark := reservation.WatermarkOf(listed.World, reservation.Pods)
	s.commit(listed, func() { listed.Do(func(tx *world.Tx) { reservation.Rewind(tx, mark, version) }) })
	reservation.Advance(silent.World, reservation.Pods, "5", false)
	Expect(t, s.guard(silent, AClusterPod("rival", "cpu=1")), "later")
	for _, r := range s.replicas {
		reservation.Advance(r.World, reservation.Pods, version, true)
		Expect(t, fit.Incomplete(r.World), nil)
	}
	listed.End(listed.Reservation(pod, "n"), version)
	Expect(t, listed.Reservation(pod, "n") == nil, true)
}

// The steps are those of the protocol, in any order: a write is admitted, lands or is lost; a pod is deleted; a watch
// moves; a replica settles, is cut off, or loads its view.
func TestNoOrderOfStepsOverfillsANode(t *testing.T) {
	const room = 2
	var landings, waits int
	for seed := range uint64(500) {
		s, random := newSite(t, 3, fmt.Sprint("cpu=", room)), rand.New(rand.NewPCG(seed, 0))
		var admitted, live []*constraint.ClusterPod
		take := func(pods *[]*constraint.ClusterPod) *constraint.ClusterPod {
			i := random.IntN(len(*pods))
			pod := (*pods)[i]
			*pods = slices.Delete(*pods, i, i+1)
			return pod
		}
		ends := map[*constraint.ClusterPod]string{}
		var ended []*constraint.ClusterPod
		for step := range 200 {
			r := s.replicas[random.IntN(len(s.replicas))]
			switch roll := random.IntN(20); {
			case roll < 2 && len(live) > 0:
				s.happen(take(&live), "")
			case roll < 6 && len(admitted) > 0:
				pod := take(&admitted)
				if ended = append(ended, pod); roll > 2 {
					ends[pod], live, landings = s.happen(pod, "n"), append(live, pod), landings+1
				}
			case roll < 10:
				s.watch(r, 1+random.IntN(3))
			case roll == 10 && r != s.replicas[0]:
				r.cutOff = true
			case r.cutOff && roll < 13:
				r.load(s.replicas[0])
			case r.cutOff:
			case roll < 16:
				for _, pod := range ended {
					if stored := r.Reservation(pod, "n"); stored != nil {
						s.commit(r, func() { r.End(stored, ends[pod]) })
					}
				}
			default:
				pod := AClusterPod(fmt.Sprint("p", step), "cpu=1")
				if verdict := s.guard(r, pod); verdict == "Bound[]" {
					admitted = append(admitted, pod)
				} else if verdict == "later" {
					waits++
				}
			}
			if len(live)+len(admitted) > room {
				t.Fatalf("seed %d, step %d: %d pods are live and %d admitted", seed, step, len(live), len(admitted))
			}
		}
		for _, r := range s.replicas {
			r.load(s.replicas[0])
			s.watch(r, len(s.events))
			if held := len(r.World.LandedOn("n")); held != len(live) {
				t.Fatalf("seed %d: at rest a replica counts %d of %d pods", seed, held, len(live))
			}
		}
	}
	Expect(t, []bool{landings > 1000, waits > 10}, []bool{true, true})
}

func TestAQueuedPodThatLandsJustAfterTheLastSettlementIsNotFromBeforeTheLoad(t *testing.T) {
	s := newSite(t, 2, "cpu=2")
	s.place(s.replicas[0], AClusterPod("checked", "cpu=1"))
	r := s.replicas[1]
	r.load(s.replicas[0])
	settled := reservation.WatermarkOf(r.World, reservation.Pods).Time.Time
	landing := reservation.Landing{Started: true, Created: settled.Add(-time.Minute), Time: settled.Add(time.Second)}
	Expect(t, reservation.BeforeLoad(r.World, landing), false)
	landing.Created = settled
	Expect(t, reservation.BeforeLoad(r.World, landing), true)
}
