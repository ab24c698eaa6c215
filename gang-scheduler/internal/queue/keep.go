package queue

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/gang-scheduler/internal/place"
	"berth.dev/berth/gang-scheduler/internal/plugins"
)

// keptRoom is pods that are in the view only to keep later gangs out.
type keptRoom struct {
	priority int32
	plan     place.Plan
	// cycles hold their volumes and devices.
	cycles []*plugins.Cycle
}

// replanTime is how long a gang keeps the same room, for each gang that keeps room ahead of it. So the first in the
// queue always has the best, and a long queue costs little.
const replanTime = time.Second

// keep reports whether waiting can make room for some pods. If so, it keeps that room.
func (p *pass) keep(ctx context.Context, e *entry, pods []*framework.PodInfo) bool {
	if len(pods) == 0 {
		return false
	}
	later := cluster.Scene{Layer: p.view.Lasting, Later: true}
	if plan := e.kept.For(pods); plan != nil && p.Now.Sub(e.keptAt) < time.Duration(len(p.kept))*replanTime {
		if cycles := place.Reserve(ctx, p.plugins, later, plan); cycles != nil {
			p.hold(e, plan, cycles)
			return true
		}
	}
	plan := place.Later(ctx, p.plugins, e.request(pods), e.kept).Plan
	if plan != nil {
		e.keptAt = p.Now
		p.hold(e, plan, place.Reserve(ctx, p.plugins, later, plan))
	}
	return plan != nil
}

// keepForMissing is keep for a running gang none of whose pods waits. If it has all that it needs, or free room for the
// rest, it is about to be whole. Later gangs then wait for it as for any other, or Jobs that go from one completion to
// the next would starve them.
func (p *pass) keepForMissing(ctx context.Context, e *entry, expected []*framework.PodInfo) {
	whole := e.count+e.expected == e.terms.Need && (len(expected) == 0 ||
		place.Find(ctx, p.plugins, cluster.Scene{Layer: p.view.Open}, e.request(expected), nil).Plan != nil)
	if p.keep(ctx, e, expected); !whole {
		return
	}
	for _, m := range e.gang.Placed {
		p.view.Refresh(m.UID)
	}
	if !p.view.Lasting.Has(e.gang.Placed[0].UID) {
		for _, pod := range expected {
			p.view.Lasting.Remove(pod.Pod.UID)
		}
	}
}

func (p *pass) hold(e *entry, plan place.Plan, cycles []*plugins.Cycle) {
	for _, at := range plan {
		p.view.Open.Add(at)
		p.view.Lasting.Add(at)
	}
	e.kept, p.kept = plan, append(p.kept, keptRoom{e.rank.Priority, plan, cycles})
}

func (p *pass) keptBelow(priority int32) (pods []types.UID) {
	for _, k := range p.kept {
		for _, at := range k.plan {
			if k.priority < priority {
				pods = append(pods, at.Pod.Pod.UID)
			}
		}
	}
	return pods
}

// pin counts a placed pod as one that will not end.
func (p *pass) pin(uid types.UID) {
	pod := p.view.Pod(uid)
	p.view.Lasting.Add(cluster.Placement{Pod: pod.Info, Node: pod.Node})
	p.pinned = append(p.pinned, uid)
}

// release takes out of the view all that the pass has kept and pinned.
func (p *pass) release(ctx context.Context) {
	for _, k := range p.kept {
		place.Unreserve(ctx, k.cycles)
		for _, at := range k.plan {
			p.view.Open.Remove(at.Pod.Pod.UID)
			p.view.Lasting.Remove(at.Pod.Pod.UID)
		}
	}
	for _, uid := range p.pinned {
		p.view.Refresh(uid)
	}
}
