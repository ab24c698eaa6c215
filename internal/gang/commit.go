package gang

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
	"berth.dev/berth/pkg/client/scheduling"
)

// maxTries bounds the sets that are sent for one gang in one pass.
const maxTries = 24

// aboutTheNode has the causes that another node might not have.
var aboutTheNode = []metav1.CauseType{
	api.CauseInsufficientResource, api.CauseHostPortConflict, api.CauseHostUnschedulable, api.CauseHostNotFound,
	api.CauseUntoleratedTaint, api.CauseHostSelectorMismatch, api.CauseClaimHostMismatch, api.CauseNoMemberAvailable,
	api.CausePodAntiAffinityConflict, api.CausePodAffinityUnsatisfied, api.CauseTopologySpreadViolated,
	api.CauseVolumeLimitExceeded,
}

// deniesVictim reports whether a cause is the cluster's no to an eviction, which another victim might not get.
func deniesVictim(c scheduling.Cause) bool { return c.Type == api.CauseDeliveryRefused && c.Pod == "" }

// place sends plans until berth takes one. It returns nil then, and otherwise why the gang waits.
func (s *scheduler) place(ctx context.Context, snap *snapshot, g *gang, m *memory) *wait {
	search := newSearch(g, g.waiting, snap.nodes)
	search.spared, m.spared = m.spared.Clone(), nil
	var refusal *scheduling.Refusal
	short := false
	for range maxTries {
		p := s.plan(ctx, snap, search)
		if p == nil {
			clear(search.spared) // The next attempt starts afresh, since a policy may change.
			break
		}
		err := s.commit(ctx, g, p)
		if err == nil {
			return nil
		}
		var refused bool
		if refusal, refused = errors.AsType[*scheduling.Refusal](err); !refused {
			return &wait{
				reason: corev1.PodReasonSchedulerError, message: "berth cannot bind the gang: " + err.Error(), failed: true,
				keepsRoom: errors.Is(err, scheduling.ErrOutcomeUnknown) || apierrors.IsTooManyRequests(err),
			}
		}
		short = short || refusal.Has(api.CauseInsufficientResource) || slices.ContainsFunc(refusal.Causes, deniesVictim)
		for _, c := range refusal.Causes {
			if !slices.Contains(aboutTheNode, c.Type) && !deniesVictim(c) {
				return &wait{reason: reasonRefused, message: "berth refuses the gang: " + describe(c), failed: true}
			}
		}
		s.learn(ctx, search, p, refusal)
	}
	m.spared = search.spared
	if refusal != nil {
		return &wait{
			reason:  corev1.PodReasonUnschedulable,
			message: "no nodes were found for the whole gang; last, " + describe(refusal.Causes[0]), failed: true,
			keepsRoom: short,
		}
	}
	return search.lackOfRoom()
}

func describe(c scheduling.Cause) string {
	if c.Pod == "" {
		return fmt.Sprintf("%s: %s", c.Type, c.Message)
	}
	return fmt.Sprintf("pod %s: %s: %s", c.Pod, c.Type, c.Message)
}

// plan preempts only if the pods that are leaving anyway do not make room enough.
func (s *scheduler) plan(ctx context.Context, snap *snapshot, search *search) *plan {
	if p := search.pack(freeNow, nil); p != nil {
		return p
	}
	lower := func(g *gang) bool { return len(g.placed) > 0 && g.priority < search.gang.priority }
	if !slices.ContainsFunc(slices.Collect(maps.Values(snap.gangs)), lower) || !s.mayPreempt(ctx) ||
		search.pack(freeWith(leaving), nil) != nil {
		return nil
	}
	budgets, _ := s.budgets.List(labels.Everything()) // A cache cannot fail.
	p := search.preempt(snap.gangs, protectedBy(budgets, snap.gangs))
	if p == nil {
		return nil
	}
	// berth counts a pod until it has gone, so a plan that rests on one waits for that.
	for n := range p.onNode {
		if p.free(n).holds(usedBy(n.leaving, search)) == 0 {
			return nil
		}
	}
	return p
}

// usedBy is the part of some amounts that is of resources which the gang uses.
func usedBy(a amounts, search *search) amounts {
	part := maps.Clone(a)
	maps.DeleteFunc(part, func(name corev1.ResourceName, _ int64) bool {
		return !slices.ContainsFunc(search.shapes, func(s *shape) bool { return s.needs[name] > 0 })
	})
	return part
}

// lackOfRoom says why there is no plan, and keeps the room that could make one.
func (s *search) lackOfRoom() *wait {
	pods := fmt.Sprintf("all %d pods of the gang", len(s.gang.waiting))
	if len(s.gang.placed) > 0 {
		pods = fmt.Sprintf("%d more beside the gang's %d pods", len(s.gang.waiting), len(s.gang.placed))
	}
	if s.pack(s.attainable(), nil) == nil {
		message := fmt.Sprintf("there would be no room for %s even if the nodes that they may use were empty", pods)
		nowhere := func(each *shape) bool { return len(each.nodes) == 0 }
		if len(s.keys) > 0 && !slices.ContainsFunc(s.shapes, nowhere) && len(s.domains(freeNow)) == 0 {
			message = "no node that the gang may use has the label " + strings.Join(s.keys, " and ")
		}
		return &wait{reason: corev1.PodReasonUnschedulable, message: message}
	}
	defer s.keep()
	if s.pack(freeWith(kept), nil) != nil {
		return &wait{reason: reasonQueued, message: "the room that is free is kept for a gang that is ahead of this one"}
	}
	return &wait{reason: corev1.PodReasonUnschedulable, message: "there is not yet room for " + pods}
}

func (s *scheduler) commit(ctx context.Context, g *gang, p *plan) error {
	set := &api.BindingSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: g.namespace}, Mode: api.ModeAtomic, Preflight: s.preflight,
	}
	if validation.IsDNS1123Subdomain(g.name) == nil {
		set.Name = g.name
	}
	for _, m := range g.waiting {
		set.Bindings = append(set.Bindings, api.BindingSetEntry{
			ObjectMeta: metav1.ObjectMeta{Name: m.Name}, Target: corev1.ObjectReference{Name: p.nodes[m].Name},
			Preconditions: metav1.NewUIDPreconditions(string(m.UID)),
		})
	}
	for _, victim := range p.victims {
		for _, m := range victim.placed {
			set.Victims = append(set.Victims, api.Victim{Namespace: m.Namespace, Name: m.Name, UID: m.UID})
		}
	}
	_, err := s.berth.BindSet(ctx, set, metav1.CreateOptions{})
	if countCommit(err, len(set.Victims)); err != nil {
		return err
	}
	for m, n := range p.nodes {
		n.free.add(m.needs, -1)
		s.assumed[m.UID] = assumption{n.Name, time.Now()}
		s.events.Eventf(m.Pod, corev1.EventTypeNormal, "Scheduled", "Assigned to %s, with the %d pods of gang %s", n.Name,
			len(p.nodes), g.name)
	}
	for _, victim := range p.victims {
		for _, m := range victim.placed {
			if s.assumed[m.UID] = (assumption{at: time.Now()}); m.node != nil {
				m.node.leaving.add(m.needs, 1)
			}
			s.events.Event(m.Pod, corev1.EventTypeNormal, api.ReasonPreempted, "Preempted by a gang of higher priority")
		}
		victim.placed = nil
	}
	return nil
}
