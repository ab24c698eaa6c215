package history

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"berth.dev/berth/test/robustness/internal/model"
)

// checkCommits replays etcd's revisions. It sees states that lasted too short a time for any client.
func (h *History) checkCommits() error {
	requests := map[int]model.Request{}
	for _, world := range h.Worlds {
		for _, call := range world.Calls {
			if !call.Request.DryRun {
				requests[call.Request.Tag] = call.Request
			}
		}
	}
	before, after := Store{}, Store{}
	for _, commit := range h.Commits {
		after.Apply(commit)
		for _, event := range commit.Events {
			c := change{
				Event: event, rules: h.Worlds[event.World].Rules, seen: commit.Seen, requests: requests,
				old: before[event.Key], before: before.View(event.World), after: after.View(event.World),
			}
			err := errors.Join(c.rules.Broken(&c.after), checkHolder(after, c.old, event), c.checkBinding(),
				c.checkVictim(), c.checkSet(), c.checkExpiry())
			if err != nil {
				return fmt.Errorf("%w: revision %d, world %d: %w", ErrBrokenCommit, commit.Revision, event.World, err)
			}
		}
		before.Apply(commit)
	}
	return nil
}

// change is an event, with its world as it was on both sides of its commit.
type change struct {
	Event
	rules         model.Rules
	seen          time.Duration
	old           Object
	before, after model.View
	// requests are by their tags, without the dry runs.
	requests map[int]model.Request
}

func (c *change) checkBinding() error {
	tag := c.Pod.Tag
	if tag == c.old.Pod.Tag {
		return nil
	}
	binding := c.requests[tag]
	if binding.Placements == nil {
		return fmt.Errorf("a pod has the tag %d, which no binding sent, or only a dry run", tag)
	}
	for _, p := range binding.Placements {
		if pod := c.after.Pods[p.Pod]; binding.Verb != model.BindEach && (pod.Tag != tag || pod.Host != p.Host) {
			return fmt.Errorf("part of %q is missing: pod %d is %+v", binding, p.Pod, pod)
		}
	}
	for _, n := range binding.Victims {
		if was := c.before.Pods[n]; was.Phase == model.Bound && c.after.Pods[n] == was {
			return fmt.Errorf("%q left its victim %d live", binding, n)
		}
	}
	return nil
}

// checkVictim demands that the same commit binds a pod of higher priority, whose binding names the victim.
func (c *change) checkVictim() error {
	if !c.Pod.Preempted || c.old.Pod.Preempted {
		return nil
	}
	for n, pod := range c.after.Pods {
		if pod.Tag != c.before.Pods[n].Tag && slices.Contains(c.requests[pod.Tag].Victims, c.Number) &&
			model.Shapes[n].Priority > model.Shapes[c.Number].Priority {
			return nil
		}
	}
	return fmt.Errorf("pod %d was preempted, and no pod that may preempt it was bound", c.Number)
}

// checkSet demands that one commit creates all the claims of a set, and that one serves them all.
func (c *change) checkSet() error {
	tag, served := c.Claim.Set, c.Claim.Member != 0 && c.old.Claim.Member == 0
	if tag == 0 || c.Type != Added && !served {
		return nil
	}
	set := c.requests[tag]
	if set.Asks == nil {
		return fmt.Errorf("a claim is of set %d, which nobody sent, or only as a dry run", tag)
	}
	for _, ask := range set.Asks {
		if claim := c.after.Claims[ask.Claim]; claim.Set != tag || served && claim.Member == 0 {
			return fmt.Errorf("part of %q is missing: claim %d is %+v", set, ask.Claim, claim)
		}
	}
	return nil
}

// checkExpiry demands that a holder keeps its member until the end that it was last told, less the clocks' difference.
func (c *change) checkExpiry() error {
	if !c.Claim.Expired || c.old.Claim.Member == 0 {
		return nil
	}
	if c.old.Ends == 0 || c.seen < c.old.Ends-c.rules.Skew {
		return fmt.Errorf("claim %d had expired at %v, though it was %+v", c.Number, c.seen, c.old)
	}
	return nil
}

func checkHolder(store Store, old Object, member Event) error {
	if member.Token < old.Token && member.Resource == model.MemberResource {
		return fmt.Errorf("the fencing token of member %d fell from %d to %d", member.Number, old.Token, member.Token)
	}
	if member.Holder == "" {
		return nil
	}
	if member.Holder != old.Holder && member.Token == old.Token {
		return fmt.Errorf("member %d has a new holder and the old fencing token, %d", member.Number, old.Token)
	}
	claim := store[Key{model.ClaimResource, member.World, member.Member.Claim}]
	if claim.UID != member.Holder || claim.Token != member.Token {
		return fmt.Errorf("member %+v disagrees with claim %+v", member.Object, claim)
	}
	return nil
}

func (h *History) checkAcknowledged() error {
	stored := h.storedTags()
	for n, world := range h.Worlds {
		for _, call := range world.Calls {
			if tag := call.Request.Tag; tag != 0 && !stored[tag] && acknowledged(&call) {
				return fmt.Errorf("%w: world %d: %v", ErrLostWrite, n, call)
			}
		}
	}
	return nil
}

// acknowledged reports whether the answer says that the request's tag is stored.
func acknowledged(call *model.Call) bool {
	results := []model.Result{call.Answer.Result}
	if call.Request.Verb == model.BindEach {
		results = call.Answer.Entries[:]
	}
	return !call.Request.DryRun && slices.ContainsFunc(results, func(result model.Result) bool {
		return result == model.Done || result == model.AlreadyBound || result == model.Waiting
	})
}

func (h *History) storedTags() map[int]bool {
	tags := map[int]bool{}
	for _, commit := range h.Commits {
		for _, event := range commit.Events {
			tags[event.Pod.Tag], tags[event.Claim.Set] = true, true
		}
	}
	return tags
}
