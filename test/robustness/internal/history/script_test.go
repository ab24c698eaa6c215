package history

import (
	"fmt"
	"time"

	"berth.dev/berth/test/robustness/internal/model"
)

// script writes the history of one world, one call after another. It starts with pods 1 to 4 Pending.
// Their CPUs are 1, 1, 2 and 2, of a host's 3, and pods 2 and 3 want the same port. Their priorities are 0, 0, 1 and 2.
type script struct {
	History
	now time.Duration
}

func newScript() *script {
	s := &script{History: History{Worlds: make([]World, 1)}}
	for n := 1; n <= 4; n++ {
		s.call(model.Request{Verb: model.CreatePod, Resource: model.PodResource, Number: n}, done)
		s.commit(Event{Added, pod(n, model.Pod{Phase: model.Pending})})
	}
	return s
}

var (
	done    = model.Answer{Result: model.Done}
	unknown = model.Answer{Result: model.Unknown}
)

func refused(causes ...string) model.Answer {
	return model.Answer{Result: model.Refused, Causes: model.JoinCauses(causes...)}
}

func (s *script) tick() time.Duration {
	s.now += time.Millisecond
	return s.now
}

func (s *script) call(request model.Request, answer model.Answer) *model.Call {
	calls := &s.Worlds[0].Calls
	*calls = append(*calls,
		model.Call{Client: len(*calls), Request: request, Answer: answer, Start: s.tick(), End: s.tick()})
	return &(*calls)[len(*calls)-1]
}

// commit stores events of one revision, and gives them back with their versions.
func (s *script) commit(events ...Event) []Event {
	revision, following := int64(len(s.Commits)+1), map[model.Resource]int64{}
	for i := len(events) - 1; i >= 0; i-- {
		events[i].Version = endOf(revision) - following[events[i].Resource]
		following[events[i].Resource]++
	}
	s.Commits = append(s.Commits, Commit{Revision: revision, Seen: s.tick(), Events: events})
	return events
}

func endOf(revision int64) int64 { return revision<<IndexBits + LastIndex }

func (s *script) version() int64 { return endOf(int64(len(s.Commits))) }

// pods lists the pods as they are stored.
func (s *script) pods() List { return s.list(model.PodResource) }

func (s *script) list(resource model.Resource) List {
	store := Store{}
	for _, commit := range s.Commits {
		store.Apply(commit)
	}
	return List{Resource: resource, Version: s.version(), Items: store.List(resource, 0)}
}

// read records a consistent list.
func (s *script) read(list List) {
	answer := done
	for _, item := range list.Items {
		item.Show(&answer.Listed)
	}
	s.call(model.Request{Verb: model.List, Resource: list.Resource}, answer)
	s.Lists = append(s.Lists, list)
}

func (s *script) watch(from int64, events ...Event) {
	s.Watches = append(s.Watches, Watch{Resource: model.PodResource, From: from, Events: events})
}

func pod(n int, state model.Pod) Object {
	return Object{Key: Key{Resource: model.PodResource, Number: n}, Pod: state}
}

// bind is a binding, or a gang, for one host.
func bind(tag, host int, pods ...int) model.Request {
	r := model.Request{Verb: model.Bind, Tag: tag, Policy: model.Never}
	if len(pods) > 1 {
		r.Verb = model.BindGang
	}
	for _, n := range pods {
		r.Placements = append(r.Placements, model.Placement{Pod: n, Host: host})
	}
	return r
}

func bound(r model.Request) (events []Event) {
	for _, p := range r.Placements {
		events = append(events, Event{Modified, pod(p.Pod, model.Pod{Phase: model.Bound, Host: p.Host, Tag: r.Tag})})
	}
	return events
}

// grant acknowledges a binding and stores it.
func (s *script) grant(r model.Request) []Event {
	s.call(r, done)
	return s.commit(bound(r)...)
}

func create(asks ...model.Ask) model.Request {
	return model.Request{Verb: model.CreateClaim, Resource: model.ClaimResource, Asks: asks}
}

func got(members ...int) model.Answer {
	answer := done
	copy(answer.Members[:], members)
	return answer
}

// assign acknowledges a new claim and stores it with its member.
func (s *script) assign(claim, member int, token int64) {
	s.call(create(model.Ask{Claim: claim}), got(member))
	s.commit(holding(Added, claim, model.Claim{Member: member}, token)...)
}

func claim(n int, state model.Claim) Object {
	state.Exists = true
	return Object{Key: Key{Resource: model.ClaimResource, Number: n}, Claim: state}
}

// holding is the events that give a claim its member.
func holding(event EventType, n int, state model.Claim, token int64) []Event {
	holder, held := claim(n, state), freed(state.Member, token)
	holder.UID, holder.Token = fmt.Sprint("uid-", token, "-", n), token
	held.Holder, held.Member.Claim = holder.UID, n
	return []Event{{event, holder}, held}
}

func freed(member int, token int64) Event {
	return Event{Modified, Object{Key: Key{Resource: model.MemberResource, Number: member}, Token: token}}
}

// release deletes a claim and frees its member.
func (s *script) release(n, member int, token int64) {
	s.call(model.Request{Verb: model.DeleteClaim, Resource: model.ClaimResource, Number: n}, done)
	s.commit(Event{Deleted, claim(n, model.Claim{})}, freed(member, token))
}

func either[T any](flawed bool, right, wrong T) T {
	if flawed {
		return wrong
	}
	return right
}
