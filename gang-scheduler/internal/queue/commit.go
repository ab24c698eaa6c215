package queue

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/gang-scheduler/internal/place"
	"berth.dev/berth/gang-scheduler/internal/plugins"
	"berth.dev/berth/gang-scheduler/internal/preempt"
	"berth.dev/berth/internal/client/podgroup"
)

// trustTime is how long an accepted commit is believed if the watches never show it.
const trustTime = 5 * time.Second

// Commit is one BindingSet to send. Nothing changes it once it has been given to Send.
//
// One without a plan only evicts its victims. That is for a gang that needs their devices: berth binds only pods whose
// devices are allocated, and those cannot be until the victims have gone.
type Commit struct {
	Gang    podgroup.ID
	Plan    place.Plan
	Victims []*cluster.Pod
	// Devices has the cycles of the pods whose devices must be written first, in the plan's order.
	Devices []*plugins.Cycle
	// Intended has the pods for which a commit without a plan evicts.
	Intended place.Plan

	cycles []*plugins.Cycle
	memory *memory
}

// commit sends the real pods of a plan, and keeps the room of its stand-ins.
func (p *pass) commit(ctx context.Context, e *entry, scene cluster.Scene, found *preempt.Preemption) Wait {
	restore := p.view.Without(found.InTheWay())
	cycles := place.Reserve(ctx, p.plugins, scene, found.Plan)
	if restore(); cycles == nil {
		return Wait{corev1.PodReasonSchedulerError, "a volume or a device changed while the gang was being placed"}
	}
	c := &Commit{Victims: found.Victims}
	var standIns place.Plan
	var theirs []*plugins.Cycle
	for i, at := range found.Plan {
		if p.isStandIn(at) {
			standIns, theirs = append(standIns, at), append(theirs, cycles[i])
			continue
		}
		if c.Plan, c.cycles = append(c.Plan, at), append(c.cycles, cycles[i]); p.plugins.UsesDevices(at.Pod) {
			c.Devices = append(c.Devices, cycles[i])
		}
	}
	if standIns != nil {
		p.hold(e, standIns, theirs)
	}
	p.send(e, c)
	return Wait{}
}

func (p *pass) send(e *entry, c *Commit) {
	c.Gang, c.memory = e.gang.ID, e.memory
	for _, at := range c.Plan {
		p.sending[at.Pod.Pod.UID] = c
		delete(p.trusted, at.Pod.Pod.UID)
		p.view.Assume(at.Pod.Pod.UID, at.Node)
	}
	for _, victim := range c.Victims {
		delete(p.trusted, victim.UID)
		p.view.AssumeVictim(victim.UID)
		p.evicted.Insert(victim.Gang)
	}
	p.Send(c)
}

// Finish takes the answer to a commit, which is nil if berth has accepted it.
func (q *Queue) Finish(ctx context.Context, c *Commit, answer error, now time.Time) {
	place.Unreserve(ctx, c.cycles)
	pods := (&preempt.Preemption{Victims: c.Victims}).InTheWay()
	for _, at := range c.Plan {
		delete(q.sending, at.Pod.Pod.UID)
		pods = append(pods, at.Pod.Pod.UID)
	}
	for _, uid := range pods {
		if answer == nil {
			q.trusted[uid] = now.Add(trustTime)
		} else {
			q.view.Forget(uid)
		}
	}
	c.memory.learn(c, answer, now)
}
