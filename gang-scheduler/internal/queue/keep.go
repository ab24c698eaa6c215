package queue

import (
	"context"
	"fmt"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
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

// standIns are for the pods that an entry expects. They are like the workers that its leader will get, or else like the
// gang's junior pod. Their volumes and devices are left out, since those claims do not exist yet.
func (p *pass) standIns(e *entry) (pods []*framework.PodInfo) {
	if e.expected == 0 {
		return nil
	}
	members := e.gang.Members()
	model := *members[len(members)-1].Pod
	if leader := e.terms.Leader; leader != nil && leader.Worker != nil {
		model.Spec = specOf(leader.Worker, model.Spec.SchedulerName)
	}
	model.Status = corev1.PodStatus{}
	model.Spec.NodeName, model.Spec.Volumes, model.Spec.ResourceClaims = "", nil, nil
	for i := range e.expected {
		pod := model
		pod.UID = types.UID(fmt.Sprint(model.UID, "+", i))
		info, _ := framework.NewPodInfo(&pod) // The plugins report a term that cannot be parsed.
		pods = append(pods, info)
	}
	return pods
}

func (p *pass) isStandIn(at cluster.Placement) bool { return p.view.Pod(at.Pod.Pod.UID) == nil }

// specOf gives a template the requests that the cluster would give a pod of it.
func specOf(template *corev1.PodTemplateSpec, scheduler string) corev1.PodSpec {
	spec := *template.Spec.DeepCopy()
	spec.SchedulerName = scheduler
	for _, containers := range [][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i, c := range containers {
			containers[i].Resources.Requests = corev1.ResourceList{}
			maps.Copy(containers[i].Resources.Requests, c.Resources.Limits)
			maps.Copy(containers[i].Resources.Requests, c.Resources.Requests)
		}
	}
	return spec
}
