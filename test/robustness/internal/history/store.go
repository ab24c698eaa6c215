package history

import (
	"cmp"
	"slices"

	"berth.dev/berth/test/robustness/internal/model"
)

// Store is the objects as of some commit.
type Store map[Key]Object

var mostObjects = map[model.Resource]int{
	model.HostResource: model.Hosts, model.PodResource: model.Pods, model.ClaimResource: model.Claims,
	model.MemberResource: model.Members,
}

// Apply moves the store past a commit.
func (s Store) Apply(commit Commit) {
	for _, event := range commit.Events {
		if event.Type == Deleted {
			delete(s, event.Key)
		} else {
			s[event.Key] = event.Object
		}
	}
}

func (s Store) each(resource model.Resource, world int, visit func(Object)) {
	for n := range mostObjects[resource] {
		if object, exists := s[Key{resource, world, n + 1}]; exists {
			visit(object)
		}
	}
}

// List has one world's objects of a resource, by their numbers.
func (s Store) List(resource model.Resource, world int) (objects []Object) {
	s.each(resource, world, func(object Object) { objects = append(objects, object) })
	return objects
}

// View shows one world.
func (s Store) View(world int) (view model.View) {
	for _, resource := range model.Resources {
		s.each(resource, world, func(object Object) { object.Show(&view) })
	}
	return view
}

// State is a world's view and its queue.
func (s Store) State(world int, rules model.Rules) *model.State {
	state := &model.State{View: s.View(world)}
	waiting := slices.DeleteFunc(s.List(model.ClaimResource, world), func(claim Object) bool {
		return rules.WaitForHost || !claim.Claim.Waits()
	})
	slices.SortStableFunc(waiting, func(a, b Object) int { return cmp.Compare(a.Sequence, b.Sequence) })
	for i, claim := range waiting {
		state.Queue[i] = claim.Number
	}
	return state
}
