package model

import (
	"iter"
	"time"
)

// turn is one request's work, or one step of the server's loops, on its own copy of the world.
type turn struct {
	Rules
	State
	// The work takes place at some time from start to end.
	start, end time.Duration
	// resumed is that of the Call.
	resumed time.Duration
	// rolls are the choices to make where the server has several, and rolled counts those that were made.
	rolls  []roll
	rolled int
}

type roll struct{ value, sides int }

// turns yields a fresh turn again and again, until its user has been through every sequence of choices.
func (r Rules) turns(s *State, start, end, resumed time.Duration) iter.Seq[*turn] {
	return func(yield func(*turn) bool) {
		t := &turn{Rules: r, State: *s, start: start, end: end, resumed: resumed}
		for yield(t) {
			last := len(t.rolls) - 1
			for last >= 0 && t.rolls[last].value == t.rolls[last].sides-1 {
				last--
			}
			if last < 0 {
				return
			}
			t.rolls[last].value++
			t.State, t.rolls, t.rolled = *s, t.rolls[:last+1], 0
		}
	}
}

// anyOf is one of the options in this turn, and each of the others in another.
func anyOf[T any](t *turn, options ...T) T {
	if len(options) == 1 {
		return options[0]
	}
	if t.rolled == len(t.rolls) {
		t.rolls = append(t.rolls, roll{sides: len(options)})
	}
	t.rolled++
	return options[t.rolls[t.rolled-1].value]
}

// Outcomes yields each answer that a call may get if it takes effect in one instant, with the world that it leaves.
// The world is valid until the next is yielded.
func (r Rules) Outcomes(s *State, call *Call) iter.Seq2[Answer, *State] {
	return func(yield func(Answer, *State) bool) {
		for t := range r.turns(s, call.Start, call.End, call.Resumed) {
			answer := t.serve(call.Request)
			if call.Request.DryRun {
				t.State = *s
			}
			if !yield(answer, &t.State) {
				return
			}
		}
	}
}

func (t *turn) serve(r Request) Answer {
	switch r.Verb {
	case CreatePod:
		return t.createPod(r)
	case Bind:
		return t.bind(r)
	case BindGang:
		return t.bindGang(r)
	case BindEach:
		return t.bindEach(r)
	case CreateClaim, CreateSet:
		return t.createClaims(r)
	case RenewClaim:
		return t.renew(r.Number)
	case List:
		return Answer{Result: Done, Listed: t.Only(r.Resource)}
	}
	return Answer{Result: t.edit(r)}
}

func (t *turn) edit(r Request) Result {
	n := r.Number
	switch {
	case r.Verb == SetTaint:
		t.Hosts[n] = r.Taint
	case r.Verb == CleanMember && t.Members[n].Dirty:
		t.Members[n].Dirty = false
	case r.Verb == CleanMember:
		return Refused
	case r.Verb == DeleteClaim && t.Claims[n].Exists:
		t.Claims[n].Deleting = true
	case r.Verb == DeleteClaim || t.Pods[n].Phase == Absent:
		return NotFound
	case r.Verb == DeletePod:
		t.Pods[n] = Pod{}
	case t.Pods[n].Phase == Failed:
		return Invalid
	default:
		t.Pods[n].Phase = Succeeded
	}
	return Done
}

// store writes what a request leaves behind when it does not get all that it wanted, and reports whether it can.
// The answer was decided at another instant.
func (t *turn) store(r Request, answer Answer) bool {
	switch {
	case r.Verb == CreatePod && r.Host != 0 && t.Pods[r.Number].Phase == Absent:
		t.Pods[r.Number] = Pod{Phase: Failed, Host: r.Host}
		return true
	case r.Verb == Bind:
		return t.fail(r.Placements[0].Pod, r.Policy)
	case r.Verb == BindEach:
		return t.storeEntries(r, answer)
	case r.Asks == nil:
		return false
	case t.madeBefore(r):
		return true
	}
	return (!r.Refuse || t.WaitForHost) && answer.Members == [MaxEntries]int{} && t.addClaims(r)
}
