package history

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/anishathalye/porcupine"

	"berth.dev/berth/test/robustness/internal/model"
)

func (h *History) checkOrder(timeout time.Duration, drawings string) error {
	var errs []error
	for n, world := range h.Worlds {
		result, draw := world.Rules.Linearize(h.remade(n, h.bounded(n)), timeout)
		if result == porcupine.Ok {
			continue
		}
		failure := ErrNotLinearizable
		if result == porcupine.Unknown {
			failure = ErrTimeout
		}
		err := fmt.Errorf("%w: world %d, %+v", failure, n, world.Rules)
		if drawings != "" {
			file := filepath.Join(drawings, fmt.Sprintf("world-%d.html", n))
			made := os.MkdirAll(drawings, 0o700)
			impasse, drawn := draw(file)
			err = errors.Join(fmt.Errorf("%w: see %s\n%s", err, file, impasse), made, drawn)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// bounded gives each call with an unknown outcome an end. It may have taken effect long after its client
// gave up, but not after the last change in etcd that could be its doing. With no such change it did nothing.
func (h *History) bounded(world int) []model.Call {
	calls := slices.Clone(h.Worlds[world].Calls)
	lastEffect := map[int]time.Duration{}
	for i, call := range calls {
		if call.Answer.Result == model.Unknown {
			lastEffect[i] = -1
		}
	}
	if len(lastEffect) == 0 {
		return calls
	}
	store := Store{}
	for _, commit := range h.Commits {
		for i := range lastEffect {
			byCall := func(e Event) bool { return e.World == world && mayCause(calls[i].Request, store[e.Key], e) }
			if slices.ContainsFunc(commit.Events, byCall) {
				lastEffect[i] = commit.Seen
			}
		}
		store.Apply(commit)
	}
	for i, seen := range lastEffect {
		calls[i].End = seen
	}
	return slices.DeleteFunc(calls, func(call model.Call) bool { return call.End < call.Start })
}

// remade takes a repeated set of claims for a new one if etcd shows that it was stored twice. Otherwise the search
// would first take it for a repetition that changed nothing, and learn better only much later.
func (h *History) remade(world int, calls []model.Call) []model.Call {
	type claim struct{ set, number int }
	made := map[claim]int{}
	for _, commit := range h.Commits {
		for _, e := range commit.Events {
			if e.World == world && e.Resource == model.ClaimResource && e.Type == Added {
				made[claim{e.Claim.Set, e.Number}]++
			}
		}
	}
	for i := range calls {
		if r := &calls[i].Request; r.Verb == model.CreateSet && made[claim{r.Tag, r.Asks[0].Claim}] > 1 {
			r.Retry = false
		}
	}
	return calls
}

func mayCause(r model.Request, old Object, e Event) bool {
	switch {
	case r.DryRun || e.Resource != r.Resource && r.Placements == nil:
		return false
	case r.Placements != nil:
		failed := e.Pod.Phase == model.Failed && old.Pod.Phase != model.Failed
		return e.Pod.Tag == r.Tag && old.Pod.Tag != r.Tag || r.Verb != model.BindGang && r.Policy != model.Never &&
			failed && slices.ContainsFunc(r.Placements, func(p model.Placement) bool { return p.Pod == e.Number })
	case r.Asks != nil:
		ask := model.Ask{Claim: e.Number, Priority: e.Claim.Priority, Term: e.Claim.Term}
		return e.Type == Added && e.Claim.Set == r.Tag && ask == r.Asks[0]
	case e.Number != r.Number:
		return false
	}
	switch r.Verb {
	case model.CreatePod:
		return e.Type == Added
	case model.RenewClaim:
		return e.Type == Modified && e.Ends != 0
	case model.DeletePod:
		return e.Type == Deleted
	case model.FinishPod:
		return e.Pod.Phase == model.Succeeded && old.Pod.Phase != model.Succeeded
	case model.DeleteClaim:
		return e.Claim.Deleting && !old.Claim.Deleting
	case model.SetTaint:
		return e.Taint == r.Taint && old.Taint != r.Taint
	default:
		return old.Member.Dirty && !e.Member.Dirty
	}
}
