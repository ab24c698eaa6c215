package history

import (
	"errors"
	"fmt"
	"maps"

	"berth.dev/berth/test/robustness/internal/model"
)

// checkCommits replays etcd's revisions. It sees states that lasted too short a time for any client.
func (h *History) checkCommits() error {
	bindings := map[int]model.Request{}
	for _, world := range h.Worlds {
		for _, call := range world.Calls {
			bindings[call.Request.Tag] = call.Request
		}
	}
	store := Store{}
	for _, commit := range h.Commits {
		before := maps.Clone(store)
		store.Apply(commit)
		for _, event := range commit.Events {
			view, old := store.View(event.World), before[event.Key]
			err := errors.Join(view.Broken(), checkHolder(store, old, event))
			if tag := event.Pod.Tag; tag != old.Pod.Tag {
				err = errors.Join(err, checkWhole(view, bindings[tag], tag))
			}
			if err != nil {
				return fmt.Errorf("%w: revision %d, world %d: %w", ErrBrokenCommit, commit.Revision, event.World, err)
			}
		}
	}
	return nil
}

func checkWhole(view model.View, binding model.Request, tag int) error {
	if binding.Placements == nil {
		return fmt.Errorf("a pod has the tag %d, which no recorded binding sent", tag)
	}
	for _, p := range binding.Placements {
		if pod := view.Pods[p.Pod]; pod.Tag != tag || pod.Host != p.Host {
			return fmt.Errorf("part of %q is missing: pod %d is %+v", binding, p.Pod, pod)
		}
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
			result := call.Answer.Result
			if tag := call.Request.Tag; tag != 0 && !stored[tag] && (result == model.Done || result == model.AlreadyBound) {
				return fmt.Errorf("%w: world %d: %v", ErrLostWrite, n, call)
			}
		}
	}
	return nil
}

func (h *History) storedTags() map[int]bool {
	tags := map[int]bool{}
	for _, commit := range h.Commits {
		for _, event := range commit.Events {
			tags[event.Pod.Tag] = true
		}
	}
	return tags
}
