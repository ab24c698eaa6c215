package traffic

import (
	"math/rand/v2"
	"slices"

	"berth.dev/berth/test/robustness/internal/model"
)

// mix is how often each verb is drawn.
var mix = slices.Concat(
	slices.Repeat([]model.Verb{model.CreatePod, model.DeletePod, model.BindGang}, 6),
	slices.Repeat([]model.Verb{model.Bind, model.CreateClaim, model.CleanMember}, 3),
	slices.Repeat([]model.Verb{model.DeleteClaim}, 2),
	[]model.Verb{model.FinishPod, model.SetTaint},
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// choose draws a write. Most blind draws would be refused, so it usually looks for one that would change
// the world as last seen. Clients that see the same world then race for the same things.
func choose(random *rand.Rand, rules model.Rules, seen model.View) model.Request {
	state, verb := rules.Guess(seen), pick(random, mix...)
	request := draw(random, verb)
	if random.IntN(4) == 0 {
		return request
	}
	for attempt := range 48 {
		if useful(rules, state, request) {
			break
		}
		if attempt%12 == 11 {
			verb = pick(random, mix...)
		}
		request = draw(random, verb)
	}
	return request
}

// useful spares the Pending pods, or a gang would seldom find two.
func useful(rules model.Rules, state model.State, request model.Request) bool {
	if request.Verb == model.DeletePod && state.Pods[request.Number].Phase == model.Pending {
		return false
	}
	return slices.ContainsFunc(rules.Outcomes(state, request), func(o model.Outcome) bool {
		return o.State != state && o.Answer.Result != model.PodFailed
	})
}

func draw(random *rand.Rand, verb model.Verb) model.Request {
	r := model.Request{Verb: verb, Resource: model.PodResource, Number: 1 + random.IntN(model.Pods)}
	host := func() int { return 1 + random.IntN(model.Hosts) }
	switch verb {
	case model.CreatePod:
		r.Host = pick(random, 0, 0, 0, 0, host())
	case model.Bind:
		r.Placements = []model.Placement{{Pod: r.Number, Host: host()}}
		r.Policy = pick(random, model.Never, model.Never, model.Never, model.OnUnfit, model.OnUnfit, model.Always)
	case model.BindGang:
		for _, pod := range random.Perm(model.Pods)[:pick(random, 2, 2, 3)] {
			r.Placements = append(r.Placements, model.Placement{Pod: pod + 1, Host: host()})
		}
	case model.SetTaint:
		r.Resource, r.Number = model.HostResource, host()
		r.Taint = pick(random, "", "", "", "", "", "", model.NoSchedule, model.NoExecute)
	case model.CreateClaim, model.DeleteClaim:
		r.Resource, r.Number, r.Refuse = model.ClaimResource, 1+random.IntN(model.Claims), random.IntN(3) == 0
	case model.CleanMember:
		r.Resource, r.Number = model.MemberResource, 1+random.IntN(model.Members)
	}
	return r
}
