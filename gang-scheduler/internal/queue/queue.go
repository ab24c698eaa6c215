package queue

import (
	"context"
	"maps"
	"slices"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"berth.dev/berth/gang-scheduler/internal/cluster"
	"berth.dev/berth/gang-scheduler/internal/plugins"
	"berth.dev/berth/internal/client/podgroup"
)

// Queue is what one pass tells the next. It belongs to the goroutine that owns the view.
type Queue struct {
	plugins  *plugins.Plugins
	view     *cluster.View
	objects  podgroup.Objects
	memories map[podgroup.ID]map[types.UID]*memory
	// sending has the commit of each pod that awaits an answer.
	sending map[types.UID]*Commit
	// trusted has the time until which an accepted commit is believed, for each of its pods and victims.
	trusted map[types.UID]time.Time
	short   []Standing
}

// New makes an empty queue.
func New(p *plugins.Plugins, objects podgroup.Objects) *Queue {
	return &Queue{
		plugins: p, view: p.View, objects: objects, memories: map[podgroup.ID]map[types.UID]*memory{},
		sending: map[types.UID]*Commit{}, trusted: map[types.UID]time.Time{},
	}
}

// Input is what a pass needs besides the view.
type Input struct {
	Now time.Time
	// MayPreempt is true if the scheduler has the right to delete pods.
	MayPreempt bool
	Budgets    []*policyv1.PodDisruptionBudget
	// Releasing has the pods that still hold the devices of an earlier attempt.
	Releasing sets.Set[types.UID]
	// Send starts a commit, and must not block. Its answer goes to Finish, between passes.
	Send func(*Commit)
}

// Standing is why some pods of a gang are not on their nodes.
type Standing struct {
	Gang  *podgroup.Gang
	Terms podgroup.Terms
	Pods  []*podgroup.Member
	Wait
	// Since is when the gang was first seen to wait.
	Since time.Time
}

// Wait is the reason and the message of the condition PodScheduled=False.
type Wait struct{ Reason, Message string }

// pass is the state of one Pass.
type pass struct {
	*Queue
	Input
	standings []Standing
	kept      []keptRoom
	// pinned are counted as lasting for this pass.
	pinned []types.UID
	// evicted has the gangs that have lost a pod to this pass.
	evicted sets.Set[podgroup.ID]
	// lacking has the answer for each kind of request that could not start. Within a pass, room only shrinks.
	lacking map[string]lack
}

type lack struct {
	Wait
	// keeps is true if room could be kept.
	keeps bool
}

// Pass gives each gang that waits its turn.
func (q *Queue) Pass(ctx context.Context, in Input) []Standing {
	q.view.Advance(in.Now)
	maps.DeleteFunc(q.trusted, func(uid types.UID, until time.Time) bool {
		if in.Now.After(until) {
			q.view.Forget(uid)
		}
		return in.Now.After(until)
	})
	p := &pass{Queue: q, Input: in, evicted: sets.New[podgroup.ID](), lacking: map[string]lack{}}
	q.short = nil
	var entries []*entry
	for _, id := range q.view.Unsettled() {
		entries = append(entries, p.entriesOf(q.view.Gang(id))...)
	}
	slices.SortStableFunc(entries, func(a, b *entry) int { return a.rank.Compare(b.rank) })
	for _, e := range entries {
		if ctx.Err() == nil && !p.evicted.Has(e.gang.ID) {
			p.stand(e, e.pods, p.turn(ctx, e))
		}
	}
	p.release(ctx)
	return p.standings
}

// Short has the running gangs that lacked pods in the last pass, and since when. No pod of theirs need be waiting.
func (q *Queue) Short() []Standing { return q.short }

// Idle reports whether a pass would do nothing until the view changes.
func (q *Queue) Idle() bool { return len(q.view.Unsettled())+len(q.trusted) == 0 }

// Sending reports whether a pod is in a commit that has no answer yet.
func (q *Queue) Sending(pod types.UID) bool { return q.sending[pod] != nil }

// stand takes the zero Wait for pods that do not wait.
func (p *pass) stand(e *entry, pods []*podgroup.Member, w Wait) {
	if len(pods) > 0 && w != (Wait{}) {
		p.standings = append(p.standings, Standing{e.gang, e.terms, pods, w, e.since})
	}
}
