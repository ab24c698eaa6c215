package queue

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"berth.dev/berth/internal/client/podgroup"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// replacementTime is how long a running gang keeps the room of a member that has gone. A Job waits 10 seconds
	// before it replaces one, and twice as long each further time.
	replacementTime = 90 * time.Second
	// workersTime is how long a leader waits for workers that may be about to be made.
	workersTime = 10 * time.Second
)

// entry is one place in the queue: the pods that a gang needs for its minimum, or one pod above that.
type entry struct {
	gang  *podgroup.Gang
	terms podgroup.Terms
	rank  podgroup.Rank
	// pods are the ones that may be placed, with the senior ones first. count is how many of them go together.
	pods  []*podgroup.Member
	count int
	// expected is how many pods have yet to be made, and are to be given room.
	expected int
	*memory
}

var committed = Wait{
	podgroup.ReasonCommitted, "the gang has its nodes, and waits for its victims to go or for its volumes",
}

// entriesOf gives a gang's places in the queue, and says why those of its pods wait that get none.
func (p *pass) entriesOf(g *podgroup.Gang) []*entry {
	if len(g.Members()) == 0 {
		p.settle(g.ID)
		return nil
	}
	terms, err := g.Terms(p.objects)
	e := &entry{gang: g, terms: terms, rank: g.Rank(terms), memory: p.memoryOf(g, "")}
	p.stand(e, heldUp(g), committed)
	switch {
	case len(g.Waiting) == 0 && (err != nil || terms.Need == 0) && !slices.ContainsFunc(g.Placed, undelivered):
		p.settle(g.ID)
	case err != nil:
		p.stand(e, g.Waiting, Wait{podgroup.ReasonInvalid, err.Error()})
	case terms.Blocked != "":
		p.stand(e, g.Waiting, Wait{podgroup.ReasonIncomplete, terms.Blocked})
	case terms.Need == 0:
		e.missing = 0
		return p.surplusEntries(e)
	case len(g.Placed) > 0:
		return p.replacementEntry(e)
	default:
		return p.startingEntry(e)
	}
	return nil
}

func (p *pass) settle(id podgroup.ID) {
	p.view.Settle(id)
	delete(p.memories, id)
}

// memoryOf is of a pod above the gang's minimum, or with "" of the rest.
func (p *pass) memoryOf(g *podgroup.Gang, pod types.UID) *memory {
	if p.memories[g.ID] == nil {
		p.memories[g.ID] = map[types.UID]*memory{}
	}
	if p.memories[g.ID][pod] == nil {
		p.memories[g.ID][pod] = &memory{since: p.Now}
	}
	return p.memories[g.ID][pod]
}

func (p *pass) startingEntry(e *entry) []*entry {
	g, need, leader := e.gang, e.terms.Need, e.terms.Leader
	e.pods, e.count = ungated(g.Waiting), need
	switch gated := slices.IndexFunc(g.Waiting, isGated); {
	case len(e.pods) >= need:
		return []*entry{e}
	case gated >= 0 && len(g.Waiting) >= need || gated >= 0 && leader != nil:
		p.stand(e, g.Waiting,
			Wait{podgroup.ReasonIncomplete, fmt.Sprintf("pod %s of the gang has scheduling gates", g.Waiting[gated].Name)})
	case leader != nil && (!leader.Presumed || p.Now.Sub(e.since) >= workersTime):
		e.count, e.expected = 1, need-1
		return []*entry{e}
	default:
		p.stand(e, g.Waiting,
			Wait{podgroup.ReasonIncomplete, fmt.Sprintf("the gang has %d of its %d pods", len(g.Waiting), need)})
	}
	return nil
}

// replacementEntry is for a gang that runs below its minimum. Its pods are not waited for, since they may be unable to
// end until it is whole.
func (p *pass) replacementEntry(e *entry) []*entry {
	g := e.gang
	e.pods = ungated(g.Waiting)
	e.count = min(len(e.pods), e.terms.Need)
	missing := e.terms.Need - e.count
	if missing != e.missing {
		e.missing, e.missingSince = missing, p.Now
	}
	if leader := e.terms.Leader; p.Now.Sub(e.missingSince) < replacementTime || leader != nil && !leader.Presumed {
		e.expected = missing
	}
	if missing > 0 {
		p.short = append(p.short, Standing{Gang: g, Terms: e.terms, Since: e.missingSince})
	}
	for _, m := range g.Placed {
		p.pin(m.UID)
	}
	if e.count+e.expected == 0 {
		return nil
	}
	return []*entry{e}
}

// surplusEntries lets pods join singly, once the minimum is on its nodes for good.
func (p *pass) surplusEntries(core *entry) (entries []*entry) {
	g, waiting := core.gang, map[types.UID]bool{"": true}
	if slices.ContainsFunc(g.Placed[:min(core.terms.Minimum, len(g.Placed))], undelivered) {
		p.stand(core, g.Waiting, Wait{podgroup.ReasonQueued, "the pod joins its gang once that has started"})
		return nil
	}
	for _, m := range g.Members() {
		waiting[m.UID] = undelivered(m)
	}
	maps.DeleteFunc(p.memories[g.ID], func(uid types.UID, _ *memory) bool { return !waiting[uid] })
	for _, m := range ungated(g.Waiting) {
		pods := []*podgroup.Member{m}
		entries = append(entries, &entry{
			gang: g, terms: core.terms, rank: podgroup.RankOf(g.ID, pods), pods: pods, count: 1, memory: p.memoryOf(g, m.UID),
		})
	}
	return entries
}

func isGated(m *podgroup.Member) bool     { return len(m.Spec.SchedulingGates) > 0 }
func undelivered(m *podgroup.Member) bool { return m.Spec.NodeName == "" }

func ungated(members []*podgroup.Member) []*podgroup.Member {
	return slices.DeleteFunc(slices.Clone(members), isGated)
}

// heldUp has the committed pods whose delivery waits for victims or volumes, their own or their peers'.
func heldUp(g *podgroup.Gang) (members []*podgroup.Member) {
	for _, m := range g.Placed {
		if !undelivered(m) || m.Delivery() != api.DeliveryPending {
			continue
		}
		if of := m.Record.Status.ClusterPod; of.Barrier != "" || of.OtherVictims > 0 ||
			len(of.Victims)+len(of.Reservations) > 0 {
			members = append(members, m)
		}
	}
	return members
}

// describe names the entry's pods in a message.
func (e *entry) describe() string {
	switch {
	case len(e.gang.Placed) > 0:
		return fmt.Sprintf("%d more beside the gang's %d pods", e.count, len(e.gang.Placed))
	case e.expected > 0:
		return fmt.Sprintf("the leader and the %d workers that will follow it", e.expected)
	}
	return fmt.Sprintf("all %d pods of the gang", e.count)
}

// preemptsBelow is the lowest priority among the entry's pods, if they may all preempt.
func (e *entry) preemptsBelow() (int32, bool) {
	pods := e.pods[:e.count]
	return pods[len(pods)-1].Priority(), !slices.ContainsFunc(pods, func(m *podgroup.Member) bool {
		return *cmp.Or(m.Spec.PreemptionPolicy, new(corev1.PreemptLowerPriority)) == corev1.PreemptNever
	})
}
