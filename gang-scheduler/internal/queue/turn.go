package queue

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubernetes/pkg/scheduler/framework"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/gang-scheduler/internal/place"
	"berth.dev/berth/gang-scheduler/internal/preempt"
	"berth.dev/berth/internal/client/podgroup"
	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// preemptionPause follows a search for victims that found none, since one looks at every pod of the cluster.
const preemptionPause = time.Second

// turn gives the zero Wait if the entry's pods were committed.
func (p *pass) turn(ctx context.Context, e *entry) Wait {
	if e.leadsTheWay() {
		e.gang = p.view.Gang(e.gang.ID)
	}
	p.passOver(ctx, e)
	pods, expected := p.infos(e.pods[:e.count]), p.standIns(e)
	if e.count == 0 {
		p.keepForMissing(ctx, e, expected)
		return Wait{}
	}
	if w, keepsRoom := p.pause(e); w != (Wait{}) {
		if keepsRoom {
			p.keep(ctx, e, slices.Concat(pods, expected))
		}
		return w
	}
	if len(e.gang.Placed) == 0 {
		// A leader starts only where its workers will fit too.
		return p.attempt(ctx, e, slices.Concat(pods, expected))
	}
	w := p.attempt(ctx, e, pods)
	if w == (Wait{}) && e.rank.Replacement {
		p.keepForMissing(ctx, e, expected)
	} else {
		p.keep(ctx, e, expected)
	}
	return w
}

// passOver puts the pods that fit most easily first, if a gang has more than it needs and the senior ones never fit.
func (p *pass) passOver(ctx context.Context, e *entry) {
	if len(e.pods) == e.count || !place.Judge(ctx, p.plugins, e.request(p.infos(e.pods[:e.count]))).TooLarge {
		return
	}
	empty, chosen := cluster.Scene{Layer: p.view.Empty, Later: true}, map[types.UID]int{}
	for _, pod := range place.Easiest(ctx, p.plugins, empty, e.request(p.infos(e.pods)), e.count) {
		chosen[pod.Pod.UID] = 1
	}
	slices.SortStableFunc(e.pods, func(a, b *podgroup.Member) int { return chosen[b.UID] - chosen[a.UID] })
}

// leadsTheWay is true of a pod that joins singly a gang which has no domain yet. An earlier turn may have chosen one.
func (e *entry) leadsTheWay() bool {
	return e.terms.Need == 0 && len(e.terms.Topology) > 0 && len(e.gang.Placed) == 0
}

// pause says why an entry may not be tried now, if it may not.
func (p *pass) pause(e *entry) (w Wait, keepsRoom bool) {
	if f := givenUp(e.pods); f != nil && e.committed {
		e.fail(*f, p.Now)
	}
	releasing := func(m *podgroup.Member) bool { return m.Delivery() == api.DeliveryReleasing }
	sending := func(m *podgroup.Member) bool { return p.Sending(m.UID) }
	switch {
	case p.Now.Before(e.retryAt):
		return e.failure.Wait, e.failure.keepsRoom
	case slices.ContainsFunc(e.gang.Placed, releasing):
		// Such pods only look placed. The others must not go ahead as their replacements.
		return Wait{podgroup.ReasonIncomplete, "an earlier binding of the gang is being withdrawn"}, e.failure.keepsRoom
	case e.terms.Need > 0 && slices.ContainsFunc(e.gang.Placed, sending):
		return Wait{podgroup.ReasonQueued, "berth is deciding on other pods of the gang"}, true
	case slices.ContainsFunc(e.pods, func(m *podgroup.Member) bool { return p.Releasing.Has(m.UID) }):
		return Wait{podgroup.ReasonQueued, "the devices of an earlier attempt are being released"}, true
	}
	return Wait{}, false
}

func (p *pass) attempt(ctx context.Context, e *entry, pods []*framework.PodInfo) Wait {
	kind := e.kind(pods)
	if known, ok := p.lacking[kind]; ok && (!known.keeps || p.keep(ctx, e, pods)) {
		return known.Wait
	}
	priority, _ := e.preemptsBelow()
	defer p.view.Without(p.view.NomineesBelow(priority))()
	r := e.request(pods)
	r.Most = e.most
	now := p.placeNow(ctx, e, r)
	if now.Plan != nil {
		return p.commit(ctx, e, cluster.Scene{Layer: p.view.Open}, &preempt.Preemption{Plan: now.Plan})
	}
	if now.Defect != "" {
		return Wait{podgroup.ReasonRefused, now.Defect}
	}
	if w, found := p.preempt(ctx, e, r); found {
		return w
	}
	if e.tries > 0 {
		// Nothing is left of what berth has refused. The next attempt starts afresh, since that may change.
		e.fail(e.failure, p.Now)
		e.forgetRefusals()
		p.keep(ctx, e, pods)
		return e.failure.Wait
	}
	w, keeps := p.lackOfRoom(ctx, e, r, now.Obstacles)
	// An obstacle may be another pod's anti-affinity, which goes by labels that the kind leaves out.
	if kind != "" && w.Reason != podgroup.ReasonRefused && !slices.ContainsFunc(now.Obstacles, byLabels) {
		p.lacking[kind] = lack{w, keeps}
	}
	return w
}

func byLabels(obstacle string) bool { return strings.Contains(obstacle, "affinity") }

// placeNow tries the senior pods. If the gang has more than it needs, it then tries those that fit most easily.
func (p *pass) placeNow(ctx context.Context, e *entry, r place.Request) place.Result {
	open := cluster.Scene{Layer: p.view.Open}
	senior := place.Find(ctx, p.plugins, open, r, nil)
	if senior.Plan != nil || len(e.pods) == e.count {
		return senior
	}
	if r.Pods = place.Easiest(ctx, p.plugins, open, e.request(p.infos(e.pods)), e.count); r.Pods != nil {
		if easiest := place.Find(ctx, p.plugins, open, r, nil); easiest.Plan != nil {
			return easiest
		}
	}
	return senior
}

// preempt reports whether it has found a plan. The gang may take the room that is kept for those that it could evict.
func (p *pass) preempt(ctx context.Context, e *entry, r place.Request) (Wait, bool) {
	priority, may := e.preemptsBelow()
	lower := p.keptBelow(priority)
	if !may || !p.MayPreempt || p.Now.Before(e.preemptAt) || len(lower) == 0 && !p.view.HasVictimsBelow(priority) {
		return Wait{}, false
	}
	defer p.view.Without(lower)()
	found := preempt.Find(ctx, p.plugins, preempt.Request{
		Request: r, Gang: e.gang.ID, Priority: priority, Protected: e.protected, Budgets: p.Budgets, Objects: p.objects,
	})
	if found == nil {
		e.preemptAt = p.Now.Add(preemptionPause)
		return Wait{}, false
	}
	// berth counts a pod until it has gone, and does not know one whose own commit is still on its way.
	ready := len(found.Leaving) == 0 && !slices.ContainsFunc(found.Victims, func(v *cluster.Pod) bool {
		return p.Sending(v.UID)
	})
	if ready && !found.NeedsDevices {
		return p.commit(ctx, e, cluster.Scene{Layer: p.view.Actual, Kept: true}, found), true
	}
	restore := p.view.Without(found.InTheWay())
	cycles := place.Reserve(ctx, p.plugins, cluster.Scene{Layer: p.view.Actual, Later: true, Kept: true}, found.Plan)
	restore()
	p.hold(e, found.Plan, cycles)
	if ready && len(found.Victims) > 0 {
		p.send(e, &Commit{Victims: found.Victims, Intended: slices.DeleteFunc(slices.Clone(found.Plan), p.isStandIn)})
	}
	return Wait{corev1.PodReasonUnschedulable, "there is not yet room for " + e.describe()}, true
}

// lackOfRoom says why there is no plan, and keeps the room that waiting could make one in.
func (p *pass) lackOfRoom(ctx context.Context, e *entry, r place.Request, obstacles []string) (w Wait, keeps bool) {
	behind := len(p.kept) > 0
	queued := behind && place.Find(ctx, p.plugins, cluster.Scene{Layer: p.view.Actual}, r, nil).Plan != nil
	if keeps = p.keep(ctx, e, r.Pods); queued {
		return Wait{podgroup.ReasonQueued, "the room that is free is kept for a gang that is ahead of this one"}, keeps
	}
	message := "there is not yet room for " + e.describe()
	switch verdict := p.judge(ctx, r, keeps); {
	case verdict.Defect != "":
		return Wait{podgroup.ReasonRefused, verdict.Defect}, false
	case verdict.TooLarge && len(p.view.Empty.Nodes()) > 0 && len(place.Domains(p.view.Empty, r)) == 0:
		message = "no node that the gang may use has the label " + strings.Join(r.Topology, " and ")
	case verdict.TooLarge:
		message = "there would be no room for " + e.describe() + " even if the nodes that they may use were empty"
	case !keeps && !behind:
		message = "no room was found for " + e.describe() + ", even without the pods that will end by themselves"
	}
	if len(obstacles) > 0 {
		message += ": " + strings.Join(obstacles, "; ")
	}
	return Wait{corev1.PodReasonUnschedulable, message}, keeps
}

// judge has nothing to say of pods for which room could be kept.
func (p *pass) judge(ctx context.Context, r place.Request, keeps bool) place.Verdict {
	if keeps {
		return place.Verdict{}
	}
	return place.Judge(ctx, p.plugins, r)
}

func (p *pass) infos(members []*podgroup.Member) (infos []*framework.PodInfo) {
	for _, m := range members {
		infos = append(infos, p.view.Pod(m.UID).Info)
	}
	return infos
}

func (e *entry) request(pods []*framework.PodInfo) place.Request {
	r := place.Request{Pods: pods, Topology: e.terms.Topology}
	for _, m := range e.gang.Placed {
		r.Beside = append(r.Beside, m.Node)
	}
	return r
}

// kind is equal for entries that would get the same answer, so that a long queue of like gangs costs little more than
// one of them. It is empty for an entry that may be like no other.
func (e *entry) kind(pods []*framework.PodInfo) string {
	if len(e.gang.Placed) > 0 || len(e.pods) != len(pods) || e.tries > 0 {
		return ""
	}
	shapes := map[string]int{}
	for _, pod := range pods {
		if !place.SelfContained(pod.Pod) {
			return ""
		}
		shapes[place.Shape(pod.Pod)]++
	}
	priority, may := e.preemptsBelow()
	return fmt.Sprint(e.gang.Namespace, priority, may, e.terms.Topology, shapes)
}
