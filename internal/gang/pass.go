package gang

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	api "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	// assumeFor is how long a commit is taken on trust if its records are never seen.
	assumeFor = 5 * time.Second
	// replacementTime is how long a running gang keeps the room of a member that has gone. A Job waits 10 seconds
	// before it replaces one, and twice as long each further time.
	replacementTime = 90 * time.Second
	firstBackoff    = 250 * time.Millisecond
	maxBackoff      = 15 * time.Second
)

// memory is what one pass tells the next about a gang.
type memory struct {
	// since is when the gang was first seen to wait or to lack a member.
	since time.Time
	// wait is the last attempt's failure, which stands until retryAt.
	wait    *wait
	backoff time.Duration
	retryAt time.Time
	// short is true while the gang runs, lacks members, and has none that waits.
	short bool
	// committed is true from a commit until its delivery, or until its release has been counted as a failure.
	committed bool
	// spared has the victims that were denied to an attempt that ran out of tries, for the next to go on from.
	spared sets.Set[id]
}

// note takes the outcome of an attempt, which is nil for a commit.
func (m *memory) note(w *wait) {
	if m.wait, m.committed = w, w == nil; w != nil && w.failed {
		m.backoff = min(max(2*m.backoff, firstBackoff), maxBackoff)
		m.retryAt = time.Now().Add(m.backoff)
	}
}

// pass gives each gang that waits its turn, and reports whether any has to be looked at again.
func (s *scheduler) pass(ctx context.Context) bool {
	o := s.observe()
	if !slices.ContainsFunc(o.pods, func(pod *corev1.Pod) bool {
		return pod.Spec.SchedulerName == schedulerName && pod.Spec.NodeName == ""
	}) {
		// Or each gang that came to a quiet cluster would wait anew for a replacement that is never made.
		maps.DeleteFunc(s.memories, func(_ id, m *memory) bool { return !m.short })
		waitingGangs.Set(0)
		return false
	}
	snap, memories := newSnapshot(o), map[id]*memory{}
	var queue []*gang
	for _, g := range snap.gangs {
		if members := g.members(); len(members) > 0 && members[0].Spec.SchedulerName == schedulerName {
			queue = append(queue, g)
		}
	}
	slices.SortFunc(queue, (*gang).compare)
	waiting := 0
	for _, g := range queue {
		m := cmp.Or(s.memories[g.id], &memory{since: time.Now()})
		if w := s.turn(ctx, snap, g, m); w != nil {
			memories[g.id], waiting = m, waiting+min(len(g.waiting), 1)
			s.reporter.report(g.waiting, w, m.since)
		} else if slices.ContainsFunc(g.members(), (*member).undelivered) {
			memories[g.id] = m
		}
		s.reporter.report(g.heldUp(), committedWait, m.since)
	}
	s.memories = memories
	waitingGangs.Set(float64(waiting))
	return true
}

// turn returns nil if the gang is whole afterwards.
func (s *scheduler) turn(ctx context.Context, snap *snapshot, g *gang, m *memory) *wait {
	if len(g.members()) == 0 || ctx.Err() != nil {
		return nil // It has been preempted in this pass.
	}
	slices.SortFunc(g.waiting, func(a, b *member) int { return cmp.Compare(a.Name, b.Name) })
	missing, err := g.missing(s.jobOf(g))
	switch m.short = missing > 0 && len(g.placed) > 0 && len(g.waiting) == 0; {
	case err != nil:
		return &wait{reason: reasonInvalid, message: err.Error()}
	case m.short:
		if time.Since(m.since) < replacementTime {
			keepForReplacements(snap, g, missing)
		}
		return &wait{}
	case len(g.waiting) == 0:
		return nil
	case missing > 0 && len(g.placed) == 0:
		return &wait{
			reason:  reasonIncomplete,
			message: fmt.Sprintf("the gang has %d of its %d pods", len(g.waiting), len(g.waiting)+missing),
		}
	}
	for _, pod := range g.waiting {
		if len(pod.Spec.ResourceClaims) > 0 {
			return &wait{
				reason:  reasonInvalid,
				message: fmt.Sprintf("pod %s has resourceClaims, which this scheduler does not allocate", pod.Name),
			}
		}
		if len(pod.Spec.SchedulingGates) > 0 {
			return &wait{reason: reasonIncomplete, message: fmt.Sprintf("pod %s of the gang has scheduling gates", pod.Name)}
		}
	}
	if w := givenUp(g); w != nil && m.committed {
		m.note(w)
	}
	// Pods whose bindings are being withdrawn only look placed. The others must not go ahead as replacements.
	if slices.ContainsFunc(g.placed, func(pod *member) bool { return pod.delivery() == api.DeliveryReleasing }) {
		m.wait = cmp.Or(m.wait,
			&wait{reason: reasonIncomplete, message: "an earlier binding of the gang is being withdrawn"})
	} else if !time.Now().Before(m.retryAt) {
		m.note(s.place(ctx, snap, g, m))
	}
	if m.wait != nil && m.wait.keepsRoom {
		newSearch(g, g.waiting, snap.nodes).keep()
	}
	if m.wait == nil && missing > 0 {
		g.placed, g.waiting = g.members(), nil
		keepForReplacements(snap, g, missing)
	}
	return m.wait
}

// givenUp says why berth has released a binding of the gang, if it has. The peers of the pod at fault say less.
func givenUp(g *gang) (w *wait) {
	for _, m := range g.waiting {
		if m.delivery() != api.DeliveryReleased || w != nil && m.record.Status.Reason == api.ReasonGangBroken {
			continue
		}
		w = &wait{reason: reasonRefused, failed: true, message: fmt.Sprintf(
			"berth gave the gang up: pod %s: %s: %s", m.Name, m.record.Status.Reason, m.record.Status.Message)}
		w.keepsRoom = m.record.Status.Reason == api.ReasonHostChanged
	}
	return w
}

func (s *scheduler) jobOf(g *gang) *batchv1.Job {
	job, err := s.jobs.Jobs(g.namespace).Get(g.name)
	if err != nil || string(job.UID) != g.source {
		return nil
	}
	return job
}

// observe reads the caches, which cannot fail, and drops the assumptions that they have overtaken.
func (s *scheduler) observe() observation {
	o := observation{assumed: s.assumed}
	o.berth, _ = s.records.List(labels.Everything())
	o.pods, _ = s.pods.List(labels.Everything())
	o.nodes, _ = s.nodes.List(labels.Everything())
	maps.DeleteFunc(s.assumed, func(_ types.UID, a assumption) bool { return time.Since(a.at) > assumeFor })
	for _, record := range o.berth {
		// A failed record may be that of an earlier commit.
		if of := record.Status.ClusterPod; of != nil && record.Status.Phase != api.PodFailed && s.assumed[of.UID].node != "" {
			delete(s.assumed, of.UID)
		}
	}
	return o
}
